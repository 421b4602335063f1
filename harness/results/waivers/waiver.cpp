#include "harness/results/waivers/waiver.hpp"

#include <fmt/format.h>

#include <map>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/torch_source.hpp"
#include "harness/results/waivers/condition.hpp"

namespace wavecheck {
namespace {

/// A name with brackets in it may be written as it is.
bool matches(const std::string& glob, const std::string& name) {
  return glob == name || matches_glob(glob, name);
}

bool admits(const std::vector<std::string>& globs, const std::string& name) {
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const std::string& glob) { return matches(glob, name); });
}

/// "torch" covers PyTorch's kernels from any source tree.
bool admits_target(const std::vector<std::string>& globs, const std::string& target) {
  return admits(globs, target) || (!torch_source_of(target).empty() && admits(globs, "torch"));
}

/// "cuda" of "cuda:1".
std::string family_of(const std::string& device) {
  return device.substr(0, device.find(':'));
}

bool admits_device(const std::vector<std::string>& globs, const std::string& device) {
  return admits(globs, device) || admits(globs, family_of(device)) ||
         contains(globs, device + ":*");
}

/// A waiver is plain data, and is asked about each failing case, so each thread parses it once.
const Condition& condition_of(const std::string& text) {
  thread_local std::map<std::string, Condition> parsed;
  const auto found = parsed.find(text);
  if (found != parsed.end()) return found->second;
  return parsed.emplace(text, parse_condition(text)).first->second;
}

}  // namespace

bool Waiver::concerns(const std::string& op, const Setup& setup) const {
  const auto names_one_of_its_gpus = [&](const std::string& glob) {
    return (setup.device == "cuda" || setup.device == "amd") &&
           matches(family_of(glob), setup.device);
  };
  return admits(ops, op) && admits_target(targets, setup.target) &&
         (admits_device(devices, setup.device) ||
          std::ranges::any_of(devices, names_one_of_its_gpus));
}

bool Waiver::covers(const SavedCase& failure) const {
  // A case that never ran is not something to accept by accident.
  const bool never_ran = kind_named(failure.kind).has(FindingKind::kNeverRan);
  const bool names_kind = never_ran ? contains(kinds, failure.kind) : admits(kinds, failure.kind);
  return names_kind && admits(ops, failure.subject.op) && admits(properties, failure.property) &&
         admits_target(targets, failure.setup.target) &&
         admits_device(devices, failure.setup.device) &&
         (when.empty() || condition_of(when).holds(failure.subject));
}

void Waiver::check_names(const std::vector<std::string>& known_properties,
                         const std::vector<Case>& examples) const {
  try {
    for (const std::string& glob : properties) {
      const auto fits = [&](const std::string& name) { return matches(glob, name); };
      if (std::ranges::none_of(known_properties, fits)) {
        throw unknown_name("property", glob, known_properties);
      }
    }
    if (!when.empty()) condition_of(when).check_names(examples);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", printable(source), error.what()));
  }
}

}  // namespace wavecheck
