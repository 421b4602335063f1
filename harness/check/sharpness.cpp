#include "harness/check/sharpness.hpp"

#include <algorithm>
#include <cmath>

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
  std::vector<double> sizes;
  sizes.reserve(expected.value.size());
  for (std::size_t i = 0; i < expected.value.size(); ++i) {
    const double size = std::abs(expected.value[i]);
    if (size > expected.tolerance[i] && std::isfinite(size)) sizes.push_back(size);
  }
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
  for (std::size_t i = 0; i < expected.value.size(); ++i) {
    const bool is_ranked = expected.ranking && !std::isnan(expected.ranking->least[i]);
    const double tolerance = is_ranked ? 0 : expected.tolerance[i];
    if (std::isinf(tolerance)) continue;
    const double size = std::abs(expected.value[i]);
    sharp_ += static_cast<int>(tolerance <= widest || (size == 0 && tolerance <= underflow));
    has_nonzero_ |= size > 0;
    sees_scale_ |= size > 0 && tolerance <= kScaleShare * size;
  }
}

bool Sharpness::is_conclusive() const {
  if (kMostPerSharp * sharp_ < elements_) return false;
  // Zeros prove nothing where all that is not 0 was unconstrained.
  return sees_scale_ || (!has_nonzero_ && sharp_ == elements_);
}

}  // namespace wavecheck
