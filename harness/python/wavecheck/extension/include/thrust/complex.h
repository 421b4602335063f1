// PyTorch's complex numbers lean on Thrust in GPU source. The standard library serves as well.
#pragma once

#include <complex>

namespace thrust {

/// A type of its own, since PyTorch overloads on both.
template <typename T>
struct complex : std::complex<T> {
  constexpr complex(T real = T(), T imaginary = T()) : std::complex<T>(real, imaginary) {}
  /// The functions below return the standard type.
  constexpr complex(const std::complex<T>& number) : std::complex<T>(number) {}
};

using std::abs, std::exp, std::log, std::log10, std::polar, std::pow, std::proj, std::sqrt;
using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh;
using std::cos, std::cosh, std::sin, std::sinh, std::tan, std::tanh;

}  // namespace thrust
