// Tries the devices and the targets, to tell which work here and why the others do not.
#pragma once

#include <functional>

#include "harness/runner/worker_handle.hpp"

namespace wavecheck {

/// Shorter than a run's, since somebody is waiting.
inline constexpr Seconds kDoctorsWarmTimeout{60};

struct DoctorOptions {
  /// As for a run. With either, only what that run would use is tried.
  std::string target = {};
  std::vector<std::string> devices = {};
  Seconds warm_timeout = kDoctorsWarmTimeout;
};

struct Checkup {
  enum class State : std::uint8_t {
    works,    ///< It ran a case.
    loads,    ///< An adapter, whose first case might compile kernels for minutes.
    untried,  ///< Its kernels would have to be built.
    absent,
    broken,
  };
  std::string name;
  State state = State::broken;
  std::string detail = {};
};

struct Diagnosis {
  Build build;                        ///< As far as some worker could tell.
  std::string target;                 ///< Of the run with these options.
  std::vector<std::string> devices;   ///< Likewise.
  std::vector<std::string> unusable;  ///< Those of them that keep it from running.
};

/// `show` gets each result as it comes, with the heading that it belongs under. Throws UsageError
/// for a wrong name. A target that crashes or hangs is only a result.
Diagnosis examine(const Installation& installation, const DoctorOptions& options,
                  const std::function<void(const std::string&, const Checkup&)>& show);

}  // namespace wavecheck
