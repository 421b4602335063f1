#include "harness/emulator/execution/executor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace wavecheck::emulator {
namespace {

template <typename T>
void grow(std::vector<T>& storage, std::size_t size) {
  if (storage.size() < size) storage.resize(size);
}

template <typename T>
std::vector<T> first_of(const std::vector<T>& storage, std::size_t count) {
  return {storage.data(), storage.data() + count};
}

/// The most blocks that the chip holds at once. Registers and shared memory may allow fewer.
std::uint64_t resident_blocks(const Launch& launch) {
  return launch.program.target->multiprocessors *
         (kMaxThreadsPerMultiprocessor / launch.block.volume());
}

}  // namespace

void pack_arguments(Dispatch& dispatch, void* const* arguments) {
  const Program& program = *dispatch.program;
  LaunchPacket packet;
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto extent = static_cast<std::uint16_t>(dispatch.block[axis]);
    packet.dispatch.block[axis] = packet.hidden.block[axis] = extent;
    packet.dispatch.threads[axis] = dispatch.threads[axis];
    packet.hidden.grid[axis] = dispatch.grid[axis];
  }
  dispatch.arguments.resize(program.argument_bytes);
  std::memcpy(dispatch.arguments.data(), &packet, sizeof packet);
  for (const Parameter& parameter : program.parameters) {
    std::memcpy(dispatch.arguments.data() + parameter.offset, *arguments++, parameter.size);
  }
}

Executor::Executor(Dispatch& dispatch, const GlobalMemory& memory, const Observers& observers,
                   Workspace& workspace)
    : dispatch_(dispatch),
      program_(*dispatch.program),
      workspace_(workspace),
      launch_{.program = program_,
              .memory = memory,
              .observers = workspace.observers,
              .grid = dispatch.grid,
              .block = dispatch.block,
              .arguments = dispatch.arguments,
              .shortcuts = dispatch.is_plain ? nullptr : &workspace.shortcuts} {
  workspace.observers = observers;
  prepare_waves();
  place_locals();
  for (Observer* observer : observers.all()) observer->on_launch_begin(launch_);
  if (!dispatch.is_plain) workspace.observers.narrow_to(launch_);
  engine_ = Engine::of(launch_);
  last_started_ = waves_.data();
  for (Wave& wave : waves_) {
    if (wave.slot == wave.index) engine_.run_ops(wave, program_.prologue);
  }
}

void Executor::prepare_waves() {
  const int width = program_.wave_size;
  const std::size_t count = (dispatch_.block.volume() + width - 1) / width;
  // If none waits, each wave ends before the next starts, so one slot can serve them all. In a long
  // launch it pays for each to keep its fixed values.
  constexpr std::uint64_t kManyBlocks = 16;
  const bool has_own = program_.has_barrier || program_.waits_for != Scope::kNone ||
                       (!dispatch_.is_plain && dispatch_.grid.volume() >= kManyBlocks);
  const std::size_t slots = has_own ? count : 1;
  launch_.slots = slots;
  grow(workspace_.registers, slots * program_.register_count);
  grow(workspace_.thread_ids, count * kAxes);
  grow(workspace_.frames, slots * width * program_.frame_bytes);
  workspace_.waiting.assign(slots * program_.blocks.size(), 0);
  const std::size_t flags = program_.blocks.size() + program_.register_count + 1;
  workspace_.flags.assign(slots * flags, 0);
  workspace_.shortcuts.begin_launch(program_, count);

  waves_.resize(count);
  order_.resize(count);
  lanes_.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t slot = index % slots;
    waves_[index] = {
        .registers = workspace_.registers.data() + (slot * program_.register_count),
        .launch = &launch_,
        .width = width,
        .active = first_lanes(width),
        .live = first_lanes(width),
        .block = {0, 0, 0},
        .index = static_cast<int>(index),
        .slot = static_cast<int>(slot),
        .waiting = workspace_.waiting.data() + (slot * program_.blocks.size()),
        .thread_ids = workspace_.thread_ids.data() + (index * kAxes),
        .settled = workspace_.flags.data() + (slot * flags),
        .register_marks = workspace_.flags.data() + (slot * flags) + program_.blocks.size()};
    number_threads(waves_[index]);
    const std::size_t threads = dispatch_.block.volume() - (index * width);
    lanes_[index] = first_lanes(static_cast<int>(std::min<std::size_t>(width, threads)));
  }
  for (int axis = 0; axis < kAxes; ++axis) {
    wrapped_ |= dispatch_.threads[axis] % dispatch_.block[axis] != 0;
  }
}

