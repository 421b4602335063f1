// The matrix instructions (MFMA and WMMA) that the emulator executes. Each gives D = A B + C, for
// square matrices D that are spread over a wave. The layouts and the cycles are those of AMD's
// Matrix Instruction Calculator.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "harness/emulator/element_type.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// Where an element of a matrix is: which element of the intrinsic's operand, in which lane.
struct MatrixPlace {
  int item = 0;
  int lane = 0;
};

/// One instruction on one generation of matrix unit. Along a row of B or D, lanes are consecutive.
struct MatrixInstruction {
  static constexpr int kMaxDepth = 64;
  /// The elements of A, or of B, that one lane has.
  static constexpr int kMaxFactorItems = 16;

  std::string_view intrinsic;  ///< After "llvm.amdgcn.".
  MatrixCore core = MatrixCore::kNone;
  ElementTypes factors;  ///< Of A and of B. C and D are int, double or else float.
  int size = 0;          ///< The rows and the columns of D.
  int depth = 0;         ///< The columns of A and the rows of B.
  int blocks = 1;        ///< The independent products that it makes.
  int cycles = 0;        ///< For which it occupies a SIMD's matrix unit.

  [[nodiscard]] constexpr bool is_wmma() const {
    return core == MatrixCore::kRdna3 || core == MatrixCore::kRdna4;
  }
  [[nodiscard]] constexpr int lanes() const { return is_wmma() ? 32 : 64; }

  /// The elements that each lane has of A, and of B.
  [[nodiscard]] constexpr int factor_items() const {
    return core == MatrixCore::kRdna3 ? depth : size * depth * blocks / lanes();
  }
  /// Those of C, and of D.
  [[nodiscard]] constexpr int sum_items() const { return size * size * blocks / lanes(); }

  /// Of A[0][k] and of B[k][0], in the first block.
  [[nodiscard]] constexpr MatrixPlace factor_place(int k) const {
    if (core == MatrixCore::kRdna4 && bits_of(factors.first) == 16)
      return {(k / 8 * 4) + (k % 4), k / 4 % 2 * size};
    return {k % factor_items(), k / factor_items() * size * blocks};
  }

  /// How many lanes further on are the factors of row i of a block. RDNA 3 has all of A and B in
  /// each half of the wave, and a half is taken to use its own.
  [[nodiscard]] constexpr int factor_offset(int block, int i) const {
    return (core == MatrixCore::kRdna3 ? i % 2 : block) * size;
  }

  /// Of C[i][0], and of D[i][0]. Bands of rows are dealt in turn to groups of lanes, in which the
  /// smallest blocks lie side by side.
  [[nodiscard]] constexpr MatrixPlace sum_place(int block, int i) const {
    int band_rows = factors.first == ElementType::kDouble ? 1 : 4;
    if (is_wmma()) band_rows = core == MatrixCore::kRdna3 ? 1 : 8;
    const int abreast = size == 4 ? blocks : 1;
    const int groups = lanes() / (size * abreast);
    const int band = i / band_rows;
    return {
        (block / abreast * size * size / lanes()) + (band / groups * band_rows) + (i % band_rows),
        ((band % groups * abreast) + (block % abreast)) * size};
  }

  /// In inputs and results, as MIOpen's manual says of the MI200.
  [[nodiscard]] constexpr bool flushes_subnormals() const {
    return core == MatrixCore::kCdna2 && bits_of(factors.first) == 16;
  }
};

/// An instruction whose integers may be signed or not has a row for each choice.
extern const std::span<const MatrixInstruction> kMatrixInstructions;

}  // namespace wavecheck::emulator
