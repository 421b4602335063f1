#include "harness/generate/shrink.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <algorithm>
#include <functional>

#include "harness/base/errors.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck {
namespace {

/// Extents that most faults of an oversized case survive, unless size is their cause.
constexpr std::int64_t kSmallExtent = 8;
/// A streamed case this small is checked faster, and by more properties, as an ordinary one.
constexpr std::int64_t kSmallCount = 1 << 16;

/// `goal` first, then values ever closer to `value`: a binary search when taken in order.
Integers towards(std::int64_t value, std::int64_t goal) {
  Integers steps;
  rc::seq::forEach(rc::shrink::towards(value, goal), [&](auto step) { steps.push_back(step); });
  return steps;
}

void erase_entry(Value& list, std::size_t index) {
  auto& entries = std::get<Integers>(list);
  entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(index));
}

std::int64_t twists(const Layout& layout) {
  const auto plain = std::ranges::count(layout.axes, AxisLayout{});
  return std::ssize(layout.axes) - plain + (layout.order.empty() ? 0 : 1);
}

class Shrinker {
 public:
  Shrinker(const Signature& signature, const Case& subject)
      : signature_(signature), subject_(subject) {}

  std::vector<Move> moves() && {
    if (subject_.strength == Strength::timed) {
      timed();
      return std::move(moves_);
    }
    size();
    for (std::size_t i = 0; i < subject_.tensors.size(); ++i) {
      offer([&](Case& c) { c.tensors[i].layout = {}; }, subject_.tensors[i].name + " is dense");
    }
    types_and_values();
    for (const Attribute& attribute : signature_.attributes) to_default(attribute);
    for (const Dimension& dim : signature_.dims) drop_entries(dim);
    extents();
    for (std::size_t i = 0; i < subject_.tensors.size(); ++i) layout_parts(i);
    for (const Attribute& attribute : signature_.attributes) list_entries(attribute);
    offer([](Case& c) { c.data_seed = 0; });
    offer([](Case& c) { c.schedule_seed = 0; });
    return std::move(moves_);
  }

 private:
  void offer(const std::function<void(Case&)>& edit, std::string condition = {},
             bool is_particular = false) {
    Case result = subject_;
    edit(result);
    // A hook may change a tensor's rank in ways that its layout cannot follow.
    for (TensorSpec& tensor : result.tensors) {
      const TensorParameter& parameter = signature_.tensor(tensor.name);
      if (parameter.shape_from &&
          shape_of(parameter, result).value_or(tensor.shape).size() != tensor.shape.size()) {
        tensor.layout = {{}, {}, tensor.layout.offset};
      }
    }
    if (result.values == ValueMode::repeated && !result.is_streamed())
      result.values = ValueMode::normal;
    try {
      result = admit(signature_, settle(signature_, std::move(result)));
    } catch (const UsageError&) {
      return;  // The edit left the contract.
    }
    if (result == subject_) return;
    const auto twin = std::ranges::find(moves_, result, &Move::result);
    if (twin == moves_.end())
      moves_.push_back({std::move(result), std::move(condition), is_particular});
  }

  /// A timed case must go on filling the device, and each try is dear, so there is little to do.
  void timed() {
    if (!subject_.against.empty()) return;
    offer([](Case& c) { c.strength = Strength::model; });  // If it is its values that are wrong.
    for (const Dimension& dim : signature_.dims) {
      if (!dim.typical || !dim.beside.empty()) continue;
      offer([&](Case& c) {
        for (const Slot& slot : slots_of(signature_, c)) {
          if (slot.dim != &dim || slot.of(c) <= typical_range(signature_, c, slot).least) continue;
          slot.in(c) /= 2;
          break;
        }
        copy_beside(signature_, c);
      });
    }
    types_and_values();
    for (const Attribute& attribute : signature_.attributes) to_default(attribute);
  }

  void size() {
    if (!subject_.is_large()) return;
    if (std::max(subject_.largest_count(), work_of(signature_, subject_)) <= kSmallCount) {
      offer([](Case& c) { c.strength = Strength::ordinary; });
      return;
    }
    offer(
        [&](Case& c) {
          for (const Slot& slot : slots_of(signature_, c)) {
            if (slot.dim->grows) slot.in(c) = std::min(slot.in(c), kSmallExtent);
          }
          c.strength = Strength::ordinary;
        },
        "the tensors are small");
    // Every further try then takes milliseconds and not minutes.
    if (subject_.is_streamed()) offer([](Case& c) { c.strength = Strength::sampled; });
  }

