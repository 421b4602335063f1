// The references against what they were not written from: libtorch's own roll and conversions, and
// rotations worked out by hand.
#include <ATen/ops/from_blob.h>
#include <ATen/ops/roll.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "harness/case/data.hpp"
#include "harness/case/numeric.hpp"
#include "harness/check/expected.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;
using Numbers = std::vector<double>;

/// The reference's answer, with some tensors given literally.
Estimate estimate(const Case& subject, Pass pass,
                  const std::map<std::string, Numbers>& given = {}) {
  const Operator& op = operator_named(subject.op);
  HostTensors inputs = make_inputs(op.signature, subject);
  for (const auto& [name, values] : given)
    inputs[name] = {inputs[name].dtype, inputs[name].shape, values};
  return op.oracle->estimate({op.signature, subject, pass, DType::f32}, inputs).front();
}

template <typename Element>
void expect_conversions_like(DType dtype) {
  for (std::uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const float exact = Element(static_cast<std::uint16_t>(bits), Element::from_bits());
    double wide = 0;
    widen(reinterpret_cast<const std::byte*>(&bits), dtype, {&wide, 1});
    ASSERT_TRUE(wide == exact || (std::isnan(wide) && std::isnan(exact))) << bits;
    const float next = Element(static_cast<std::uint16_t>(bits + 1), Element::from_bits());
    if (std::isnan(exact) || std::isnan(next)) continue;
    const float tie = std::isinf(next) ? exact * (1 + static_cast<float>(unit_roundoff(dtype)))
                                       : exact / 2 + next / 2;
    for (const float value : {exact, tie, std::nextafter(tie, exact), std::nextafter(tie, next)}) {
      std::uint16_t stored = 0;
      narrow(Numbers{value}, dtype, reinterpret_cast<std::byte*>(&stored));
      ASSERT_EQ(stored, Element(value).x) << value;
    }
  }
}

TEST(Numeric, ConvertsEveryValueAndTieAsLibtorchDoes) {
  expect_conversions_like<c10::Half>(DType::f16);
  expect_conversions_like<c10::BFloat16>(DType::bf16);
  EXPECT_EQ(largest_finite(DType::f16), 65504);
  EXPECT_EQ(smallest_normal(DType::f32), std::numeric_limits<float>::min());
}

TEST(RollReference, AgreesWithLibtorch) {
  const Operator& op = operator_named("roll");
  for (Case subject : run_cases(op, 200)) {
    if (subject.is_streamed() || subject.largest_count() == 0) continue;
    subject.types["T"] = DType::f64;
    subject = settle(op.signature, subject);
    HostTensor x = make_inputs(op.signature, subject).at("x");
    const at::Tensor rolled = at::roll(at::from_blob(x.bytes.data(), x.shape, at::kDouble),
                                       subject.list("shifts"), subject.list("dims"))
                                  .contiguous();
    EXPECT_EQ(std::memcmp(estimate(subject, Pass::forward).bits->bytes.data(), rolled.data_ptr(),
                          x.bytes.size()),
              0)
        << testing::PrintToString(subject);
  }
}

Case cached(const std::string& options) {
  return case_of(
      "rope_cached",
      R"("dims":{"s":1,"b":1,"h":1,"pairs":2,"rest":1,"spare":0},"attributes":{)" + options + "}");
}

TEST(RopeReference, PairsChannelsAsEachOptionSays) {
  const Numbers x{1, 2, 3, 4, 5};
  const std::map<std::string, Numbers> own{
      {"t", x}, {"grad", x}, {"cos", {1, 2, 3, 4}}, {"sin", {10, 20, 30, 40}}};
  EXPECT_THAT(estimate(cached(""), Pass::forward, own).value,
              ElementsAre(1 - 30, 4 - 80, 9 + 30, 16 + 80, 5));
  EXPECT_THAT(estimate(cached(""), Pass::backward, own).value,
              ElementsAre(1 + 90, 4 + 160, 9 - 10, 16 - 40, 5));
  EXPECT_THAT(estimate(cached(R"("style":1)"), Pass::forward, own).value,
              ElementsAre(1 - 20, 4 + 20, 9 - 120, 16 + 120, 5));
  EXPECT_THAT(estimate(cached(R"("nope_first":1)"), Pass::forward, own).value,
              ElementsAre(1, 2 - 40, 6 - 100, 12 + 60, 20 + 120));
  const std::map<std::string, Numbers> shared{{"t", x}, {"cos", {1, 2}}, {"sin", {10, 20}}};
  EXPECT_THAT(estimate(cached(R"("reuse_freqs":1)"), Pass::forward, shared).value,
              ElementsAre(1 - 30, 4 - 80, 3 + 10, 8 + 40, 5));
  EXPECT_THAT(estimate(cached(R"("reuse_freqs":1,"style":1)"), Pass::forward, shared).value,
              ElementsAre(1 - 20, 2 + 10, 6 - 80, 8 + 60, 5));
}

