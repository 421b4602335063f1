#include "harness/generate/oversized.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "harness/base/errors.hpp"
#include "harness/generate/draw.hpp"
#include "harness/generate/parts.hpp"

namespace wavecheck {
namespace {

/// The most elements of a case before it grows, so no extent up to this is a long one.
constexpr std::int64_t kMostShortExtent = 256;
/// The most blocks on a grid's y or z axis, and the last of the integers that fp32 holds in a row.
constexpr std::array<std::int64_t, 2> kAxisMarks{65535, std::int64_t{1} << 24};
constexpr std::array<std::int64_t, 2> kCountMarks{std::int64_t{1} << 32, std::int64_t{1} << 31};
/// Where a tensor grows with the square of an axis, this stops it.
constexpr std::int64_t kMostAxisCount = std::int64_t{1} << 33;

/// 0 if oversized cases leave the dimension as it is.
std::int64_t oversized_room(const Dimension& dim) {
  return dim.oversized_most.value_or(dim.grows ? dim.usual_most : 0);
}

/// The element count of each tensor and each result.
Integers counts_in(const Signature& signature, const Case& unsettled) {
  const Case subject = settle(signature, unsettled);
  Integers counts;
  for (const TensorSpec& tensor : subject.tensors) counts.push_back(element_count(tensor.shape));
  for (const ResultParameter& result : signature.results) {
    if (result.is_in(subject)) counts.push_back(element_count(evaluate(result.shape, subject)));
  }
  return counts;
}

std::int64_t largest_in(const Signature& signature, const Case& subject) {
  return std::ranges::max(counts_in(signature, subject));
}

/// Of a list that gives the axes of a shape, `oversized_most` bounds the product too.
bool within_oversized_most(const Slot& slot, const Case& subject) {
  const Dimension& dim = *slot.dim;
  return !dim.oversized_most || !dim.entries || dim.zero_percent > 0 ||
         element_count(subject.list(dim.name)) <= *dim.oversized_most;
}

/// Takes the slot as near to `wanted` as its declared limits allow, and as keeps every tensor to
/// `most_count` elements.
void lengthen(const Signature& signature, const Slot& slot, std::int64_t wanted,
              std::int64_t most_count, Case& subject) {
  std::int64_t good = slot.of(subject);
  for (std::int64_t bad = std::min(wanted, oversized_room(*slot.dim)) + 1; good + 1 < bad;) {
    const std::int64_t middle = slot.in(subject) = std::midpoint(good, bad);
    const bool fits = within_limits(signature, subject) && within_oversized_most(slot, subject) &&
                      largest_in(signature, subject) <= most_count;
    (fits ? good : bad) = middle;
  }
  slot.in(subject) = good;
}

/// A list gets three entries if it gives all the axes, two if it holds lengths, and otherwise one.
void fix_list_lengths(const Signature& signature, Case& subject) {
  const Shape& main = signature.main_tensor().shape;
  for (const Dimension& dim : signature.dims) {
    const std::int64_t plainest = Slot{&dim}.plainest();
    subject.dims[dim.name] = plainest;
    if (!dim.entries) continue;
    const bool is_shape = main.size() == 1 && main[0].text() == dim.name;
    const std::int64_t wanted = is_shape ? 3 : 1 + static_cast<int>(dim.zero_percent > 0);
    subject.dims[dim.name] =
        Integers(dim.beside.empty() ? std::clamp(wanted, dim.entries->least, dim.entries->most)
                                    : std::ssize(subject.list(dim.beside)),
                 plainest);
  }
}

/// A list of lengths makes one axis.
std::vector<Slot> axis_slots(const Signature& signature, const Case& subject) {
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots, [](const Slot& slot) {
    return oversized_room(*slot.dim) <= kAxisMarks.front() ||
           (slot.dim->zero_percent > 0 && slot.entry > 0U);
  });
  return slots;
}

}  // namespace

std::vector<Slot> long_slots(const Signature& signature, const Case& subject) {
  std::vector<Slot> slots = slots_of(signature, subject);
  std::erase_if(slots, [&](const Slot& slot) {
    return slot.of(subject) <= std::max(kMostShortExtent, 2 * slot.dim->least);
  });
  return slots;
}

int long_axis_count(const Signature& signature) {
  Case subject;
  fix_list_lengths(signature, subject);
  return static_cast<int>(axis_slots(signature, subject).size());
}

