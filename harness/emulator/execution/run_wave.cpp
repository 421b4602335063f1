#include <array>
#include <cstdint>
#include <utility>

#include "harness/emulator/execution/executor.hpp"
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
  if (block.branches_on_data) {
    for (Observer* observer : wave.launch->observers.of(Event::kDataFlow)) {
      observer->on_decision(wave, block);
    }
  }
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
  const Observers& observers = wave.launch->observers;
  const auto of_all = observers.of(Event::kOperation);
  const auto of_data = observers.of(Event::kDataFlow);
  const auto of_indices = observers.of(Event::kIndexFlow);
  const bool watched = !of_all.empty() || !of_data.empty() || !of_indices.empty();
  for (const Op& op : ops) {
    try {
      op.run(wave, op);
    } catch (const Fault& fault) {
      for (Observer* observer : observers.all()) observer->on_fault(wave, op, fault.diagnostic());
      throw;
    }
    if (!watched) continue;
    if (op.flows.data) {
      for (Observer* observer : of_data) observer->on_operation(wave, op);
    }
    if (op.flows.index) {
      for (Observer* observer : of_indices) observer->on_operation(wave, op);
    }
    for (Observer* observer : of_all) observer->on_operation(wave, op);
  }
}

bool run_wave(Wave& wave) {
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
      return true;
    }
    leave(wave, block);
    if (block.yields && wave.live != 0) [[unlikely]]
      return false;
  }
  return true;
}

}  // namespace wavecheck::emulator
