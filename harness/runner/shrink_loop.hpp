// Makes a failing case as simple as it can be while it still fails in the same way.
#pragma once

#include <string>
#include <vector>

#include "harness/results/journal/examination.hpp"
#include "harness/runner/worker_handle.hpp"

namespace wavecheck {

/// In runs of the failing property. It is not in seconds, so the result is the same on any machine.
inline constexpr int kDefaultShrinkBudget = 600;

/// Whether to go on and try the single changes that might make the shrunk case pass. A layout or an
/// option that the failure needs is then kept needed, lest the case slip into another fault.
enum class Cures : std::uint8_t { wanted, unwanted };

Aspect aspect_of(const Move& move, const Case& from);

/// If a stop is requested, it returns what it has.
Shrunk shrink(Worker& worker, const Case& subject, const Verdict& verdict, int budget,
              Cures cures = Cures::wanted);

}  // namespace wavecheck
