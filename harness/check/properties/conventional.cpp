#include "harness/check/properties/conventional.hpp"

#include <array>
#include <cmath>

#include "harness/base/errors.hpp"
#include "harness/check/compare.hpp"
#include "harness/check/trial.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck {
namespace {

/// A shape starts from `scale` times the least of each dimension's production sizes, and the
/// dimensions that grow are then fitted to `work`.
struct Size {
  std::int64_t scale;
  std::int64_t work;
};
constexpr std::array<Size, 2> kConventionalSizes{{{1, 1 << 15}, {2, 1 << 14}}};
constexpr std::int64_t kMostEntries = 2;

/// Both the absolute and the relative tolerance, by the main tensor's dtype.
struct Tolerance {
  DType dtype;
  double share;
};
constexpr std::array<Tolerance, 3> kTolerances{
    {{DType::f32, 1e-4}, {DType::f16, 2e-3}, {DType::bf16, 2e-2}}};

Value round_extent(const Dimension& dim, std::int64_t scale) {
  const std::int64_t extent =
      dim.typical ? std::min(dim.typical->least * scale, dim.typical->most) : dim.least;
  if (!dim.entries) return extent;
  const std::int64_t entries =
      std::min(kMostEntries, dim.typical_entries.value_or(*dim.entries).most);
  return Integers(std::max(entries, dim.entries->least), extent);
}

void set_attribute(const Attribute& attribute, Case& subject) {
  using Kind = Attribute::Kind;
  if (attribute.kind == Kind::formula) return;
  Value& value = subject.attributes[attribute.name];
  if (attribute.kind == Kind::axes || attribute.kind == Kind::axis_set) {
    value = Integers{0};
  } else if (attribute.kind == Kind::per_axis) {
    value = Integers{1};
  } else {
    value = attribute.choices.front();
  }
}

/// Halves the largest growing extents, or doubles the smallest. Equal ones stay equal.
bool resize(const Signature& signature, Case& subject, bool larger) {
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots, [&](const Slot& slot) {
    return !slot.dim->grows || slot.of(subject) < (larger ? 1 : 2);
  });
  if (slots.empty()) return false;
  const auto [least, most] =
      std::ranges::minmax(slots, {}, [&](const Slot& slot) { return slot.of(subject); });
  const std::int64_t chosen = (larger ? least : most).of(subject);
  for (const Slot& slot : slots) {
    if (slot.of(subject) == chosen) slot.in(subject) = larger ? chosen * 2 : chosen / 2;
  }
  return true;
}

Case round_case(const Signature& signature, Size size) {
  Case subject;
  subject.op = signature.name;
  for (const Dimension& dim : signature.dims)
    subject.dims[dim.name] = round_extent(dim, size.scale);
  for (const Attribute& attribute : signature.attributes) set_attribute(attribute, subject);
  for (const TypeVariable& type : signature.types) subject.types[type.name] = type.choices.front();
  const auto work = [&] { return work_of(signature, settle(signature, subject)); };
  // The count of steps is bounded, since work need not follow every dimension.
  for (std::int64_t tries = size.work; tries > 0 && work() < size.work; tries /= 2) {
    resize(signature, subject, /*larger=*/true);
  }
  while (work() > size.work && resize(signature, subject, /*larger=*/false)) {
  }
  return subject;
}

HostTensors inputs_with_sum_loss(const Signature& signature, const Case& subject) {
  HostTensors inputs = make_inputs(signature, subject);
  for (auto& [name, tensor] : inputs) {
    if (signature.tensor(name).gradient_of.empty()) continue;
    tensor = {tensor.dtype, tensor.shape, std::vector<double>(tensor.count(), 1)};
  }
  return inputs;
}

void require_close(Trial& trial, Pass pass) {
  const DType dtype = trial.subject().tensors.front().dtype;
  const double share = std::ranges::find(kTolerances, dtype, &Tolerance::dtype)->share;
  Execution& execution = trial.run(pass);
  for (const ResultParameter& result : trial.signature().results_of(pass)) {
    Expected flat = trial.expected(pass, result);
    for (std::size_t i = 0; i < flat.value.size(); ++i) {
      flat.tolerance[i] = std::isfinite(flat.value[i]) ? share * (1 + std::abs(flat.value[i])) : 0;
    }
    Comparison comparison(result.name, /*signed_zeros=*/false);
    comparison.add(execution.values(result), flat);
    comparison.conclude();
  }
}

}  // namespace

std::vector<Case> conventional_cases(const Signature& signature) {
  std::vector<Case> cases;
  for (const Size& size : kConventionalSizes) {
    Case subject = round_case(signature, size);
    for (const Tolerance& usual : kTolerances) {
      for (const TypeVariable& type : signature.types) {
        if (type.name == signature.tensors.front().type) subject.types[type.name] = usual.dtype;
      }
      Case settled = settle(signature, subject);
      if (settled.tensors.front().dtype == usual.dtype) cases.push_back(std::move(settled));
    }
  }
  return cases;
}

Verdict check_conventionally(Bench bench, const Operator& op) {
  bench.conventional = true;
  const Support& support = bench.target.operators().at(op.signature.name);
  Verdict verdict{.property = kConventional, .message = "the target takes none of its cases"};
  for (const Case& subject : conventional_cases(op.signature)) {
    if (!supports(support, subject.tensors.front().dtype)) continue;
    Trial trial(bench, op, subject, inputs_with_sum_loss(op.signature, subject));
    try {
      require_close(trial, Pass::forward);
      if (support.has_backward && has_backward(op.signature, subject)) {
        require_close(trial, Pass::backward);
      }
      verdict = {.outcome = Outcome::passed};
    } catch (const Failure& failure) {
      return {.outcome = Outcome::failed,
              .property = kConventional,
              .kind = failure.kind(),
              .site = failure.site(),
              .message = describe(subject).front() + ": " + failure.what()};
    }
  }
  return verdict;
}

}  // namespace wavecheck
