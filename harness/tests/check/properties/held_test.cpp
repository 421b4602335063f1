// Sampled cases on a device that, like a GPU, runs every block.
#include <numeric>

#include "harness/check/repetition.hpp"
#include "harness/tests/check/properties/host_bench.hpp"

namespace wavecheck {
namespace {

class Held : public Properties {
 protected:
  static Case long_roll() {
    return case_of("roll", R"("dims":{"n":[100003,3]},"strength":"sampled",
        "attributes":{"dims":[0,1],"shifts":[54321,1]},"tensors":{"x":{"order":[1,0]}})");
  }
  static Case repeated_rope(const std::string& dims, const std::string& layout) {
    return case_of("rope_cached", R"("strength":"sampled","values":"repeated","dims":{)" + dims +
                                      R"(,"pairs":1,"rest":1,"spare":0},"tensors":{"t":)" + layout +
                                      "}");
  }
};

TEST_F(Held, ASampledCaseHasItsValuesCheckedAtBothEnds) {
  EXPECT_EQ(check(long_roll()).properties.at("gradient"), Outcome::passed);
  spoil(Pass::forward, [](Answer& answer) { answer.values.back() += 1; });
  EXPECT_EQ(failure(long_roll()), "reference/mismatch");
  EXPECT_THAT(last.message, testing::HasSubstr("y[100002,2] is"));
}

TEST_F(Held, OnlyItsLaunchesAreCheckedWhereThereIsNoRoom) {
  device.free = 3 << 20;
  spoil(Pass::forward, [](Answer& answer) { answer.values.back() += 1; });
  EXPECT_THAT(check(long_roll()).properties,
              testing::ElementsAre(testing::Pair("launch", Outcome::passed)));
}

TEST_F(Held, RepeatedValuesAreTheSameWhetherTheDeviceOrTheHostMakesThem) {
  for (const Case& subject :
       {repeated_rope(R"("s":2,"b":25013,"h":2)",
                      R"({"axes":[{},{"pad":3},{},{"step":2}],"offset":1})"),
        repeated_rope(R"("s":307,"b":1,"h":401)", R"({"order":[2,0,1,3]})")}) {
    const Operator& op = operator_named(subject.op);
    const Repetition repetition(*op.oracle, {op.signature, subject, Pass::forward, DType::f32});
    const TensorSpec& spec = subject.tensor("t");
    const auto placed = [&](bool held) {
      const Placement placement(device,
                                {.name = spec.name,
                                 .dtype = spec.dtype,
                                 .shape = spec.shape,
                                 .strides = strides_of(spec.layout, spec.shape),
                                 .offset = spec.layout.offset,
                                 .held = held},
                                repetition.contents(spec));
      placement.verify();
      return download(placement.tensor());
    };
    EXPECT_TRUE(placed(true) == placed(false));
    EXPECT_EQ(check(subject, {"reference"}).outcome, Outcome::passed);
  }
}

using VectorFormula = std::function<std::vector<double>(std::vector<double>)>;

/// A function of one vector, as both the reference and the target of an operator.
class OfAVector final : public Oracle, public Target {
 public:
  explicit OfAVector(VectorFormula formula) : formula_(std::move(formula)) {}

  [[nodiscard]] std::vector<Estimate> estimate(const Question& /*question*/,
                                               const HostTensors& inputs) const override {
    const std::vector<double> values = formula_(inputs.at("x").widened());
    const auto all = [&](double amount) { return std::vector<double>(values.size(), amount); };
    return {{{std::ssize(values)}, values, all(1), all(1), all(1e-5)}};
  }
  [[nodiscard]] Estimate estimate_at(const Question&, const Selection&) const override {
    throw Unavailable("it needs whole tensors");
  }
  [[nodiscard]] const std::map<std::string, Support>& operators() const override {
    return support_;
  }
  Reply call(const Request& request) override {
    const std::vector<double> values = formula_(download(request.inputs.at("x")).widened());
    const DeviceTensor y = request.allocator.allocate("y", DType::f32, {std::ssize(values)}, {1});
    const HostTensor stored(DType::f32, y.shape, values);
    y.buffer->write(y.byte_offset, std::span(stored.bytes).first(4 * (values.size() - unwritten)));
    return {{{"y", y}}};
  }

  std::size_t unwritten = 0;  ///< At the end of the result.

 private:
  VectorFormula formula_;
  std::map<std::string, Support> support_{{"vector", {}}};
};

constexpr std::size_t kLong = 300007;

Verdict verdict_on(const char* extent, const VectorFormula& reference, OfAVector target) {
  const Operator op{{.name = "vector",
                     .summary = "",
                     .dims = {{.name = "n", .grows = true}},
                     .types = {},
                     .tensors = {{"x", "fp32", {"n"}}},
                     .results = {{"y", "fp32", {extent}}},
                     .streams = false},
                    std::make_shared<OfAVector>(reference)};
  Case subject{"vector",         {{"n", std::int64_t{kLong}}}, {}, {}, {}, ValueMode::repeated,
               Strength::sampled};
  HostDevice device;
  return check_case({device, target, {}}, op, admit(op.signature, subject), {"reference"},
                    [](const std::string&, Pass) {});
}

VectorFormula sum_of_first(std::size_t most) {
  return [most](std::vector<double> x) {
    x.resize(std::min(x.size(), most));
    return std::vector{std::reduce(x.begin(), x.end())};
  };
}

TEST(Repetition, GivesASumOverTheLongAxis) {
  EXPECT_EQ(verdict_on("1", sum_of_first(kLong), OfAVector(sum_of_first(kLong))).outcome,
            Outcome::passed);
  EXPECT_EQ(verdict_on("1", sum_of_first(kLong), OfAVector(sum_of_first(1 << 18))).kind,
            "mismatch");
}

TEST(Repetition, RaisesNoAlarmWhereTheOperatorChangesPastTheShortCase) {
  const VectorFormula window = [](std::vector<double> x) {
    for (std::size_t i = 4096; i < x.size(); ++i) x[i] = 0;
    return x;
  };
  EXPECT_THAT(verdict_on("n", window, OfAVector(window)).left_out_because,
              testing::HasSubstr("y does not repeat"));
}

TEST(Repetition, FindsAnUnwrittenEndEvenOfAResultThatDoesNotRepeat) {
  const VectorFormula count = [](std::vector<double> x) {
    std::iota(x.begin(), x.end(), 0);
    return x;
  };
  OfAVector target(count);
  EXPECT_THAT(verdict_on("n", count, target).left_out_because,
              testing::HasSubstr("y does not repeat"));
  target.unwritten = 1;
  EXPECT_EQ(verdict_on("n", count, target).message, "y[300006] was never written");
}

}  // namespace
}  // namespace wavecheck
