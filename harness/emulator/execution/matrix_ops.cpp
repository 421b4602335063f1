// Matrix instructions. A result is a chain of fused multiply-adds from C, in the order of k.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "harness/emulator/execution/elements.hpp"
#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;

constexpr float kLeastNormalFloat = std::numeric_limits<float>::min();
constexpr float kLeastNormalHalf = 0x1p-14F;

/// The lanes of A or B in the type of the sums, one item after another.
template <typename T>
using Factor = std::array<T, MatrixInstruction::kMaxFactorItems * kMaxLanes>;

void flush(float* lanes, float least_normal) {
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    const float value = lanes[lane];
    lanes[lane] = std::abs(value) < least_normal ? std::copysign(0.0F, value) : value;
  }
}

void widen_item(Wave& wave, ElementType /*type*/, const Part& item, double* out) {
  std::copy_n(wave[item.reg].read<double>(), wave.width, out);
}

void widen_item(Wave& wave, ElementType type, const Part& item, uint32_t* out) {
  const auto* bits = wave[item.reg].read<uint32_t>();
  for (int lane = 0; lane < wave.width; ++lane)
    out[lane] = integer_element(type, bits[lane] >> item.offset);
}

void widen_item(Wave& wave, ElementType type, const Part& item, float* out) {
  const auto* bits = wave[item.reg].read<uint32_t>();
  const uint32_t shift = item.offset;
  // The common types have loops of their own, which vectorise.
  const auto widen_as = [&]<ElementType Known>() {
    assign_lanes(out, wave.width,
                 [=](int lane) { return float_element(Known, bits[lane] >> shift); });
  };
  switch (type) {
    case ElementType::kFloat: return widen_as.operator()<ElementType::kFloat>();
    case ElementType::kHalf: return widen_as.operator()<ElementType::kHalf>();
    case ElementType::kBFloat: return widen_as.operator()<ElementType::kBFloat>();
    default:
      for (int lane = 0; lane < wave.width; ++lane)
        out[lane] = float_element(type, bits[lane] >> shift);
  }
}

template <typename T>
void widen(Wave& wave, const MatrixInstruction& instruction, ElementType type,
           std::span<const Part> items, T* out) {
  for (const Part& item : items) {
    widen_item(wave, type, item, out);
    if constexpr (std::is_same_v<T, float>) {
      if (instruction.flushes_subnormals())
        flush(out, type == ElementType::kHalf ? kLeastNormalHalf : kLeastNormalFloat);
    }
    // The hardware ignores the execution mask, and reads whatever those lanes' registers hold. A
    // zero would pass for padding, and hide the fault.
    constexpr T kGarbage = std::is_integral_v<T> ? T(127) : std::numeric_limits<T>::quiet_NaN();
    for_each_lane(~wave.active & first_lanes(wave.width), [&](int lane) { out[lane] = kGarbage; });
    out += kMaxLanes;
  }
}

void flush_sums(Wave& wave, const MatrixOperands& matrix) {
  if (!matrix.instruction.flushes_subnormals()) return;
  for (const Part& item : matrix.d) flush(wave[item.reg].write<float>(), kLeastNormalFloat);
}

/// A row of B or D lies in consecutive lanes, so the innermost loop vectorises.
template <typename T, int Size>
void multiply(Wave& wave, const Op& op) {
  const MatrixOperands matrix(op);
  const MatrixInstruction& instruction = matrix.instruction;
  Factor<T> a;  // NOLINT(*-member-init): `widen` assigns all that is read.
  Factor<T> b;  // NOLINT(*-member-init)
  widen(wave, instruction, instruction.factors.first, matrix.a, a.data());
  widen(wave, instruction, instruction.factors.second, matrix.b, b.data());
  std::array<int, MatrixInstruction::kMaxDepth> starts = {};
  for (int k = 0; k < instruction.depth; ++k) {
    const MatrixPlace place = instruction.factor_place(k);
    starts[k] = (place.item * kMaxLanes) + place.lane;
  }

  for (std::size_t item = 0; item < matrix.d.size(); ++item) {
    std::copy_n(wave[matrix.c[item].reg].read<T>(), kMaxLanes, wave[matrix.d[item].reg].write<T>());
  }
  flush_sums(wave, matrix);
  for (int block = 0; block < instruction.blocks; ++block) {
    for (int i = 0; i < Size; ++i) {
      const MatrixPlace place = instruction.sum_place(block, i);
      const int offset = instruction.factor_offset(block, i);
      T* __restrict row = wave[matrix.d[place.item].reg].write<T>() + place.lane;
      for (int k = 0; k < instruction.depth; ++k) {
        const T left = a[starts[k] + offset + i];
        const T* right = &b[starts[k] + offset];
#pragma GCC unroll 1  // Or GCC unrolls it into scalars before it would vectorise.
        for (int j = 0; j < Size; ++j) {
          if constexpr (std::is_integral_v<T>) {
            row[j] += left * right[j];
          } else {
            row[j] = std::fma(left, right[j], row[j]);
          }
        }
      }
    }
  }
  flush_sums(wave, matrix);
}

template <typename T>
Handler multiply_of_size(int size) {
  if (size == 4) return multiply<T, 4>;
  return size == 16 ? multiply<T, 16> : multiply<T, 32>;
}

}  // namespace

Handler matrix_ops(const Op& op) {
  if (op.code != Opcode::kMatrix) return nullptr;
  const MatrixInstruction& instruction = kMatrixInstructions[op.immediate];
  const ElementType type = instruction.factors.first;
  if (type == ElementType::kDouble) return multiply_of_size<double>(instruction.size);
  return is_integer(type) ? multiply_of_size<uint32_t>(instruction.size)
                          : multiply_of_size<float>(instruction.size);
}

}  // namespace wavecheck::emulator
