// Sends the calls that loaded libraries make to a function of another library somewhere else.
//
// Defining a symbol of the same name would not do. The first definition in the process wins, and a
// GPU build of libtorch has loaded the runtime before a back end is opened.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck::devices {

struct Redirection {
  std::string symbol;
  void* replacement = nullptr;
};

/// Rewrites entries in the global offset tables. The library that holds this code is left alone, so
/// a replacement in it can call the original. So is one that links another copy of the runtime.
class Redirector {
 public:
  explicit Redirector(std::vector<Redirection> redirections);

  /// Covers all that is loaded now, for good. Cheap when nothing was loaded since the last call.
  void apply();

 private:
  std::vector<Redirection> redirections_;
  std::uint64_t loads_seen_ = 0;
};

}  // namespace wavecheck::devices
