#include <algorithm>
#include <ranges>
#include <span>

#include "harness/generate/draw.hpp"
#include "harness/generate/parts.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck::draw {
namespace {

/// Both sides of every power of two up to past the 65535 limit of a grid's y axis. That takes in
/// the vector widths, both wave sizes, and every block and tile size.
const Integers& boundary_extents() {
  static const Integers extents = [] {
    Integers list{1, 2};
    for (std::int64_t power = 4; power <= 1 << 17; power *= 2) {
      list.insert(list.end(), {power - 1, power, power + 1});
    }
    return list;
  }();
  return extents;
}

/// Whole numbers of 16-byte vectors in the narrow dtypes, not all of them powers of two.
const Integers kAlignedExtents{8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024};

std::int64_t main_count(const Signature& signature, const Case& subject) {
  return element_count(evaluate(signature.tensors.front().shape, subject));
}

/// Counts an extent of 0 as 1, so that the other extents of an empty tensor are bounded too.
bool fits(const Signature& signature, const Case& subject, std::int64_t budget) {
  return std::ranges::all_of(signature.tensors, [&](const TensorParameter& tensor) {
    Integers shape = evaluate(tensor.shape, subject);
    std::ranges::replace(shape, 0, 1);
    return element_count(shape) <= budget;
  });
}

/// Whether the slot has a part in the main tensor's last axis.
bool is_inner(const Signature& signature, const Case& subject, const Slot& slot) {
  const Expression& last = signature.tensors.front().shape.back();
  if (!slot.entry) return last.mentions(slot.dim->name);
  return last.text() == slot.dim->name && *slot.entry + 1 == subject.list(slot.dim->name).size();
}

/// The leading entries of `sorted` that the slot can take.
std::span<const std::int64_t> affordable(const Signature& signature, const Plan& plan,
                                         const Slot& slot, const Integers& sorted, Case& subject) {
  const std::int64_t before = slot.of(subject);
  const auto end = std::ranges::partition_point(sorted, [&](std::int64_t extent) {
    slot.in(subject) = extent;
    return extent <= slot.dim->usual_most && fits(signature, subject, plan.budget);
  });
  slot.in(subject) = before;
  return {sorted.begin(), end};
}

std::int64_t extent(std::span<const std::int64_t> boundaries, bool use_up_budget) {
  enum class Way : std::uint8_t { tiny, boundary, any };
  // The largest extents here are one power of two and its neighbours.
  if (use_up_budget) return one_of(boundaries.last(std::min<std::size_t>(boundaries.size(), 4)));
  switch (weighted<Way>({{40, Way::tiny}, {40, Way::boundary}, {20, Way::any}})) {
    case Way::tiny: return between(1, std::min<std::int64_t>(boundaries.back(), 4));
    case Way::boundary: return one_of(boundaries);
    case Way::any: break;
  }
  const std::int64_t most = one_of(boundaries);
  return between(1, most);
}

/// The least extent in (`from`, `to`] for which `holds`, or `to`.
template <typename Predicate>
std::int64_t first_extent(const Slot& slot, std::int64_t from, std::int64_t to, Case& subject,
                          Predicate holds) {
  while (from + 1 < to) {
    const std::int64_t middle = slot.in(subject) = std::midpoint(from, to);
    (holds() ? to : from) = middle;
  }
  return to;
}

}  // namespace

void list_lengths(const Signature& signature, std::int64_t least_entries, Case& subject) {
  for (const Dimension& dim : signature.dims) {
    const std::int64_t plainest = Slot{&dim}.plainest();
    if (!dim.entries) {
      subject.dims[dim.name] = plainest;
      continue;
    }
    const std::int64_t least = std::clamp(least_entries, dim.entries->least, dim.entries->most);
    // A list of no entries is a scalar: one element, so one such case tells all there is.
    const std::int64_t entries =
        chance(3) ? least : between(std::max<std::int64_t>(least, 1), dim.entries->most);
    subject.dims[dim.name] = Integers(entries, plainest);
  }
}

void extents(const Signature& signature, const Plan& plan, Case& subject) {
  std::vector<Slot> slots = slots_of(signature, subject);
  shuffle(slots);
  // Row length decides which path a kernel takes, so it gets first call on the budget.
  std::ranges::stable_partition(slots,
                                [&](const Slot& s) { return is_inner(signature, subject, s); });
  for (const Slot& slot : slots) {
    if (chance(slot.dim->zero_percent)) continue;
    const bool aligned = plan.aligned && is_inner(signature, subject, slot);
    const auto choices =
        affordable(signature, plan, slot, aligned ? kAlignedExtents : boundary_extents(), subject);
    if (choices.empty()) continue;
    const std::int64_t drawn = aligned ? one_of(choices) : extent(choices, false);
    slot.in(subject) = std::max(drawn, slot.dim->least);
  }
  std::vector<Slot> outer = slots;
  std::erase_if(outer, [&](const Slot& slot) {
    return !slot.dim->grows || (plan.aligned && is_inner(signature, subject, slot));
  });
  if (!outer.empty() && chance(70)) {
    const Slot slot = one_of(outer);
    const auto choices = affordable(signature, plan, slot, boundary_extents(), subject);
    if (!choices.empty()) slot.in(subject) = std::max(extent(choices, true), slot.dim->least);
  }
  // Extents that are often 0 may all have been, and only the plan decides that a case is empty.
  for (const Slot& slot : outer) {
    if (slot.of(subject) == 0 && main_count(signature, subject) == 0) slot.in(subject) = 1;
  }
  std::erase_if(slots, [](const Slot& slot) { return slot.dim->least > 0; });
  if (plan.empty && !slots.empty()) {
    const Slot chosen = one_of(slots);
    const bool whole_list = chance(50);
    for (const Slot& slot : slots) {
      if (slot.dim == chosen.dim && (whole_list || slot.entry == chosen.entry))
        slot.in(subject) = 0;
    }
  }
}

void grow(const Signature& signature, std::int64_t count, bool just_under, Case& subject) {
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots, [](const Slot& slot) { return !slot.dim->grows; });
  shuffle(slots);
  const auto reached = [&] { return main_count(signature, subject) >= count; };
  const auto outside = [&] { return !within_limits(signature, subject); };
  // Sometimes two extents share the growth, so that neither overflows and their product does.
  if (slots.size() > 1 && chance(40)) {
    const std::int64_t share = one_of({255, 4096, 65535, 65537});
    if (main_count(signature, subject) * share < count) slots.back().in(subject) = share;
  }
  for (const Slot& slot : slots) {
    const std::int64_t start = slot.of(subject);
    const std::int64_t most = first_extent(slot, start, count + 1, subject, outside) - 1;
    slot.in(subject) = first_extent(slot, start, most, subject, reached);
    if (!reached()) continue;
    if (just_under) --slot.in(subject);
    return;
  }
}

}  // namespace wavecheck::draw
