// The order of a run's cases: the saved ones, then the generated ones by index.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "harness/report/report.hpp"
#include "harness/runner/protocol.hpp"

namespace wavecheck {

/// Part `index` of `count`, counted from 1.
struct Shard {
  std::uint64_t index = 1;
  std::uint64_t count = 1;
};

/// Which of a run's cases are timed ones.
enum class Timing : std::uint8_t { none, some, all };

struct CaseFile {
  std::string path;
  SavedCase saved;
};

/// The .json files in each folder, sorted by name. Throws UsageError for one that is no case.
std::vector<CaseFile> read_case_folders(const std::vector<std::filesystem::path>& folders);

struct Task {
  std::uint64_t number = 0;  ///< Counts this schedule's tasks from 0.
  std::size_t result = 0;    ///< Its operator and device, as an index into the report's results.
  Origin origin;
  protocol::Source source;
};

class Schedule {
 public:
  /// Covers the operators and devices of `report.results`. Without `cases`, it never ends.
  Schedule(const Report& report, const std::vector<CaseFile>& files,
           std::optional<std::uint64_t> cases, Shard shard, Timing timing);

  std::optional<Task> next();

  /// How many tasks there are, if they end.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

 private:
  std::uint64_t run_seed_;
  Tier tier_;
  std::vector<std::string> ops_;   ///< Of each result.
  std::vector<int> filling_bits_;  ///< Of each result's device.
  Timing timing_;
  std::vector<Task> saved_;
  std::optional<std::uint64_t> end_;  ///< Of the unsharded sequence.
  Shard shard_;
  std::uint64_t taken_ = 0;
};

}  // namespace wavecheck
