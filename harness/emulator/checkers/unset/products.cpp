// How a matrix instruction passes on unset values, and takes in those of inactive lanes.
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "harness/emulator/checkers/unset/registers.hpp"

namespace wavecheck::emulator {
namespace {

/// What spoils each row of A, or each column of B.
using Causes = std::array<std::optional<Origin>, MatrixInstruction::kMaxSize>;

Causes find_causes(const Wave& wave, const MatrixInstruction& instruction,
                   std::span<const Part> items, UnsetRegisters shadows, Origin inactive) {
  Causes causes;
  for (int index = 0; index < instruction.size; ++index) {
    for (int k = 0; k < instruction.depth && !causes[index]; ++k) {
      const auto [item, lane] = instruction.factor_place(index, k);
      const UnsetLanes& value = shadows[items[item].reg];
      if ((wave.active & lane_bit(lane)) == 0) {
        inactive.place = lane;
        causes[index] = inactive;
      } else if (value.bits(lane) != 0) {
        causes[index] = value.origin(lane);
      }
    }
  }
  return causes;
}

}  // namespace

void propagate_product(const Wave& wave, const Op& op, UnsetRegisters shadows, Origins& origins) {
  const MatrixOperands matrix(op);
  for (const Part& item : matrix.d) shadows[item.reg].set();
  LaneMask doubtful = ~wave.active;
  for (const Part& item : parts_read(op)) doubtful |= shadows[item.reg].lanes();
  if (doubtful == 0) return;

  const MatrixInstruction& instruction = matrix.instruction;
  const Origin inactive = ~wave.active != 0 ? origins.of(wave, op) : Origin();
  const Causes rows = find_causes(wave, instruction, matrix.a, shadows, inactive);
  const Causes columns = find_causes(wave, instruction, matrix.b, shadows, inactive);
  for (int i = 0; i < instruction.size; ++i) {
    for (int j = 0; j < instruction.size; ++j) {
      const auto [item, lane] = instruction.sum_place(i, j);
      if ((wave.active & lane_bit(lane)) == 0) continue;
      std::optional<Origin> cause = rows[i] ? rows[i] : columns[j];
      const UnsetLanes& addend = shadows[matrix.c[item].reg];
      if (addend.bits(lane) != 0) cause = addend.origin(lane);
      if (cause) shadows[matrix.d[item].reg].add(lane, low_bytes(sizeof(float)), *cause);
    }
  }
}

}  // namespace wavecheck::emulator
