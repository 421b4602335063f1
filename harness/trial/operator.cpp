#include "harness/trial/operator.hpp"

#include "harness/case/names.hpp"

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

OperatorRegistration::OperatorRegistration(Operator op) {
  const auto place = std::ranges::lower_bound(registry(), operator_name(op), {}, operator_name);
  registry().insert(place, std::move(op));
}

const std::vector<Operator>& operators() {
  return registry();
}

const Operator& operator_named(const std::string& name) {
  std::vector<std::string> names;
  for (const Operator& op : operators()) {
    if (operator_name(op) == name) return op;
    names.push_back(operator_name(op));
  }
  throw unknown_name("operator", name, names);
}

}  // namespace wavecheck
