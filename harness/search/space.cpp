#include "harness/search/space.hpp"

#include <fmt/format.h>

#include "harness/check/demands.hpp"

namespace wavecheck {

Space::Space(const Signature& signature, const Support& support, std::int64_t most_ordinary,
             std::int64_t most_size)
    : signature_(signature),
      support_(support),
      most_ordinary_(most_ordinary),
      most_size_(most_size) {
  for (const TypeVariable& variable : signature.types) {
    if (main_type_ == nullptr || variable.name == signature.tensors.front().type)
      main_type_ = &variable;
  }
}

std::optional<Case> Space::edited(Case subject, const std::function<void(Case&)>& edit) const {
  edit(subject);
  bool is_usual = true;
  for (const Slot& slot : slots_of(signature_, subject)) {
    const Dimension& dim = *slot.dim;
    const std::int64_t most = std::min(dim.model_most.value_or(dim.usual_most), kLongestExtent);
    if (slot.of(subject) > std::max(most, dim.least)) return std::nullopt;
    is_usual &= slot.of(subject) <= dim.usual_most;
  }
  try {
    subject.strength = Strength::model;
    subject = admit(signature_, adapted_to(support_, signature_, std::move(subject)));
  } catch (const UsageError&) {
    return std::nullopt;  // The edit left the contract.
  }
  const std::int64_t now = size(subject);
  if (now > most_size_ || work_of(signature_, subject) == 0 ||
      !supports(support_, subject.tensors.front().dtype) || !fits_demands(support_, subject))
    return std::nullopt;
  if (!is_usual || now > most_ordinary_) return subject;
  // The work of an ordinary case may be greater, as more of it is checked.
  subject.strength = Strength::ordinary;
  if (size(subject) > most_ordinary_) subject.strength = Strength::model;
  return subject;
}

std::optional<Case> Space::drawn(std::uint64_t seed, std::uint64_t index) const {
  constexpr Cap kSmall{.extent = 16, .rank = 3};
  const Case subject =
      case_from(seed_for(seed, signature_.name, index, Tier::quick, kSmall), signature_, &support_);
  const auto plainly = [](Case& c) { c.values = ValueMode::normal; };
  if (std::optional<Case> taken = edited(subject, plainly)) return taken;
  const std::vector<Case> others = in_each_dtype(subject);
  return others.empty() ? std::nullopt : edited(others[index % others.size()], plainly);
}

std::optional<Case> Space::thinned(const Case& subject, std::int64_t first,
                                   std::int64_t inner) const {
  return edited(with_dense_layouts(subject), [&](Case& c) {
    for (const Attribute& attribute : signature_.attributes) {
      if (attribute.timed != Attribute::Timed::drawn && !attribute.choices.empty())
        c.attributes[attribute.name] = attribute.choices.front();
    }
    std::int64_t outer = first;
    for (const Slot& slot : slots_of(signature_, c)) {
      std::int64_t extent = 0;  // Spare rows and the like.
      if (slot.entry || slot.dim->zero_percent == 0) {
        const bool is_row = is_inner(signature_.main_tensor(), c, slot);
        extent = is_row ? inner : std::exchange(outer, 1);
      }
      slot.in(c) = std::max(std::min(extent, slot.dim->usual_most), slot.dim->least);
    }
  });
}

std::vector<Case> Space::in_each_dtype(const Case& subject) const {
  if (main_type_ == nullptr) return {subject};
  std::vector<Case> cases;
  for (const DType dtype : main_type_->choices) {
    const auto retype = [&](Case& c) { c.types[main_type_->name] = dtype; };
    if (std::optional<Case> typed = edited(subject, retype)) cases.push_back(std::move(*typed));
  }
  return cases;
}

std::string Space::dtype_name(const Case& subject) const {
  return std::string(name_of(main_type_ == nullptr ? subject.tensors.front().dtype
                                                   : subject.types.at(main_type_->name)));
}

std::vector<Slot> Space::slots(const Case& subject) const {
  std::vector<Slot> all = slots_of(signature_, subject);
  std::erase_if(all, [&](const Slot& slot) {
    const std::size_t entry = slot.entry.value_or(0);
    return entry > 0 && entry + 1 < subject.list(slot.dim->name).size();
  });
  return all;
}

std::int64_t Space::size(const Case& subject) const {
  return std::max(
      {subject.largest_count(), work_of(signature_, subject), largest_result(signature_, subject)});
}

std::string name_of(const Slot& slot) {
  return slot.entry ? fmt::format("{}[{}]", slot.dim->name, *slot.entry) : slot.dim->name;
}

}  // namespace wavecheck
