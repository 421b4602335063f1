#include <algorithm>
#include <array>

#include "harness/emulator/matrix.hpp"

namespace wavecheck::emulator {
namespace {

constexpr std::array kCores = {MatrixCore::kCdna2, MatrixCore::kCdna3, MatrixCore::kCdna4,
                               MatrixCore::kRdna3, MatrixCore::kRdna4};

/// An instruction on all generations. Its 8-bit floats are given as OCP's.
struct MatrixForm {
  std::string_view intrinsic;
  ElementTypes factors;
  int size = 0;
  int depth = 0;
  int blocks = 0;
  std::array<int, kCores.size()> cycles = {};  ///< 0 on a generation that lacks it.
};

constexpr auto kMatrixForms = [] {
  using enum ElementType;
  constexpr auto kBoth = [](ElementType type) { return ElementTypes{type, type}; };
  // clang-format off
  return std::to_array<MatrixForm>({
    {"mfma.f32.32x32x1f32",       kBoth(kFloat),        32,  1,  2, {64, 64, 64}},
    {"mfma.f32.16x16x1f32",       kBoth(kFloat),        16,  1,  4, {32, 32, 32}},
    {"mfma.f32.4x4x1f32",         kBoth(kFloat),         4,  1, 16, { 8,  8,  8}},
    {"mfma.f32.32x32x2f32",       kBoth(kFloat),        32,  2,  1, {64, 64, 64}},
    {"mfma.f32.16x16x4f32",       kBoth(kFloat),        16,  4,  1, {32, 32, 32}},
    {"mfma.f32.32x32x4.xf32",     kBoth(kReducedFloat), 32,  4,  1, { 0, 32,  0}},
    {"mfma.f32.16x16x8.xf32",     kBoth(kReducedFloat), 16,  8,  1, { 0, 16,  0}},
    {"mfma.f64.4x4x4f64",         kBoth(kDouble),        4,  4,  4, {16, 16, 16}},
    {"mfma.f64.16x16x4f64",       kBoth(kDouble),       16,  4,  1, {32, 32, 32}},
    {"mfma.f32.32x32x4f16",       kBoth(kHalf),         32,  4,  2, {64, 64, 64}},
    {"mfma.f32.16x16x4f16",       kBoth(kHalf),         16,  4,  4, {32, 32, 32}},
    {"mfma.f32.4x4x4f16",         kBoth(kHalf),          4,  4, 16, { 8,  8,  8}},
    {"mfma.f32.32x32x8f16",       kBoth(kHalf),         32,  8,  1, {64, 32, 32}},
    {"mfma.f32.16x16x16f16",      kBoth(kHalf),         16, 16,  1, {32, 16, 16}},
    {"mfma.f32.32x32x16.f16",     kBoth(kHalf),         32, 16,  1, { 0,  0, 32}},
    {"mfma.f32.16x16x32.f16",     kBoth(kHalf),         16, 32,  1, { 0,  0, 16}},
    {"mfma.f32.32x32x2bf16",      kBoth(kBFloat),       32,  2,  2, {64}},
    {"mfma.f32.16x16x2bf16",      kBoth(kBFloat),       16,  2,  4, {32}},
    {"mfma.f32.4x4x2bf16",        kBoth(kBFloat),        4,  2, 16, { 8}},
    {"mfma.f32.32x32x4bf16",      kBoth(kBFloat),       32,  4,  1, {64}},
    {"mfma.f32.16x16x8bf16",      kBoth(kBFloat),       16,  8,  1, {32}},
    {"mfma.f32.32x32x4bf16.1k",   kBoth(kBFloat),       32,  4,  2, {64, 64, 64}},
    {"mfma.f32.16x16x4bf16.1k",   kBoth(kBFloat),       16,  4,  4, {32, 32, 32}},
    {"mfma.f32.4x4x4bf16.1k",     kBoth(kBFloat),        4,  4, 16, { 8,  8,  8}},
    {"mfma.f32.32x32x8bf16.1k",   kBoth(kBFloat),       32,  8,  1, {64, 32, 32}},
    {"mfma.f32.16x16x16bf16.1k",  kBoth(kBFloat),       16, 16,  1, {32, 16, 16}},
    {"mfma.f32.32x32x16.bf16",    kBoth(kBFloat),       32, 16,  1, { 0,  0, 32}},
    {"mfma.f32.16x16x32.bf16",    kBoth(kBFloat),       16, 32,  1, { 0,  0, 16}},
    {"mfma.i32.32x32x4i8",        kBoth(kInt8),         32,  4,  2, {64, 64, 64}},
    {"mfma.i32.16x16x4i8",        kBoth(kInt8),         16,  4,  4, {32, 32, 32}},
    {"mfma.i32.4x4x4i8",          kBoth(kInt8),          4,  4, 16, { 8,  8,  8}},
    {"mfma.i32.32x32x8i8",        kBoth(kInt8),         32,  8,  1, {64}},
    {"mfma.i32.16x16x16i8",       kBoth(kInt8),         16, 16,  1, {32}},
    {"mfma.i32.32x32x16.i8",      kBoth(kInt8),         32, 16,  1, { 0, 32, 32}},
    {"mfma.i32.16x16x32.i8",      kBoth(kInt8),         16, 32,  1, { 0, 16, 16}},
    {"mfma.i32.32x32x32.i8",      kBoth(kInt8),         32, 32,  1, { 0,  0, 32}},
    {"mfma.i32.16x16x64.i8",      kBoth(kInt8),         16, 64,  1, { 0,  0, 16}},
    {"mfma.f32.32x32x16.fp8.fp8", {kE4M3, kE4M3},       32, 16,  1, { 0, 32, 32}},
    {"mfma.f32.32x32x16.fp8.bf8", {kE4M3, kE5M2},       32, 16,  1, { 0, 32, 32}},
    {"mfma.f32.32x32x16.bf8.fp8", {kE5M2, kE4M3},       32, 16,  1, { 0, 32, 32}},
    {"mfma.f32.32x32x16.bf8.bf8", {kE5M2, kE5M2},       32, 16,  1, { 0, 32, 32}},
    {"mfma.f32.16x16x32.fp8.fp8", {kE4M3, kE4M3},       16, 32,  1, { 0, 16, 16}},
    {"mfma.f32.16x16x32.fp8.bf8", {kE4M3, kE5M2},       16, 32,  1, { 0, 16, 16}},
    {"mfma.f32.16x16x32.bf8.fp8", {kE5M2, kE4M3},       16, 32,  1, { 0, 16, 16}},
    {"mfma.f32.16x16x32.bf8.bf8", {kE5M2, kE5M2},       16, 32,  1, { 0, 16, 16}},
    {"wmma.f32.16x16x16.f16",     kBoth(kHalf),         16, 16,  1, { 0,  0,  0, 32, 16}},
    {"wmma.f16.16x16x16.f16",     kBoth(kHalf),         16, 16,  1, { 0,  0,  0, 32, 16}},
    {"wmma.f32.16x16x16.bf16",    kBoth(kBFloat),       16, 16,  1, { 0,  0,  0, 32, 16}},
    {"wmma.bf16.16x16x16.bf16",   kBoth(kBFloat),       16, 16,  1, { 0,  0,  0, 32, 16}},
    {"wmma.i32.16x16x16.iu8",     kBoth(kInt8),         16, 16,  1, { 0,  0,  0, 32,  8}},
    {"wmma.i32.16x16x16.iu4",     kBoth(kInt4),         16, 16,  1, { 0,  0,  0, 16,  8}},
    {"wmma.i32.16x16x32.iu4",     kBoth(kInt4),         16, 32,  1, { 0,  0,  0,  0,  8}},
    {"wmma.f32.16x16x16.fp8.fp8", {kE4M3, kE4M3},       16, 16,  1, { 0,  0,  0,  0,  8}},
    {"wmma.f32.16x16x16.fp8.bf8", {kE4M3, kE5M2},       16, 16,  1, { 0,  0,  0,  0,  8}},
    {"wmma.f32.16x16x16.bf8.fp8", {kE5M2, kE4M3},       16, 16,  1, { 0,  0,  0,  0,  8}},
    {"wmma.f32.16x16x16.bf8.bf8", {kE5M2, kE5M2},       16, 16,  1, { 0,  0,  0,  0,  8}},
  });
  // clang-format on
}();

template <typename Visit>
constexpr void for_each_matrix_row(const Visit& visit) {
  for (const MatrixForm& form : kMatrixForms) {
    for (std::size_t i = 0; i < kCores.size(); ++i) {
      if (form.cycles[i] == 0) continue;
      MatrixInstruction row = {form.intrinsic, kCores[i],   form.factors,  form.size,
                               form.depth,     form.blocks, form.cycles[i]};
      const int bits = bits_of(form.factors.first);
      if (row.is_wmma() && is_integer(form.factors.first)) {
        for (const int signs : {0, 1, 2}) {
          row.factors = {integer_type(bits, signs == 1), integer_type(bits, signs == 2)};
          visit(row);
        }
        row.factors = form.factors;
      } else if (row.core == MatrixCore::kCdna3 && bits == 8 && !is_integer(form.factors.first)) {
        row.factors = {float8_type(Float8Family::kFnuz, form.factors.first == ElementType::kE5M2),
                       float8_type(Float8Family::kFnuz, form.factors.second == ElementType::kE5M2)};
      }
      visit(row);
    }
  }
}

constexpr std::size_t kMatrixRowCount = [] {
  std::size_t count = 0;
  for_each_matrix_row([&](const MatrixInstruction& /*row*/) { ++count; });
  return count;
}();

constexpr auto kMatrixRows = [] {
  std::array<MatrixInstruction, kMatrixRowCount> rows;
  std::size_t count = 0;
  for_each_matrix_row([&](const MatrixInstruction& row) { rows[count++] = row; });
  return rows;
}();

static_assert(std::ranges::all_of(kMatrixRows, [](const MatrixInstruction& row) {
  return (row.size == 4 || row.size == 16 || row.size == 32) &&
         row.depth <= MatrixInstruction::kMaxDepth &&
         row.factor_items() <= MatrixInstruction::kMaxFactorItems;
}));

}  // namespace

constinit const std::span<const MatrixInstruction> kMatrixInstructions = kMatrixRows;

}  // namespace wavecheck::emulator
