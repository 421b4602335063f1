// Runs that are written out by hand, and never touch a disk.
#pragma once

#include <gmock/gmock.h>

#include <ranges>

#include "harness/results/compare/comparison.hpp"

namespace wavecheck {

inline Verdict passing(const std::vector<std::string>& properties = {"reference", "memory",
                                                                     "gradient"}) {
  Verdict verdict{Outcome::passed};
  for (const std::string& name : properties) verdict.properties[name] = Outcome::passed;
  return verdict;
}

/// It gets as far as `property`, which fails.
inline Verdict failing(const std::string& property, const std::string& kind,
                       const std::string& message = "off", Pass pass = Pass::forward) {
  Verdict verdict{Outcome::failed, {{property, Outcome::failed}}, property, pass, kind, message,
                  message};
  if (pass == Pass::backward) verdict.properties.emplace("gradient", Outcome::passed);
  return verdict;
}

inline Verdict skipping(const std::string& reason) {
  return {.message = reason};
}

inline Verdict timed(std::vector<double> rounds, bool modelled = false) {
  Verdict verdict = passing({"perf"});
  verdict.costs = {{Pass::forward, "fp32 [64]", modelled, std::move(rounds)}};
  return verdict;
}

struct MadeRun {
  /// Case i of `roll` gets verdict i.
  explicit MadeRun(const std::vector<Verdict>& verdicts, const std::string& device = "cpu") {
    run.plan.setup.target = run.report.target = "torch";
    run.plan.known_properties = {"gradient", "memory", "reference", "layout", "perf"};
    add("roll", device, verdicts);
  }

  void add(const std::string& op, const std::string& device, const std::vector<Verdict>& verdicts) {
    const std::size_t lane = run.plan.lanes.size();
    run.plan.lanes.push_back({op, device});
    run.report.devices.push_back({device, "Product", "HIP 7.0"});
    Result& result = run.report.results.emplace_back(Result{op, device});
    for (std::uint64_t index = 0; index < verdicts.size(); ++index) {
      entries.push_back({{entries.size(), lane, index + 1, index}, verdicts[index]});
      if (!verdicts[index].kind.empty()) entries.back().subject = Case{op, {}, {}, {}, {}};
      result.counts.add(verdicts[index].outcome);
      result.compared = result.counts.passed + result.counts.failed;
    }
  }

  [[nodiscard]] std::string name_of_case(std::size_t place) const {
    return entries.at(place).task.origin(run.plan).name();
  }

  /// Makes that case the origin of a finding.
  Finding& shrink(std::size_t place) {
    const Entry& entry = entries.at(place);
    return run.report.findings.emplace_back(
        Finding{entry.failure(run.plan), entry.verdict.message, entry.task.origin(run.plan)});
  }

  /// Backwards, since a journal promises no order.
  [[nodiscard]] RunSource source(const std::string& name) const {
    return {name, [this](const EntryVisitor& visit) {
              for (const Entry& entry : entries | std::views::reverse) visit(run.plan, entry);
              return run;
            }};
  }

  StoredRun run;
  std::vector<Entry> entries;
};

inline RunComparison compared(const MadeRun& before, const MadeRun& after,
                              const CompareOptions& options = {}) {
  return compare_runs(before.source("old"), after.source("new"), options);
}

inline RunComparison compared(const std::vector<Verdict>& before, const std::vector<Verdict>& after,
                              const CompareOptions& options = {}) {
  return compared(MadeRun(before), MadeRun(after), options);
}

}  // namespace wavecheck
