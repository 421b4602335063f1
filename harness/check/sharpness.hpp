// Whether a comparison could have told a wrong result from a right one.
#pragma once

#include <cstdint>

#include "harness/check/expected.hpp"

namespace wavecheck {

/// Counts the elements of one result whose tolerance is small enough to mean something.
class Sharpness {
 public:
  /// `expected` is all of the result, which has `dtype`, or a further part of it.
  void add(const Expected& expected, DType dtype);
  void absorb(const Sharpness& part);

  /// If so, neither zeros nor a result that is a tenth too large would have passed. A result with
  /// no elements has nothing to get wrong.
  [[nodiscard]] bool is_conclusive() const;

 private:
  std::int64_t elements_ = 0;
  std::int64_t sharp_ = 0;
  bool has_nonzero_ = false;  ///< Some constrained element is not 0.
  bool sees_scale_ = false;   ///< Some element would show that it is a tenth too large.
};

}  // namespace wavecheck
