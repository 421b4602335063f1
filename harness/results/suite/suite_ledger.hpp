// Adds up what the processes of `wavecheck exec` tell. harness/python/wavecheck/suite writes it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "harness/results/report/report.hpp"

namespace wavecheck {

/// The target of every report of `exec`.
inline constexpr const char* kExecTarget = "exec";

/// One case: a call that the command made, or the same again in another layout.
struct SuiteCall {
  std::string op;
  std::string test;
  std::string caller;
  std::string property;
  Outcome outcome = Outcome::passed;
  std::string reason;  ///< Of a skip.
  /// Of a skip that leaves the run incomplete, the kind under which a waiver accepts it.
  std::string gap;
  bool may_fail_command = false;  ///< Nothing turned that gap into a skipped test.
  std::vector<Warning> faults;
  std::vector<Warning> warnings;
  std::optional<Case> subject;  ///< As found. A call that passed has none.

  // Of a failure in another layout.
  std::string varied;  ///< The tensor.
  std::string cure;
  std::optional<Case> shrunk;
  std::string shrunk_message;
  int steps = 0;
  std::string file;  ///< That replays it.

  WAVECHECK_FIELDS(op, test, caller, property, outcome, reason, gap, may_fail_command, faults,
                   warnings, subject, varied, cure, shrunk, shrunk_message, steps, file)
};

/// It has one of these.
struct SuiteLine {
  std::optional<SuiteCall> call = std::nullopt;
  std::optional<DeviceRecord> device = std::nullopt;
  std::string libtorch = {};  ///< A process has imported it.
  std::string trouble = {};   ///< Why a process could not be checked.

  WAVECHECK_FIELDS(call, device, libtorch, trouble)
};

class SuiteLedger {
 public:
  /// Waivers expire by `day`. With `varies`, a run in which nothing was varied does not pass.
  SuiteLedger(std::vector<Waiver> waivers, std::string day, bool varies);

  /// Returns the findings that are new, until the next call.
  std::span<const Finding> add(const Setup& setup, const SuiteLine& line);
  /// The command is over on that device. `failure` says how it ended, unless it succeeded.
  void end(const Setup& setup, const std::string& failure);

  /// Each finding's evidence names the file as the process wrote it.
  [[nodiscard]] Report report() const;

 private:
  struct DeviceState {
    bool has_torch = false;
    bool has_calls = false;
    bool has_varied = false;
    bool may_have_failed_command = false;
  };

  void add_call(const Setup& setup, const SuiteCall& call);
  void add_skip(const Setup& setup, const SuiteCall& call, Result& result);
  void add_finding(const SuiteCall& call, const Warning& fault, const SavedCase& saved);
  void add_warning(const Setup& setup, const SuiteCall& call, const Warning& warning);
  bool is_waived(const SavedCase& failure);

  std::string day_;
  bool varies_;
  Report report_{.target = kExecTarget, .execution = CommandRun{}};
  std::map<std::pair<std::string, std::string>, Result> results_;  ///< By operator and device.
  std::map<std::string, DeviceState> devices_;
  std::map<std::vector<std::string>, std::size_t> causes_;  ///< Their places among the findings.
  std::set<const WaiverUse*> tested_;
};

}  // namespace wavecheck
