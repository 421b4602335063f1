// Asks other programs.
#pragma once

#include <string>
#include <vector>

namespace wavecheck {

/// The lines that a shell command prints. None if it fails; what it says of that is dropped.
std::vector<std::string> output_of(const std::string& command);

/// `text` as one word for it. `shell_word` is for people, and may use quotes that only bash has.
std::string sh_word(const std::string& text);

}  // namespace wavecheck
