#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "harness/case/row_patterns.hpp"
#include "harness/generate/draw.hpp"
#include "harness/generate/neighbours.hpp"
#include "harness/generate/parts.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck::draw {
namespace {

constexpr std::int64_t kLeastHiddenSize = 4096;
/// Of an axis with heads or channels, where nothing else is declared.
constexpr std::int64_t kSide = 64;

/// What a theme asks of the main tensor.
struct Wish {
  std::int64_t width = 0;  ///< Of a row.
  std::int64_t rows = 0;
  std::int64_t budget = 0;  ///< The most elements in any tensor, and the most work.
};

Wish wish_for(Theme theme, int variant) {
  if (theme == Theme::hidden) {
    constexpr std::array<std::int64_t, 3> kAlways{5120, 7168, 16384};
    const std::int64_t other = one_of({4096, 6144, 8192, 8192, 11008, 12288, 14336});
    const std::int64_t width = variant < std::ssize(kAlways) ? kAlways.at(variant) : other;
    return {width, between(32, 40), 1 << 19};
  }
  if (theme == Theme::vocabulary) {
    // The first is masked, and needs a row for each kind of mask.
    const std::int64_t width =
        variant % 2 == 0 ? one_of({32000, 32768, 50257}) : one_of({128256, 151936, 152064, 201088});
    return {width, 8, 1 << 19};
  }
  if (theme == Theme::batch) return {kLeastHiddenSize, between(2048, 2200), 1 << 24};
  const std::int64_t width = one_of({48, 64, 127, 128, 200, 256, 320});
  return {width, between(8, 12), 1 << 12};
}

class Extents {
 public:
  Extents(const Signature& signature, Case& subject, std::int64_t budget)
      : signature_(signature),
        subject_(subject),
        budget_(budget),
        left_(slots_of(signature, subject)) {
    // Spare rows and the like stay at 0, but a list of lengths is no such thing.
    std::erase_if(left_, [](const Slot& slot) {
      return !slot.dim->beside.empty() || (slot.dim->zero_percent > 0 && !slot.entry);
    });
  }

  /// A row is the last axis or, if that is a head's and cannot be as long, the last two.
  void rows_of(const Wish& wish) {
    const std::size_t rank = main_shape().size();
    if (rank == 0) return;
    if (rank == 1) {
      fill_axis(0, wish.width * wish.rows);
      return;
    }
    std::size_t outer = rank - 1;
    fill_axis(outer, rank > 2 ? head_size(outer).value_or(wish.width) : wish.width);
    if (rank > 2 && 2 * main_shape().back() <= wish.width) {
      --outer;
      fill_axis(outer, wish.width / std::max<std::int64_t>(main_shape().back(), 1));
    }
    // The first axis takes a small factor of the rows, and the others the rest from the inside out.
    if (outer > 1) fill_axis(0, 2);
    for (std::size_t axis = outer; axis-- > 0;) {
      const Integers shape = main_shape();
      const std::int64_t held = std::max<std::int64_t>(
          element_count({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(outer)}), 1);
      fill_axis(axis, (wish.rows + held - 1) / held);
    }
  }

  /// The first axis takes all the rows.
  void tall() {
    const std::size_t rank = main_shape().size();
    if (rank > 0) fill_axis(0, between(4096, 4200));
    if (rank > 1) fill_axis(rank - 1, rank > 2 ? 8 : kSide / 2);
    others(4);
  }

  /// Each starts at the least of its typical extents, the last axis first, and then grows.
  void typical() {
    std::vector<Slot> declared = left_;
    std::erase_if(declared, [](const Slot& slot) { return !slot.dim->typical; });
    std::erase_if(left_, [](const Slot& slot) { return slot.dim->typical.has_value(); });
    std::ranges::stable_partition(declared, [&](const Slot& slot) {
      return is_inner(signature_.main_tensor(), subject_, slot);
    });
    for (const Slot& slot : declared) raise(slot, typical_range(signature_, subject_, slot).least);
    // That much may take a larger budget, but growing need not.
    budget_ = std::min<std::int64_t>(budget_, 1 << 18);
    shuffle(declared);
    for (const Slot& slot : declared) {
      const std::int64_t most = typical_range(signature_, subject_, slot).most;
      for (std::int64_t doublings = between(0, 6); doublings > 0; --doublings) {
        const std::int64_t before = slot.of(subject_);
        if (2 * before <= most && raise(slot, 2 * before) < 2 * before) set(slot, before);
      }
    }
  }

