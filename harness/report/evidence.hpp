// What a finding keeps of its tensors, so that it can be studied with no GPU.
#pragma once

#include <string>

namespace wavecheck {

struct Evidence {
  std::string file = {};  ///< The tensors, from the run's folder. Empty if none could be kept.
  std::string note = {};  ///< What is missing, and why.

  bool operator==(const Evidence&) const = default;
  static void fields(auto& self, auto&& field) {
    field("file", self.file);
    field("note", self.note);
  }
};

}  // namespace wavecheck