void Executor::number_threads(Wave& wave) const {
  const Dim3 extents = dispatch_.block;
  const Dim3 first = block_at(extents, static_cast<std::uint64_t>(wave.index) * wave.width);
  auto* xs = wave.thread_ids[0].write<std::uint32_t>();
  auto* ys = wave.thread_ids[1].write<std::uint32_t>();
  auto* zs = wave.thread_ids[2].write<std::uint32_t>();
  Dim3 at = first;
  Dim3 last = first;
  for (int lane = 0; lane < wave.width; ++lane) {
    xs[lane] = at.x;
    ys[lane] = at.y;
    zs[lane] = at.z;
    if (at.z < extents.z) last = at;
    if (++at.x < extents.x) continue;
    at = at.y + 1 < extents.y ? Dim3{0, at.y + 1, at.z} : Dim3{0, 0, at.z + 1};
  }
  if (last.z != first.z) return;
  wave.thread_ids[2].set_uniform(first.z);
  if (last.y == first.y) wave.thread_ids[1].set_uniform(first.y);
}

void Executor::place_locals() {
  const std::size_t shared_bytes = program_.shared_bytes + dispatch_.dynamic_shared_bytes;
  workspace_.shared.resize((shared_bytes + sizeof(SharedLine) - 1) / sizeof(SharedLine));
  launch_.locals.reserve(program_.locals.size());
  for (const Local& local : program_.locals) {
    std::byte* storage = dispatch_.arguments.data();
    if (local.space == Space::kShared)
      storage = reinterpret_cast<std::byte*>(workspace_.shared.data());
    if (local.space == Space::kPrivate) storage = workspace_.frames.data();
    const std::uint64_t address = local_address(local.space, launch_.locals.size());
    launch_.locals.push_back({
        .space = local.space,
        .address = address,
        .size = local.dynamic ? dispatch_.dynamic_shared_bytes : local.size,
        .data = storage + (local.dynamic ? program_.shared_bytes : local.offset),
        .window_begin = address - kLocalHalfWindow,
        .window_end = address + kLocalHalfWindow,
        .read_only = local.space == Space::kArgument,
        .label = local.label,
    });
  }
}

LaneMask Executor::threads_of(const Wave& wave) const {
  const Dim3 extents = dispatch_.block;
  LaneMask lanes = lanes_[wave.index];
  for (int axis = 0; axis < kAxes; ++axis) {
    const std::uint32_t left = dispatch_.threads[axis] - (wave.block[axis] * extents[axis]);
    if (left >= extents[axis]) continue;
    for_each_lane(lanes, [&](int lane) {
      if (wave.thread_ids[axis].get<std::uint32_t>(lane) >= left) lanes &= ~lane_bit(lane);
    });
  }
  return lanes;
}

void Executor::start(Wave& wave, Dim3 block) {
  wave.block = block;
  wave.position = 0;
  wave.shows_blocks = false;
  if (launch_.slots != waves_.size()) {
    std::fill_n(wave.settled, program_.blocks.size(), 0);
    wave.alerts = std::exchange(last_started_, &wave)->alerts;
  }
  wave.holds_write = false;
  wave.active = wave.live = wrapped_ ? threads_of(wave) : lanes_[wave.index];
  if (const std::size_t bytes = program_.frame_bytes * wave.width; bytes != 0) {
    std::memset(workspace_.frames.data() + (bytes * wave.slot), kUnsetByte, bytes);
  }
}

void Executor::run_block(const Turn& turn) {
  const Dim3 block = turn.block;
  while (!suspended_.empty() && suspended_.size() >= resident_blocks(launch_)) resume_next();
  for (Observer* observer : launch_.observers.of(Event::kBlock)) {
    observer->on_block_begin(launch_, block);
  }
  launch_.effort = 0;
  workspace_.shortcuts.begin_block(turn.index, turn.next_index);
  std::ranges::fill(std::as_writable_bytes(std::span(workspace_.shared)), std::byte{kUnsetByte});

  // Drawing an order costs as much as a short wave, so neighbouring blocks share one.
  constexpr std::uint64_t kBlocksPerOrder = 8;
  const std::uint64_t first = turn.ordinal - (turn.ordinal % kBlocksPerOrder) + 1;
  const bool has_order = blocks_run_ >= first;
  blocks_run_ = turn.ordinal + 1;
  if (!has_order) {
    const std::uint64_t seed = dispatch_.schedule_seed;
    Permutation order(waves_.size(), seed == 0 ? 0 : mix(seed, first));
    for (Wave*& wave : order_) wave = &waves_[order.next()];
  }

  for (Wave* wave : order_) {
    start(*wave, block);
    if (!engine_.run_wave(*wave)) yielded_.push_back(wave);
  }
  go_on();
}