  void types_and_values() {
    for (const TypeVariable& variable : signature_.types) {
      const auto user =
          std::ranges::find(signature_.tensors, variable.name, &TensorParameter::type);
      // Only a result may have it.
      const std::string& name = user == signature_.tensors.end() ? variable.name : user->name;
      offer([&](Case& c) { c.types[variable.name] = variable.choices.front(); },
            fmt::format("{} is {}", name, name_of(variable.choices.front())));
    }
    // A large case has repeated values so that it can be checked, and they cause nothing.
    if (subject_.values != ValueMode::repeated)
      offer([](Case& c) { c.values = ValueMode::normal; }, "the values are normal");
  }

  void to_default(const Attribute& attribute) {
    if (attribute.choices.empty()) return;
    const Value& usual = attribute.choices.front();
    offer([&](Case& c) { c.attributes[attribute.name] = usual; },
          fmt::format("{} is {}", attribute.name, value_text(usual)));
  }

  /// Removes an entry of the axes `axes`, and its partner in every list that runs beside it.
  void drop_axis_entry(const Attribute& axes, std::size_t index, Case& edited) const {
    erase_entry(edited.attributes[axes.name], index);
    if (edited.list(axes.name).empty()) return;  // An empty list of axes keeps one partner.
    for (const Attribute& other : signature_.attributes) {
      if (other.of == axes.name) erase_entry(edited.attributes[other.name], index);
    }
  }

  /// Removes an entry of a list dimension, and renumbers whatever names the axes after it.
  void drop_entry(const Dimension& dim, std::int64_t entry, Case& edited) const {
    const std::int64_t rank = std::ssize(edited.list(dim.name));
    for (const Dimension& other : signature_.dims) {
      if (&other == &dim || other.beside == dim.name) erase_entry(edited.dims[other.name], entry);
    }
    for (TensorSpec& tensor : edited.tensors) {
      const Shape& shape = signature_.tensor(tensor.name).shape;
      const auto place = std::ranges::find(shape, dim.name, &Expression::text);
      if (place == shape.end()) continue;
      const auto before = std::ssize(evaluate({shape.begin(), place}, edited));
      tensor.layout = without_axis(tensor.layout, before + entry);
    }
    for (const Attribute& axes : signature_.attributes) {
      if (axes.of != dim.name || axes.kind == Attribute::Kind::formula) continue;
      auto& list = std::get<Integers>(edited.attributes[axes.name]);
      for (std::size_t i = list.size(); i-- > 0;) {
        const std::int64_t axis = (list[i] + rank) % rank;
        list[i] = axis > entry ? axis - 1 : axis;
        if (axis == entry) drop_axis_entry(axes, i, edited);
      }
    }
  }

  void drop_entries(const Dimension& dim) {
    if (!dim.entries || !dim.beside.empty()) return;
    if (std::ssize(subject_.list(dim.name)) <= dim.entries->least) return;
    for (std::int64_t entry = 0; entry < std::ssize(subject_.list(dim.name)); ++entry) {
      offer([&](Case& c) { drop_entry(dim, entry, c); });
    }
  }

  void extents() {
    const std::vector<Slot> slots = slots_of(signature_, subject_);
    for (const Slot& slot : slots) {
      if (slot.of(subject_) > slot.plainest())
        offer([&](Case& c) { slot.in(c) = slot.plainest(); });
    }
    if (subject_.is_streamed()) merge_extents(slots);
    for (const Slot& slot : slots) {
      const std::int64_t extent = slot.of(subject_);
      if (extent <= slot.plainest()) continue;
      // A fault that needs an odd extent, or one past a multiple of 64, has no threshold to bisect.
      Integers smaller{2, 3, 8, 9, extent % 64 + 64, extent % 64};
      std::ranges::sort(smaller);
      std::erase_if(smaller,
                    [&](auto other) { return other <= slot.plainest() || other >= extent; });
      std::ranges::copy(towards(extent, slot.plainest()), std::back_inserter(smaller));
      for (const std::int64_t other : smaller) {
        const bool at_threshold = other == extent - 1 && extent > kSmallCount;
        offer([&](Case& c) { slot.in(c) = other; },
              at_threshold ? fmt::format("the extent {} is {}", extent, other) : "", true);
      }
    }
  }

