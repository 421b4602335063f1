#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "harness/emulator/lowering/finalize.hpp"

namespace wavecheck::emulator {
namespace {

/// What an access may touch: the number of a local variable, or one of these.
using Target = std::int64_t;
constexpr Target kAnywhere = -1;
constexpr Target kGlobalMemory = -2;
constexpr Target kBlockVote = -3;

bool may_meet(Target a, Target b) {
  return a == b || a == kAnywhere || b == kAnywhere;
}

class Targets {
 public:
  explicit Targets(const Program& program) : by_origin_(program.register_count, kAnywhere) {
    for (const Op& op : program.prologue) {
      if (op.code != Opcode::kConstant && op.code != Opcode::kArgument) continue;
      const bool is_local = op.code == Opcode::kConstant && is_local_address(op.immediate);
      by_origin_[op.result] =
          is_local ? static_cast<Target>(local_number(op.immediate)) : kGlobalMemory;
    }
  }

  [[nodiscard]] Target of(const Op& op) const {
    const bool votes = op.code == Opcode::kVote || op.code == Opcode::kVoteResult;
    return votes ? kBlockVote : by_origin_[op.in[1]];
  }

 private:
  std::vector<Target> by_origin_;
};

bool may_poll(const Op& op) {
  return op.code == Opcode::kAtomic ||
         (op.code == Opcode::kLoad && (op.promises.is_atomic || op.promises.is_volatile));
}

struct Loop {
  std::uint32_t header = 0;
  std::uint32_t latch = 0;
};

/// Follows polled values through one loop. Each register has the widest scope that it depends on.
class PolledValues {
 public:
  /// Those of all the loop's reads, or only that of `source`, which is in block `from` or later.
  PolledValues(const Program& program, const Targets& targets, Loop loop, std::uint32_t from,
               const Op* source = nullptr)
      : program_(program),
        targets_(targets),
        header_(loop.header),
        latch_(loop.latch),
        from_(from),
        source_(source),
        scopes_(program.register_count) {}

  /// The scope that the loop's ways out depend on.
  Scope at_exits() {
    do {
      changed_ = false;
      branches_ = Scope::kNone;
      for (std::uint32_t at = from_; at <= latch_; ++at) {
        for (const Op& op : program_.blocks[at].ops) follow(op);
        follow_exits(at);
      }
    } while (changed_);
    return exits_;
  }

 private:
  [[nodiscard]] Scope of(Reg reg) const { return reg == kNoReg ? Scope::kNone : scopes_[reg]; }

  void widen(Scope& scope, Scope to) {
    changed_ |= to > scope;
    scope = std::max(scope, to);
  }

  /// A compare and swap that expects something else in each turn waits for nobody.
  [[nodiscard]] bool is_retry(const Op& op) const {
    if (op.code != Opcode::kAtomic || op.in[3] == kNoReg) return false;
    const auto gives_expected = [&](const Exit& exit) {
      return std::ranges::count(exit.carries, op.in[3], &Carry::to) != 0;
    };
    return std::ranges::any_of(std::span(program_.blocks).subspan(header_, latch_ - header_ + 1),
                               [&](const BasicBlock& block) {
                                 return std::ranges::any_of(block.exits, gives_expected) ||
                                        std::ranges::count(block.ops, op.in[3], &Op::result) != 0;
                               });
  }

  /// Whose stores an operation watches for. A pointer of unknown origin may be a global one.
  [[nodiscard]] Scope polled_scope(const Op& op) const {
    if (!may_poll(op) || (source_ != nullptr && source_ != &op) || is_retry(op)) {
      return Scope::kNone;
    }
    return targets_.of(op) >= 0 ? Scope::kBlock : Scope::kDevice;
  }

  void follow(const Op& op) {
    Scope scope = polled_scope(op);
    for (const Reg input : op.in) scope = std::max(scope, of(input));
    for (const Part& part : parts_read(op)) scope = std::max(scope, of(part.reg));
    if (op.code == Opcode::kStore || op.code == Opcode::kVote) {
      Scope handed = std::max(branches_, op.code == Opcode::kVote ? scope : Scope::kNone);
      for (const Part& part : op.parts) handed = std::max(handed, of(part.reg));
      // One thread polls for its block. Waves that poll each other have no need of that.
      if (handed == Scope::kDevice) changed_ |= handed_on_.insert(targets_.of(op)).second;
      return;
    }
    if (op.code == Opcode::kLoad || op.code == Opcode::kVoteResult) {
      const auto is_read = [&](Target target) { return may_meet(target, targets_.of(op)); };
      if (std::ranges::any_of(handed_on_, is_read)) scope = Scope::kDevice;
    }
    if (op.result != kNoReg) widen(scopes_[op.result], scope);
    for (const Part& part : parts_written(op)) widen(scopes_[part.reg], scope);
  }