TEST(RopeReference, RestartsThePositionInEachPackedSequence) {
  const Case subject =
      case_of("rope_thd", R"("dims":{"lengths":[2,0,1],"h":1,"pairs":1,"rest":0,"spare":0})");
  const double quarter = std::numbers::pi / 2;
  EXPECT_THAT(estimate(subject, Pass::forward,
                       {{"t", {1, 2, 3, 4, 5, 6}}, {"freqs", {0, 0, quarter, quarter}}})
                  .value,
              Pointwise(DoubleNear(1e-6), Numbers{1, 2, -4, 3, 5, 6}));
}

TEST(RopeReference, TurnsHalfAHeadByImageRowAndHalfByColumn) {
  const Case subject = case_of(
      "rope_2d", R"("dims":{"b":1,"img_h":2,"img_w":2,"h":1,"quarter":1,"spare_h":0,"spare_w":0})");
  const Numbers y = estimate(subject, Pass::forward,
                             {{"t", Numbers(16, 1)},
                              {"cos_h", {1, 2, 3, 4}},
                              {"cos_w", {5, 6, 7, 8}},
                              {"sin_h", Numbers(4, 0)},
                              {"sin_w", Numbers(4, 1)}})
                        .value;
  EXPECT_THAT(y, ElementsAre(1, 2, 4, 7, 1, 2, 6, 9, 3, 4, 4, 7, 3, 4, 6, 9));
}

TEST(RopeReference, CuropeTurnsByPositionTimesAFallingFrequency) {
  const Case subject = case_of(
      "curope", R"("dims":{"B":1,"N":1,"H":1,"quarter":2},"attributes":{"base":100,"f0":0.5})");
  EXPECT_THAT(estimate(subject, Pass::forward,
                       {{"tokens", {1, 1, 0, 0, 1, 1, 0, 0}}, {"positions", {2, -6}}})
                  .value,
              Pointwise(DoubleNear(1e-12),
                        Numbers{std::cos(1), std::cos(0.1), std::sin(1), std::sin(0.1), std::cos(3),
                                std::cos(0.3), -std::sin(3), -std::sin(0.3)}));
}

TEST(RopeReference, BoundsByTheProductsAndFreesOnlyARowWithANonfiniteInput) {
  const Case subject =
      case_of("rope_cached", R"("dims":{"s":1,"b":2,"h":1,"pairs":1,"rest":1,"spare":0})");
  const Expected expected =
      expected_from(estimate(subject, Pass::forward,
                             {{"t", {1000, 1000, 7, 1, 1, NAN}}, {"cos", {1, 1}}, {"sin", {1, 1}}}),
                    DType::f32, DType::f32);
  const double u = unit_roundoff(DType::f32);
  EXPECT_THAT(expected.tolerance, ElementsAre(DoubleNear(4000 * u, u), DoubleNear(6000 * u, u), 0,
                                              INFINITY, INFINITY, INFINITY));
}

// This also holds each backward formula to autograd, which gives the whole gradient.
TEST(References, GiveTheSameElementsWholeAndFromTheIndex) {
  for (const Operator& op : operators()) {
    for (const Case& subject : run_cases(op, 40)) {
      const Integers& shape = subject.tensors[0].shape;
      if (!op.signature.streams || subject.is_streamed() || element_count(shape) == 0) continue;
      Selection all{{}, true};
      for (const std::int64_t extent : shape) {
        Integers& along = all.along.emplace_back(extent);
        std::iota(along.begin(), along.end(), 0);
      }
      for (const Pass pass : {Pass::forward, Pass::backward}) {
        if (pass == Pass::backward && !has_backward(op.signature, subject)) continue;
        const DType dtype = subject.tensors[0].dtype;
        const Expected whole = expected_from(estimate(subject, pass), DType::f32, dtype);
        const Expected pieces =
            expected_from(op.oracle->estimate_at({op.signature, subject, pass, DType::f32}, all),
                          DType::f32, dtype);
        const Numbers a = whole.values();
        const Numbers b = pieces.values();
        for (std::size_t i = 0; i < a.size(); ++i) {
          const double tolerance = whole.tolerance_at(i);
          ASSERT_EQ(std::isinf(tolerance), std::isinf(pieces.tolerance_at(i)))
              << testing::PrintToString(subject);
          if (std::isinf(tolerance) || a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i])))
            continue;
          ASSERT_NEAR(a[i], b[i], 1e-6 * tolerance) << testing::PrintToString(subject);
        }
      }
    }
  }
}

}  // namespace
}  // namespace wavecheck
