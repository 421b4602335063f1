// What a Device is as well if it can tell what a target launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/emulator/dim3.hpp"

namespace wavecheck {

struct RecordedLaunch {
  /// A GPU does not tell the name. There it is the place in the host code that launched it, if that
  /// is known.
  std::string kernel;
  emulator::Dim3 block;
  std::size_t shared_bytes = 0;  ///< Dynamic.
};

/// Basic blocks, by numbers that are the same in every process, each with its "file:line" or
/// nothing.
using ReachedBlocks = std::map<std::uint64_t, std::string>;

struct LaunchLog {
  std::vector<RecordedLaunch> launches;
  ReachedBlocks blocks = {};
};

/// How much of each launch runs while it is recorded. With less than all of it, whatever the target
/// keeps on the device between calls may be left wrong for good.
enum class Depth : std::uint8_t { none, sample, whole };

class LaunchRecording {
 public:
  virtual ~LaunchRecording() = default;

  /// If not, it runs every launch whole, and tells neither blocks nor the two lists of kernels.
  [[nodiscard]] virtual bool is_emulated() const = 0;

  /// These go around one call: before its `begin`, and after its `finish`, even one that threw.
  virtual void start_recording(Depth depth) = 0;
  virtual LaunchLog stop_recording() = 0;

  /// The kernels of the modules that were loaded since this was last asked.
  virtual std::set<std::string> take_loaded_kernels() { return {}; }
  /// Those that were launched since this was last asked.
  virtual std::set<std::string> take_launched_kernels() { return {}; }
};

}  // namespace wavecheck
