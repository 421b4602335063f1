// How the planted faults fared, as plain data, as a table and as faults.json.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/case/target_name.hpp"
#include "harness/case/verdict.hpp"
#include "harness/results/report/report.hpp"

namespace wavecheck {

/// Keys may be added under one format. Raise it when one goes or changes its meaning.
inline constexpr int kFaultsFormat = 1;

/// Generated cases of one operator against one target, up to the first failure.
struct Hunt {
  /// On the device where it failed, that case included. With no failure, on each device.
  std::uint64_t cases = 0;
  std::optional<Finding> finding = std::nullopt;
  Verdict conventional = {};  ///< Skipped if it did not run.
  std::string trouble = {};   ///< Why it could not be carried out, if it could not.
  double seconds = 0;
};

struct FaultResult {
  PlantedFault fault;
  Hunt hunt = {};
};

/// The unpatched target, put through all that some faults were.
struct Control {
  std::string op;
  std::string runtime;
  CaseSource source = CaseSource::quick;
  std::string device;
  Hunt hunt = {};
};

struct FaultsReport {
  Report run;  ///< The seed, the devices and the time. It has no results.
  std::vector<FaultResult> faults = {};
  std::vector<Control> controls = {};

  /// Passed only if every fault is caught and every control is clean.
  [[nodiscard]] Status status() const;
  /// A fault that was missed counts with all the cases that it was given.
  [[nodiscard]] double median_cases() const;
};

std::string faults_text(const FaultsReport& report);
std::string faults_json(const FaultsReport& report);

}  // namespace wavecheck
