#include <algorithm>
#include <bit>
#include <numeric>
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

/// Such a case is hundreds of times the work of the others.
constexpr int kLandmarkPercent = 2;

/// Released seeds fix these draws, so they go by the first tensor even if it is not the main one.
std::int64_t drawn_work(const Signature& signature, const Case& subject) {
  if (signature.work) return signature.work(subject);
  return element_count(evaluate(signature.tensors.front().shape, subject));
}

/// Counts an extent of 0 as 1, so that the other extents of an empty tensor are bounded too.
bool fits(const Signature& signature, const Case& subject, std::int64_t budget) {
  if (signature.work && signature.work(subject) > budget) return false;
  return std::ranges::all_of(signature.tensors, [&](const TensorParameter& tensor) {
    Integers shape = shape_of(tensor, subject).value_or(Integers{});
    std::ranges::replace(shape, 0, 1);
    return element_count(shape) <= budget;
  });
}

void assign(const Signature& signature, const Plan& plan, const Slot& slot, std::int64_t extent,
            Case& subject) {
  slot.in(subject) = std::max(extent, slot.dim->least);
  if (plan.twin_lists) copy_beside(signature, subject);
}

/// The leading entries of `sorted` that the slot can take.
std::span<const std::int64_t> affordable(const Signature& signature, const Plan& plan,
                                         const Slot& slot, const Integers& sorted, Case& subject) {
  const std::int64_t before = slot.of(subject);
  const auto end = std::ranges::partition_point(sorted, [&](std::int64_t extent) {
    assign(signature, plan, slot, extent, subject);
    return extent <= slot.dim->usual_most && fits(signature, subject, plan.budget);
  });
  assign(signature, plan, slot, before, subject);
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

/// Moves each slot on by a few boundaries in turn, until the budget has room for none.
void grow_evenly(const Signature& signature, const Plan& plan, std::vector<Slot> slots,
                 Case& subject) {
  constexpr std::ptrdiff_t kLongestStep = 3;  // From one power of two to the next.
  while (!slots.empty()) {
    std::vector<Slot> grown;
    for (const Slot& slot : slots) {
      const auto choices = affordable(signature, plan, slot, boundary_extents(), subject);
      const auto next = std::ranges::upper_bound(choices, slot.of(subject));
      if (next == choices.end()) continue;
      const std::span near(next, std::min(kLongestStep, choices.end() - next));
      assign(signature, plan, slot, one_of(near), subject);
      grown.push_back(slot);
    }
    slots = std::move(grown);
  }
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

std::int64_t list_length(const Signature& signature, const Dimension& dim, const Case& subject) {
  if (!dim.beside.empty()) return std::ssize(subject.list(dim.beside));
  if (subject.strength == Strength::timed) {
    const Interval typical = dim.typical_entries.value_or(*dim.entries);
    return between(typical.least, typical.most);
  }
  // Beside other extents, no entries are an everyday shape: it makes an axis the first or last.
  const Shape& main = signature.tensors.front().shape;
  if (main.size() > 1 && std::ranges::find(main, dim.name, &Expression::text) != main.end())
    return between(dim.entries->least, dim.entries->most);
  // A list of no entries is a scalar: one element, so one such case tells all there is.
  const std::int64_t least_entries = subject.strength == Strength::ordinary ? 0 : 1;
  const std::int64_t least = std::clamp(least_entries, dim.entries->least, dim.entries->most);
  return chance(3) ? least : between(std::max<std::int64_t>(least, 1), dim.entries->most);
}

}  // namespace

void list_lengths(const Signature& signature, Case& subject) {
  for (const Dimension& dim : signature.dims) {
    const std::int64_t plainest = Slot{&dim}.plainest();
    subject.dims[dim.name] =
        dim.entries ? Value(Integers(list_length(signature, dim, subject), plainest)) : plainest;
  }
}

void extents(const Signature& signature, Plan plan, Case& subject) {
  const TensorParameter& first = signature.tensors.front();
  std::vector<Slot> slots = slots_of(signature, subject);
  shuffle(slots);
  const auto landmark =
      std::ranges::find_if(slots, [](const Slot& s) { return !s.dim->landmarks.empty(); });
  if (landmark != slots.end() && subject.strength == Strength::ordinary &&
      chance(kLandmarkPercent)) {
    plan.budget += landmark->in(subject) = one_of(landmark->dim->landmarks);
    slots.erase(landmark);
  }
  // Lists that run side by side are often equal: the queries and keys of self-attention.
  const auto is_beside = [](const Slot& slot) { return !slot.dim->beside.empty(); };
  plan.twin_lists = std::ranges::any_of(slots, is_beside) && chance(40);
  if (plan.twin_lists) std::erase_if(slots, is_beside);
  const auto set = [&](const Slot& slot, std::int64_t extent) {
    assign(signature, plan, slot, extent, subject);
  };
  // Lengths are often 0, but only the plan decides that a case is empty: one sequence is not.
  for (const Slot& slot : slots) {
    const bool is_length = slot.entry && slot.dim->zero_percent > 0;
    if (is_length && *slot.entry == subject.data_seed % subject.list(slot.dim->name).size())
      set(slot, 1);
  }
  // Row length decides which path a kernel takes, so it gets first call on the budget.
  std::ranges::stable_partition(slots, [&](const Slot& s) { return is_inner(first, subject, s); });
  std::vector<Slot> sharing;
  for (const Slot& slot : slots) {
    if (chance(slot.dim->zero_percent)) continue;  // It keeps its plainest extent.
    const bool aligned = plan.aligned && is_inner(first, subject, slot);
    if (plan.even && slot.dim->grows && !aligned) {
      sharing.push_back(slot);
      continue;
    }
    const auto choices =
        affordable(signature, plan, slot, aligned ? kAlignedExtents : boundary_extents(), subject);
    if (choices.empty()) continue;
    const std::int64_t drawn = aligned ? one_of(choices) : extent(choices, false);
    set(slot, drawn);
  }
  grow_evenly(signature, plan, sharing, subject);
  std::vector<Slot> outer = slots;
  std::erase_if(outer, [&](const Slot& slot) {
    return !slot.dim->grows || (plan.aligned && is_inner(first, subject, slot));
  });
  if (!plan.even && !outer.empty() && chance(70)) {
    const Slot slot = one_of(outer);
    const auto choices = affordable(signature, plan, slot, boundary_extents(), subject);
    if (!choices.empty()) set(slot, extent(choices, true));
  }
  std::erase_if(slots, [](const Slot& slot) { return slot.dim->least > 0; });
  if (plan.empty && !slots.empty()) {
    const Slot chosen = one_of(slots);
    const bool whole_list = chance(50);
    for (const Slot& slot : slots) {
      if (slot.dim == chosen.dim && (whole_list || slot.entry == chosen.entry)) set(slot, 0);
    }
  }
}

void typical_extents(const Signature& signature, std::int64_t work, Case& subject) {
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots,
                [](const Slot& slot) { return !slot.dim->typical || !slot.dim->beside.empty(); });
  for (const Slot& slot : slots) {
    const Interval range = typical_range(signature, subject, slot);
    slot.in(subject) = range.least
                       << between(0, std::countr_zero<std::uint64_t>(range.most / range.least));
  }
  // Extents are halved or doubled at random until the work is right and no tensor dwarfs it.
  constexpr int kMostSteps = 2000;
  for (int step = 0; step < kMostSteps && !slots.empty(); ++step) {
    copy_beside(signature, subject);
    const std::int64_t now = drawn_work(signature, subject);
    const bool too_large = now >= 2 * work || !fits(signature, subject, 4 * work);
    if (!too_large && now >= work) return;
    const Slot slot = one_of(slots);
    const Interval range = typical_range(signature, subject, slot);
    const std::int64_t extent = slot.of(subject);
    slot.in(subject) = std::clamp(too_large ? extent / 2 : extent * 2, range.least, range.most);
  }
  copy_beside(signature, subject);
}

void grow(const Signature& signature, std::int64_t count, bool just_under, Case& subject) {
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots, [&](const Slot& slot) {
    const std::string& only = signature.streams_along;
    return only.empty() ? !slot.dim->grows : slot.dim->name != only;
  });
  shuffle(slots);
  const auto reached = [&] { return drawn_work(signature, subject) >= count; };
  const auto outside = [&] { return !within_limits(signature, subject); };
  // Sometimes two extents share the growth, so that neither overflows and their product does.
  if (slots.size() > 1 && chance(40)) {
    const std::int64_t share = one_of({255, 4096, 65535, 65537});
    if (drawn_work(signature, subject) * share < count) slots.back().in(subject) = share;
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
