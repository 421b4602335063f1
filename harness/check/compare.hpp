// Element-by-element comparison, and the sentence that reports a difference.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "harness/check/expected.hpp"
#include "harness/check/sharpness.hpp"

namespace wavecheck {

/// The coordinates, in the whole result, of the element at an index of the part compared.
using Locator = std::function<Integers(std::int64_t)>;

/// Is shown all that a comparison sees, so that a finding's picture is of the verdict's own making.
class ComparisonObserver {
 public:
  virtual ~ComparisonObserver() = default;
  virtual void begin(const std::string& name, const Integers& shape) = 0;
  /// `off` has an entry for each element of the part.
  virtual void see(const HostTensor& actual, const Expected& expected, const std::vector<bool>& off,
                   const Locator& locate) = 0;
  /// `context` is that of the message, and is empty against the reference.
  virtual void end(const std::string& context) = 0;
};

/// Compares one result with what is expected of it, whole or a part at a time.
class Comparison {
 public:
  /// With `signed_zeros`, an exact element must keep the sign of a zero too.
  Comparison(std::string name, bool signed_zeros)
      : name_(std::move(name)), signed_zeros_(signed_zeros) {}

  /// `shape` is of the whole result. `observer` may be null.
  void show_to(ComparisonObserver* observer, const Integers& shape);
  [[nodiscard]] bool is_observed() const { return observer_ != nullptr; }

  void add(const HostTensor& actual, const Expected& expected, const Locator& locate);
  void add(const HostTensor& actual, const Expected& expected);

  /// An empty one with no observer, to which another thread may add a part of the same result.
  [[nodiscard]] Comparison for_a_part() const { return {name_, signed_zeros_}; }
  /// As if its elements had been added here.
  void absorb(const Comparison& part);

  /// Throws Failure if an element was off. `context`, if any, leads the message.
  void conclude(const std::string& kind = "mismatch", const std::string& context = {}) const;

  [[nodiscard]] std::int64_t off() const { return off_; }
  /// The coordinates of the first element that was off.
  [[nodiscard]] const Integers& first_off() const { return first_place_; }
  /// Whether enough elements had a tolerance that could tell right from wrong.
  [[nodiscard]] bool is_conclusive() const { return sharpness_.is_conclusive(); }
  /// The largest error, as a share of its element's bound.
  [[nodiscard]] double bound_used() const { return bound_used_; }

 private:
  void compare(const HostTensor& actual, const Expected& expected, const Locator& locate);
  void compare_choices(const HostTensor& actual, const std::vector<double>& values,
                       const Expected& expected, const Locator& locate);
  void note_off(const HostTensor& actual, const Expected& expected, std::size_t index,
                const Locator& locate);

  std::string name_;
  bool signed_zeros_;
  std::int64_t compared_ = 0;
  std::int64_t off_ = 0;
  std::int64_t nans_ = 0;  ///< Among those that are off.
  double bound_used_ = 0;
  std::string first_;  ///< Describes the first element that was off.
  Integers first_place_;
  bool first_is_poison_ = false;
  Sharpness sharpness_;
  ComparisonObserver* observer_ = nullptr;
  std::vector<bool> off_in_part_;  ///< Kept only for an observer.
};

/// Whether every byte of the element is `poison`.
bool is_poison(const HostTensor& tensor, std::size_t index, std::byte poison);
/// Whether an element that is wrong still holds what a first run's result was filled with.
bool is_unwritten(const HostTensor& result, std::size_t index);

/// An expected element, with the digits that `dtype` resolves.
std::string expected_text(const Expected& expected, std::size_t index, DType dtype);

/// A sum with a bound on its error, and the size that it would have if its terms' signs were
/// random.
struct BoundedSum {
  double sum = 0;
  double tolerance = 0;
  double squares = 0;

  /// Adds the inner product of `weights` with `values`, whose errors `expected` bounds.
  void add(const std::vector<double>& weights, const std::vector<double>& values,
           const Expected& expected);
  /// Whether an error of `total_tolerance` is small enough beside this sum to mean something.
  [[nodiscard]] bool resolves(double total_tolerance) const;
};

}  // namespace wavecheck
