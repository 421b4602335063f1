// Operations on the launch's geometry, across lanes, and those that stop a kernel.
#include <array>
#include <cstdint>
#include <cstring>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/observer.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

int axis(const Op& op) {
  return static_cast<int>(op.immediate);
}

void constant(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(op.immediate);
}

void argument(Wave& wave, const Op& op) {
  uint64_t value = 0;
  std::memcpy(&value, wave.launch->arguments.data() + op.immediate, op.size);
  wave[op.result].set_uniform(value);
}

void block_size(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(wave.launch->block[axis(op)]);
}

void grid_size(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(wave.launch->grid[axis(op)]);
}

void block_id(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(wave.block[axis(op)]);
}

void thread_id(Wave& wave, const Op& op) {
  Register& id = wave.thread_ids[axis(op)];
  if (id.uniform()) {
    wave[op.result].set_uniform(id.scalar<uint32_t>());
    return;
  }
  const auto* ids = id.read<uint32_t>();
  assign_lanes(wave[op.result].write<uint32_t>(), wave.width, [=](int lane) { return ids[lane]; });
}

void lane_id(Wave& wave, const Op& op) {
  assign_lanes(wave[op.result].write<int>(), wave.width, [](int lane) { return lane; });
}

void ballot(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(true_lanes(wave[op.in[0]], wave.width) & wave.active);
}

/// DS_BPERMUTE_B32: the source lane wraps around the wave, and an inactive one yields 0.
void shuffle(Wave& wave, const Op& op) {
  const auto* values = wave[op.in[0]].read<uint32_t>();
  const auto* wanted = wave[op.in[1]].read<uint32_t>();
  const auto last = static_cast<uint32_t>(wave.width - 1);
  std::array<uint32_t, kMaxLanes> sources;  // NOLINT(*-member-init): assigned on the next line.
  assign_lanes(sources.data(), wave.width, [=](int lane) { return wanted[lane] & last; });
  for (Observer* observer : wave.launch->observers.of(Event::kShuffle)) {
    observer->on_shuffle(wave, op, std::span(sources).first(wave.width));
  }
  const LaneMask active = wave.active;
  const auto fetch = [&](int lane) {
    return values[sources[lane]] & (0U - static_cast<uint32_t>((active >> sources[lane]) & 1));
  };
  if (wave[op.in[1]].uniform()) {
    wave[op.result].set_uniform(fetch(0));
  } else {
    assign_lanes(wave[op.result].write<uint32_t>(), wave.width, fetch);
  }
}

void vote(Wave& wave, const Op& op) {
  Vote& open = wave.launch->open_vote;
  for_each_lane(wave.active, [&](int lane) {
    const auto value = wave[op.in[0]].get<uint32_t>(lane);
    open = {open[0] + value, open[1] & value, open[2] | value};
  });
}

void vote_result(Wave& wave, const Op& op) {
  wave[op.result].set_uniform(wave.launch->closed_vote[op.immediate]);
}

/// Memory is always coherent here. The operation exists for observers.
void fence(Wave& wave, const Op& op) {
  for (Observer* observer : wave.launch->observers.of(Event::kBarrier)) {
    observer->on_fence(wave, op);
  }
}

void stop(Wave& wave, const Op& op) {
  throw Fault(op.code == Opcode::kTrap ? "trap" : "unsupported-instruction",
              wave.launch->program.messages[op.immediate], wave, op.site, first_lane(wave.active));
}

}  // namespace

Handler wave_ops(const Op& op) {
  switch (op.code) {
    case Opcode::kConstant:
    case Opcode::kUndefined: return constant;
    case Opcode::kArgument: return argument;
    case Opcode::kBlockSize: return block_size;
    case Opcode::kGridSize: return grid_size;
    case Opcode::kThreadId: return thread_id;
    case Opcode::kBlockId: return block_id;
    case Opcode::kLaneId: return lane_id;
    case Opcode::kBallot: return ballot;
    case Opcode::kShuffle: return shuffle;
    case Opcode::kVote: return vote;
    case Opcode::kVoteResult: return vote_result;
    case Opcode::kFence: return fence;
    case Opcode::kTrap:
    case Opcode::kRefuse: return stop;
    default: return nullptr;
  }
}

}  // namespace wavecheck::emulator