  /// Gives one extent that is not the last axis's, if there is one, the length of a long sequence.
  void sequence(int variant, bool with_twins) {
    const std::int64_t length = between(8000, 8200);
    if (main_shape().size() > 1) fill_axis(main_shape().size() - 1, kSide);
    std::vector<Slot> slots = slots_of(signature_, subject_);
    std::erase_if(slots, [&](const Slot& slot) {
      const bool is_last = !slot.entry || *slot.entry + 1 == subject_.list(slot.dim->name).size();
      const bool is_length = slot.dim->zero_percent > 0;
      return !slot.dim->grows || most_of(slot) < length || (is_length && !is_last) ||
             (main_shape().size() > 1 && is_inner(signature_.main_tensor(), subject_, slot));
    });
    if (slots.empty()) return;
    twins_ = with_twins;
    const Slot chosen = slots[(with_twins ? 0 : slots.size() - 1 - variant % slots.size())];
    raise(chosen, length);
    for (const Slot& slot : slots) {
      if (slot.dim->zero_percent > 0) raise(slot, kSide);
    }
  }

  /// Gives what is left of the budget to the extents that have had no turn.
  void others(std::int64_t wanted) {
    for (const Slot& slot : std::exchange(left_, {})) raise(slot, wanted);
  }

 private:
  [[nodiscard]] Integers main_shape() const {
    return shape_of(signature_.main_tensor(), subject_).value_or(Integers{});
  }

  [[nodiscard]] std::int64_t most_of(const Slot& slot) const {
    const bool is_model = subject_.strength == Strength::model;
    return is_model ? slot.dim->model_most.value_or(slot.dim->usual_most) : slot.dim->usual_most;
  }

  /// Those that have had no turn, and that make this axis of the main tensor longer.
  std::vector<Slot> slots_along(std::size_t axis) {
    std::vector<Slot> along;
    for (const Slot& slot : left_) {
      const std::int64_t before = main_shape()[axis];
      slot.in(subject_) += kSide;
      if (main_shape()[axis] > before) along.push_back(slot);
      slot.in(subject_) -= kSide;
    }
    return along;
  }

  /// A usual extent of the axis, if its typical ones are far below a hidden size.
  std::optional<std::int64_t> head_size(std::size_t axis) {
    const std::vector<Slot> along = slots_along(axis);
    const bool is_head = !along.empty() && along.front().dim->typical &&
                         along.front().dim->typical->most < kLeastHiddenSize;
    return is_head ? std::optional(one_of({kSide, 2 * kSide})) : std::nullopt;
  }

  void fill_axis(std::size_t axis, std::int64_t extent) {
    std::vector<Slot> along = slots_along(axis);
    for (const Slot& slot : along) {
      std::erase_if(left_,
                    [&](const Slot& s) { return s.dim == slot.dim && s.entry == slot.entry; });
    }
    // Slots that share an axis each take a part, and the last takes what is missing.
    for (const Slot& slot : along) {
      const std::int64_t share =
          &slot == &along.back() ? extent : std::bit_floor<std::uint64_t>(extent) / 4;
      raise(slot, extent, [&] { return main_shape()[axis] <= share; });
    }
  }

  void set(const Slot& slot, std::int64_t extent) {
    slot.in(subject_) = extent;
    if (twins_) copy_beside(signature_, subject_);
  }

  [[nodiscard]] bool is_affordable() const {
    const auto fits = [&](const Integers& shape) { return element_count(shape) <= budget_; };
    return within_limits(signature_, subject_) && work_of(signature_, subject_) <= budget_ &&
           std::ranges::all_of(signature_.tensors,
                               [&](const TensorParameter& tensor) {
                                 return fits(shape_of(tensor, subject_).value_or(Integers{}));
                               }) &&
           std::ranges::all_of(signature_.results, [&](const ResultParameter& result) {
             return fits(evaluate(result.shape, settle(signature_, subject_)));
           });
  }

  /// Moves the slot as near to `wanted` as it may go. Returns how far that is.
  std::int64_t raise(
      const Slot& slot, std::int64_t wanted,
      const std::function<bool()>& holds = [] { return true; }) {
    std::int64_t good = slot.of(subject_);
    for (std::int64_t bad = std::min(wanted, most_of(slot)) + 1; good + 1 < bad;) {
      const std::int64_t middle = std::midpoint(good, bad);
      set(slot, middle);
      (is_affordable() && holds() ? good : bad) = middle;
    }
    set(slot, good);
    return good;
  }