  void follow_exits(std::uint32_t at) {
    Scope condition = Scope::kNone;
    for (const Exit& exit : program_.blocks[at].exits) {
      condition = std::max(condition, of(exit.condition));
      branches_ = std::max(branches_, condition);
      const bool leaves = at >= header_ && (exit.target < header_ || exit.target > latch_);
      if (leaves) widen(exits_, condition);
      // Where the arms of a branch meet, as in `if (locked) done = true`, a phi tells its outcome.
      const Scope merged = exit.target > at ? branches_ : Scope::kNone;
      for (const Carry& carry : exit.carries) {
        widen(scopes_[carry.to], std::max(of(carry.from), merged));
      }
    }
  }

  const Program& program_;
  const Targets& targets_;
  std::uint32_t header_;
  std::uint32_t latch_;
  std::uint32_t from_;
  const Op* source_;
  std::vector<Scope> scopes_;
  Scope branches_ = Scope::kNone;  ///< Of the conditions so far in this turn of the loop.
  std::set<Target> handed_on_;     ///< Where the loop stores or votes what it polled on the device.
  Scope exits_ = Scope::kNone;
  bool changed_ = false;
};

/// Adds the reads that a waiting loop's end depends on, a first look before the loop included.
void find_polls(const Program& program, const Targets& targets, Loop loop,
                std::vector<const Op*>& polls) {
  for (std::uint32_t at = 0; at <= loop.latch; ++at) {
    for (const Op& op : program.blocks[at].ops) {
      if (may_poll(op) && (at >= loop.header || op.code == Opcode::kLoad) &&
          PolledValues(program, targets, loop, std::min(at, loop.header), &op).at_exits() !=
              Scope::kNone) {
        polls.push_back(&op);
      }
    }
  }
}

/// A store runs before the poll that shows its address to be a flag, so any that may set one
/// counts.
void make_flags_atomic(Program& program, const Targets& targets, std::span<const Op* const> polls) {
  for (BasicBlock& block : program.blocks) {
    for (Op& op : block.ops) {
      if (!op.promises.is_volatile) continue;
      op.promises.is_atomic |= std::ranges::any_of(polls, [&](const Op* poll) {
        if (op.code != Opcode::kLoad) return may_meet(targets.of(op), targets.of(*poll));
        const std::int64_t displacement = poll->code == Opcode::kLoad ? poll->immediate : 0;
        return op.in[0] == poll->in[0] && op.immediate == displacement;
      });
    }
  }
}

/// That takes a flag, and either a fence or a write that needs none.
bool may_hand_over(Program& program) {
  bool has_flag = false;
  bool publishes = false;
  for_each_op(program, [&](const Op& op) {
    has_flag |= op.promises.is_atomic;
    publishes |= op.ordering.releases == Scope::kDevice || op.waits[kLoadCounter] == 0 ||
                 op.waits[kStoreCounter] == 0 ||
                 (op.code == Opcode::kStore && op.promises.is_atomic);
  });
  return has_flag && publishes;
}

}  // namespace

void find_waiting_loops(Program& program) {
  const Targets targets(program);
  std::vector<const Op*> polls;
  for (std::uint32_t latch = 0; latch < program.blocks.size(); ++latch) {
    for (const Exit& exit : program.blocks[latch].exits) {
      if (exit.target > latch) continue;
      const Loop loop = {exit.target, latch};
      const Scope scope = PolledValues(program, targets, loop, loop.header).at_exits();
      if (scope == Scope::kNone) continue;
      program.blocks[latch].yields = true;
      program.waits_for = std::max(program.waits_for, scope);
      find_polls(program, targets, loop, polls);
    }
  }
  make_flags_atomic(program, targets, polls);
  program.may_hand_over = may_hand_over(program);
}

}  // namespace wavecheck::emulator