  /// Where a failure needs a huge product, no factor can shrink until another takes over its part.
  void merge_extents(const std::vector<Slot>& slots) {
    if (slots.empty()) return;
    const Slot& largest =
        *std::ranges::max_element(slots, {}, [&](auto s) { return s.of(subject_); });
    const auto count = [&](const Case& c) {
      return element_count(c.tensor(signature_.main_tensor().name).shape);
    };
    for (const Slot& slot : slots) {
      if (&slot == &largest || slot.of(subject_) <= slot.plainest()) continue;
      offer([&](Case& c) {
        slot.in(c) = slot.plainest();
        const std::int64_t left = std::max<std::int64_t>(count(settle(signature_, c)), 1);
        largest.in(c) *= std::max<std::int64_t>((count(subject_) + left - 1) / left, 1);
      });
    }
  }

  void layout_parts(std::size_t index) {
    const Layout& layout = subject_.tensors[index].layout;
    const auto edit = [&](const std::function<void(Layout&)>& change) {
      offer([&](Case& c) { change(c.tensors[index].layout); });
    };
    edit([](Layout& l) { l.axes.clear(); });
    edit([](Layout& l) { l.order.clear(); });
    // Several twists together often do no more than one plain one on the last axis.
    if (twists(layout) > 1) {
      edit([&](Layout& l) {
        l = {{}, std::vector<AxisLayout>(subject_.tensors[index].shape.size())};
        l.axes.back().step = 2;
      });
    }
    for (const std::int64_t offset : {0, 1}) {
      if (layout.offset > offset) edit([&](Layout& l) { l.offset = offset; });
    }
    for (std::size_t a = 0; a + 1 < layout.order.size(); ++a) {
      if (layout.order[a] < layout.order[a + 1]) continue;
      edit([&](Layout& l) { std::swap(l.order[a], l.order[a + 1]); });
    }
    for (std::size_t a = 0; a < layout.axes.size(); ++a) {
      edit([&](Layout& l) { l.axes[a] = {}; });
      edit([&](Layout& l) { l.axes[a].step = 1; });
      edit([&](Layout& l) { l.axes[a].step = std::min<std::int64_t>(l.axes[a].step, 2); });
      edit([&](Layout& l) { l.axes[a].pad = 0; });
      edit([&](Layout& l) { l.axes[a].pad = std::min<std::int64_t>(l.axes[a].pad, 1); });
    }
  }

  void list_entries(const Attribute& attribute) {
    if (attribute.kind == Attribute::Kind::integer) {
      for (const std::int64_t step :
           towards(std::max<std::int64_t>(subject_.integer(attribute.name), 0), 0)) {
        if (subject_.value(attribute.name) != attribute.choices.front())
          offer([&](Case& c) { c.attributes[attribute.name] = step; });
      }
    }
    if (attribute.kind == Attribute::Kind::choice ||
        !std::holds_alternative<Integers>(subject_.value(attribute.name)))
      return;
    const Integers& list = subject_.list(attribute.name);
    const auto set = [&](std::size_t i, std::int64_t value) {
      offer([&](Case& c) { std::get<Integers>(c.attributes[attribute.name])[i] = value; });
    };
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (attribute.kind != Attribute::Kind::per_axis) {
        if (list.size() > 1) offer([&](Case& c) { drop_axis_entry(attribute, i, c); });
        if (list[i] < 0) set(i, list[i] + std::ssize(subject_.list(attribute.of)));
        continue;
      }
      for (const std::int64_t small : {0, 1, -1}) {
        if (list[i] < -1 || list[i] > std::abs(small) || (list[i] == -1 && small >= 0))
          set(i, small);
      }
      for (const std::int64_t step : towards(list[i], 0)) set(i, step);
    }
  }

  const Signature& signature_;
  const Case& subject_;
  std::vector<Move> moves_;
};

}  // namespace

std::vector<Move> shrink_moves(const Signature& signature, const Case& subject) {
  return Shrinker(signature, subject).moves();
}

}  // namespace wavecheck
