// Shows a run as it goes: the heading on standard output, progress on standard error.
#pragma once

#include "harness/runner/run.hpp"

namespace wavecheck {

class Console final : public RunListener {
 public:
  Console();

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
