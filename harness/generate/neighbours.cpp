#include "harness/generate/neighbours.hpp"

#include "harness/base/hash.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck {
namespace {

using Cases = std::vector<Case>;

/// Twice the factor that makes a cliff, so that a cost which follows one extent alone shows as one.
constexpr std::int64_t kTradeFactor = 8;
/// From here on, one more or one less leaves the work within a few percent.
constexpr std::int64_t kLeastNudged = 16;

std::vector<Layout> other_layouts(const TensorSpec& tensor, bool is_gradient) {
  const std::size_t rank = tensor.shape.size();
  std::vector<Layout> layouts{{{}, {}, 1}};
  for (const AxisLayout& last : {AxisLayout{.pad = 8}, AxisLayout{.step = 2}}) {
    layouts.emplace_back().axes.resize(rank);
    if (rank > 0) layouts.back().axes.back() = last;
  }
  for (std::size_t a = 0; a < rank; ++a) {
    for (std::size_t b = a + 1; b < rank; ++b) {
      Integers& order = layouts.emplace_back().order = consecutive(0, std::ssize(tensor.shape));
      std::swap(order[a], order[b]);
    }
  }
  if (is_gradient) layouts.push_back({{}, std::vector(rank, AxisLayout{.expanded = true})});
  return layouts;
}

Cases in_other_layouts(const Signature& signature, const Case& subject) {
  Cases cases;
  for (std::size_t i = 0; i < subject.tensors.size(); ++i) {
    const TensorSpec& tensor = subject.tensors[i];
    if (!is_floating(tensor.dtype)) continue;
    for (const Layout& layout :
         other_layouts(tensor, !signature.tensor(tensor.name).gradient_of.empty())) {
      cases.emplace_back(subject).tensors[i].layout = layout;
    }
  }
  return cases;
}

/// Of a long list only a few entries, so that the other dimensions get their turn.
std::vector<Slot> typical_slots(const Signature& signature, const Case& subject) {
  constexpr std::size_t kMostEntries = 4;
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots, [](const Slot& slot) {
    return !slot.dim->typical || !slot.dim->beside.empty() ||
           slot.entry.value_or(0) >= kMostEntries;
  });
  return slots;
}

Cases nudged(const Signature& signature, const Case& subject) {
  Cases cases;
  for (const Slot& slot : typical_slots(signature, subject)) {
    if (slot.of(subject) < kLeastNudged) continue;
    for (const std::int64_t step : {-1, 1}) slot.in(cases.emplace_back(subject)) += step;
  }
  return cases;
}

Cases traded(const Signature& signature, const Case& subject) {
  Cases cases;
  const std::vector<Slot> slots = typical_slots(signature, subject);
  for (const Slot& more : slots) {
    for (const Slot& less : slots) {
      if (&more == &less ||
          more.of(subject) * kTradeFactor > typical_range(signature, subject, more).most ||
          less.of(subject) / kTradeFactor < typical_range(signature, subject, less).least) {
        continue;
      }
      Case other = subject;
      more.in(other) *= kTradeFactor;
      less.in(other) /= kTradeFactor;
      if (work_of(signature, other) == work_of(signature, subject)) cases.push_back(other);
    }
  }
  return cases;
}

Cases varied(const Signature& signature, const Case& subject) {
  Cases cases;
  for (const Attribute& attribute : signature.attributes) {
    if (attribute.timed != Attribute::Timed::varied) continue;
    for (const Value& choice : attribute.choices)
      cases.emplace_back(subject).attributes[attribute.name] = choice;
  }
  return cases;
}

}  // namespace

bool declares_typical_extents(const Signature& signature) {
  return std::ranges::any_of(signature.dims,
                             [](const Dimension& dim) { return dim.typical.has_value(); });
}

std::vector<Case> neighbours_of(const Signature& signature, const Case& subject) {
  Cases chosen;
  std::uint64_t turn = 0;
  for (const auto kind : {traded, in_other_layouts, nudged, varied}) {
    Cases cases = kind(signature, subject);
    for (Case& other : cases) other = settle(signature, other);
    std::erase_if(cases, [&](const Case& other) {
      return other == subject || !within_limits(signature, other);
    });
    const std::uint64_t random = mix(subject.schedule_seed, ++turn);
    if (!cases.empty()) chosen.push_back(cases[random % cases.size()]);
  }
  return chosen;
}

}  // namespace wavecheck
