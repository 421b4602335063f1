#include "harness/check/operator.hpp"

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/check/repetition.hpp"

namespace wavecheck {
namespace {

std::vector<Operator>& registry() {
  static std::vector<Operator> list;
  return list;
}

const std::string& operator_name(const Operator& op) {
  return op.signature.name;
}

}  // namespace

void register_operator(Operator op) {
  const auto place = std::ranges::lower_bound(registry(), operator_name(op), {}, operator_name);
  if (place != registry().end() && operator_name(*place) == operator_name(op))
    throw UsageError("two operators are called " + printable(operator_name(op)));
  op.signature.checkable = [oracle = op.oracle](const Signature& signature, const Case& subject) {
    return checkable_in(*oracle, signature, subject);
  };
  registry().insert(place, std::move(op));
}

const std::vector<Operator>& operators() {
  return registry();
}

const Operator& operator_named(const std::string& name) {
  const auto found = std::ranges::lower_bound(operators(), name, {}, operator_name);
  if (found != operators().end() && operator_name(*found) == name) return *found;
  std::vector<std::string> names;
  std::ranges::transform(operators(), std::back_inserter(names), operator_name);
  throw unknown_name("operator", name, names);
}

}  // namespace wavecheck
