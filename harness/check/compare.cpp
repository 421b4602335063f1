#include "harness/check/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "harness/base/errors.hpp"
#include "harness/case/numeric.hpp"
#include "harness/check/execution.hpp"

namespace wavecheck {
namespace {

/// A check is conclusive if it would notice an error of this share of the sum's usual size.
constexpr double kResolution = 0.1;

bool is_exactly(double actual, double expected, bool signed_zeros) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected && (!signed_zeros || std::signbit(actual) == std::signbit(expected));
}

bool is_written_nan(const HostTensor& result, std::size_t index) {
  if (!is_floating(result.dtype) || is_unwritten(result, index)) return false;
  double value = 0;
  widen(result.element(index).data(), result.dtype, {&value, 1});
  return std::isnan(value);
}

}  // namespace

bool is_poison(const HostTensor& tensor, std::size_t index, std::byte poison) {
  return std::ranges::all_of(tensor.element(index), [&](std::byte byte) { return byte == poison; });
}

bool is_unwritten(const HostTensor& result, std::size_t index) {
  // A lone byte equals the poison by chance too often to tell.
  return size_of(result.dtype) > 1 && is_poison(result, index, result_poison(Round::first));
}

std::string expected_text(const Expected& expected, std::size_t index, DType dtype) {
  return expected.bits ? expected.bits->element_text(index)
                       : number_text(expected.value[index], dtype);
}

void Comparison::show_to(ComparisonObserver* observer, const Integers& shape) {
  observer_ = observer;
  if (is_observed()) observer_->begin(name_, shape);
}

void Comparison::add(const HostTensor& actual, const Expected& expected) {
  add(actual, expected, [&](std::int64_t index) { return coordinates_of(index, actual.shape); });
}

void Comparison::add(const HostTensor& actual, const Expected& expected, const Locator& locate) {
  if (actual.bytes.empty()) return;
  if (is_observed()) off_in_part_.assign(actual.count(), false);
  compare(actual, expected, locate);
  if (is_observed()) observer_->see(actual, expected, off_in_part_, locate);
}

void Comparison::absorb(const Comparison& part) {
  if (off_ == 0) {
    first_ = part.first_;
    first_place_ = part.first_place_;
    first_is_poison_ = part.first_is_poison_;
  }
  compared_ += part.compared_;
  off_ += part.off_;
  nans_ += part.nans_;
  bound_used_ = std::max(bound_used_, part.bound_used_);
  sharpness_.absorb(part.sharpness_);
}

void Comparison::compare(const HostTensor& actual, const Expected& expected,
                         const Locator& locate) {
  compared_ += static_cast<std::int64_t>(actual.count());
  sharpness_.add(expected, actual.dtype);
  if (expected.bits) {
    if (std::memcmp(actual.bytes.data(), expected.bits->bytes.data(), actual.bytes.size()) == 0)
      return;
    for (std::size_t i = 0; i < actual.count(); ++i) {
      if (!std::ranges::equal(actual.element(i), expected.bits->element(i))) {
        note_off(actual, expected, i, locate);
      }
    }
    return;
  }
  const std::vector<double> values = actual.widened();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double tolerance = expected.tolerance[i];
    const double error = std::abs(values[i] - expected.value[i]);
    if (std::isinf(tolerance)) continue;
    if (tolerance == 0 ? !is_exactly(values[i], expected.value[i], signed_zeros_)
                       : !(error <= tolerance)) {
      note_off(actual, expected, i, locate);
    } else if (error > bound_used_ * tolerance) {
      bound_used_ = error / tolerance;
    }
  }
  if (expected.ranking) compare_choices(actual, values, expected, locate);
}

void Comparison::compare_choices(const HostTensor& actual, const std::vector<double>& values,
                                 const Expected& expected, const Locator& locate) {
  const Ranking& ranking = *expected.ranking;
  std::vector<bool> is_taken(ranking.scores.size());
  const auto place_of = [&](std::size_t i, double index) {
    return static_cast<std::size_t>(ranking.start[i] + index * static_cast<double>(ranking.stride));
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (expected.tolerance[i] == 0) is_taken.at(place_of(i, expected.value[i])) = true;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(ranking.least[i])) continue;
    const double index = values[i];
    if (index >= 0 && index < static_cast<double>(ranking.count) && index == std::floor(index)) {
      const std::size_t place = place_of(i, index);
      const double score = ranking.scores.at(place);
      const bool is_free = !is_taken[place];
      is_taken[place] = true;
      if (is_free && score >= ranking.least[i] && score <= ranking.most[i]) continue;
    }
    note_off(actual, expected, i, locate);
  }
}

void Comparison::note_off(const HostTensor& actual, const Expected& expected, std::size_t index,
                          const Locator& locate) {
  if (is_observed()) off_in_part_[index] = true;
  if (is_written_nan(actual, index)) ++nans_;
  if (off_++ > 0) return;
  first_place_ = locate(static_cast<std::int64_t>(index));
  const std::string where = name_ + list_text(first_place_);
  std::string wanted = expected_text(expected, index, actual.dtype);
  const double tolerance = expected.tolerance_at(index);
  // A code's tolerance may be above 0, and still reach no other.
  const double least_shown = is_floating(actual.dtype) ? std::numeric_limits<double>::min() : 0.25;
  if (std::isinf(tolerance)) {
    wanted += " or another index of as good a value that is not yet taken";
  } else if (tolerance > least_shown) {
    wanted += fmt::format(" +/- {:.2g}", tolerance);
  }
  first_is_poison_ = is_unwritten(actual, index);
  first_ = first_is_poison_
               ? fmt::format("{} was never written, expected {}", where, wanted)
               : fmt::format("{} is {}, expected {}", where, actual.element_text(index), wanted);
}

void Comparison::conclude(const std::string& kind, const std::string& context) const {
  if (is_observed()) observer_->end(context);
  if (off_ == 0) return;
  // compare/severity.cpp reads the counts and the first element back from these words.
  const std::string nans = off_ > 1 && nans_ > 0 ? fmt::format(", {} of them NaN", nans_) : "";
  throw Failure(
      first_is_poison_ ? "unwritten" : kind, name_,
      fmt::format("{}{}{}; {} of {} elements {} off{}", context, context.empty() ? "" : ", ",
                  first_, off_, compared_, off_ == 1 ? "is" : "are", nans));
}

void BoundedSum::add(const std::vector<double>& weights, const std::vector<double>& values,
                     const Expected& expected) {
  const double own_roundoff = static_cast<double>(values.size() + 2) * unit_roundoff(DType::f64);
  const std::vector<double> copied = expected.bits ? expected.values() : std::vector<double>{};
  const std::vector<double>& wanted = expected.bits ? copied : expected.value;
  BoundedSum total = *this;  // So that it stays in registers.
  for (std::size_t i = 0; i < values.size(); ++i) {
    total.sum += weights[i] * values[i];
    // From the reference and not from the target, whose wild values must not widen the bound.
    const double term = weights[i] * wanted[i];
    total.tolerance +=
        std::abs(weights[i]) * expected.tolerance_at(i) + own_roundoff * std::abs(term);
    total.squares += term * term;
  }
  *this = total;
}

bool BoundedSum::resolves(double total_tolerance) const {
  return total_tolerance <= kResolution * std::sqrt(squares);
}

}  // namespace wavecheck
