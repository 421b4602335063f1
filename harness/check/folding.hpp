// A long tensor that is a short one, with one period of each long axis many times over.
#pragma once

#include "harness/check/placement.hpp"

namespace wavecheck {

/// Along one axis the long tensor has `lead` periods, then the next one again and again, and then
/// the rest of the short tensor.
struct Fold {
  std::int64_t short_extent = 1;
  std::int64_t long_extent = 1;
  std::int64_t period = 1;
  std::int64_t lead = 0;

  [[nodiscard]] std::int64_t added() const { return long_extent - short_extent; }
  /// Whether an entry of the long axis is one of the repetitions.
  [[nodiscard]] bool is_added(std::int64_t entry) const {
    return entry >= (lead + 1) * period && entry < (lead + 1) * period + added();
  }
  /// The entry of the short axis that one of the long axis equals.
  [[nodiscard]] std::int64_t source(std::int64_t entry) const {
    if (is_added(entry)) return lead * period + entry % period;
    return entry < (lead + 1) * period ? entry : entry - added();
  }
};

/// One for each axis.
using Folding = std::vector<Fold>;

/// For each element of the long tensor, its row-major index in the short one.
Integers sources_of(const Folding& folding);

/// The long tensor. With `adds_zeros`, it has zeros in place of the repetitions.
HostTensor unfolded(const HostTensor& tensor, const Folding& folding, bool adds_zeros);

/// The same for a tensor that is too long to hold, and that has these strides.
Contents contents_of(HostTensor tensor, const Folding& folding, const Integers& strides);

}  // namespace wavecheck
