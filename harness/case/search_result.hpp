// What a search for thresholds learns of one operator on one device, as plain data.
// docs/reference/thresholds.md describes the search.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/base/fields.hpp"

namespace wavecheck {

/// What tells the two sides of a threshold apart. Each counts only where those before it agree.
enum class Change : std::uint8_t {
  kernels,  ///< Which kernels are launched, or whether the call is declined or fails.
  shape,    ///< Their blocks, their shared memory, or how often each is launched.
  code,     ///< The basic blocks that they reach.
};

inline const std::vector<std::string>& enum_names(Change /*change*/) {
  static const std::vector<std::string> names{"kernels", "shape", "code"};
  return names;
}

/// Two cases that differ by one step of an extent or an alignment, and in what they launch.
struct Threshold {
  std::string along;  ///< "rows", "n[1]", "alignment of x".
  std::int64_t below = 0;
  std::int64_t above = 0;
  std::string dtype = {};
  Change change = Change::kernels;
  // What each side has and the other lacks.
  std::string before = {};
  std::string after = {};
  // The two cases.
  std::string below_token = {};
  std::string above_token = {};
  bool is_checked = false;  ///< They are among the search's cases, unless the target declines one.

  bool operator==(const Threshold&) const = default;
  WAVECHECK_FIELDS(along, below, above, dtype, change, before, after, below_token, above_token,
                   is_checked)
};

/// A search gives no more cases than this.
inline constexpr std::uint64_t kMostSoughtCases = 4096;

struct SearchResult {
  std::vector<Threshold> thresholds = {};
  std::vector<std::string> tokens = {};  ///< Of the cases to check.
  std::uint64_t probes = 0;
  std::uint64_t unbisected = 0;  ///< Pairs of cases that differ, for which no budget was left.
  std::string gap = {};          ///< Why it fell short, if it did.

  bool operator==(const SearchResult&) const = default;
  WAVECHECK_FIELDS(thresholds, tokens, probes, unbisected, gap)
};

/// Names of kernels. Any number of these add up, in any order.
struct KernelNews {
  std::vector<std::string> loaded = {};
  std::vector<std::string> launched = {};  ///< By cases.

  [[nodiscard]] bool empty() const { return loaded.empty() && launched.empty(); }
  WAVECHECK_FIELDS(loaded, launched)
};

}  // namespace wavecheck
