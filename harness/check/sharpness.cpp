#include "harness/check/sharpness.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "harness/base/vectorised.hpp"
#include "harness/case/numeric.hpp"

namespace wavecheck {
namespace {

/// An element is compared if its tolerance is at most this share of the typical magnitude.
constexpr double kSharpShare = 0.1;
/// A tenth too much shows at this tolerance, even against an error of half of it the other way.
constexpr double kScaleShare = 1.0 / 15;
/// One element in so many must be compared.
constexpr std::int64_t kMostPerSharp = 10;
/// A zero's tolerance may still allow for underflow: so many of the smallest normal numbers.
constexpr double kUnderflows = 64;

/// The median size of the elements that their tolerance tells from 0.
double typical_magnitude(const Expected& expected) {
  std::vector<double> sizes(expected.value.size());
  std::size_t told = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double size = sizes[told] = std::abs(expected.value[i]);
    told += static_cast<std::size_t>(size > expected.tolerance[i] && std::isfinite(size));
  }
  sizes.resize(told);
  if (sizes.empty()) return 0;
  // An odd step meets every column of a row whose length is a power of two.
  constexpr std::size_t kEnough = 256;
  const std::size_t step = sizes.size() / kEnough | 1U;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < sizes.size(); i += step) sizes[kept++] = sizes[i];
  sizes.resize(kept);
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>(kept / 2);
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

/// The tolerance that a zero may have for underflow alone.
double underflow_of(DType dtype) {
  if (!is_floating(dtype)) return 0;
  return std::max(2 * unit_roundoff(dtype) * smallest_normal(dtype),
                  kUnderflows * smallest_normal(dtype == DType::f64 ? dtype : DType::f32));
}

/// Counts of constrained elements.
struct Tally {
  std::int64_t sharp = 0;
  std::int64_t nonzero = 0;
  std::int64_t scaled = 0;
};

/// With no branch, so that it is done in vectors.
WAVECHECK_VECTORISED Tally tally_of(std::span<const double> values,
                                    std::span<const double> tolerances, double widest,
                                    double underflow) {
  const auto one_if = [](bool holds) { return static_cast<std::int64_t>(holds); };
  Tally tally;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double size = std::abs(values[i]);
    const double tolerance = tolerances[i];
    const std::int64_t counts = one_if(tolerance != std::numeric_limits<double>::infinity());
    const std::int64_t nonzero = counts & one_if(size > 0);
    tally.sharp += counts & (one_if(tolerance <= widest) |
                             (one_if(size == 0) & one_if(tolerance <= underflow)));
    tally.nonzero += nonzero;
    tally.scaled += nonzero & one_if(tolerance <= kScaleShare * size);
  }
  return tally;
}

}  // namespace

void Sharpness::add(const Expected& expected, DType dtype) {
  if (expected.bits) {
    elements_ += static_cast<std::int64_t>(expected.bits->count());
    sharp_ += static_cast<std::int64_t>(expected.bits->count());
    return;
  }
  const double widest = kSharpShare * typical_magnitude(expected);
  const double underflow = underflow_of(dtype);
  elements_ += std::ssize(expected.value);
  std::vector<double> unranked;
  if (expected.ranking) unranked = expected.tolerance;
  for (std::size_t i = 0; i < unranked.size(); ++i) {
    if (!std::isnan(expected.ranking->least[i])) unranked[i] = 0;
  }
  const Tally tally =
      tally_of(expected.value, expected.ranking ? unranked : expected.tolerance, widest, underflow);
  sharp_ += tally.sharp;
  has_nonzero_ |= tally.nonzero > 0;
  sees_scale_ |= tally.scaled > 0;
}

void Sharpness::absorb(const Sharpness& part) {
  elements_ += part.elements_;
  sharp_ += part.sharp_;
  has_nonzero_ |= part.has_nonzero_;
  sees_scale_ |= part.sees_scale_;
}

bool Sharpness::is_conclusive() const {
  if (kMostPerSharp * sharp_ < elements_) return false;
  // Zeros prove nothing where all that is not 0 was unconstrained.
  return sees_scale_ || (!has_nonzero_ && sharp_ == elements_);
}

}  // namespace wavecheck
