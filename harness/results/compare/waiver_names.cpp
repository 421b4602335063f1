#include "harness/results/compare/waiver_names.hpp"

#include <algorithm>

namespace wavecheck {
namespace {

void add_tensor(Case& example, const std::string& name) {
  if (std::ranges::count(example.tensors, name, &TensorSpec::name) == 0)
    example.tensors.emplace_back().name = name;
}

}  // namespace

void KnownNames::add(const Plan& plan) {
  has_every_operator_ |= !plan.names.empty();
  for (const auto& [op, names] : plan.names) {
    Case& example = examples_[op];
    for (const std::string& name : names.tensors) add_tensor(example, name);
    for (const std::string& name : names.dims) example.dims.try_emplace(name);
    for (const std::string& name : names.attributes) example.attributes.try_emplace(name);
  }
  for (const PlannedCase& saved : plan.saved) add(saved.subject);
}

void KnownNames::add(const Case& subject) {
  if (!subject.literal.empty()) return;  // Each such case has names of its own.
  Case& example = examples_[subject.op];
  for (const TensorSpec& tensor : subject.tensors) add_tensor(example, tensor.name);
  example.dims.insert(subject.dims.begin(), subject.dims.end());
  example.attributes.insert(subject.attributes.begin(), subject.attributes.end());
}

void KnownNames::check(const Waiver& waiver, const Plan& plan) const {
  std::vector<Case> examples;
  for (const auto& [op, example] : examples_) {
    for (std::size_t lane = 0; lane < plan.lanes.size(); ++lane) {
      if (!waiver.concerns(op, plan.setup_of(lane))) continue;
      examples.push_back(example);
      break;
    }
  }
  // Otherwise the name may be of an operator that nothing here tells of.
  const auto is_known = [&](const std::string& op) { return examples_.contains(op); };
  if (!has_every_operator_ && (waiver.ops.empty() || !std::ranges::all_of(waiver.ops, is_known)))
    examples.clear();
  waiver.check_names(plan.known_properties, examples);
}

}  // namespace wavecheck
