// Sends the calls that libraries make to a function of another library somewhere else.
//
// Defining a symbol of the same name would not do. The first definition in the process wins, and a
// GPU build of libtorch has loaded the runtime before a back end is opened.
#pragma once

#include <string>
#include <vector>

namespace wavecheck::devices {

struct Redirection {
  std::string symbol;
  void* replacement = nullptr;
  void** original = nullptr;  ///< If not null, it gets the address of what was replaced.
};

/// Rewrites the global offset tables of the libraries that are loaded, and each symbol's entry in
/// the library that defines it. So it also holds for `dlsym`, and for what is loaded later.
///
/// The library that holds this code is left alone, and must have been bound as it was loaded, so a
/// replacement in it can call the original. One that links another copy of the runtime is left
/// alone too. A symbol that is not defined is passed over. Call it once. Throws Unavailable.
void redirect(const std::vector<Redirection>& redirections);

}  // namespace wavecheck::devices
