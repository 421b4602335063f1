#include "harness/case/expression.hpp"

#include <limits>

namespace wavecheck {
namespace {

/// Holds any sum or product of two int64 values.
__extension__ using Wide = __int128;

std::int64_t saturate(Wide value) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Wide>(value, Limits::min(), Limits::max()));
}

Wide floor_divide(Wide dividend, Wide divisor) {
  if (divisor == 0) return 0;
  const bool was_rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (was_rounded_up ? 1 : 0);
}

Wide function_of(const std::string& name, const Integers& list) {
  if (name == "len") return std::ssize(list);
  if (name == "prod") return element_count(list);
  const bool adds = name == "sum";
  Wide value = 0;
  for (const std::int64_t entry : list) value = adds ? value + entry : std::max<Wide>(value, entry);
  return value;
}

std::int64_t value_of(const Syntax& part, const Case& subject) {
  if (part.kind == Syntax::Kind::literal) return std::get<std::int64_t>(part.value);
  if (part.kind == Syntax::Kind::name) return subject.integer(part.name);
  if (part.parts.size() == 1)
    return saturate(function_of(part.word, subject.list(part.parts[0].name)));
  if (part.word == "at") {
    const Integers& list = subject.list(part.parts[0].name);
    const std::int64_t place = value_of(part.parts[1], subject);
    return place >= 0 && place < std::ssize(list) ? list[place] : 0;
  }
  const Wide left = value_of(part.parts[0], subject);
  const Wide right = value_of(part.parts[1], subject);
  switch (part.word.front()) {
    case '+': return saturate(left + right);
    case '-': return saturate(left - right);
    case '*': return saturate(left * right);
    case '/': return saturate(floor_divide(left, right));
    default: return saturate(part.word == "min" ? std::min(left, right) : std::max(left, right));
  }
}

bool has_name(const Syntax& part, std::string_view name) {
  return part.name == name ||
         std::ranges::any_of(part.parts, [&](const Syntax& each) { return has_name(each, name); });
}

}  // namespace

Expression::Expression(const char* text)
    : text_(text), root_(std::make_shared<Syntax>(formula_syntax(text))) {}

std::int64_t Expression::evaluate(const Case& subject) const {
  return value_of(*root_, subject);
}

bool Expression::mentions(std::string_view name) const {
  return has_name(*root_, name);
}

}  // namespace wavecheck
