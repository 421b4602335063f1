// A command of the program. Add one by writing a file in this folder with a CommandRegistration.
#pragma once

#include <functional>
#include <string>

#include "harness/cli/options.hpp"
#include "harness/results/report/report.hpp"

namespace wavecheck {

/// Carries a command out, once its options are read. It prints its own output.
using Action = std::function<Status(const Invocation&)>;

struct Command {
  std::string name;
  std::string summary;
  int rank = 0;  ///< Its place in the help.
  /// Declares the options. The action keeps alive what they are read into.
  Action (*declare)(const Options&) = nullptr;
};

struct CommandRegistration {
  explicit CommandRegistration(Command command);
};

}  // namespace wavecheck
