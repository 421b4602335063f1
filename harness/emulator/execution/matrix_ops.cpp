// Matrix instructions. A result is a chain of fused multiply-adds from C, in the order of k.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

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

/// Where an instruction's elements are, which takes divisions to work out.
struct Places {
  struct Row {
    MatrixPlace sum;
    int left = 0;   ///< The lane of the row of A.
    int right = 0;  ///< The first lane of B.
  };

  explicit Places(const MatrixInstruction& instruction) {
    for (int k = 0; k < instruction.depth; ++k) {
      const MatrixPlace place = instruction.factor_place(k);
      starts.push_back((place.item * kMaxLanes) + place.lane);
    }
    for (int block = 0; block < instruction.blocks; ++block) {
      for (int i = 0; i < instruction.size; ++i) {
        const int offset = instruction.factor_offset(block, i);
        rows.push_back({instruction.sum_place(block, i), offset + i, offset});
      }
    }
  }

  std::vector<int> starts;  ///< In a `Factor`, for each k.
  std::vector<Row> rows;
};

const Places& places_of(const Op& op) {
  // NOLINTNEXTLINE(*-owning-memory): a launch may run as the process exits.
  static const auto* const kPlaces =
      new std::vector<Places>(kMatrixInstructions.begin(), kMatrixInstructions.end());
  return (*kPlaces)[op.immediate];
}

/// A row of B or D lies in consecutive lanes, so the innermost loop vectorises. Several rows go
/// together, since each step of one waits for the last.
template <typename T, int Size>
void multiply(Wave& wave, const Op& op) {
  constexpr int kTogether = Size == 32 ? 4 : 8;
  const MatrixOperands matrix(op);
  const MatrixInstruction& instruction = matrix.instruction;
  const Places& places = places_of(op);
  alignas(kVectorBytes) Factor<T> a;  // NOLINT(*-member-init): `widen` assigns all that is read.
  alignas(kVectorBytes) Factor<T> b;  // NOLINT(*-member-init)
  widen(wave, instruction, instruction.factors.first, matrix.a, a.data());
  widen(wave, instruction, instruction.factors.second, matrix.b, b.data());
  for (std::size_t item = 0; item < matrix.d.size(); ++item) {
    const T* addends = wave[matrix.c[item].reg].read<T>();
    assign_lanes(wave[matrix.d[item].reg].write<T>(), wave.width,
                 [=](int lane) { return addends[lane]; });
  }
  flush_sums(wave, matrix);
  for (std::size_t first = 0; first < places.rows.size(); first += kTogether) {
    const Places::Row* rows = &places.rows[first];
    const auto home = [&](int i) {
      return wave[matrix.d[rows[i].sum.item].reg].write<T>() + rows[i].sum.lane;
    };
    alignas(kVectorBytes) std::array<std::array<T, Size>, kTogether> sums;  // NOLINT(*-member-init)
    for (int i = 0; i < kTogether; ++i) std::memcpy(&sums[i], home(i), sizeof sums[i]);
    for (const int start : places.starts) {
#pragma GCC unroll 8
      for (int i = 0; i < kTogether; ++i) {
        const T left = a[start + rows[i].left];
        const T* right = &b[start + rows[i].right];
#pragma GCC unroll 1  // Or GCC unrolls it into scalars before it would vectorise.
        for (int j = 0; j < Size; ++j) {
          if constexpr (std::is_integral_v<T>) {
            sums[i][j] += left * right[j];
          } else {
            sums[i][j] = std::fma(left, right[j], sums[i][j]);
          }
        }
      }
    }
    for (int i = 0; i < kTogether; ++i) std::memcpy(home(i), &sums[i], sizeof sums[i]);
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