  const Signature& signature_;
  Case& subject_;
  std::int64_t budget_;
  std::vector<Slot> left_;  ///< Those that have had no turn.
  bool twins_ = true;       ///< A list equals the one that it runs beside.
};

ValueMode values_for(Theme theme, int variant) {
  switch (theme) {
    case Theme::masked: return ValueMode::masked;
    case Theme::zeros: return ValueMode::zeros;
    case Theme::constant: return ValueMode::constant;
    case Theme::offset: return ValueMode::offset;
    case Theme::large: return ValueMode::large;
    case Theme::vocabulary: return variant % 2 == 0 ? ValueMode::masked : ValueMode::peaked;
    case Theme::hidden: return variant % 3 == 1 ? ValueMode::peaked : ValueMode::normal;
    default: return ValueMode::normal;
  }
}

/// The variants of a theme take the usual floating dtypes in turn.
void choose_types(const Signature& signature, const Seed& seed, Case& subject) {
  constexpr std::uint64_t kShared = 0xff;  // See model_seed.
  const std::uint64_t turn = (seed.bits & kShared) + static_cast<int>(seed.theme) + seed.size();
  for (const TypeVariable& variable : signature.types) {
    const std::vector<DType> choices = usual_choices(variable, subject);
    const bool is_main = &variable == signature.types.data();
    // A sum that is kept in the storage type shows only in a half one, and those come last.
    const std::size_t place = seed.theme == Theme::tall
                                  ? choices.size() - 1 - seed.size() % choices.size()
                                  : turn % choices.size();
    const DType dtype = is_main ? choices[place] : one_of(choices);
    subject.types[variable.name] = dtype;
  }
}

/// Lists get two entries where they give all the axes, or are lengths, and otherwise one.
void choose_list_lengths(const Signature& signature, Case& subject) {
  const Shape& main = signature.main_tensor().shape;
  for (const Dimension& dim : signature.dims) {
    const std::int64_t plainest =
        std::max<std::int64_t>(Slot{&dim}.plainest(), dim.entries ? 1 : 0);
    if (!dim.entries) {
      subject.dims[dim.name] = plainest;
      continue;
    }
    const bool has_two = dim.zero_percent > 0 || (main.size() == 1 && main[0].mentions(dim.name));
    const bool is_last = main.size() > 1 && main.back().text() == dim.name;
    const std::int64_t wanted = has_two ? 2 : static_cast<std::int64_t>(!is_last);
    const std::int64_t entries = dim.beside.empty()
                                     ? std::clamp(wanted, dim.entries->least, dim.entries->most)
                                     : std::ssize(subject.list(dim.beside));
    subject.dims[dim.name] = Integers(entries, plainest);
  }
}

/// Masks go to the main tensor, and in every third variant to the last that can take them.
void choose_masked_tensor(const Signature& signature, int variant, Case& subject) {
  auto place = static_cast<std::uint32_t>(patterned_place(signature, subject));
  for (std::uint32_t i = 0; i < subject.tensors.size() && variant % 3 == 2; ++i) {
    if (takes_row_patterns(signature.tensor(subject.tensors[i].name), subject.tensors[i]))
      place = i;
  }
  subject.data_seed =
      subject.data_seed / 2 / subject.tensors.size() * subject.tensors.size() + place;
}

}  // namespace

std::vector<DType> usual_choices(const TypeVariable& variable, const Case& subject) {
  std::vector<DType> choices = choices_for(variable, subject);
  const auto is_usual = [](DType dtype) { return is_floating(dtype) && size_of(dtype) <= 4; };
  if (std::ranges::any_of(choices, is_usual)) std::erase_if(choices, std::not_fn(is_usual));
  return choices;
}

Case model_case(const Signature& signature, const Seed& seed) {
  const int variant = seed.size();
  Case subject;
  subject.op = signature.name;
  subject.values = values_for(seed.theme, variant);
  subject.data_seed = between(0, UINT32_MAX);
  subject.schedule_seed = between(0, UINT32_MAX);
  choose_types(signature, seed, subject);
  choose_list_lengths(signature, subject);
  subject.strength = Strength::timed;  // For the attributes that production keeps plain.
  shape_attributes(signature, subject);
  subject.strength = seed.strength();
  subject = settle(signature, std::move(subject));

  if (seed.theme == Theme::typical && declares_typical_extents(signature)) {
    Extents extents(signature, subject, 1 << 24);
    extents.typical();
    extents.others(kSide);
  } else if (seed.theme == Theme::tall) {
    Extents(signature, subject, 1 << 18).tall();
  } else if (seed.theme == Theme::sequence || seed.theme == Theme::context) {
    const auto is_twin = [](const Dimension& dim) { return !dim.beside.empty(); };
    const bool with_twins =
        seed.theme == Theme::context && std::ranges::any_of(signature.dims, is_twin);
    Extents extents(signature, subject, with_twins ? kLargestModelCount : 1 << 22);
    extents.sequence(variant, with_twins);
    extents.others(with_twins ? 1 : 2);
  } else {
    const Wish wish = seed.theme == Theme::typical
                          ? Wish{kLeastHiddenSize, between(48, 64), 1 << 19}
                          : wish_for(seed.theme, variant);
    Extents extents(signature, subject, wish.budget);
    extents.rows_of(wish);
    extents.others(kSide);
  }
  axis_attributes(signature, subject);
  subject = settle(signature, std::move(subject));
  if (subject.values == ValueMode::masked) choose_masked_tensor(signature, variant, subject);
  return subject;
}

}  // namespace wavecheck::draw
