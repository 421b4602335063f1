#include <algorithm>
#include <cstdint>
#include <utility>

#include "harness/emulator/effort.hpp"
#include "harness/emulator/execution/executor.hpp"
#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {
namespace {

enum class Pace : std::uint8_t {
  kPlain,    ///< Observers see all that they have asked for.
  kWatched,  ///< Those of values see what is marked or in doubt.
  kBare,     ///< There are none of those.
};

const BasicBlock& basic_block(const Wave& wave) {
  return wave.launch->program.blocks[wave.position];
}

/// The first lanes to reach a block may overwrite its phis whole, which keeps them uniform.
template <typename T>
[[gnu::always_inline]] inline void carry_value(Register& to, Register& from, LaneMask lanes,
                                               bool first, int width) {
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
  T* out = to.write<T>();
  merge_lanes(out, values, lanes, width);
}

[[gnu::always_inline]] inline void take_exit(Wave& wave, const Routes::Way& exit, LaneMask lanes) {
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

template <Pace Of>
bool is_shown(const Wave& wave, const Routes::Block& block) {
  if (Of == Pace::kBare || !block.branches_on_data) return false;
  if (Of == Pace::kWatched && wave.alerts == 0) return false;
  unsigned marks = 0;
  for (const Routes::Way& exit : block.exits) marks |= wave.marks(exit.condition);
  return Of == Pace::kPlain || marks != 0;
}

template <Pace Of>
bool is_shown(const Wave& wave, const Routes::Way& exit) {
  if (Of != Pace::kWatched) return Of == Pace::kPlain;
  if (wave.alerts == 0) return wave.shows_branches;
  unsigned marks = 0;
  for (const Carry& carry : exit.carries) marks |= wave.marks(carry.to) | wave.marks(carry.from);
  return marks != 0 || wave.shows_branches;
}

/// Sends the active lanes on their ways, and moves to the earliest block at which lanes wait.
template <Pace Of>
[[gnu::always_inline]] inline void leave(Wave& wave, const Routes::Block& block) {
  if (is_shown<Of>(wave, block)) [[unlikely]] {
    for (Observer* observer : wave.launch->observers.of(Event::kDataFlow)) {
      observer->on_decision(wave, basic_block(wave));
    }
  }
  LaneMask remaining = wave.active;
  std::uint32_t next = wave.position + 1;
  for (const Routes::Way& exit : block.exits) {
    const LaneMask lanes = exit.condition == kNoReg
                               ? remaining
                               : remaining & true_lanes(wave[exit.condition], wave.width);
    if (lanes == 0) continue;
    if (is_shown<Of>(wave, exit)) [[unlikely]] {
      for (Observer* observer : wave.launch->observers.of(Event::kBranch))
        observer->on_branch(wave, basic_block(wave),
                            basic_block(wave).exits[&exit - block.exits.data()], lanes);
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

[[gnu::noinline]] void show_operation(Wave& wave, const Op& op) {
  const auto show = [&](Event event) {
    for (Observer* observer : wave.launch->observers.of(event)) observer->on_operation(wave, op);
  };
  wave.alerts &= ~Wave::kDoubts;
  if (op.is_fixed) wave.launch->settles = false;
  if (op.flows.data) show(Event::kDataFlow);
  if (op.flows.index) show(Event::kIndexFlow);
  show(Event::kOperation);
}

template <Pace Of>
[[gnu::always_inline]] inline void execute(Wave& wave, const Op& op) {
  constexpr Handler Op::* kHandler =
      Of == Pace::kPlain ? &Op::run : (Of == Pace::kWatched ? &Op::watched : &Op::quick);
  try {
    (op.*kHandler)(wave, op);
  } catch (const Fault& fault) {
    for (Observer* observer : wave.launch->observers.all())
      observer->on_fault(wave, op, fault.diagnostic());
    throw;
  }
}

template <Pace Of>
[[gnu::always_inline]] inline void show_if_due(Wave& wave, const Op& op) {
  if constexpr (Of == Pace::kPlain) show_operation(wave, op);
  if constexpr (Of == Pace::kWatched) {
    if (wave.alerts == 0) [[likely]]
      return;
    if ((wave.marks(op.result) | wave.marks(op.in[0]) | wave.marks(op.in[1]) |
         wave.marks(op.in[2]) | (wave.alerts & Wave::kDoubts)) != 0) {
      show_operation(wave, op);
    }
  }
}

template <Pace Of>
void run_ops(Wave& wave, std::span<const Op> ops) {
  const LaneMask active = wave.active;
  const LaneMask all = first_lanes(wave.width);
  for (const Op& op : ops) {
    // Other lanes may come later, and count on the value.
    if (Of != Pace::kPlain && op.is_fixed) wave.active = all;
    execute<Of>(wave, op);
    wave.active = active;
    show_if_due<Of>(wave, op);
  }
}

template <Pace Of>
bool run_wave(Wave& wave) {
  Launch& launch = *wave.launch;
  const Routes::Block* blocks = launch.program.routes.blocks.data();
  const auto watchers = launch.observers.of(Event::kBasicBlock);
  while (wave.live != 0) {
    const Routes::Block& block = blocks[wave.position];
    if (Of == Pace::kPlain || block.is_landmark || wave.shows_blocks) {
      for (Observer* observer : launch.observers.of(Event::kLandmark))
        observer->on_basic_block(wave, basic_block(wave));
    }
    for (Observer* observer : watchers) observer->on_basic_block(wave, basic_block(wave));
    launch.effort += block.effort;
    if (launch.effort > kLongEffort) [[unlikely]] {
      for (Observer* observer : launch.observers.of(Event::kLongBlock))
        observer->on_basic_block(wave, basic_block(wave));
    }
    if (Of != Pace::kPlain && wave.settled[wave.position] != 0) [[likely]] {
      for (const Op* op : block.unfixed_ops) {
        execute<Of>(wave, *op);
        show_if_due<Of>(wave, *op);
      }
    } else {
      run_ops<Of>(wave, basic_block(wave).ops);
      wave.settled[wave.position] = launch.settles ? 1 : 0;
    }
    if (block.ends_in_barrier) {
      for (Observer* observer : wave.launch->observers.of(Event::kBarrier)) {
        observer->on_barrier(wave, basic_block(wave));
      }
      // What follows a barrier is the next block, and only these lanes can be waiting for it.
      ++wave.position;
      return true;
    }
    leave<Of>(wave, block);
    if (block.yields && wave.live != 0) [[unlikely]]
      return false;
    if (wave.holds_write && wave.live != 0 &&
        std::ranges::any_of(basic_block(wave).ops,
                            [](const Op& op) { return op.row().writes_memory(); })) [[unlikely]] {
      wave.holds_write = false;
      return false;
    }
  }
  return true;
}

template <Pace Of>
constexpr Engine kEngine = {run_ops<Of>, run_wave<Of>};

}  // namespace

Engine Engine::of(const Launch& launch) {
  if (launch.shortcuts == nullptr || !launch.observers.of(Event::kOperation).empty())
    return kEngine<Pace::kPlain>;
  bool is_watched = false;
  for (const Event event : {Event::kDataFlow, Event::kIndexFlow, Event::kBranch}) {
    for (const Observer* observer : launch.observers.of(event)) {
      if (!observer->keeps_marks()) return kEngine<Pace::kPlain>;
      is_watched = true;
    }
  }
  return is_watched ? kEngine<Pace::kWatched> : kEngine<Pace::kBare>;
}

}  // namespace wavecheck::emulator
