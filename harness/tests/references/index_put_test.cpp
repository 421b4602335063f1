// The reference of index_put_accumulate, against libtorch's operator and sums worked out in full.
#include <ATen/ops/index_put.h>
#include <gmock/gmock.h>

#include <cmath>

#include "harness/base/errors.hpp"
#include "harness/case/data.hpp"
#include "harness/case/numeric.hpp"
#include "harness/tests/references/literal.hpp"
#include "harness/tests/support/cases.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Gt;
using testing::IsNan;
using testing::Lt;

Expected result(const Literal& literal, const Integers& shape) {
  return literal.expected(*index_put_reference(), Pass::forward, "y", shape);
}

Numbers from_libtorch(const HostTensors& inputs) {
  const at::Tensor dst = as_fp64(inputs.at("dst"));
  c10::List<std::optional<at::Tensor>> indices;
  for (std::int64_t axis = 0; axis < dst.dim(); ++axis) {
    const auto index = inputs.find("index" + std::to_string(axis));
    indices.push_back(index == inputs.end() ? std::nullopt
                                            : std::optional(as_fp64(index->second).to(at::kLong)));
  }
  return numbers_of(at::index_put(dst, indices, as_fp64(inputs.at("values")), true));
}

TEST(IndexPutReference, AgreesWithLibtorch) {
  const Operator& op = operator_named("index_put_accumulate");
  int summed = 0;
  for (const Case& subject : run_cases(op, 200)) {
    const HostTensors inputs = make_inputs(op.signature, subject);
    const Expected expected = expected_from(
        op.oracle->estimate({op.signature, subject, Pass::forward, DType::f32}, inputs).front(),
        DType::f64, DType::f64);
    const Numbers actual = from_libtorch(inputs);
    ASSERT_EQ(actual.size(), expected.value.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double value = expected.value[i];
      if (std::isinf(expected.tolerance[i])) continue;
      summed += expected.tolerance[i] > 0 ? 1 : 0;
      // Each of the two sums has its own fp64 rounding.
      ASSERT_TRUE(actual[i] == value || (std::isnan(actual[i]) && std::isnan(value)) ||
                  std::abs(actual[i] - value) <= 2 * expected.tolerance[i])
          << actual[i] << " is not " << value << " in " << testing::PrintToString(subject);
    }
  }
  EXPECT_GT(summed, 1000);
}

TEST(IndexPutReference, SumsEachRunAndBoundsItByItsLength) {
  const Expected y = result(Literal()
                                .tensor("dst", {3}, {1, 2, 3})
                                .tensor("index0", {4}, {2, 0, -1, 2}, DType::i32)
                                .tensor("values", {4}, {100, 10, -100, 7}),
                            {3});
  const double u = unit_roundoff(DType::f32);
  EXPECT_THAT(y.value, ElementsAre(11, 2, 10));
  EXPECT_THAT(y.tolerance,
              ElementsAre(DoubleNear((11 + 11) * u, u), 0, DoubleNear((3 * 210 + 10) * u, u)));
}

TEST(IndexPutReference, PutsTheIndicesFirstOnlyIfTheirAxesAreApart) {
  const Literal base = Literal()
                           .tensor("dst", {2, 2, 2}, Numbers(8, 0))
                           .tensor("index2", {2}, {0, 1}, DType::i64)
                           .tensor("values", {2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(result(Literal(base).tensor("index1", {}, {1}, DType::i64), {2, 2, 2}).value,
              ElementsAre(0, 0, 1, 2, 0, 0, 3, 4));
  EXPECT_THAT(result(Literal(base).tensor("index0", {}, {1}, DType::i64), {2, 2, 2}).value,
              ElementsAre(0, 0, 0, 0, 1, 3, 2, 4));
}

TEST(IndexPutReference, LeavesEverythingExactWithNoIndices) {
  const Expected y = result(Literal()
                                .tensor("dst", {2}, {-0.0, 5})
                                .tensor("index0", {0}, {}, DType::i64)
                                .tensor("values", {}, {NAN}),
                            {2});
  EXPECT_THAT(y.value, ElementsAre(0, 5));
  EXPECT_TRUE(std::signbit(y.value[0]));
  EXPECT_THAT(y.tolerance, ElementsAre(0, 0));
}

TEST(IndexPutReference, FreesOnlyTheNamedRowsThatMeetANonfiniteNumber) {
  const Expected y = result(Literal()
                                .tensor("dst", {4, 2}, {1, 1, INFINITY, 1, NAN, 1, 1, 1})
                                .tensor("index0", {3}, {0, 1, 3}, DType::i64)
                                .tensor("values", {3, 2}, {1, NAN, 1, 1, 1, 1}),
                            {4, 2});
  const auto bounded = testing::AllOf(Gt(0), Lt(1e-6));
  EXPECT_THAT(y.tolerance,
              ElementsAre(INFINITY, INFINITY, INFINITY, INFINITY, 0, 0, bounded, bounded));
  EXPECT_THAT(y.value[4], IsNan());
}

TEST(IndexPutReference, CannotCheckAStreamedCase) {
  const Signature signature;
  const Case subject;
  EXPECT_THROW(std::ignore = index_put_reference()->estimate_at(
                   {signature, subject, Pass::forward, DType::f32}, {}),
               Unavailable);
}

}  // namespace
}  // namespace wavecheck
