// Follows the bits that mean nothing, from unset memory, unset variables and inactive lanes, and
// stops a launch when one reaches an address, a branch or an output.
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/unset/memory.hpp"
#include "harness/emulator/checkers/unset/origins.hpp"
#include "harness/emulator/checkers/unset/outputs.hpp"
#include "harness/emulator/checkers/unset/registers.hpp"
#include "harness/emulator/checkers/unset/traffic.hpp"
#include "harness/emulator/execution/schedule.hpp"
#include "harness/emulator/work.hpp"

namespace wavecheck::emulator {
namespace {

class UnsetChecker final : public Observer {
 public:
  explicit UnsetChecker(const Config& config) : config_(config) {}

  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kMemory, Event::kDataFlow, Event::kBranch};
  }

  std::unique_ptr<Observer> split() override {
    auto part = std::make_unique<UnsetChecker>(config_);
    part->memory_.borrow_from(memory_);
    return part;
  }

  void join(std::span<Observer* const> parts) override {
    for (Observer* part : parts) static_cast<UnsetChecker*>(part)->memory_.give_back();
  }

  [[nodiscard]] bool keeps_marks() const override { return true; }

  std::optional<Span> quiet_span(const Wave& wave, const Op& /*op*/,
                                 const MemoryAccess& access) override {
    return memory_.set_span(wave, access);
  }

  void on_allocate(const Region& region) override { memory_.allocate(region); }
  void on_describe(const Region& region) override {
    outputs_.forget(region);
    memory_.describe(region);
  }
  void on_free(const Region& region) override {
    outputs_.forget(region);
    memory_.free(region);
  }
  void on_transfer(const Region& region, AccessKind kind, std::uint64_t offset,
                   std::uint64_t size) override {
    if (kind == AccessKind::kWrite) memory_.transfer_to(region, offset, size);
  }
  void on_copied(const Region& to, std::uint64_t to_offset, const Region& from,
                 std::uint64_t from_offset, std::uint64_t size) override {
    memory_.copied(to, to_offset, from, from_offset, size);
  }

  void on_work_begin(const Work& work) override { in_call_ = work.tie != Work::Tie::kOutsideCall; }
  void on_call_end() override { outputs_.check(); }

  void on_launch_begin(const Launch& launch) override {
    memory_.begin_launch(launch,
                         config_.sampled && !sample_blocks(launch.grid, launch.block, 0).empty());
    origins_.begin_launch(!origins_.empty() && !memory_.holds_origins());
    traffic_.begin_launch();
    outputs_.begin_launch();
    // No register that keeps a fixed value is ever unset, and nor is that of kNoReg.
    followed_ = launch.program.register_count - launch.program.unkept.size();
    stride_ = followed_ + 1;
    const std::size_t slots = launch.slots;
    if (registers_.size() < slots * stride_) registers_.resize(slots * stride_);
    for (std::size_t i = 0; i < slots * stride_; ++i) registers_[i].set();
    if (choices_.size() < slots) choices_.resize(slots);
    for (Choices& choices : std::span(choices_).first(slots)) {
      choices.conditions.set();
      choices.due.assign(launch.program.blocks.size(), 0);
    }
  }

  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override { memory_.begin_block(); }

  Resumption on_block_suspend(const Launch& launch) override {
    const auto used = std::span(registers_).first(launch.slots * stride_);
    Resumption resumption = [this, registers = std::vector(used.begin(), used.end()),
                             choices = choices_, resume_memory = memory_.suspend_block()] {
      std::ranges::copy(registers, registers_.begin());
      choices_ = choices;
      resume_memory();
    };
    for (Choices& choices : choices_) {
      choices.conditions.set();
      std::ranges::fill(choices.due, 0);
    }
    return resumption;
  }

  void on_launch_end(const Launch& /*launch*/) override {
    memory_.end_launch();
    outputs_.end_launch();
    if (!in_call_) outputs_.check();
  }

  void on_operation(const Wave& wave, const Op& op) override {
    const UnsetRegisters shadows = shadows_of(wave);
    const UnsetRule rule = op.row().unset;
    if (rule == UnsetRule::kNeeded) {
      require_set(wave, op.in[0], wave.active, op.site, "a vote of the block");
      return;
    }
    if (rule == UnsetRule::kProduct) {
      propagate_product(wave, op, shadows, origins_);
      for (const Part& part : parts_written(op)) mark(wave, part.reg);
      return;
    }
    shadows[op.result].set();
    const LaneMask unset =
        shadows[op.in[0]].lanes() | shadows[op.in[1]].lanes() | shadows[op.in[2]].lanes();
    if (rule == UnsetRule::kCrosses || rule == UnsetRule::kStarts) {
      originate(wave, op);
    } else if ((unset & wave.active) != 0) {
      propagate_unset(wave, op, shadows);
    }
    mark(wave, op.result);
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    // As a rule, no register has an unset bit and none is read.
    if (access.is_marked || !traffic_.is_idle() || !memory_.keeps_set(wave, access))
      follow(wave, op, access);
  }

  /// An unset address seldom stays in bounds.
  void on_fault(const Wave& wave, const Op& op, const Diagnostic& /*fault*/) override {
    if (op.row().addresses != 0) require_address(wave, op);
  }

  void on_decision(const Wave& wave, const BasicBlock& block) override {
    Choices& choices = choices_[wave.slot];
    for (const Exit& exit : block.exits) {
      const UnsetLanes& condition = shadows_of(wave)[exit.condition];
      const LaneMask lanes = condition.lanes() & wave.active & ~choices.conditions.lanes();
      if (lanes == 0) continue;
      if (!block.rejoin) report(wave, condition, lanes, block.site, "a branch");
      choices.conditions.add(lanes, condition);
      choices.due[*block.rejoin] |= lanes;
      wave.shows_branches = true;
    }
  }

