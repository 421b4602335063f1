// Seeks the extents and the alignments at which a target changes what it launches.
// docs/reference/thresholds.md describes it.
#pragma once

#include "harness/case/signature.hpp"
#include "harness/search/footprint.hpp"
#include "harness/targets/target.hpp"

namespace wavecheck {

struct SearchOptions {
  std::uint64_t seed = 0;
  bool is_long = false;      ///< It has the budget of a long tier, and varies the cases it keeps.
  bool is_emulated = false;  ///< Probes may run less than the whole, and see basic blocks.
};

/// A function of its arguments, and of what the probes show. It counts its budget in elements and
/// never in time.
SearchResult search_thresholds(const Signature& signature, const Support& support,
                               const Probe& probe, const SearchOptions& options);

}  // namespace wavecheck
