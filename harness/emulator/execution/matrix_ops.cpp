// Matrix instructions. A result is a chain of fused multiply-adds from C, in the order of k.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/small_floats.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;

constexpr float kLeastNormalFloat = std::numeric_limits<float>::min();
constexpr float kLeastNormalHalf = 0x1p-14F;

/// The lanes of A or B as floats, one item after another.
using Factor = std::array<float, MatrixInstruction::kMaxSize * MatrixInstruction::kMaxDepth>;

void flush(float* lanes, float least_normal) {
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    const float value = lanes[lane];
    lanes[lane] = std::abs(value) < least_normal ? std::copysign(0.0F, value) : value;
  }
}

void widen(Wave& wave, const MatrixInstruction& instruction, std::span<const Part> items,
           float* out) {
  for (const Part& item : items) {
    const auto* bits = wave[item.reg].read<uint32_t>();
    const bool is_half = instruction.factors == FactorType::kHalf;
    if (is_half) {
      assign_lanes(out, kMaxLanes, [=](int lane) { return half_to_float(bits[lane]); });
    } else if (instruction.factors == FactorType::kBFloat) {
      assign_lanes(out, kMaxLanes, [=](int lane) { return bfloat_to_float(bits[lane]); });
    } else {
      assign_lanes(out, kMaxLanes, [=](int lane) { return std::bit_cast<float>(bits[lane]); });
    }
    if (instruction.flushes_subnormals())
      flush(out, is_half ? kLeastNormalHalf : kLeastNormalFloat);
    // The hardware ignores the execution mask, and reads whatever those lanes' registers hold. A
    // zero would pass for padding, and hide the fault.
    for_each_lane(~wave.active,
                  [&](int lane) { out[lane] = std::numeric_limits<float>::quiet_NaN(); });
    out += kMaxLanes;
  }
}

/// A row of B or D lies in consecutive lanes, so the innermost loop vectorises.
template <int Size>
void multiply(Wave& wave, const Op& op) {
  const MatrixOperands matrix(op);
  const MatrixInstruction& instruction = matrix.instruction;
  Factor a;  // NOLINT(*-member-init): `widen` assigns all that is read.
  Factor b;  // NOLINT(*-member-init)
  widen(wave, instruction, matrix.a, a.data());
  widen(wave, instruction, matrix.b, b.data());
  std::array<int, MatrixInstruction::kMaxDepth> starts = {};
  for (int k = 0; k < instruction.depth; ++k) {
    const MatrixPlace place = instruction.factor_place(0, k);
    starts[k] = (place.item * kMaxLanes) + place.lane;
  }

  for (int item = 0; item < instruction.sum_items(); ++item) {
    auto* sums = wave[matrix.d[item].reg].write<float>();
    std::copy_n(wave[matrix.c[item].reg].read<float>(), kMaxLanes, sums);
    if (instruction.flushes_subnormals()) flush(sums, kLeastNormalFloat);
  }
  for (int i = 0; i < Size; ++i) {
    const MatrixPlace place = instruction.sum_place(i, 0);
    float* __restrict row = wave[matrix.d[place.item].reg].write<float>() + place.lane;
    for (int k = 0; k < instruction.depth; ++k) {
      const float left = a[starts[k] + i];
      const float* right = &b[starts[k]];
#pragma GCC unroll 1  // Or GCC unrolls it into scalars before it would vectorise.
      for (int j = 0; j < Size; ++j) row[j] = std::fma(left, right[j], row[j]);
    }
  }
  if (!instruction.flushes_subnormals()) return;
  for (const Part& item : matrix.d) flush(wave[item.reg].write<float>(), kLeastNormalFloat);
}

static_assert(std::ranges::all_of(kMatrixInstructions, [](const MatrixInstruction& instruction) {
  return (instruction.size == 16 || instruction.size == 32) &&
         instruction.depth <= MatrixInstruction::kMaxDepth;
}));

}  // namespace

Handler matrix_ops(const Op& op) {
  if (op.code != Opcode::kMatrix) return nullptr;
  return kMatrixInstructions[op.immediate].size == 16 ? multiply<16> : multiply<32>;
}

}  // namespace wavecheck::emulator
