#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/emulator/lowering/finalize.hpp"

namespace wavecheck::emulator {
namespace {

/// Where each register gets its value.
class Definitions {
 public:
  explicit Definitions(const Program& program)
      : ops_(program.register_count), last_blocks_(program.register_count) {
    for (const Op& op : program.prologue) ops_[op.result] = &op;
    for (std::uint32_t at = 0; at < program.blocks.size(); ++at) {
      for (const Op& op : program.blocks[at].ops) {
        for (const Part& part : parts_written(op)) last_blocks_[part.reg] = at;
        if (op.result == kNoReg) continue;
        ops_[op.result] = &op;
        last_blocks_[op.result] = at;
      }
      for (const Exit& exit : program.blocks[at].exits) {
        for (const Carry& carry : exit.carries) last_blocks_[carry.to] = at;
      }
    }
  }

  /// Whether the carry adds to its own value something that cannot be 0.
  [[nodiscard]] bool steps(const Carry& carry) const {
    const Op* sum = ops_[source_of(carry.from)];
    if (sum == nullptr || (sum->code != Opcode::kAdd && sum->code != Opcode::kSub) ||
        sum->in[0] != carry.to) {
      return false;
    }
    const Op* step = ops_[source_of(sum->in[1])];
    return step != nullptr && (step->code == Opcode::kBlockSize ||
                               (step->code == Opcode::kConstant && step->immediate != 0));
  }

  /// Whether `condition` orders the counter and a value from before block `header`.
  [[nodiscard]] bool bounds(Reg condition, const Carry& counter, std::uint32_t header) const {
    using enum Opcode;
    const Op* test = condition == kNoReg ? nullptr : ops_[source_of(condition)];
    if (test == nullptr || (test->code != kULess && test->code != kULessEqual &&
                            test->code != kSLess && test->code != kSLessEqual)) {
      return false;
    }
    const auto holds = [&](Reg value, Reg bound) {
      return (value == counter.to || value == source_of(counter.from)) &&
             last_blocks_[bound] < header;
    };
    const Reg left = source_of(test->in[0]);
    const Reg right = source_of(test->in[1]);
    return holds(left, right) || holds(right, left);
  }

 private:
  /// The value that `reg` copies or widens.
  [[nodiscard]] Reg source_of(Reg reg) const {
    using enum Opcode;
    const Op* op = ops_[reg];
    const bool copies =
        op != nullptr && (op->code == kMove || op->code == kSignExtend || op->code == kZeroExtend);
    return copies ? source_of(op->in[0]) : reg;
  }

  std::vector<const Op*> ops_;
  std::vector<std::uint32_t> last_blocks_;
};

}  // namespace

void find_counted_loops(Program& program) {
  const Definitions definitions(program);
  for (std::uint32_t latch = 0; latch < program.blocks.size(); ++latch) {
    for (const Exit& back : program.blocks[latch].exits) {
      if (back.target > latch) continue;
      const auto leaves = [&](const Exit& exit) {
        return exit.target < back.target || exit.target > latch;
      };
      for (const Carry& counter : back.carries) {
        if (!definitions.steps(counter)) continue;
        program.blocks[latch].counts |= std::ranges::any_of(
            std::span(program.blocks).subspan(back.target, latch - back.target + 1),
            [&](const BasicBlock& block) {
              return std::ranges::any_of(block.exits, leaves) &&
                     definitions.bounds(block.exits.front().condition, counter, back.target);
            });
      }
    }
  }
}

}  // namespace wavecheck::emulator
