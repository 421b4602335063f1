#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "harness/emulator/checkers/checker.hpp"

namespace wavecheck::emulator {

/// A checker whose fault does not stop the work. It then sees no more of that work, so a new one
/// takes its place for the next.
class Forgiving final : public Observer {
 public:
  using Make = std::function<std::unique_ptr<Observer>()>;

  Forgiving(Make make, void (*tell)(const Diagnostic&))
      : make_(std::move(make)), tell_(tell), checker_(make_()) {}

  /// For work that was stopped, of which the checker has seen only a part.
  void retire() { is_retired_ = true; }

  [[nodiscard]] std::vector<Event> events() const override { return checker_->events(); }
  std::unique_ptr<Observer> split() override { return is_retired_ ? nullptr : checker_->split(); }
  [[nodiscard]] bool can_join(std::span<Observer* const> parts) const override {
    return checker_->can_join(parts);
  }
  void join(std::span<Observer* const> parts) override { checker_->join(parts); }
  [[nodiscard]] bool watches(const Launch& launch) const override {
    return !is_retired_ && checker_->watches(launch);
  }
  [[nodiscard]] bool keeps_marks() const override { return checker_->keeps_marks(); }
  std::optional<Span> quiet_span(const Wave& wave, const Op& op,
                                 const MemoryAccess& access) override {
    return is_retired_ ? kEverywhere : checker_->quiet_span(wave, op, access);
  }

  void on_allocate(const Region& region) override {
    renew();
    pass(&Observer::on_allocate, region);
  }
  void on_work_begin(const Work& work) override {
    renew();
    pass(&Observer::on_work_begin, work);
  }
  Resumption on_block_suspend(const Launch& launch) override {
    return is_retired_ ? Resumption() : checker_->on_block_suspend(launch);
  }
  /// The work ends anyway, so a better fault may take that one's place.
  void on_fault(const Wave& wave, const Op& op, const Diagnostic& fault) override {
    if (!is_retired_) checker_->on_fault(wave, op, fault);
  }

  void on_describe(const Region& region) override { pass(&Observer::on_describe, region); }
  void on_free(const Region& region) override { pass(&Observer::on_free, region); }
  void on_copied(const Region& to, std::uint64_t to_offset, const Region& from,
                 std::uint64_t from_offset, std::uint64_t size) override {
    pass(&Observer::on_copied, to, to_offset, from, from_offset, size);
  }
  void on_transfer(const Region& region, AccessKind kind, std::uint64_t offset,
                   std::uint64_t size) override {
    pass(&Observer::on_transfer, region, kind, offset, size);
  }
  void on_call_end() override { pass(&Observer::on_call_end); }
  void on_launch_begin(const Launch& launch) override { pass(&Observer::on_launch_begin, launch); }
  void on_launch_end(const Launch& launch) override { pass(&Observer::on_launch_end, launch); }
  void on_block_begin(const Launch& launch, Dim3 block) override {
    pass(&Observer::on_block_begin, launch, block);
  }
  void on_block_end(const Launch& launch) override { pass(&Observer::on_block_end, launch); }
  void on_warning(const Diagnostic& warning) override { pass(&Observer::on_warning, warning); }
  void on_basic_block(const Wave& wave, const BasicBlock& block) override {
    pass(&Observer::on_basic_block, wave, block);
  }
  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    pass(&Observer::on_memory, wave, op, access);
  }
  void on_operation(const Wave& wave, const Op& op) override {
    pass(&Observer::on_operation, wave, op);
  }
  void on_decision(const Wave& wave, const BasicBlock& block) override {
    pass(&Observer::on_decision, wave, block);
  }
  void on_branch(const Wave& wave, const BasicBlock& from, const Exit& exit,
                 LaneMask lanes) override {
    pass(&Observer::on_branch, wave, from, exit, lanes);
  }
  void on_barrier(const Wave& wave, const BasicBlock& at) override {
    pass(&Observer::on_barrier, wave, at);
  }
  void on_barrier_release(const Launch& launch) override {
    pass(&Observer::on_barrier_release, launch);
  }
  void on_fence(const Wave& wave, const Op& op) override { pass(&Observer::on_fence, wave, op); }
  void on_shuffle(const Wave& wave, const Op& op, std::span<const std::uint32_t> sources) override {
    pass(&Observer::on_shuffle, wave, op, sources);
  }

 private:
  void renew() {
    if (std::exchange(is_retired_, false)) checker_ = make_();
  }

  template <typename Hook, typename... Arguments>
  [[gnu::always_inline]] void pass(Hook hook, const Arguments&... arguments) {
    if (is_retired_) return;
    try {
      (*checker_.*hook)(arguments...);
    } catch (const Fault& fault) {
      retire();
      tell_(fault.diagnostic());
    }
  }

  Make make_;
  void (*tell_)(const Diagnostic&);
  std::unique_ptr<Observer> checker_;
  bool is_retired_ = false;
};

}  // namespace wavecheck::emulator
