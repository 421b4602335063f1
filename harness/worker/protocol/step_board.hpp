// Where a worker notes which property it has started, so that a crash or a hang can be put down to
// it. It is shared memory: a message for each would wake the supervisor a dozen times a case.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "harness/base/descriptor.hpp"
#include "harness/case/case.hpp"

namespace wavecheck {

class StepBoard {
 public:
  /// Between two cases.
  static constexpr std::uint16_t kNoProperty = UINT16_MAX;
  /// Outside any property, in work that may compile kernels.
  static constexpr std::uint16_t kWarming = kNoProperty - 1;
  /// In an operator's conventional test.
  static constexpr std::uint16_t kConventional = kNoProperty - 2;

  /// One word, which is written whole.
  struct alignas(std::uint64_t) Step {
    std::uint32_t weight = 0;    ///< How many timeouts the case's size earns it. 0 is no step.
    std::uint16_t property = 0;  ///< Its place in the catalog.
    Pass pass = Pass::forward;
  };

  /// The file behind a new board.
  static Descriptor make_file();

  explicit StepBoard(const Descriptor& file);
  StepBoard(const StepBoard&) = delete;
  StepBoard& operator=(const StepBoard&) = delete;
  ~StepBoard();

  void post(Step step) { latest_->store(step); }
  /// The latest step, if one was posted since the last call.
  std::optional<Step> take();

 private:
  static_assert(std::atomic<Step>::is_always_lock_free);

  std::atomic<Step>* latest_ = nullptr;
};

}  // namespace wavecheck
