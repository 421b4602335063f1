// One grammar for the formulas of signatures and the conditions of waivers. A condition is made of
// comparisons between formulas, and has more kinds of operand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/case/case.hpp"

namespace wavecheck {

/// A formula or a condition, or a part of one.
struct Syntax {
  enum class Kind : std::uint8_t {
    // These have a value.
    literal,     ///< `value`.
    name,        ///< The dimension or attribute `name`.
    measure,     ///< The measure `word` of the tensor `name`.
    entry,       ///< Of a list, at an index.
    function,    ///< `word` is its name. A condition has only len.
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
  std::vector<Syntax> parts = {};
  std::string name = {};
  std::string word = {};
  Value value = {};
};

// These throw UsageError, naming the cause and its place.
Syntax formula_syntax(std::string_view text);
Syntax condition_syntax(std::string_view text);

/// What a tensor can be: a layout word, a dtype, empty or small.
const std::vector<std::string>& tensor_words();
}  // namespace wavecheck
