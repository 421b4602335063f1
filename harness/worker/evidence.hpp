// Keeps the tensors of a failing case.
#pragma once

#include <filesystem>

#include "harness/properties/verdict.hpp"
#include "harness/report/evidence.hpp"
#include "harness/trial/trial.hpp"

namespace wavecheck {

/// `file` lies in a folder that exists. Without `calls_target`, there are no actual outputs.
Evidence gather_evidence(Trial& trial, const Verdict& verdict, const std::filesystem::path& file,
                         bool calls_target);

}  // namespace wavecheck
