// One case on one target. Properties ask it for runs and references, and it makes each only once.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "harness/case/pass_cost.hpp"
#include "harness/check/demands.hpp"
#include "harness/check/execution.hpp"
#include "harness/check/expected.hpp"

namespace wavecheck {

class ComparisonObserver;
class Repetition;

class Trial {
 public:
  /// `subject` is settled, and the target implements its operator. Without `inputs`, the tensors
  /// hold the case's own data.
  Trial(const Bench& bench, const Operator& op, Case subject,
        std::optional<HostTensors> inputs = std::nullopt, Scrutiny scrutiny = Scrutiny::full);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() = default;

  [[nodiscard]] const Bench& bench() const { return bench_; }
  [[nodiscard]] const Operator& op() const { return op_; }
  [[nodiscard]] const Signature& signature() const { return op_.signature; }
  [[nodiscard]] const Case& subject() const { return subject_; }
  [[nodiscard]] const Support& support() const;
  [[nodiscard]] const HostTensors& inputs() const;
  [[nodiscard]] Question question(Pass pass) const;

  /// Of a large case only one pass is kept at a time.
  Execution& run(Pass pass, Round round = Round::first);

  /// The results of the pass, without those that the case lacks or the target may leave out.
  std::vector<std::reference_wrapper<const ResultParameter>> results(Pass pass);

  /// What the result should be. Not for a streamed case.
  const Expected& expected(Pass pass, const ResultParameter& result);

  /// The same for each result of the pass, under the question's terms and not the target's own.
  [[nodiscard]] std::vector<Expected> answer(const Question& asked);

  /// Throws Failure unless the choices of a forward run on these inputs are right ones.
  void judge(Execution& forward);
  /// The results that are choices, once they are judged. The reference is given them as inputs.
  const HostTensors& choices();

  /// Null unless the case is streamed and has `repeated` values.
  [[nodiscard]] const Repetition* repetition(Pass pass) const;

  /// Another case, or other data, for the same operator and target. The checkers have seen these
  /// shapes, and do not run again.
  [[nodiscard]] Trial variant(Case subject, HostTensors inputs) const;

  /// This case with normal values, in the widest floating dtype that the target has: where sums
  /// over whole tensors are most exact.
  Trial& smoothed();
  [[nodiscard]] Case smoothed_subject() const;

  /// If set, it is shown the comparisons that properties make of this case's results.
  ComparisonObserver* observer = nullptr;

  /// The most blocks in a launch of the case's own runs.
  [[nodiscard]] std::uint64_t most_blocks() const { return most_blocks_; }

  /// The largest error seen against the reference, as a share of its bound.
  double bound_used = 0;

  /// The case that a timed one was found to differ from.
  std::vector<Case> rival;
  /// What its passes cost.
  std::vector<PassCost> costs;

 private:
  [[nodiscard]] const HostTensors& inputs_of(Pass pass) const {
    return pass == Pass::forward ? inputs_ : inputs();
  }

  const Bench& bench_;
  const Operator& op_;
  Case subject_;
  Scrutiny scrutiny_;
  /// Upstream gradients are made only when something asks for them.
  mutable HostTensors inputs_;
  mutable bool lacks_upstream_ = false;
  mutable std::map<Pass, std::shared_ptr<const Repetition>> repetitions_;
  std::map<std::pair<Pass, Round>, Execution> runs_;
  std::map<Pass, std::vector<Expected>> expected_;
  std::optional<HostTensors> choices_;
  std::unique_ptr<Trial> smoothed_;
  std::uint64_t most_blocks_ = 0;
};

}  // namespace wavecheck
