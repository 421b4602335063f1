// Moves of values between the lanes of a wave.
#pragma once

#include <array>
#include <cstdint>

#include "harness/emulator/lowering/scalars.hpp"

namespace wavecheck::emulator {

/// The constant that is `value(lane)` in each lane.
template <typename Value>
Typed by_lane(Arithmetic& a, Scalar type, const Value& value) {
  std::array<std::uint32_t, 64> table = {};
  for (int lane = 0; lane < a.profile().wave_size; ++lane) table[lane] = value(lane);
  return {a.builder().lane_table(table), type};
}

/// `value` of lane `lane`, which wraps around the wave. An inactive lane's is 0, and is reported if
/// it matters.
Typed shuffle(Arithmetic& a, Typed value, Typed lane);

/// The data-parallel primitives, which give an instruction its first operand from another lane. A
/// row is 16 lanes, and a bank is every row's lanes 4n to 4n + 3.
struct Dpp {
  unsigned control = 0;
  unsigned row_mask = 0xf;
  unsigned bank_mask = 0xf;
  /// A lane whose source is out of range or inactive reads 0. Otherwise it writes nothing.
  bool bound_control = false;
};

struct DppOperand {
  Typed value;
  Typed writes;  ///< Whether the lane writes the instruction's result.
};

DppOperand read_dpp(Arithmetic& a, const Dpp& dpp, Typed value);

}  // namespace wavecheck::emulator
