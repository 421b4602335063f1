// What a run is asked to do.
#pragma once

#include <filesystem>
#include <optional>

#include "harness/results/journal/plan.hpp"
#include "harness/runner/shrink_loop.hpp"

namespace wavecheck {

inline constexpr std::uint64_t kQuickCases = 200;
inline constexpr std::uint64_t kNightlyCases = 2000;
/// When every case is a timed one, there are this many times fewer.
inline constexpr std::uint64_t kTimedCaseWeight = 25;

struct RunOptions {
  std::vector<std::string> ops = {};  ///< Globs. None means every operator that the target has.
  std::string target = "hip";
  std::vector<std::string> devices = {};     ///< None means the default ones.
  std::vector<std::string> properties = {};  ///< None means all.
  std::string limits = {};
  std::string runtime = {};
  std::vector<std::string> racy_kernels = {};
  bool fails_on_warnings = false;
  Tier tier = Tier::quick;
  std::uint64_t seed = 0;
  Cap cap = {};
  /// Generated cases for each operator and device. If absent: as many as `time` allows, or without
  /// that the tier's number.
  std::optional<std::uint64_t> cases = std::nullopt;
  /// Cases with a model's values and sizes, on top of those. If absent, the tier's number.
  std::optional<std::uint64_t> model_cases = std::nullopt;
  /// Searches for thresholds, for each operator and device. If absent, they follow the cases.
  std::optional<std::uint64_t> searches = std::nullopt;
  std::optional<std::uint64_t> oversized_cases = std::nullopt;
  std::optional<Seconds> time = std::nullopt;
  int jobs = 1;
  Shard shard = {};
  bool use_fixtures = true;
  std::vector<std::filesystem::path> saved_folders = {};  ///< Run after the fixtures.
  Seconds timeout = kDefaultTimeout;
  int shrink_budget = kDefaultShrinkBudget;
  Seconds warm_timeout = kDefaultWarmTimeout;
  std::vector<Waiver> waivers = {};
  Invocation invocation = {};
  bool coverage = false;  ///< Note which blocks of their source the emulated kernels reach.
  std::optional<double> coverage_at_least = std::nullopt;  ///< A percentage.
};

}  // namespace wavecheck
