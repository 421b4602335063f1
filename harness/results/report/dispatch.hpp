// What a run learnt of its target's dispatch: where it changes, and which kernels it never took.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/case/search_result.hpp"
#include "harness/results/report/table.hpp"

namespace wavecheck {

/// The words and the commands are those of its first dtype and device.
struct ListedThreshold {
  std::string op = {};
  std::string along = {};
  std::int64_t below = 0;
  std::int64_t above = 0;
  Change change = Change::kernels;
  std::string before = {};
  std::string after = {};
  std::string replay_below = {};
  std::string replay_above = {};
  std::vector<std::string> dtypes = {};
  std::vector<std::string> checked_dtypes = {};  ///< Those in which its sides became cases.
  std::vector<std::string> devices = {};

  WAVECHECK_FIELDS(op, along, below, above, change, before, after, dtypes, checked_dtypes, devices,
                   replay_below, replay_above)
};

struct Dispatch {
  std::uint64_t searches = 0;
  std::uint64_t probes = 0;
  std::uint64_t cases = 0;                       ///< That the searches gave.
  std::uint64_t unbisected = 0;                  ///< See SearchResult.
  std::vector<ListedThreshold> thresholds = {};  ///< The largest first.
  std::uint64_t loaded_kernels = 0;              ///< On emulated devices.
  std::vector<std::string> unlaunched_kernels = {};

  WAVECHECK_FIELDS(searches, probes, cases, unbisected, thresholds, loaded_kernels,
                   unlaunched_kernels)

  /// "2 dispatch thresholds found in 90 trial calls, and 4 cases added". Empty with no search.
  [[nodiscard]] std::string headline() const;
  /// "3 of 20 kernels were launched by no case". Empty if all were.
  [[nodiscard]] std::string unlaunched_headline() const;
  /// A row for each threshold, in their order.
  [[nodiscard]] Table table() const;
};

}  // namespace wavecheck
