#include "references/whole.hpp"

#include "harness/base/errors.hpp"

namespace wavecheck::references {
namespace {

class WholeOracle final : public Oracle {
 public:
  explicit WholeOracle(WholeFormula formula) : formula_(formula) {}

  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    Arguments arguments(question, &inputs, false);
    const Results results = formula_(arguments, question.pass);
    std::vector<Estimate> estimates;
    for (const ResultParameter& result : question.signature.results_of(question.pass)) {
      estimates.push_back(
          estimate_of(results.at(result.name), evaluate(result.shape, question.subject)));
    }
    return estimates;
  }

  [[nodiscard]] Estimate estimate_at(const Question& question,
                                     const Selection& /*selection*/) const override {
    throw Unavailable("the reference of " + question.signature.name +
                      " needs whole tensors, and this case is too large to hold");
  }

 private:
  WholeFormula formula_;
};

}  // namespace

std::shared_ptr<const Oracle> whole_reference(WholeFormula formula) {
  return std::make_shared<WholeOracle>(formula);
}

}  // namespace wavecheck::references
