// Takes a finding's tensors, and a picture of its wrong elements. docs/reference/report-page.md
// describes the file.
#pragma once

#include <cstddef>
#include <filesystem>

#include "harness/case/evidence.hpp"
#include "harness/case/verdict.hpp"
#include "harness/check/trial.hpp"

namespace wavecheck {

/// The most bytes of tensors in one finding's file. A shrunk case seldom needs a thousandth of it.
inline constexpr std::size_t kMostEvidenceBytes = std::size_t{16} << 20U;

/// `trial` is a new one, of the case that `verdict` failed. Without `calls_target`, only the inputs
/// and the reference's results are kept. What cannot be had or written is named in the note.
Evidence gather_evidence(Trial& trial, const Verdict& verdict, const std::filesystem::path& file,
                         bool calls_target);

}  // namespace wavecheck