  void on_branch(const Wave& wave, const BasicBlock& /*from*/, const Exit& exit,
                 LaneMask lanes) override {
    Choices& choices = choices_[wave.slot];
    const LaneMask chosen = choices.due[exit.target] & lanes;
    // The first lanes to reach a block own its phis, which lets their shadows be copied whole.
    const LaneMask replaced = wave.waiting[exit.target] == 0 ? ~LaneMask{0} : lanes;
    const UnsetRegisters shadows = shadows_of(wave);
    for (const Carry& carry : exit.carries) {
      if (!carry.flows.data) continue;
      UnsetLanes& to = shadows[carry.to];
      to.set(replaced);
      to.add(lanes & ~chosen, shadows[carry.from]);
      if (chosen != 0) to.add(chosen, choices.conditions, ~std::uint64_t{0} >> (64 - carry.bits));
      mark(wave, carry.to);
    }
    choices.conditions.set(chosen);
    choices.due[exit.target] &= ~chosen;
    wave.shows_branches = choices.conditions.lanes() != 0;
  }

 private:
  /// The lanes of a wave that are inside a choice of values which an unset condition made. As with
  /// a select, it is the chosen values that are unset, and they may yet be dropped.
  struct Choices {
    UnsetLanes conditions;
    std::vector<LaneMask> due;  ///< For each basic block, those whose choice ends there.
  };

  UnsetRegisters shadows_of(const Wave& wave) {
    return UnsetRegisters(&registers_[wave.slot * stride_], followed_);
  }

  void mark(const Wave& wave, Reg reg) {
    wave.mark(reg, Taint::kUnset, shadows_of(wave)[reg].lanes() != 0);
  }

  [[gnu::noinline]] void follow(const Wave& wave, const Op& op, const MemoryAccess& access) {
    // `std::max(garbage, x)` chooses between two addresses, and its result may yet be dropped. No
    // read of private or shared memory can fault on the hardware.
    if (access.kind != AccessKind::kRead || access.region->space == Space::kGlobal) {
      const auto pointer = static_cast<Reg>(access.pointers - wave.registers);
      require_set(wave, pointer, access.lanes, op.site, "an address");
    }
    require_length(wave, op);
    AccessShadow shadow = memory_.open(wave, access);
    shadow.find_unset_lanes(access);
    traffic_.follow(wave, op, access, shadow, shadows_of(wave));
    mark(wave, op.result);
    for (const Part& part : parts_written(op)) mark(wave, part.reg);
  }

  [[noreturn, gnu::noinline]] void report(const Wave& wave, const UnsetLanes& value, LaneMask lanes,
                                          std::uint32_t site, std::string_view use) const {
    const int lane = first_lane(lanes);
    throw origins_.explain(value.origin(lane), use, Fault("", "", wave, site, lane).diagnostic());
  }

  void require_set(const Wave& wave, Reg reg, LaneMask lanes, std::uint32_t site,
                   std::string_view use) {
    const UnsetLanes& value = shadows_of(wave)[reg];
    if ((value.lanes() & lanes) != 0) report(wave, value, value.lanes() & lanes, site, use);
  }

  void require_address(const Wave& wave, const Op& op) {
    require_set(wave, op.in[0], wave.active, op.site, "an address");
    if (op.row().addresses == 2) require_set(wave, op.in[2], wave.active, op.site, "an address");
    require_length(wave, op);
  }

  void require_length(const Wave& wave, const Op& op) {
    require_set(wave, op.in[4], wave.active, op.site, "the length of a copy or fill");
  }

  [[gnu::noinline]] void originate(const Wave& wave, const Op& op) {
    const UnsetRegisters shadows = shadows_of(wave);
    UnsetLanes& result = shadows[op.result];
    if (op.row().unset == UnsetRule::kStarts) {
      const Origin origin = origins_.of(wave, op);
      for_each_lane(wave.active, [&](int lane) { result.add(lane, op.immediate, origin); });
      return;
    }
    const UnsetLanes& values = shadows[op.in[0]];
    const UnsetLanes& selectors = shadows[op.in[1]];
    const LaneMask doubtful = (values.lanes() | ~wave.active) & first_lanes(wave.width);
    if ((doubtful | selectors.lanes()) == 0) return;
    constexpr std::uint64_t kWord = low_bytes(sizeof(std::uint32_t));
    result.add(wave.active, selectors, kWord);
    Origin inactive = {};
    for_each_lane(wave.active & ~selectors.lanes(), [&](int lane) {
      const int source = wave[op.in[1]].get<int>(lane) & (wave.width - 1);
      if ((wave.active & lane_bit(source)) != 0) {
        result.add(lane, values.bits(source), values.origin(source));
        return;
      }
      if (inactive.source == 0) inactive = origins_.of(wave, op);
      inactive.place = source;
      result.add(lane, kWord, inactive);
    });
  }

  const Config& config_;
  UnsetMemory memory_;
  Origins origins_;
  UnsetOutputs outputs_{memory_, origins_};
  UnsetTraffic traffic_{origins_, outputs_};
  bool in_call_ = false;
  std::vector<UnsetLanes> registers_;  ///< `stride_` for each `Wave::slot`.
  std::size_t stride_ = 0;
  Reg followed_ = 0;
  std::vector<Choices> choices_;  ///< For each `Wave::slot`.
};

/// Before the checkers of what a wild address does.
const CheckerRegistration<UnsetChecker> kUnsetChecker("uninitialised", -20);

}  // namespace
}  // namespace wavecheck::emulator
