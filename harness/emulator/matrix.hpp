// The matrix instructions (MFMA) that the emulator executes. Each gives D = A B + C, for matrices
// that are spread over a wave of 64. The layouts and the cycles are those of AMD's Matrix
// Instruction Calculator.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// Of A and B. C and D are fp32.
enum class FactorType : std::uint8_t { kFloat, kHalf, kBFloat };

/// Where an element of a matrix is: which scalar of the intrinsic's operand, in which lane.
struct MatrixPlace {
  int item = 0;
  int lane = 0;
};

struct MatrixInstruction {
  static constexpr int kLanes = 64;
  static constexpr int kMaxSize = 32;
  static constexpr int kMaxDepth = 16;

  std::string_view intrinsic;
  MatrixCore core = MatrixCore::kCdna2;
  FactorType factors = FactorType::kFloat;
  int size = 0;    ///< The rows and the columns of D.
  int depth = 0;   ///< The columns of A and the rows of B.
  int cycles = 0;  ///< For which it occupies a SIMD's matrix unit.

  /// The scalars that each lane has of A, and of B.
  [[nodiscard]] constexpr int factor_items() const { return size * depth / kLanes; }
  /// Those of C, and of D.
  [[nodiscard]] constexpr int sum_items() const { return size * size / kLanes; }

  /// Of A[index][k], and of B[k][index].
  [[nodiscard]] constexpr MatrixPlace factor_place(int index, int k) const {
    return {k % factor_items(), (k / factor_items() * size) + index};
  }

  /// Of C[i][j], and of D[i][j]. Bands of four rows are dealt in turn to groups of `size` lanes.
  [[nodiscard]] constexpr MatrixPlace sum_place(int i, int j) const {
    constexpr int kBand = 4;
    const int groups = kLanes / size;
    const int band = i / kBand;
    return {(band / groups * kBand) + (i % kBand), (band % groups * size) + j};
  }

  /// In inputs and results, as MIOpen's manual says of the MI200.
  [[nodiscard]] constexpr bool flushes_subnormals() const {
    return core == MatrixCore::kCdna2 && factors != FactorType::kFloat;
  }
};

inline constexpr auto kMatrixInstructions = [] {
  using enum MatrixCore;
  using enum FactorType;
  return std::to_array<MatrixInstruction>({
      {"llvm.amdgcn.mfma.f32.16x16x4f32", kCdna2, kFloat, 16, 4, 32},
      {"llvm.amdgcn.mfma.f32.16x16x4f32", kCdna3, kFloat, 16, 4, 32},
      {"llvm.amdgcn.mfma.f32.32x32x2f32", kCdna2, kFloat, 32, 2, 64},
      {"llvm.amdgcn.mfma.f32.32x32x2f32", kCdna3, kFloat, 32, 2, 64},
      {"llvm.amdgcn.mfma.f32.16x16x16f16", kCdna2, kHalf, 16, 16, 32},
      {"llvm.amdgcn.mfma.f32.16x16x16f16", kCdna3, kHalf, 16, 16, 16},
      {"llvm.amdgcn.mfma.f32.32x32x8f16", kCdna2, kHalf, 32, 8, 64},
      {"llvm.amdgcn.mfma.f32.32x32x8f16", kCdna3, kHalf, 32, 8, 32},
      {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", kCdna2, kBFloat, 16, 16, 32},
      {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", kCdna3, kBFloat, 16, 16, 16},
      {"llvm.amdgcn.mfma.f32.32x32x8bf16.1k", kCdna2, kBFloat, 32, 8, 64},
      {"llvm.amdgcn.mfma.f32.32x32x8bf16.1k", kCdna3, kBFloat, 32, 8, 32},
  });
}();

}  // namespace wavecheck::emulator
