// Shows a run as it goes: the heading on standard output, progress on standard error.
#pragma once

#include <cstdio>

#include "harness/runner/run.hpp"

namespace wavecheck {

/// Writes at once. A reader that has gone, as `| head` does, costs the text and not the report.
void print(std::FILE* stream, const std::string& text);
/// A closed stream, or a file past its size limit, then gives an error and no fatal signal.
void survive_failed_writes();

class Console final : public RunListener {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override { clear_line(); }

  void started(const Report& report) override;
  void progressed(const RunProgress& progress) override;
  void failed(const Verdict& verdict, const std::string& command) override;

  /// Removes a terminal's progress line, to make way for other text.
  void clear_line();

 private:
  bool is_terminal_;
  bool line_shown_ = false;
  Seconds last_shown_{0};
};

}  // namespace wavecheck