void Executor::go_on() {
  // Far more turns than a look back at finished blocks takes.
  constexpr std::uint64_t kPatience = 64;
  const bool may_make_way = program_.waits_for == Scope::kDevice &&
                            (!suspended_.empty() || blocks_run_ < dispatch_.grid.volume());
  // Each round takes every unfinished wave to its next barrier. As in the hardware, a finished wave
  // is not waited for, and it does not matter which barrier a wave is at.
  for (std::uint64_t turns = 0;;) {
    while (!yielded_.empty()) {
      if (may_make_way && ++turns > kPatience) {
        suspend();
        return;
      }
      std::size_t kept = 0;
      for (Wave* wave : yielded_) {
        if (!engine_.run_wave(*wave)) yielded_[kept++] = wave;
      }
      yielded_.resize(kept);
    }
    if (std::ranges::all_of(waves_, [](const Wave& wave) { return wave.live == 0; })) break;
    launch_.closed_vote = std::exchange(launch_.open_vote, kEmptyVote);
    for (Observer* observer : launch_.observers.of(Event::kBarrier)) {
      observer->on_barrier_release(launch_);
    }
    for (Wave* wave : order_) {
      wave->holds_write = dispatch_.keeps_abreast;
      if (!engine_.run_wave(*wave)) yielded_.push_back(wave);
    }
  }
  for (Observer* observer : launch_.observers.of(Event::kBlock)) observer->on_block_end(launch_);
}

void Executor::suspend() {
  const std::size_t slots = launch_.slots;
  Suspended block = {
      .registers = first_of(workspace_.registers, slots * program_.register_count),
      .waiting = workspace_.waiting,
      .shared = workspace_.shared,
      .frames = first_of(workspace_.frames, slots * program_.wave_size * program_.frame_bytes),
      .flags = workspace_.flags,
      .waves = waves_,
      .order = order_,
      .yielded = std::exchange(yielded_, {}),
      .open_vote = std::exchange(launch_.open_vote, kEmptyVote),
      .closed_vote = launch_.closed_vote};
  std::ranges::fill(workspace_.waiting, 0);
  for (Observer* observer : launch_.observers.all()) {
    if (Resumption resumption = observer->on_block_suspend(launch_)) {
      block.resumptions.push_back(std::move(resumption));
    }
  }
  suspended_.push_back(std::move(block));
}

void Executor::resume_next() {
  // Waves and regions point into the workspace, so its storage has to stay where it is.
  Suspended& block = suspended_.front();
  std::ranges::copy(block.registers, workspace_.registers.begin());
  std::ranges::copy(block.waiting, workspace_.waiting.begin());
  std::ranges::copy(block.shared, workspace_.shared.begin());
  std::ranges::copy(block.frames, workspace_.frames.begin());
  std::ranges::copy(block.flags, workspace_.flags.begin());
  std::ranges::copy(block.waves, waves_.begin());
  order_ = std::move(block.order);
  yielded_ = std::move(block.yielded);
  launch_.open_vote = block.open_vote;
  launch_.closed_vote = block.closed_vote;
  for (const Resumption& resumption : block.resumptions) resumption();
  suspended_.pop_front();
  go_on();
}

bool Executor::try_to_end_blocks() {
  constexpr std::size_t kTurnsEach = 64;
  for (std::size_t left = kTurnsEach * suspended_.size(); left > 0 && !suspended_.empty(); --left) {
    resume_next();
  }
  return suspended_.empty();
}

void Executor::finish() {
  while (!suspended_.empty()) resume_next();
  for (Observer* observer : launch_.observers.all()) observer->on_launch_end(launch_);
}

std::vector<Allocation*> Executor::outputs() const {
  std::vector<Allocation*> found;
  const auto add = [&](std::uint64_t address) {
    Allocation* allocation = launch_.memory.find(address);
    if (allocation != nullptr && !allocation->freed) found.push_back(allocation);
  };
  for (const Reg reg : program_.outputs) add(waves_.front()[reg].scalar<std::uint64_t>());
  if (!program_.writes_elsewhere) return found;
  // Then any argument that looks like a pointer may be one to an output.
  const std::vector<std::byte>& bytes = dispatch_.arguments;
  for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
    std::uint64_t address = 0;
    std::memcpy(&address, &bytes[at], sizeof address);
    add(address);
  }
  return found;
}

}  // namespace wavecheck::emulator
