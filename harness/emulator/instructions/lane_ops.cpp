// What moves between lanes need beside kShuffle, and the clock.
#include <algorithm>
#include <cstdint>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;

void unwritten(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(op.immediate);
}

void lane_table(Wave& wave, const Op& op) {
  std::ranges::copy(wave.launch->program.lane_tables[op.immediate],
                    wave[op.result].write<uint32_t>());
}

void is_active(Wave& wave, const Op& op) {
  const auto* lanes = wave[op.in[0]].read<uint32_t>();
  const LaneMask active = wave.active;
  assign_lanes(wave[op.result].write<uint32_t>(), wave.width, [=](int lane) {
    return static_cast<uint32_t>(active >> (lanes[lane] % kMaxLanes)) &
           static_cast<uint32_t>(lanes[lane] < kMaxLanes);
  });
}

void sender(Wave& wave, const Op& op) {
  const auto* receivers = wave[op.in[0]].read<uint32_t>();
  auto* out = wave[op.result].write<uint32_t>();
  std::fill_n(out, wave.width, ~0U);
  for_each_lane(wave.active, [&](int lane) { out[receivers[lane] & (wave.width - 1)] = lane; });
}

/// It measures nothing, but advances so that a loop which waits for a time comes to an end.
void tick(Wave& wave, const Op& op) {
  constexpr std::uint64_t kTicksPerRead = 1024;
  wave[op.result].set_uniform(wave.launch->clock += kTicksPerRead);
}

}  // namespace

Handler lane_ops(const Op& op) {
  switch (op.code) {
    case Opcode::kUnwritten: return unwritten;
    case Opcode::kLaneTable: return lane_table;
    case Opcode::kIsActive: return is_active;
    case Opcode::kSender: return sender;
    case Opcode::kClock: return tick;
    default: return nullptr;
  }
}

}  // namespace wavecheck::emulator
