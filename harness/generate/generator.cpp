#include "harness/generate/generator.hpp"

#include <algorithm>
#include <bit>

#include "harness/base/errors.hpp"
#include "harness/base/hash.hpp"
#include "harness/generate/draw.hpp"
#include "harness/generate/neighbours.hpp"
#include "harness/generate/oversized.hpp"
#include "harness/generate/parts.hpp"

namespace wavecheck {
namespace {

/// A threshold that an oversized case aims at.
struct Mark {
  std::int64_t limit;
  bool in_bytes = false;
  bool just_under = false;
};

constexpr std::int64_t k2To31 = std::int64_t{1} << 31;
constexpr std::int64_t k2To32 = std::int64_t{1} << 32;

/// Those that catch most come first. The largest pass 2^32 threads at several elements a thread.
constexpr std::array<Mark, kMarks> kThresholds{{{k2To32},
                                                {k2To31},
                                                {k2To32 + k2To31},
                                                {.limit = k2To32, .in_bytes = true},
                                                {8 * k2To32},
                                                {.limit = k2To32, .just_under = true},
                                                {.limit = k2To31, .in_bytes = true},
                                                {.limit = k2To31, .just_under = true}}};

static_assert(kThresholds[kJustOverMark].limit == k2To32 && !kThresholds[kJustOverMark].just_under);
static_assert(kThresholds[kJustUnderMark].limit == k2To32 &&
              kThresholds[kJustUnderMark].just_under);

/// The main tensor of a full case is really held in memory; the others only take addresses.
constexpr std::int64_t kMostFullBytes = k2To32;
constexpr std::int64_t kMostReservedBytes = 32 * k2To32;

/// Elements in an oversized case before it grows, or in a sparse one.
constexpr std::int64_t kOversizedBudget = 1024;
constexpr int kEmptyPercent = 5;
constexpr int kAlignedPercent = 40;
constexpr int kEvenPercent = 25;

/// How many times the budget of its inputs a result may take.
constexpr std::int64_t kResultShare = 4;

int most_size_bits(Tier tier) {
  return tier == Tier::quick ? 16 : 20;
}

/// Sizes are spread evenly over the exponents from 2^5 up.
std::int64_t budget_for(const Seed& seed) {
  if (seed.strength() != Strength::ordinary) return kOversizedBudget;
  constexpr int kLeast = 5;
  const int most = most_size_bits(seed.tier());
  return std::int64_t{1} << (kLeast + seed.size() * (most - kLeast + 1) / kSizes);
}

std::int64_t elements_at(const Mark& mark, DType dtype, std::int64_t most_bytes) {
  const auto size = static_cast<std::int64_t>(size_of(dtype));
  return std::min(mark.in_bytes ? mark.limit / size : mark.limit, most_bytes / size);
}

/// Spreads one tensor at random, and each other one half the time.
void make_sparse(const Mark& mark, Case& subject) {
  std::vector<TensorSpec*> tensors;
  tensors.reserve(subject.tensors.size());
  for (TensorSpec& tensor : subject.tensors) tensors.push_back(&tensor);
  draw::shuffle(tensors);
  bool done = false;
  for (TensorSpec* tensor : tensors) {
    if (done && draw::chance(50)) continue;
    done |= draw::far_stride(elements_at(mark, tensor->dtype, kMostReservedBytes), *tensor);
  }
}

Strength strength_for(const Signature& signature, const Seed& seed) {
  const bool is_huge = seed.strength() == Strength::sampled || seed.strength() == Strength::full;
  return is_huge && !signature.streams ? Strength::sparse : seed.strength();
}

/// Takes one entry from the longest list in `shape`, if the shape may have more than `rank` axes.
bool shorten(std::vector<Dimension>& dims, const Shape& shape, std::int64_t rank) {
  std::int64_t axes = 0;
  Interval* longest = nullptr;
  for (const Expression& extent : shape) {
    const auto dim = std::ranges::find(dims, extent.text(), &Dimension::name);
    if (dim == dims.end() || !dim->entries) {
      ++axes;
      continue;
    }
    Interval& entries = *dim->entries;
    axes += entries.most;
    if (entries.most > entries.least && (longest == nullptr || entries.most > longest->most))
      longest = &entries;
  }
  if (axes <= rank || longest == nullptr) return false;
  --longest->most;
  return true;
}

/// The signature to draw from under --max-extent and --max-rank. Its cases are all inside the
/// contract of `signature`: where that demands more than the cap allows, the contract wins.
Signature capped(Signature signature, const Cap& cap) {
  if (cap.extent > 0) {
    for (Dimension& dim : signature.dims) {
      dim.usual_most = std::min(dim.usual_most, std::max(cap.extent, dim.least));
      std::erase_if(dim.landmarks, [&](std::int64_t extent) { return extent > cap.extent; });
    }
  }
  for (const TensorParameter& tensor : signature.tensors) {
    while (cap.rank > 0 && shorten(signature.dims, tensor.shape, cap.rank)) {
    }
  }
  return signature;
}

/// The signature to draw a stand-in from. Its cases are all inside the contract of `signature`.
Signature with_main_dtypes(Signature signature, std::uint32_t dtypes) {
  for (TypeVariable& variable : signature.types) {
    if (variable.name != signature.tensors.front().type) continue;
    std::erase_if(variable.choices,
                  [&](DType dtype) { return (dtypes & Narrowing::bit_of(dtype)) == 0; });
    variable.or_same_as.clear();
    if (!variable.choices.empty()) return signature;
  }
  throw UsageError("no case of " + signature.name + " is drawn in the dtypes that the seed names");
}

Signature with_small_results(const Signature& signature) {
  Signature bounded = signature;
  bounded.work = [&signature](const Case& subject) {
    return std::max(work_of(signature, subject),
                    largest_result(signature, settle(signature, subject)) / kResultShare);
  };
  return bounded;
}

/// For an operator that declares no typical extents: every dimension that may be large gets some.
/// A timed case's inputs are not prepared, so one that needs them to be stays too small to time.
Signature with_typical_extents(Signature signature) {
  if (declares_typical_extents(signature) || signature.prepare) return signature;
  constexpr std::uint64_t kLeast = 8;
  constexpr std::int64_t kLeastRoom = 64;
  const auto is_size = [](const Dimension& dim) {
    return dim.grows && dim.usual_most >= kLeastRoom;
  };
  const bool is_alone = std::ranges::count_if(signature.dims, is_size) == 1;
  for (Dimension& dim : signature.dims) {
    if (!is_size(dim)) continue;
    const bool is_one_axis = is_alone && (!dim.entries || dim.entries->most < 2);
    const std::uint64_t least = std::bit_ceil(std::max<std::uint64_t>(dim.least, kLeast));
    const std::uint64_t most =
        std::min<std::int64_t>(dim.usual_most, is_one_axis ? 1 << 28 : 1 << 14);
    dim.typical = {static_cast<std::int64_t>(least),
                   static_cast<std::int64_t>(std::max(std::bit_floor(most), least))};
    if (!dim.entries) continue;
    const auto clamped = [&](std::int64_t n) {
      return std::clamp(n, dim.entries->least, dim.entries->most);
    };
    dim.typical_entries = {clamped(is_alone ? 2 : 1), clamped(is_alone ? 3 : 2)};
  }
  return signature;
}

/// A dense case of a production's shapes and dtypes. Its neighbours bring the variety.
Case draw_timed_case(const Signature& signature, const Seed& seed) {
  Case subject;
  subject.op = signature.name;
  subject.strength = Strength::timed;
  subject.schedule_seed = draw::between(0, UINT32_MAX);
  for (const TypeVariable& variable : signature.types) {
    const DType dtype = draw::one_of(draw::usual_choices(variable, subject));
    subject.types[variable.name] = dtype;
  }
  draw::list_lengths(signature, subject);
  draw::shape_attributes(signature, subject);
  constexpr int kMostBits = 28;
  draw::typical_extents(signature, std::int64_t{1} << std::min(seed.size(), kMostBits), subject);
  draw::axis_attributes(signature, subject);
  return settle(signature, subject);
}

Case draw_case(const Signature& signature, const Seed& seed) {
  Case subject;
  subject.op = signature.name;
  subject.strength = strength_for(signature, seed);
  const bool ordinary = subject.strength == Strength::ordinary;
  draw::Plan plan{budget_for(seed)};
  plan.empty = ordinary && draw::chance(kEmptyPercent);
  plan.aligned = draw::chance(kAlignedPercent);
  plan.even = draw::chance(kEvenPercent);

  subject.data_seed = draw::between(0, UINT32_MAX);
  subject.schedule_seed = draw::between(0, UINT32_MAX);
  subject.values = draw::weighted<ValueMode>({{40, ValueMode::normal},
                                              {30, ValueMode::integers},
                                              {15, ValueMode::wide},
                                              {15, ValueMode::nonfinite}});
  if (seed.narrowing.no_subnormals && subject.values == ValueMode::wide)
    subject.values = ValueMode::normal;
  for (const TypeVariable& variable : signature.types) {
    const std::vector<DType> choices = choices_for(variable, subject);
    const DType dtype =
        seed.is_lean() ? std::ranges::min(choices, {}, size_of) : draw::one_of(choices);
    subject.types[variable.name] = dtype;
  }
  draw::list_lengths(signature, subject);
  draw::shape_attributes(signature, subject);
  draw::extents(signature, plan, subject);

  const Mark& mark = kThresholds.at(seed.size() % kMarks);
  if (subject.is_streamed()) {
    const DType dtype = dtype_of(signature.tensors.front().type, subject);
    const bool is_capped = subject.strength == Strength::full && !seed.is_lean();
    const std::int64_t count =
        elements_at(mark, dtype, is_capped ? kMostFullBytes : kMostReservedBytes);
    const bool is_out_of_reach = seed.narrowing.int32_offsets && count >= k2To31;
    draw::grow(signature, is_out_of_reach ? k2To31 : count, is_out_of_reach || mark.just_under,
               subject);
  }
  draw::axis_attributes(signature, subject);
  subject = settle(signature, std::move(subject));
  if (!seed.is_lean()) draw::layouts(signature, plan, subject);
  if (seed.narrowing.int32_offsets) {
    for (TensorSpec& tensor : subject.tensors) {
      if (span_of(tensor.shape, strides_of(tensor.layout, tensor.shape)) >= k2To31)
        tensor.layout = {};
    }
  } else if (strength_for(signature, seed) == Strength::sparse) {
    make_sparse(mark, subject);
  }
  return settle(signature, std::move(subject));
}

/// Of several draws, the one that takes the least memory.
Case draw_lean_case(const Signature& signature, const Seed& seed) {
  constexpr int kDraws = 16;
  std::vector<Case> drawn(kDraws);
  for (Case& subject : drawn) subject = draw_case(signature, seed);
  Case lean = std::ranges::min(drawn, {}, [](const Case& subject) {
    double bytes = 0;
    for (const TensorSpec& tensor : subject.tensors)
      bytes += static_cast<double>(element_count(tensor.shape)) * size_of(tensor.dtype);
    return bytes;
  });
  lean.values = ValueMode::normal;  // No element is then unconstrained.
  return lean;
}

Case draw_any_case(const Signature& signature, const Seed& seed) {
  if (seed.theme == Theme::count || seed.theme == Theme::axis || seed.narrowing.within_most)
    return draw::oversized_case(signature, seed);
  if (seed.theme != Theme::none) return draw::model_case(capped(signature, seed.cap), seed);
  if (seed.strength() == Strength::timed)
    return draw_timed_case(with_typical_extents(signature), seed);
  if (seed.is_lean() && signature.streams) return draw_lean_case(signature, seed);
  if (seed.cap.is_set()) return draw_case(capped(signature, seed.cap), seed);
  // A shape may offer no axis for a far stride. A signature that never does gets ordinary cases.
  constexpr int kTries = 8;
  Case subject = draw_case(signature, seed);
  for (int tries = 1; tries < kTries && subject.strength != strength_for(signature, seed);
       ++tries) {
    subject = draw_case(signature, seed);
  }
  return subject;
}

}  // namespace

Case generate_case(const Signature& signature, const Seed& seed) {
  // The draws that led outside a target's limits would bias a stand-in, so it has its own.
  draw::Source source(seed.narrowing.is_set() ? mix(seed.bits, hash_text("stand-in")) : seed.bits);
  const auto draw_from = [&](const Signature& from) {
    return seed.narrowing.small_results ? draw_any_case(with_small_results(from), seed)
                                        : draw_any_case(from, seed);
  };
  if (seed.narrowing.dtypes == 0) return draw_from(signature);
  return draw_from(with_main_dtypes(signature, seed.narrowing.dtypes));
}

bool has_outsize_result(const Signature& signature, const Seed& seed, const Case& subject) {
  return seed.theme == Theme::none && !seed.narrowing.small_results && !subject.is_large() &&
         subject.literal.empty() &&
         largest_result(signature, subject) > kResultShare << most_size_bits(seed.tier());
}

}  // namespace wavecheck
