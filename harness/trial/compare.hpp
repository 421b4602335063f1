// Element-by-element comparison, and the sentence that reports a difference.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "harness/trial/expected.hpp"

namespace wavecheck {

/// The coordinates, in the whole result, of the element at an index of the part compared.
using Locator = std::function<Integers(std::int64_t)>;

/// Compares one result with what is expected of it, whole or a part at a time.
class Comparison {
 public:
  /// With `signed_zeros`, an exact element must keep the sign of a zero too.
  Comparison(std::string name, bool signed_zeros)
      : name_(std::move(name)), signed_zeros_(signed_zeros) {}

  void add(const HostTensor& actual, const Expected& expected, const Locator& locate);
  void add(const HostTensor& actual, const Expected& expected);

  /// Throws Failure if an element was off. `context`, if any, leads the message.
  void conclude(const std::string& kind = "mismatch", const std::string& context = {}) const;

  [[nodiscard]] std::int64_t off() const { return off_; }
  /// The largest error, as a share of its element's bound.
  [[nodiscard]] double bound_used() const { return bound_used_; }

 private:
  void note_off(const HostTensor& actual, const Expected& expected, std::size_t index,
                const Locator& locate);

  std::string name_;
  bool signed_zeros_;
  std::int64_t compared_ = 0;
  std::int64_t off_ = 0;
  double bound_used_ = 0;
  std::string first_;  ///< Describes the first element that was off.
  bool first_is_poison_ = false;
};

/// Whether every byte of the element is `poison`.
bool is_poison(const HostTensor& tensor, std::size_t index, std::byte poison);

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
