// The target that --torch-source makes: PyTorch's own GPU kernels, built from a source tree. Its
// name is "torch:" and the tree's absolute path, so it is stored and replayed as a user's file is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wavecheck {

inline constexpr std::string_view kTorchSourcePrefix = "torch:";

/// Empty for any other target.
inline std::string torch_source_of(const std::string& target) {
  return target.starts_with(kTorchSourcePrefix) ? target.substr(kTorchSourcePrefix.size()) : "";
}

/// The options that choose `target` on a command line.
inline std::vector<std::string> target_words(const std::string& target) {
  const std::string tree = torch_source_of(target);
  if (tree.empty()) return {"--target", target};
  return {"--target", "torch", "--torch-source", tree};
}

}  // namespace wavecheck
