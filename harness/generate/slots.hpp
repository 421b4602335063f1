// A slot is one extent that can be drawn or shrunk: a dimension, or an entry of a list dimension.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "harness/case/signature.hpp"

namespace wavecheck {

struct Slot {
  const Dimension* dim = nullptr;
  std::optional<std::size_t> entry = std::nullopt;

  [[nodiscard]] std::int64_t& in(Case& subject) const {
    Value& value = subject.dims.at(dim->name);
    return entry ? std::get<Integers>(value).at(*entry) : std::get<std::int64_t>(value);
  }
  [[nodiscard]] std::int64_t of(const Case& subject) const {
    return entry ? subject.list(dim->name).at(*entry) : subject.integer(dim->name);
  }
  /// The plainest extent that does not by itself make a tensor empty.
  [[nodiscard]] std::int64_t plainest() const {
    return std::max<std::int64_t>(dim->least, dim->zero_percent > 0 ? 0 : 1);
  }
};

/// Whether the slot has a part in the tensor's last axis.
inline bool is_inner(const TensorParameter& tensor, const Case& subject, const Slot& slot) {
  if (tensor.shape.empty()) return false;
  const Expression& last = tensor.shape.back();
  if (!slot.entry) return last.mentions(slot.dim->name);
  return last.text() == slot.dim->name && *slot.entry + 1 == subject.list(slot.dim->name).size();
}

/// The slot's extents in timed cases. A row of under 32 elements is no production workload.
inline Interval typical_range(const Signature& signature, const Case& subject, const Slot& slot) {
  constexpr std::int64_t kShortestRow = 32;
  Interval range = slot.dim->typical.value();
  if (slot.entry && is_inner(signature.tensors.front(), subject, slot))
    range.least = std::max(range.least, kShortestRow);
  return range;
}

/// Gives each list that runs beside another the same entries.
inline void copy_beside(const Signature& signature, Case& subject) {
  for (const Dimension& dim : signature.dims) {
    if (!dim.beside.empty()) subject.dims[dim.name] = subject.dims.at(dim.beside);
  }
}

inline std::vector<Slot> slots_of(const Signature& signature, const Case& subject) {
  std::vector<Slot> slots;
  for (const Dimension& dim : signature.dims) {
    if (!dim.entries) slots.push_back({&dim});
    for (std::size_t i = 0; dim.entries && i < subject.list(dim.name).size(); ++i) {
      slots.push_back({&dim, i});
    }
  }
  return slots;
}

}  // namespace wavecheck
