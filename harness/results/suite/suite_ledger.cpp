#include "harness/results/suite/suite_ledger.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

/// Past this many, reasons are taken to vary with the call.
constexpr std::size_t kMostReasonsOfACall = 24;
constexpr std::size_t kMostTestsNamed = 100;

Case subject_of_call(const SuiteCall& call) {
  return call.subject.value_or(Case{.op = call.op});
}

}  // namespace

SuiteLedger::SuiteLedger(std::vector<Waiver> waivers, std::string day, bool varies)
    : day_(std::move(day)), varies_(varies) {
  for (Waiver& waiver : waivers) report_.waivers.push_back({std::move(waiver)});
}

std::span<const Finding> SuiteLedger::add(const Setup& setup, const SuiteLine& line) {
  const std::size_t known = report_.findings.size();
  if (line.call) add_call(setup, *line.call);
  if (line.device && !contains(names_of(report_.devices), setup.device))
    report_.devices.emplace_back(*line.device).name = setup.device;
  if (!line.libtorch.empty()) {
    report_.libtorch = line.libtorch;
    devices_[setup.device].has_torch = true;
  }
  if (report_.stopped.empty()) report_.stopped = line.trouble;
  return std::span(report_.findings).subspan(known);
}

void SuiteLedger::add_call(const Setup& setup, const SuiteCall& call) {
  Result& result =
      results_.try_emplace({call.op, setup.device}, Result{call.op, setup.device}).first->second;
  DeviceState& device = devices_[setup.device];
  device.has_calls = true;
  device.has_varied |= !call.varied.empty();
  device.may_have_failed_command |= call.may_fail_command;
  for (const Warning& warning : call.warnings) add_warning(setup, call, warning);

  const std::vector<Warning>& faults =
      call.faults.empty() && setup.fails_on_warnings ? call.warnings : call.faults;
  const Outcome outcome = faults.empty() ? call.outcome : Outcome::failed;
  result.counts.add(outcome);
  result.properties[call.property].add(outcome);
  if (call.outcome == Outcome::skipped) add_skip(setup, call, result);
  if (outcome == Outcome::passed) {
    ++result.compared;
    for (const WaiverUse& use : report_.waivers) {
      const Waiver& waiver = use.waiver;
      if (waiver.when.empty() && waiver.concerns(call.op, setup) &&
          (waiver.properties.empty() || matches_any(waiver.properties, call.property)))
        tested_.insert(&use);
    }
  }
  bool is_all_waived = !faults.empty();
  for (const Warning& fault : faults) {
    const SavedCase failure{subject_of_call(call), setup, call.property, fault.kind};
    if (is_waived(failure)) continue;
    is_all_waived = false;
    add_finding(call, fault, failure);
  }
  if (is_all_waived) ++result.waived[call.property];
}

void SuiteLedger::add_skip(const Setup& setup, const SuiteCall& call, Result& result) {
  const bool is_listed =
      result.skip_reasons.size() < kMostReasonsOfACall || result.skip_reasons.contains(call.reason);
  const std::string reason = is_listed ? call.reason : "other reasons";
  ++result.skip_reasons[reason];
  // A layout that the function refuses leaves nothing to check.
  if (call.gap.empty() && !call.varied.empty()) return;
  SavedCase gap{subject_of_call(call), setup, call.property, call.gap};
  bool is_required = !call.gap.empty() && !is_waived(gap);
  if (is_required && gap.kind != kUncheckedKind) {
    gap.kind = kUncheckedKind;
    is_required = !is_waived(gap);
  }
  add_once(result.unchecked,
           Unchecked{call.property == "launch" ? "skipped calls" : "other layouts", reason,
                     is_required});
}

bool SuiteLedger::is_waived(const SavedCase& failure) {
  bool is_covered = false;
  for (WaiverUse& use : report_.waivers) {
    if (!use.waiver.covers(failure)) continue;
    ++use.cases;
    is_covered |= !use.waiver.is_expired(day_);
  }
  return is_covered;
}

void SuiteLedger::add_finding(const SuiteCall& call, const Warning& fault, const SavedCase& saved) {
  // A kernel's line is one cause whoever calls it. A tensor that is misread is one in every layout.
  const std::string& device = saved.setup.device;
  const std::vector<std::string> cause =
      !call.varied.empty()
          ? std::vector{device, call.op, call.property, call.varied}
          : std::vector{device, fault.kind, fault.site.empty() ? call.op : fault.site};
  const auto [place, is_new] = causes_.try_emplace(cause, report_.findings.size());
  if (is_new) {
    Finding& finding = report_.findings.emplace_back(Finding{saved, fault.message});
    finding.cases = 0;
    finding.sighting = Sighting{.call = call.caller, .site = fault.site};
    finding.evidence.file = call.file;
    if (!call.cure.empty()) finding.passes_when = {call.cure};
    if (call.shrunk) {
      finding.saved.subject = *call.shrunk;
      finding.message = call.shrunk_message;
      finding.shrink_steps = call.steps;
    }
  }
  Finding& finding = report_.findings[place->second];
  ++finding.cases;
  if (fault.kind != finding.saved.kind) add_once(finding.other_kinds, fault.kind);
  if (finding.sighting && !call.test.empty() && finding.sighting->tests.size() < kMostTestsNamed)
    add_once(finding.sighting->tests, call.test);
}

void SuiteLedger::add_warning(const Setup& setup, const SuiteCall& call, const Warning& warning) {
  auto cause = std::ranges::find_if(report_.warnings, [&](const WarningCause& known) {
    return known.kind == warning.kind && known.site == warning.site;
  });
  if (cause == report_.warnings.end())
    cause = report_.warnings.insert(cause, {warning.kind, warning.site, warning.message});
  ++cause->cases;
  add_once(cause->ops, call.op);
  add_once(cause->devices, setup.device);
}

void SuiteLedger::end(const Setup& setup, const std::string& failure) {
  const DeviceState& device = devices_[setup.device];
  CommandRun& execution = *report_.execution;  // NOLINT(bugprone-unchecked-optional-access)
  const auto fall_short = [&](const std::string& why) {
    if (execution.shortfall.empty()) execution.shortfall = why;
  };
  if (!failure.empty()) {
    const std::string ending =
        fmt::format("the command ended with {} on {}", failure, setup.device);
    if (device.may_have_failed_command) {
      fall_short(ending + ", after a call that was skipped");
    } else if (execution.failure.empty()) {
      execution.failure = ending;
    }
  }
  if (!device.has_calls) {
    fall_short(fmt::format("no kernel was launched on {}{}", setup.device,
                           device.has_torch
                               ? ""
                               : ": no process imported PyTorch with the device (python "
                                 "-I and pip's build isolation leave it out)"));
  }
  if (varies_ && !device.has_varied) fall_short("no call could be varied on " + setup.device);
}

Report SuiteLedger::report() const {
  Report report = report_;
  for (const auto& [key, result] : results_) report.results.push_back(result);
  const bool is_whole = report.shortfall().empty();
  for (std::size_t i = 0; i < report.waivers.size(); ++i) {
    WaiverUse& use = report.waivers[i];
    if (use.waiver.is_expired(day_)) {
      use.state = WaiverUse::State::expired;
    } else if (use.cases > 0) {
      use.state = WaiverUse::State::used;
    } else if (is_whole && tested_.contains(&report_.waivers[i])) {
      use.state = WaiverUse::State::unneeded;
    }
  }
  return report;
}

}  // namespace wavecheck
