#include "harness/emulator/execution/run_wave.hpp"

#include <array>
#include <cstdint>
#include <utility>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {
namespace {

/// `lane_bit` as a table of the lanes' own width, with which a loop over a mask vectorises.
template <typename T>
constexpr auto kLaneBits = [] {
  std::array<T, kMaxLanes> bits{};
  for (int lane = 0; lane < kMaxLanes; ++lane) bits[lane] = T{1} << (lane % kLanesAtOnce);
  return bits;
}();

/// The first lanes to reach a block may overwrite its phis whole, which keeps them uniform.
template <typename T>
void carry_value(Register& to, Register& from, LaneMask lanes, bool first, int width) {
  if (first && from.uniform()) {
    to.set_uniform(from.scalar<T>());
    return;
  }
  if (from.uniform() && to.uniform() && from.scalar<T>() == to.scalar<T>()) return;
  const auto* values = from.read<T>();
  if (first) {
    assign_lanes(to.write<T>(), width, [=](int lane) { return values[lane]; });
    return;
  }
  static_cast<void>(to.read<T>());
  T* __restrict out = to.write<T>();
  for (int base = 0; base < width; base += kLanesAtOnce, lanes >>= kLanesAtOnce) {
    const auto half = static_cast<T>(lanes);
    for (int i = 0; i < kLanesAtOnce; ++i) {
      const T keep = (half & kLaneBits<T>[i]) == 0 ? ~T{0} : 0;
      out[base + i] = (out[base + i] & keep) | (values[base + i] & ~keep);
    }
  }
}

void take_exit(Wave& wave, const Exit& exit, LaneMask lanes) {
  const bool first = wave.waiting[exit.target] == 0;
  wave.waiting[exit.target] |= lanes;
  for (const Carry& carry : exit.carries) {
    if (carry.wide) {
      carry_value<std::uint64_t>(wave[carry.to], wave[carry.from], lanes, first, wave.width);
    } else {
      carry_value<std::uint32_t>(wave[carry.to], wave[carry.from], lanes, first, wave.width);
    }
  }
}

/// Sends the active lanes on their ways, and moves to the earliest block at which lanes wait.
void leave(Wave& wave, const BasicBlock& block) {
  LaneMask remaining = wave.active;
  std::uint32_t next = wave.position + 1;
  for (const Exit& exit : block.exits) {
    const LaneMask lanes = exit.condition == kNoReg
                               ? remaining
                               : remaining & true_lanes(wave[exit.condition], wave.width);
    if (lanes == 0) continue;
    for (Observer* observer : wave.launch->observers.of(Event::kBranch)) {
      observer->on_branch(wave, block, exit, lanes);
    }
    take_exit(wave, exit, lanes);
    if (lanes == wave.live || exit.target <= wave.position) next = exit.target;
    remaining &= ~lanes;
    if (remaining == 0) break;
  }
  wave.live &= ~remaining;
  if (wave.live == 0) return;
  while (wave.waiting[next] == 0) ++next;
  wave.position = next;
  wave.active = std::exchange(wave.waiting[next], 0);
}

}  // namespace

void run_ops(Wave& wave, std::span<const Op> ops) {
  const auto observers = wave.launch->observers.of(Event::kOperation);
  if (observers.empty()) [[likely]] {
    for (const Op& op : ops) op.run(wave, op);
    return;
  }
  for (const Op& op : ops) {
    op.run(wave, op);
    for (Observer* observer : observers) observer->on_operation(wave, op);
  }
}

void run_wave(Wave& wave) {
  const BasicBlock* blocks = wave.launch->program.blocks.data();
  const auto watchers = wave.launch->observers.of(Event::kBasicBlock);
  while (wave.live != 0) {
    const BasicBlock& block = blocks[wave.position];
    for (Observer* observer : watchers) observer->on_basic_block(wave, block);
    run_ops(wave, block.ops);
    if (block.ends_in_barrier) {
      for (Observer* observer : wave.launch->observers.of(Event::kBarrier)) {
        observer->on_barrier(wave, block);
      }
      // What follows a barrier is the next block, and only these lanes can be waiting for it.
      ++wave.position;
      return;
    }
    leave(wave, block);
  }
}

}  // namespace wavecheck::emulator
