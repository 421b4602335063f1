// A condition on a case, such as "freqs is not dense and h > 4". docs/waivers.md has the language.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/case/case.hpp"

namespace wavecheck {

/// A part of a condition, or the whole.
struct Condition {
  enum class Kind : std::uint8_t {
    // These have a value.
    literal,     ///< `value`.
    name,        ///< The dimension or attribute `name`.
    measure,     ///< The measure `word` of the tensor `name`.
    entry,       ///< Of a list, at an index.
    length,      ///< Of a list.
    arithmetic,  ///< `word` is the operator.
    // These hold, or do not.
    comparison,     ///< `word` is the operator.
    is,             ///< `name` is `word`.
    tensors_are,    ///< Every tensor is `word`.
    values_are,     ///< The value mode is `word`.
    strength_is,    ///< The strength is `word`.
    extents_below,  ///< No dimension reaches its part.
    negation,
    all,
    any,
  };

  Kind kind = Kind::literal;
  std::vector<Condition> parts = {};
  std::string name = {};
  std::string word = {};
  Value value = {};

  /// A part that names what the case lacks does not hold, and neither does its negation.
  [[nodiscard]] bool holds(const Case& subject) const;

  /// Throws UsageError for a name that none of `examples` has, or a word that cannot be said of it.
  void check_names(const std::vector<Case>& examples) const;
};

/// Throws UsageError, naming the cause and its place.
Condition parse_condition(std::string_view text);

/// What a tensor can be: a layout word, a dtype, empty or small.
const std::vector<std::string>& tensor_words();
/// What may follow a tensor's name and a dot.
const std::vector<std::string>& tensor_measures();

}  // namespace wavecheck
