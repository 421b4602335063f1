// A RapidCheck property over generated tensors.
#include <gtest/gtest.h>
// It needs GoogleTest's header first.
#include <rapidcheck/gtest.h>

#include <cstdint>
#include <vector>
#include <wavecheck/rapidcheck.hpp>

namespace {

/// The code under test.
std::vector<double> row_sums(const float* x, std::int64_t rows, std::int64_t columns,
                             const wavecheck::Integers& strides) {
  std::vector<double> sums(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column)
      sums[row] += x[row * strides[0] + column * strides[1]];
  }
  return sums;
}

const wavecheck::Signature kRowSums{.name = "row_sums",
                                    .summary = "The sum of each row.",
                                    .dims = {{"rows"}, {"n"}},
                                    .types = {{"T", {wavecheck::DType::f32}}},
                                    .tensors = {{"x", "T", {"rows", "n"}}},
                                    .results = {{"y", "fp64", {"rows"}}}};

RC_GTEST_PROP(RowSums, AreRightInEveryLayout, ()) {
  const wavecheck::Case subject = *wavecheck::gen::cases(kRowSums, {.extent = 9});
  RC_PRE(subject.values != wavecheck::ValueMode::nonfinite);
  wavecheck::StridedTensor x = strided_inputs(kRowSums, subject).at("x");
  const std::int64_t rows = subject.integer("rows");
  const std::int64_t n = subject.integer("n");

  std::vector<double> expected(rows);
  const std::vector<double> values = x.values.widened();
  for (std::int64_t i = 0; i < rows * n; ++i) expected[i / n] += values[i];
  RC_ASSERT(row_sums(x.data<float>(), rows, n, x.strides) == expected);
}

}  // namespace
