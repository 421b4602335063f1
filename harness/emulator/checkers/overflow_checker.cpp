// Follows overflowed integers to addresses. A signed overflow is a fault at any access. An unsigned
// wrap or a truncation is legal, but is named as the cause when the access is out of bounds.
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/overflow_rules.hpp"
#include "harness/emulator/checkers/wording.hpp"
#include "harness/emulator/element_map.hpp"
#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/overflow_tests.hpp"

namespace wavecheck::emulator {
namespace {

class OverflowChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kMemory, Event::kIndexFlow, Event::kBranch};
  }
  std::unique_ptr<Observer> split() override { return std::make_unique<OverflowChecker>(); }

  [[nodiscard]] bool keeps_marks() const override { return true; }

  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& /*access*/) override {
    return kEverywhere;
  }

  void on_launch_begin(const Launch& launch) override {
    stride_ = launch.program.register_count + 1;
    marked_.assign(launch.slots * stride_, 0);
  }

  Resumption on_block_suspend(const Launch& /*launch*/) override {
    return [this, marked = marked_, marks = marks_] {
      marked_ = marked;
      std::ranges::copy(marks, marks_.begin());
    };
  }

  void on_operation(const Wave& wave, const Op& op) override {
    const LaneMask inherited =
        marked_[at(wave, op.in[0])] | marked_[at(wave, op.in[1])] | marked_[at(wave, op.in[2])];
    const LaneMask doubtful =
        (inherited | (overflow_matters(op) ? may_overflow(wave, op) : 0)) & wave.active;
    const LaneMask marked = doubtful == 0 ? 0 : examine(wave, op, doubtful);
    marked_[at(wave, op.result)] = marked;
    wave.mark(op.result, Taint::kOverflowed, marked != 0);
  }

  void on_branch(const Wave& wave, const BasicBlock& /*from*/, const Exit& exit,
                 LaneMask lanes) override {
    for (const Carry& carry : exit.carries) {
      if (!carry.flows.index) continue;
      const std::size_t to = at(wave, carry.to);
      const std::size_t from = at(wave, carry.from);
      marked_[to] = (marked_[to] & ~lanes) | (marked_[from] & lanes);
      wave.mark(carry.to, Taint::kOverflowed, marked_[to] != 0);
      for_each_lane(marked_[from] & lanes,
                    [&](int lane) { marks_[to][lane] = marks_[from][lane]; });
    }
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const std::size_t pointer = at(wave, static_cast<Reg>(access.pointers - wave.registers));
    if ((marked_[pointer] & access.lanes) != 0) judge(wave, op, access, pointer);
  }

  void on_fault(const Wave& wave, const Op& op, const Diagnostic& fault) override {
    if (fault.kind != "out-of-bounds" || !fault.thread) return;
    const bool reads_source = op.row().addresses == 2 && fault.what.starts_with("read");
    const Overflow overflow = mark(wave, op.in[reads_source ? 2 : 0], fault.thread->lane);
    if (overflow.cause == nullptr) return;
    Diagnostic better = fault;
    better.kind = "index-overflow";
    better.what = fmt::format("{}, and leads to the {}", describe(wave, overflow), fault.what);
    throw Fault(std::move(better));
  }

 private:
  /// kNoReg has a place too, which is never marked.
  [[nodiscard]] std::size_t at(const Wave& wave, Reg reg) const {
    return (wave.slot * stride_) + static_cast<Reg>(reg + 1);
  }

  [[nodiscard]] Overflow mark(const Wave& wave, Reg reg, int lane) const {
    const std::size_t place = at(wave, reg);
    return (marked_[place] & lane_bit(lane)) != 0 ? marks_[place][lane] : Overflow();
  }

  /// Marks the lanes of the result that have overflowed, and gives them.
  [[gnu::noinline]] LaneMask examine(const Wave& wave, const Op& op, LaneMask doubtful) {
    if (marks_.size() < marked_.size()) marks_.resize(marked_.size());
    const OverflowRule rule = op.row().overflow;
    if (rule == OverflowRule::kFetches) doubtful = wave.active;
    if (rule == OverflowRule::kPicks) {
      const LaneMask first = true_lanes(wave[op.in[0]], wave.width);
      doubtful &= (first & marked_[at(wave, op.in[1])]) | (~first & marked_[at(wave, op.in[2])]);
    }
    auto& marks = marks_[at(wave, op.result)];
    LaneMask marked = 0;
    for_each_lane(doubtful, [&](int lane) {
      if (rule == OverflowRule::kFetches) {
        const int source = wave[op.in[1]].get<int>(lane) & (wave.width - 1);
        marks[lane] =
            (wave.active & lane_bit(source)) != 0 ? mark(wave, op.in[0], source) : Overflow();
      } else if (rule == OverflowRule::kPicks) {
        marks[lane] = mark(wave, op.in[wave[op.in[0]].get<int>(lane) != 0 ? 1 : 2], lane);
      } else {
        marks[lane] =
            overflow_of(wave, op, lane, mark(wave, op.in[0], lane), mark(wave, op.in[1], lane));
      }
      if (marks[lane].cause != nullptr) marked |= lane_bit(lane);
    });
    return marked;
  }

  /// For an access within its allocation, where a wrap shows only if it misses the elements.
  [[gnu::noinline]] void judge(const Wave& wave, const Op& op, const MemoryAccess& access,
                               std::size_t pointer) const {
    const Region& region = *access.region;
    const auto elements = region.tensor ? std::optional(ElementMap(*region.tensor)) : std::nullopt;
    for_each_lane(marked_[pointer] & access.lanes, [&](int lane) {
      const Overflow& overflow = marks_[pointer][lane];
      const std::uint64_t address = access.address(lane);
      const auto offset = static_cast<std::int64_t>(address - region.address);
      if (!overflow.is_signed() && !(elements && elements->first_stray(offset, offset + 1))) return;
      throw Fault(
          "index-overflow",
          fmt::format("{}, and leads to the {} at {}", describe(wave, overflow),
                      describe_access(access.kind, access.size), describe_place(region, address)),
          wave, op.site, lane, position_in(region, address));
    });
  }

  static std::string describe(const Wave& wave, const Overflow& overflow) {
    const Op& cause = *overflow.cause;
    const std::string where = wave.launch->program.sites[cause.site].text();
    if (cause.row().overflow == OverflowRule::kCuts)
      return "an index is cut to 32 bits at " + where;
    const char* result = cause.code == Opcode::kSub ? "difference" : "product";
    if (cause.code == Opcode::kAdd) result = "sum";
    if (cause.code == Opcode::kShl) result = "shift";
    return overflow.is_signed() ? fmt::format("a signed {}-bit {} overflows at {}",
                                              is_wide(cause.type) ? 64 : 32, result, where)
                                : fmt::format("a 32-bit {} wraps at {}", result, where);
  }

  std::size_t stride_ = 0;
  std::vector<LaneMask> marked_;                        ///< `stride_` for each `Wave::slot`.
  std::vector<std::array<Overflow, kMaxLanes>> marks_;  ///< Valid where `marked_` says so.
};

/// After the checker of unset values, which overflow too, and before those of what a wrong address
/// does.
const CheckerRegistration<OverflowChecker> kOverflowChecker("index-overflow", -10);

}  // namespace
}  // namespace wavecheck::emulator
