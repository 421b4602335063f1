// What a case launches, less the grids, which follow its size.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "harness/case/case.hpp"
#include "harness/case/search_result.hpp"
#include "harness/devices/launch_recording.hpp"

namespace wavecheck {

struct Footprint {
  enum class Ending : std::uint8_t { returned, declined, failed };

  Ending ending = Ending::returned;
  /// Their names, and a few words for each pass that did not return.
  std::set<std::string> kernels = {};
  std::set<std::string> shapes = {};  ///< As in "scan: 256 threads, 1024 B shared, 2 times".
  ReachedBlocks blocks = {};
  std::size_t launches = 0;

  /// Adds a pass. A backward one may repeat the forward one's launches.
  void add(const LaunchLog& log, Pass pass, Ending how);

  /// In what `change` speaks of, and in all that comes before it. Blocks are not compared.
  [[nodiscard]] bool agrees_with(const Footprint& other, Change change) const {
    return kernels == other.kernels && (change == Change::kernels || shapes == other.shapes);
  }

  /// The kernels or the shapes that the other lacks, in a line.
  [[nodiscard]] std::string beyond(const Footprint& other, Change change) const;
};

/// Calls the target on a settled case, and checks nothing.
using Probe = std::function<Footprint(const Case&, Depth)>;

}  // namespace wavecheck
