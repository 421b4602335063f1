// Integer formulas over a case's dimensions and attributes. Signatures give shapes with them, so a
// relation such as "the table is no wider than the head" holds by construction.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "harness/case/syntax.hpp"

namespace wavecheck {

/// Integers, names, + - * /, parentheses, min(a, b), max(a, b), and sum(x), max(x), len(x),
/// prod(x) and at(x, i) of a list x. Division rounds down. A divisor of 0 gives 0, and so does an
/// entry that is not there.
class Expression {
 public:
  /// Implicit, so that a shape reads {"s", "2 * pairs"}. Throws UsageError for a malformed formula.
  Expression(const char* text = "0");  // NOLINT(google-explicit-constructor)

  /// Saturates instead of overflowing.
  [[nodiscard]] std::int64_t evaluate(const Case& subject) const;
  [[nodiscard]] bool mentions(std::string_view name) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::shared_ptr<const Syntax> root_;
};

}  // namespace wavecheck
