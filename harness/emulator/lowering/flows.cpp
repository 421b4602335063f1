// Where bad values can travel, as far as the code shows. Checkers that follow values look only
// there.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "harness/emulator/lowering/finalize.hpp"

namespace wavecheck::emulator {
namespace {

/// Edges from a register to those that are computed from it, or the reverse.
class Graph {
 public:
  explicit Graph(const Program& program) : next_(program.register_count) {}

  void connect(Reg from, Reg to) {
    if (from != kNoReg && to != kNoReg) next_[from].push_back(to);
  }
  void start_at(Reg reg) {
    if (reg != kNoReg) starts_.push_back(reg);
  }

  [[nodiscard]] std::vector<bool> reached() const {
    std::vector<bool> seen(next_.size());
    for (std::vector<Reg> open = starts_; !open.empty();) {
      const Reg reg = open.back();
      open.pop_back();
      if (!seen[reg]) open.insert(open.end(), next_[reg].begin(), next_[reg].end());
      seen[reg] = true;
    }
    return seen;
  }

 private:
  std::vector<std::vector<Reg>> next_;
  std::vector<Reg> starts_;
};

/// The block in which all the ways out of block `from` meet, if none has an effect before it.
std::optional<std::uint32_t> find_rejoin(const Program& program, std::uint32_t from) {
  const auto harmless = [](const Op& op) {
    return op.row().is_pure() || op.row().effect == Effect::kReads;
  };
  std::set<std::uint32_t> ahead = {from};
  do {
    const std::uint32_t at = ahead.extract(ahead.begin()).value();
    const BasicBlock& block = program.blocks[at];
    if (block.exits.empty() || block.exits.back().condition != kNoReg) return std::nullopt;
    if (at != from && !std::ranges::all_of(block.ops, harmless)) return std::nullopt;
    for (const Exit& exit : block.exits) {
      if (exit.target <= at) return std::nullopt;
      ahead.insert(exit.target);
    }
  } while (ahead.size() > 1);
  return *ahead.begin();
}

std::vector<bool> may_be_unset(Program& program) {
  Graph graph(program);
  for_each_op(program, [&](const Op& op) {
    using enum UnsetRule;
    const UnsetRule rule = op.row().unset;
    if (rule == kStarts || rule == kCrosses || rule == kTraffic) graph.start_at(op.result);
    for (const Part& part : parts_written(op)) graph.start_at(part.reg);
    for (const Reg input : op.in) graph.connect(input, op.result);
  });
  std::vector<std::set<Reg>> phis(program.blocks.size());
  for (const BasicBlock& block : program.blocks) {
    for (const Exit& exit : block.exits) {
      for (const Carry& carry : exit.carries) {
        graph.connect(carry.from, carry.to);
        phis[exit.target].insert(carry.to);
      }
    }
  }
  for (const BasicBlock& block : program.blocks) {
    if (!block.rejoin) continue;
    for (const Exit& exit : block.exits) {
      for (const Reg phi : phis[*block.rejoin]) graph.connect(exit.condition, phi);
    }
  }
  return graph.reached();
}

/// Unsigned 64-bit arithmetic is as wide as an address, so its wrap loses nothing.
bool can_overflow(const Op& op) {
  const OverflowRule rule = op.row().overflow;
  return rule == OverflowRule::kCuts ||
         (rule == OverflowRule::kGrows && (op.promises.no_signed_wrap || !is_wide(op.type)));
}

/// The two kinds are followed apart, so that the wraps of a hash cost nothing.
std::vector<bool> between_overflow_and_address(Program& program, bool is_signed) {
  Graph forward(program);
  Graph backward(program);
  const auto connect = [&](Reg from, Reg to) {
    forward.connect(from, to);
    backward.connect(to, from);
  };
  for_each_op(program, [&](const Op& op) {
    if (can_overflow(op) && op.promises.no_signed_wrap == is_signed) forward.start_at(op.result);
    for (int i = 0; i < op.row().addresses; ++i) backward.start_at(op.in[2 * i]);
    const OverflowRule rule = op.row().overflow;
    if (rule == OverflowRule::kStops || (rule == OverflowRule::kMasks && !is_signed)) return;
    if (rule != OverflowRule::kPicks) connect(op.in[0], op.result);
    if (rule != OverflowRule::kFetches) connect(op.in[1], op.result);
    connect(op.in[2], op.result);
  });
  for (const BasicBlock& block : program.blocks) {
    for (const Exit& exit : block.exits) {
      for (const Carry& carry : exit.carries) connect(carry.from, carry.to);
    }
  }
  std::vector<bool> between = forward.reached();
  const std::vector<bool> needed = backward.reached();
  for (Reg reg = 0; reg < between.size(); ++reg) between[reg] = between[reg] && needed[reg];
  return between;
}

}  // namespace

std::vector<Flows> mark_flows(Program& program) {
  for (std::uint32_t at = 0; at < program.blocks.size(); ++at) {
    if (program.blocks[at].exits.size() > 1) program.blocks[at].rejoin = find_rejoin(program, at);
  }
  const std::vector<bool> data = may_be_unset(program);
  const std::vector<bool> overflows = between_overflow_and_address(program, /*is_signed=*/true);
  const std::vector<bool> wraps = between_overflow_and_address(program, /*is_signed=*/false);
  std::vector<Flows> flows(program.register_count);
  for (Reg reg = 0; reg < flows.size(); ++reg)
    flows[reg] = {data[reg], overflows[reg] || wraps[reg], wraps[reg]};
  for_each_op(program, [&](Op& op) {
    const UnsetRule rule = op.row().unset;
    if (rule == UnsetRule::kNeeded) op.flows.data = data[op.in[0]];
    if (rule == UnsetRule::kProduct) op.flows.data = true;
    if (op.result != kNoReg && rule != UnsetRule::kTraffic) op.flows = flows[op.result];
  });
  for (BasicBlock& block : program.blocks) {
    for (Exit& exit : block.exits) {
      if (exit.condition != kNoReg && data[exit.condition]) block.branches_on_data = true;
      for (Carry& carry : exit.carries) carry.flows = flows[carry.to];
    }
  }
  return flows;
}

}  // namespace wavecheck::emulator
