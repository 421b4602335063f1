#include "harness/emulator/checkers/race/order.hpp"

#include <algorithm>
#include <iterator>

namespace wavecheck::emulator::race {

bool Order::begin_launch() {
  // Half of a stamp's ticks are left for one launch, which would take hours to use them.
  constexpr Tick kLastStart = Tick{1} << (62 - kTickShift);
  const bool restarts = now_ > kLastStart;
  if (restarts) {
    now_ = 0;
    restraints_ = last_writes_ = {};
  }
  launch_begin_ = ++now_;
  blocks_.clear();
  block_kept_ = true;
  if (has_releases()) {
    flags_ = decltype(flags_)();
    searches_.clear();
    searches_of_sets_.clear();
    waves_ = {};
  }
  nodes_.resize(1);
  return restarts;
}

void Order::begin_block(Dim3 block) {
  barrier_ = block_begin_ = ++now_;
  if (!block_kept_) blocks_.pop_back();
  blocks_.push_back({now_, block});
  block_kept_ = false;
  if (!has_releases()) return;
  waves_ = {};
  searches_.clear();
  searches_of_sets_.clear();
}

std::function<void()> Order::suspend_block() {
  NodeId acquired = 0;
  for (const Knowledge& wave : waves_) acquired = join(acquired, wave.acquired);
  nodes_.push_back({{acquired, 0}, now_, block_begin_, now_ + 1, 0});
  for (Knowledge& wave : waves_) wave.acquired = nodes_.size() - 1;
  return [this, position = blocks_.back().position, waves = waves_] {
    begin_block(position);
    waves_ = waves;
  };
}

void Order::pass_barrier() {
  barrier_ = ++now_;
  if (!has_releases()) return;
  // One thread may read a flag for its block, or write it once all the others have fenced.
  Knowledge all;
  Knowledge last;
  for (const Knowledge& wave : waves_) {
    if (wave.acquired != last.acquired) all.acquired = join(all.acquired, wave.acquired);
    if (wave.for_device != last.for_device) all.for_device = join(all.for_device, wave.for_device);
    last = wave;
  }
  waves_.fill(all);
}

Order::NodeId Order::join(NodeId first, NodeId second) {
  if (first == 0 || first == second) return second;
  if (second == 0 || nodes_[first].parents[1] == second) return first;
  nodes_.push_back({.parents = {first, second}, .tick = now_});
  return nodes_.size() - 1;
}

void Order::release(int wave, Scope scope) {
  Knowledge& knowledge = waves_[wave];
  nodes_.push_back({{knowledge.acquired, 0}, now_++, block_begin_, barrier_, wave});
  knowledge.for_block = nodes_.size() - 1;
  if (scope == Scope::kDevice) knowledge.for_device = knowledge.for_block;
}

void Order::commit(int wave) {
  NodeId& published = waves_[wave].for_device;
  nodes_.push_back({{published, 0}, now_++, block_begin_, 0, wave, /*only_atomic_writes=*/true});
  published = nodes_.size() - 1;
}

void Order::bring_to_block(Flag& flag, std::uint64_t address) const {
  if (flag.block_begin == block_begin_) return;
  flag = {.for_device = is_local_address(address) ? 0 : flag.for_device,
          .block_begin = block_begin_};
}

void Order::publish(int wave, std::uint64_t flag_address, bool is_update) {
  const Knowledge& knowledge = waves_[wave];
  if (knowledge.for_block == 0 && knowledge.for_device == 0) {
    if (!is_update) flags_.erase(flag_address);
    return;
  }
  Flag& flag = flags_[flag_address];
  bring_to_block(flag, flag_address);
  const NodeId for_device = join(is_update ? flag.for_device : 0, knowledge.for_device);
  const NodeId for_block = join(is_update ? flag.for_block : 0, knowledge.for_block);
  if (for_device != flag.for_device || for_block != flag.for_block) {
    flag = {.for_device = for_device, .for_block = for_block, .block_begin = block_begin_};
  }
}

void Order::acquire(int wave, std::uint64_t flag_address) {
  const auto found = flags_.find(flag_address);
  if (found == flags_.end()) return;
  Flag& flag = found->second;
  bring_to_block(flag, flag_address);
  if ((flag.up_to_date >> wave & 1) != 0) return;
  flag.up_to_date |= 1U << wave;
  NodeId& acquired = waves_[wave].acquired;
  acquired = join(join(acquired, flag.for_device), flag.for_block);
}

bool Order::find(Search& search, NodeId root, Stamp earlier, bool is_atomic_write) const {
  const auto reach = [&](NodeId node) {
    if (node != 0 && search.found.insert(node).second) search.frontier.push(node);
  };
  reach(root);

  const Tick tick = tick_of(earlier);
  const Tick block_begin = find_block(earlier).begin;
  const Tick& barrier = search.barriers[block_begin];
  const Tick& wave_end = search.wave_ends[make_stamp(block_begin, wave_of(earlier))];
  const Tick& commit =
      is_atomic_write ? search.commits[make_stamp(block_begin, wave_of(earlier))] : wave_end;
  while (tick >= barrier && tick > wave_end && tick > commit) {
    // A node that is older than the access cannot stand for it, nor can its parents.
    if (search.frontier.empty() || nodes_[search.frontier.top()].tick < tick) return false;
    const Node& node = nodes_[search.frontier.top()];
    search.frontier.pop();
    std::ranges::for_each(node.parents, reach);
    if (node.wave == kJoin) continue;
    Tick& known_barrier = search.barriers[node.block_begin];
    auto& ends = node.only_atomic_writes ? search.commits : search.wave_ends;
    Tick& known_end = ends[make_stamp(node.block_begin, node.wave)];
    known_barrier = std::max(known_barrier, node.barrier);
    known_end = std::max(known_end, node.tick);
  }
  return true;
}

const Order::Block& Order::find_block(Stamp stamp) const {
  return *std::prev(std::ranges::upper_bound(blocks_, tick_of(stamp), {}, &Block::begin));
}

}  // namespace wavecheck::emulator::race