bool exceeds_most(const Signature& signature, const Case& subject) {
  return std::ranges::any_of(slots_of(signature, subject), [&](const Slot& slot) {
    return slot.of(subject) > std::max(slot.dim->usual_most, slot.dim->least);
  });
}

namespace draw {
namespace {

/// How far an extent goes past its mark. All of the values' tail is then past it, and a count that
/// is cut to 32 bits is small.
std::int64_t overshoot() {
  return between(2 * kRepeatPeriod + 2, 300);
}

/// All but the extents. Narrow dtypes let 2^32 elements fit a GPU.
Case outline(const Signature& signature, bool is_narrow) {
  Case subject;
  subject.op = signature.name;
  subject.strength = Strength::sampled;
  const bool is_pointwise = signature.streams && signature.streams_along.empty();
  subject.values = is_pointwise ? ValueMode::normal : ValueMode::repeated;
  subject.data_seed = between(0, UINT32_MAX);
  subject.schedule_seed = between(0, UINT32_MAX);
  for (const TypeVariable& variable : signature.types) {
    std::vector<DType> choices = usual_choices(variable, subject);
    const std::size_t least = size_of(std::ranges::min(choices, {}, size_of));
    if (is_narrow) std::erase_if(choices, [&](DType dtype) { return size_of(dtype) > least; });
    const DType dtype = one_of(choices);
    subject.types[variable.name] = dtype;
  }
  return subject;
}

Case laid_out(const Signature& signature, const Seed& seed, const Plan& plan, bool is_dense,
              Case subject) {
  axis_attributes(signature, subject);
  subject = settle(signature, std::move(subject));
  if (!is_dense) layouts(signature, plan, subject);
  for (TensorSpec& tensor : subject.tensors) {
    for (std::size_t axis = 0; axis < tensor.layout.axes.size(); ++axis) {
      // Equal values along an axis would seem to repeat, whatever the operator does with them.
      if (subject.values == ValueMode::repeated &&
          (signature.prepare || tensor.shape[axis] > kMostShortExtent))
        tensor.layout.axes[axis].expanded = false;
    }
    if (seed.narrowing.int32_offsets &&
        span_of(tensor.shape, strides_of(tensor.layout, tensor.shape)) > INT32_MAX)
      tensor.layout = {};
  }
  return settle(signature, std::move(subject));
}

/// Those that pass `mark` alone come first. With `likely_first`, they are then in the order in
/// which their items are likely to be independent: the batch, and those that most tensors have.
std::vector<Slot> growing_order(const Signature& signature, const Case& subject, std::int64_t mark,
                                bool likely_first) {
  using Merit = std::tuple<bool, bool, std::int64_t>;
  std::vector<std::pair<Merit, Slot>> rated;
  const Integers before = counts_in(signature, subject);
  for (const Slot& slot : slots_of(signature, subject)) {
    Case grown = subject;
    lengthen(signature, slot, 2 * mark, 4 * mark, grown);
    const Integers after = counts_in(signature, grown);
    if (after == before || after.size() != before.size()) continue;
    const std::int64_t reached = std::transform_reduce(before.begin(), before.end(), after.begin(),
                                                       0, std::plus{}, std::not_equal_to{});
    const bool is_batch = !slot.entry && slot.dim->name == signature.streams_along;
    rated.emplace_back(
        Merit{std::ranges::max(after) > mark, likely_first && is_batch, likely_first ? reached : 0},
        slot);
  }
  shuffle(rated);
  std::ranges::stable_sort(rated, std::greater{}, &std::pair<Merit, Slot>::first);
  std::vector<Slot> slots;
  slots.reserve(rated.size());
  for (const auto& entry : rated) slots.push_back(entry.second);
  return slots;
}

/// The first two of every four variants are dense and narrow.
bool is_plain_variant(const Seed& seed) {
  return seed.size() % 4 < 2;
}

std::int64_t count_mark(const Seed& seed) {
  return seed.narrowing.int32_offsets ? INT32_MAX : kCountMarks.at(seed.size() % 2);
}

Case count_case(const Signature& signature, const Seed& seed, bool likely_first) {
  Case subject = outline(signature, is_plain_variant(seed));
  Plan plan{one_of({16, 64, kMostShortExtent})};
  plan.aligned = chance(50);
  plan.even = chance(50);
  list_lengths(signature, subject);
  shape_attributes(signature, subject);
  extents(signature, plan, subject);
  const std::int64_t mark = count_mark(seed);
  const auto passes_along = [&](const Slot& slot) {
    lengthen(signature, slot, mark, mark, subject);
    Case past = subject;
    const std::int64_t wanted = slot.of(subject) + overshoot();
    lengthen(signature, slot, wanted, 4 * mark, past);
    if (largest_in(signature, past) <= mark) return false;
    if (!seed.narrowing.int32_offsets) subject = std::move(past);
    return true;
  };
  const std::vector<Slot> slots = growing_order(signature, subject, mark, likely_first);
  if (std::ranges::find_if(slots, passes_along) != slots.begin()) {
    // The last to grow may be short, and have overshot by far. The longest takes finer steps.
    const Slot& longest =
        *std::ranges::max_element(slots, {}, [&](const Slot& slot) { return slot.of(subject); });
    const Case coarse = subject;
    longest.in(subject) = longest.plainest();
    if (!passes_along(longest)) subject = coarse;
  }
  return laid_out(signature, seed, plan, is_plain_variant(seed), std::move(subject));
}

/// Of several draws, the first that passes its mark and whose values can all be checked, or else
/// the one that comes nearest to that.
Case best_count_case(const Signature& signature, const Seed& seed) {
  constexpr int kDraws = 8;
  using Merit = std::tuple<bool, bool, Checkable>;
  std::optional<std::pair<Merit, Case>> best;
  for (int turn = 0; turn < kDraws; ++turn) {
    Case subject = count_case(signature, seed, (turn % 2 == 0) == is_plain_variant(seed));
    const bool is_rated = subject.values == ValueMode::repeated && signature.checkable;
    const Checkable checkable = is_rated ? signature.checkable(signature, subject) : Checkable::all;
    const std::int64_t enough = count_mark(seed) / (seed.narrowing.int32_offsets ? 2 : 1);
    const Merit merit{checkable != Checkable::nothing, largest_in(signature, subject) > enough,
                      checkable};
    if (!best || merit > best->first) best.emplace(merit, std::move(subject));
    if (merit == Merit{true, true, Checkable::all}) break;
  }
  return best->second;
}

Case axis_case(const Signature& signature, const Seed& seed) {
  Case subject = outline(signature, /*is_narrow=*/false);
  fix_list_lengths(signature, subject);
  shape_attributes(signature, subject);
  Plan plan;
  plan.aligned = chance(40);
  for (const Slot& slot : slots_of(signature, subject)) {
    const std::int64_t plainest = slot.of(subject);
    const bool is_vector = plan.aligned && is_inner(signature.main_tensor(), subject, slot);
    const std::int64_t wanted = is_vector ? 8 : between(2, 4);
    slot.in(subject) = std::max(plainest, std::min(wanted, slot.dim->usual_most));
    if (!within_limits(signature, subject)) slot.in(subject) = plainest;
  }
  const std::vector<Slot> slots = axis_slots(signature, subject);
  constexpr std::uint64_t kShared = 0xff;  // See oversized_seed.
  const Slot& slot = slots[(seed.size() / 2 + (seed.bits & kShared)) % slots.size()];
  // Past 2^24, fp32 holds no odd number.
  const int turn = seed.size() % 2;
  const std::int64_t wanted = (kAxisMarks.at(turn) + overshoot()) | turn;
  const std::int64_t most_count = seed.narrowing.int32_offsets ? INT32_MAX : kMostAxisCount;
  Case thin = subject;
  lengthen(signature, slot, wanted, most_count, subject);
  if (slot.of(subject) < wanted) {
    for (const Slot& other : slots_of(signature, thin))
      other.in(thin) = std::max(other.plainest(), std::min<std::int64_t>(other.of(thin), 2));
    lengthen(signature, slot, wanted, most_count, thin);
    if (slot.of(thin) > slot.of(subject)) subject = std::move(thin);
  }
  const bool is_dense = chance(50);
  return laid_out(signature, seed, plan, is_dense, std::move(subject));
}

}  // namespace

Case oversized_case(const Signature& signature, const Seed& seed) {
  if (!signature.has_sampled_cases) throw UsageError(signature.name + " has no sampled cases");
  const bool has_axis = seed.theme == Theme::axis && long_axis_count(signature) > 0;
  return has_axis ? axis_case(signature, seed) : best_count_case(signature, seed);
}

}  // namespace draw
}  // namespace wavecheck
