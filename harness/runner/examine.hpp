// Runs failing cases again, changed, until the journal holds all that their findings need.
#pragma once

#include "harness/results/journal/diagnose.hpp"
#include "harness/results/report/folder.hpp"
#include "harness/runner/shrink_loop.hpp"

namespace wavecheck {

struct Examining {
  const Plan& plan;
  /// The worker for a case: on the GPU where it failed, since the fault may be that GPU's.
  std::function<Worker&(const Entry&)> worker_for;
  std::function<void(const Examination&)> save;
  const ReportFolder* folder = nullptr;  ///< For the tensors. Without one, none are kept.
};

/// What is `known` is not done again. Throws Abandoned once a stop is requested.
void examine(const Examining& how, const std::vector<Symptom>& symptoms, Examinations known);

/// Has the worker keep the case's tensors in the folder. `number` sets the file's name apart.
Evidence keep_evidence(Worker& worker, const Shrunk& shrunk, const ReportFolder& folder,
                       std::uint64_t number);

}  // namespace wavecheck
