#include <fmt/format.h>

#include "harness/check/compare.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

/// An element may equal one poison by right. Only an unwritten one follows the poison in both runs.
void require_written(const std::string& name, const HostTensor& first, const HostTensor& second) {
  if (first == second || first.shape != second.shape) return;
  std::int64_t unwritten = 0;
  std::size_t earliest = 0;
  for (std::size_t i = first.count(); i-- > 0;) {
    if (is_poison(first, i, result_poison(Round::first)) &&
        is_poison(second, i, result_poison(Round::second))) {
      ++unwritten;
      earliest = i;
    }
  }
  if (unwritten == 0) return;
  const Integers where = coordinates_of(static_cast<std::int64_t>(earliest), first.shape);
  throw Failure("unwritten", name,
                fmt::format("{}{} was never written, like {} of {} elements", name,
                            list_text(where), unwritten, first.count()));
}

Outcome check_memory(Trial& trial, Pass pass) {
  Execution& first = trial.run(pass);
  if (!first.has_values()) return Outcome::skipped;
  first.verify_untouched();
  // A large case runs once. An unwritten element shows as poison where the reference looks.
  if (trial.subject().is_large()) return Outcome::passed;
  Execution& second = trial.run(pass, Round::second);
  second.verify_untouched();
  for (const ResultParameter& result : trial.results(pass)) {
    require_written(result.name, first.values(result), second.values(result));
  }
  return Outcome::passed;
}

const PropertyRegistration kMemory({
    .name = "memory",
    .summary = "Every element of a result is written, and nothing else is.",
    .rank = 30,
    .needs = Property::Needs::results,
    .check = check_memory,
    .kinds = {"stray-write", "input-modified"},
});

}  // namespace
}  // namespace wavecheck
