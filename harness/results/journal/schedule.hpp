// The order of a run's cases: the saved ones, the release list's full ones, then the generated ones
// by index, with the model cases and those of the classes `count` and `axis` after the first 200 of
// those. Shard I of N takes every N-th.
#pragma once

#include <optional>
#include <vector>

#include "harness/results/journal/entry.hpp"

namespace wavecheck {

/// Raise it with any change to the release tier's cases. The golden-list test fails until you do.
inline constexpr int kReleaseList = 2;
/// For each operator: every oversized mark three times over, and five timed cases.
inline constexpr std::uint64_t kReleaseCases = 500;

/// A lane has a search for thresholds for every so many generated cases.
inline constexpr std::uint64_t kCasesPerSearch = 200;

/// The seed of each lane's search in that round.
std::uint64_t search_seed(std::uint64_t run_seed, std::uint64_t round);

class Schedule {
 public:
  /// `plan` must outlive it.
  explicit Schedule(const Plan& plan);

  std::optional<Task> next();

  /// How many tasks there are, if they end.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

 private:
  [[nodiscard]] Task generated(std::uint64_t number) const;
  [[nodiscard]] Task at(std::uint64_t place) const;

  const Plan& plan_;
  std::vector<Task> listed_;  ///< Those that come before the generated ones.
  std::vector<Task> models_;
  std::uint64_t before_models_ = 0;  ///< How many generated ones come before those.
  std::uint64_t taken_ = 0;
};

}  // namespace wavecheck
