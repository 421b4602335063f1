#include "harness/worker/shell.hpp"

#include <cstdio>

namespace wavecheck {

std::vector<std::string> output_of(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): callers quote what they did not write.
  std::FILE* pipe = popen(("exec 2>/dev/null </dev/null; " + command).c_str(), "re");
  if (pipe == nullptr) return {};
  std::vector<std::string> lines(1);
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) {
    if (c == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += static_cast<char>(c);
    }
  }
  if (lines.back().empty()) lines.pop_back();
  if (pclose(pipe) != 0) lines.clear();
  return lines;
}

std::string sh_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

}  // namespace wavecheck
