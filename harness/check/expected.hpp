// From a reference's estimate to the interval that each element must lie in.
#pragma once

#include <optional>
#include <vector>

#include "harness/check/oracle.hpp"

namespace wavecheck {

struct Expected {
  std::vector<double> value;
  /// 0 where the element must be exact, and infinite where it is unconstrained.
  std::vector<double> tolerance;
  /// Stands in for both where the result must match bit for bit.
  std::optional<HostTensor> bits = std::nullopt;
  /// If set, it judges the elements that have a choice, whose tolerance is infinite.
  std::optional<Ranking> ranking = std::nullopt;
  std::optional<Integers> places = std::nullopt;  ///< See `Estimate`.
  Integers shape = {};

  [[nodiscard]] double tolerance_at(std::size_t index) const { return bits ? 0 : tolerance[index]; }
  [[nodiscard]] std::vector<double> values() const { return bits ? bits->widened() : value; }
};

/// The bound of a result that is computed in `arithmetic` and then rounded to `storage`.
/// docs/reference/properties.md derives it.
Expected expected_from(Estimate estimate, DType arithmetic, DType storage);

}  // namespace wavecheck
