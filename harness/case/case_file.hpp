// Case files on disk.
#pragma once

#include <filesystem>
#include <string>

#include "harness/case/case_json.hpp"

namespace wavecheck {

/// Throws UsageError, naming the file, the line and the cause, if it cannot be read as a case.
SavedCase read_case_file(const std::filesystem::path& file);

/// FILE:LINE of the dimension, attribute, type or tensor that a complaint from `admit` names, or
/// else FILE.
std::string place_of_complaint(const std::filesystem::path& file, std::string_view complaint);

/// A case file's text: a line for each key and for each tensor.
std::string case_file_text(const SavedCase& saved);

/// The text of a file that people write by hand, such as a "case file". Throws UsageError, with the
/// cause alone, if it cannot be read, is past 1 MiB or is UTF-16.
std::string read_small_file(const std::filesystem::path& file, std::string_view what);

}  // namespace wavecheck
