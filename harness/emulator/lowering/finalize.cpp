#include "harness/emulator/lowering/finalize.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <queue>
#include <ranges>
#include <stdexcept>
#include <utility>
#include <vector>

#include "harness/emulator/quick/handlers.hpp"

namespace wavecheck::emulator {
namespace {

template <typename Visit>
void for_each_register(Op& op, const Visit& visit) {
  if (op.result != kNoReg) visit(op.result);
  for (Reg& reg : op.in) {
    if (reg != kNoReg) visit(reg);
  }
  for (Part& part : op.parts) visit(part.reg);
}

template <typename Visit>
void for_each_register(std::vector<Exit>& exits, const Visit& visit) {
  for (Exit& exit : exits) {
    if (exit.condition != kNoReg) visit(exit.condition);
    for (Carry& carry : exit.carries) {
      visit(carry.to);
      visit(carry.from);
    }
  }
}

/// Lanes that take no exit end, so a jump to a block that only returns can go.
void drop_jumps_to_returns(Program& program) {
  for (BasicBlock& block : std::views::reverse(program.blocks)) {
    while (!block.exits.empty()) {
      const BasicBlock& target = program.blocks[block.exits.back().target];
      if (!target.ops.empty() || !target.exits.empty() || target.ends_in_barrier) break;
      if (!target.source_blocks.empty()) break;
      block.exits.pop_back();
    }
  }
}

void drop_unused(Program& program) {
  std::vector<bool> used(program.register_count);
  const auto use = [&](Reg reg) { used[reg] = true; };
  const auto sweep = [&](std::vector<Op>& ops) {
    const auto unused = [&](const Op& op) { return op.row().is_pure() && !used[op.result]; };
    for (Op& op : std::views::reverse(ops)) {
      if (!unused(op)) for_each_register(op, use);
    }
    std::erase_if(ops, unused);
  };
  std::ranges::for_each(program.outputs, use);
  for (BasicBlock& block : std::views::reverse(program.blocks)) {
    for_each_register(block.exits, use);
    sweep(block.ops);
  }
  sweep(program.prologue);
}

/// The steps of the program, both included, over which a value must keep its register.
struct Interval {
  std::size_t begin = std::numeric_limits<std::size_t>::max();
  std::size_t end = 0;

  [[nodiscard]] bool empty() const { return begin > end; }
  void include(std::size_t step) {
    begin = std::min(begin, step);
    end = std::max(end, step);
  }
};

/// A wave passes through the blocks in order, whichever its lanes take, so intervals are exact
/// enough. Only a back edge returns, and a value that crosses a loop's edge spans all of the loop.
std::vector<Interval> live_intervals(Program& program) {
  std::vector<Interval> intervals(program.register_count);
  std::vector<Interval> loops;
  std::vector<std::size_t> block_begins;
  std::size_t step = 0;
  const auto mention = [&](Reg reg) { intervals[reg].include(step); };
  for (BasicBlock& block : program.blocks) {
    block_begins.push_back(++step);
    for (Op& op : block.ops) {
      for_each_register(op, mention);
      ++step;
    }
    for_each_register(block.exits, mention);
    for (const Exit& exit : block.exits) {
      if (exit.target < block_begins.size()) loops.push_back({block_begins[exit.target], step});
    }
  }
  for (Interval& interval : intervals) {
    for (const Interval& loop : loops) {
      const bool overlaps = interval.begin <= loop.end && loop.begin <= interval.end;
      if (overlaps && (interval.begin < loop.begin || interval.end > loop.end)) {
        interval.include(loop.begin);
        interval.include(loop.end);
      }
    }
  }
  for (const Op& op : program.prologue) intervals[op.result] = {0, step};
  return intervals;
}

void pack_registers(Program& program, const std::vector<Flows>& flows) {
  const std::vector<Interval> intervals = live_intervals(program);
  const std::vector<bool> kept = find_fixed_values(program);
  std::vector<Reg> by_begin;
  for (Reg reg = 0; reg < intervals.size(); ++reg) {
    if (!intervals[reg].empty()) by_begin.push_back(reg);
  }
  std::ranges::stable_sort(by_begin, {}, [&](Reg reg) { return intervals[reg].begin; });

  using Lease = std::pair<std::size_t, Reg>;
  std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;
  // A checker never looks at values outside its flow, so they must not inherit what it noted.
  std::array<std::array<std::vector<Reg>, 2>, 2> pools;
  const auto pool_of = [&](Reg reg) -> auto& { return pools[flows[reg].data][flows[reg].index]; };
  std::vector<Reg> assigned(intervals.size(), kNoReg);
  program.register_count = 0;
  for (const Reg reg : by_begin) {
    for (; !leases.empty() && leases.top().first < intervals[reg].begin; leases.pop()) {
      pool_of(leases.top().second).push_back(assigned[leases.top().second]);
    }
    std::vector<Reg>& vacant = pool_of(reg);
    if (vacant.empty()) vacant.push_back(program.register_count++);
    assigned[reg] = vacant.back();
    vacant.pop_back();
    leases.emplace(intervals[reg].end, reg);
  }

  for (Reg reg = 0; reg < kept.size(); ++reg) {
    if (kept[reg]) program.unkept.push_back(std::exchange(assigned[reg], program.register_count++));
  }

  const auto rename = [&](Reg& reg) { reg = assigned[reg]; };
  std::ranges::for_each(program.outputs, rename);
  for_each_op(program, [&](Op& op) { for_each_register(op, rename); });
  for (BasicBlock& block : program.blocks) for_each_register(block.exits, rename);
}

}  // namespace

void finalize(Program& program) {
  find_waiting_loops(program);
  find_counted_loops(program);
  find_scalar_loads(program);
  drop_jumps_to_returns(program);
  drop_unused(program);
  pack_registers(program, mark_flows(program));
  for_each_op(program, [&](Op& op) {
    op.run = op.row().family(op);
    if (op.run == nullptr) throw std::logic_error("an opcode's family has no handler for it");
    choose_quick_handlers(op);
    op.shortcut = program.shortcut_count;
    program.shortcut_count += op.row().addresses;
  });
  lay_out_routes(program);
}

}  // namespace wavecheck::emulator
