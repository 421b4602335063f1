// A condition on a case, such as "freqs is not dense and h > 4". docs/reference/waivers.md has the
// language.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/case/syntax.hpp"

namespace wavecheck {

struct Condition {
  Syntax root;

  /// A part that names what the case lacks does not hold, and neither does its negation.
  [[nodiscard]] bool holds(const Case& subject) const;

  /// Throws UsageError for a name that none of `examples` has, or a word that cannot be said of it.
  void check_names(const std::vector<Case>& examples) const;
};

/// Throws UsageError, naming the cause and its place.
inline Condition parse_condition(std::string_view text) {
  return {condition_syntax(text)};
}

}  // namespace wavecheck
