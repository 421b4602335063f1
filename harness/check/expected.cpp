#include "harness/check/expected.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/base/hash.hpp"
#include "harness/case/numeric.hpp"

namespace wavecheck {

Estimate Estimate::gathered(const Integers& indices, const Integers& new_shape) const {
  if (bits) return {.shape = new_shape, .bits = bits->gathered(indices, new_shape)};
  Estimate part{new_shape};
  for (const auto field :
       {&Estimate::value, &Estimate::magnitude, &Estimate::steps, &Estimate::slack}) {
    (part.*field).reserve(indices.size());
    for (const std::int64_t index : indices) (part.*field).push_back((this->*field)[index]);
  }
  if (!ranking) return part;
  part.ranking = {ranking->scores, ranking->count, ranking->stride};
  for (const auto field : {&Ranking::start, &Ranking::least, &Ranking::most}) {
    for (const std::int64_t index : indices)
      (*part.ranking.*field).push_back((*ranking.*field)[index]);
  }
  return part;
}

Integers Selection::shape() const {
  if (!is_box) return {along.empty() ? 1 : std::ssize(along.front())};
  Integers extents;
  for (const Integers& axis : along) extents.push_back(std::ssize(axis));
  return extents;
}

Integers Selection::coordinates(std::int64_t index) const {
  Integers result = is_box ? coordinates_of(index, shape()) : Integers(along.size(), index);
  for (std::size_t axis = 0; axis < along.size(); ++axis) result[axis] = along[axis][result[axis]];
  return result;
}

Integers Selection::places_in(const Integers& whole) const {
  if (!is_box) {
    Integers listed(shape().front());
    for (std::size_t axis = 0; axis < along.size(); ++axis) {
      for (std::size_t i = 0; i < listed.size(); ++i)
        listed[i] = listed[i] * whole[axis] + along[axis][i];
    }
    return listed;
  }
  Integers places{0};
  for (std::size_t axis = 0; axis < along.size(); ++axis) {
    Integers longer;
    longer.reserve(places.size() * along[axis].size());
    for (const std::int64_t outer : places) {
      for (const std::int64_t entry : along[axis]) longer.push_back(outer * whole[axis] + entry);
    }
    places = std::move(longer);
  }
  return places;
}

Integers some_of(std::int64_t extent, std::int64_t count, std::uint64_t key) {
  count = std::min(std::max<std::int64_t>(count, 2), extent);
  Integers chosen(count);
  // One from each of `count` equal stretches.
  for (std::int64_t i = 1; i < count; ++i) {
    const std::int64_t from = i * extent / count;
    const std::int64_t room = (i + 1) * extent / count - from;
    chosen[i] = i + 1 == count ? extent - 1 : from + static_cast<std::int64_t>(mix(key, i) % room);
  }
  return chosen;
}

namespace {

// Each of these two is given the slack, and makes the tolerance in its place.

/// An integer is not rounded, so it errs only by the jumps that its slack allows.
std::vector<double> integer_tolerance(std::vector<double> tolerance, const Estimate& estimate) {
  for (std::size_t i = 0; i < tolerance.size(); ++i) {
    if (!std::isfinite(estimate.magnitude[i] + tolerance[i]))
      tolerance[i] = std::numeric_limits<double>::infinity();
  }
  return tolerance;
}

std::vector<double> floating_tolerance(std::vector<double> tolerance, const Estimate& estimate,
                                       DType arithmetic, DType storage) {
  const double step_roundoff = unit_roundoff(arithmetic);
  const double store_roundoff = unit_roundoff(storage);
  // Below the smallest normal number, a rounding errs by a fixed amount and not by a share.
  const double step_floor = smallest_normal(arithmetic);
  const double store_floor = smallest_normal(storage);
  const double step_ceiling = largest_finite(arithmetic);
  const double store_ceiling = largest_finite(storage);

  constexpr double kFree = std::numeric_limits<double>::infinity();
  double steps = 0;
  double growth = 0;  // (1 + u)^steps - 1
  for (std::size_t i = 0; i < tolerance.size(); ++i) {
    const double magnitude = estimate.magnitude[i];
    if (estimate.steps[i] == 0) {
      tolerance[i] = std::isfinite(magnitude) ? 0 : kFree;
      continue;
    }
    if (estimate.steps[i] != steps) {
      steps = estimate.steps[i];
      growth = std::expm1(steps * std::log1p(step_roundoff));
    }
    const double before_store = growth * (magnitude + step_floor) + tolerance[i];
    const double reach = std::abs(estimate.value[i]) + before_store;
    const double bound = before_store + store_roundoff * std::max(reach, store_floor);
    // Written so that a NaN anywhere leaves the element unconstrained.
    const bool in_range = magnitude + before_store <= step_ceiling && reach <= store_ceiling;
    tolerance[i] = in_range ? bound : kFree;
  }
  return tolerance;
}

/// One rounding to fp8 is as large as most faults. So an element must be a code to which some value
/// within `tolerance` rounds, and nearly always there is only one.
void narrow_to_codes(std::vector<double>& values, std::vector<double>& tolerance, DType storage) {
  const double largest = largest_finite(storage);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (tolerance[i] == 0 && !std::isfinite(values[i])) continue;
    // Past the largest value, some kernels saturate and some give NaN.
    if (!(std::isfinite(tolerance[i]) && std::abs(values[i]) - tolerance[i] <= largest)) {
      tolerance[i] = std::numeric_limits<double>::infinity();
      continue;
    }
    const double least = rounded_to(storage, std::max(values[i] - tolerance[i], -largest));
    const double most = rounded_to(storage, std::min(values[i] + tolerance[i], largest));
    values[i] = (least + most) / 2;
    // A zero may have either sign.
    tolerance[i] =
        least == 0 && most == 0 ? std::numeric_limits<double>::min() : (most - least) / 2;
  }
}

}  // namespace

Expected expected_from(Estimate estimate, DType arithmetic, DType storage) {
  std::vector<double> tolerance =
      is_floating(storage) ? floating_tolerance(std::move(estimate.slack), estimate, arithmetic,
                                                is_fp8(storage) ? DType::f32 : storage)
                           : integer_tolerance(std::move(estimate.slack), estimate);
  if (is_fp8(storage)) narrow_to_codes(estimate.value, tolerance, storage);
  return {std::move(estimate.value),   std::move(tolerance),       std::move(estimate.bits),
          std::move(estimate.ranking), std::move(estimate.places), std::move(estimate.shape)};
}

}  // namespace wavecheck
