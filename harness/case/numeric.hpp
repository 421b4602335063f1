// Elements as numbers: conversion to and from fp64, and the constants of each floating format.
#pragma once

#include <cstddef>
#include <span>

#include "harness/case/dtype.hpp"

namespace wavecheck {

/// Half the gap between 1 and the next number: the relative error of one rounding.
double unit_roundoff(DType dtype);
double smallest_normal(DType dtype);
double largest_finite(DType dtype);
/// Of an integer dtype, as far as int64 goes.
std::int64_t largest_integer(DType dtype);

/// What `narrow` would store.
double rounded_to(DType dtype, double value);

/// Stores `values` as consecutive elements, each rounded once to nearest even. Integer dtypes wrap,
/// and a complex element gets a zero imaginary part.
void narrow(std::span<const double> values, DType dtype, std::byte* elements);

/// The reverse of `narrow`. It is exact, except for int64 past 2^53 and for imaginary parts.
void widen(const std::byte* elements, DType dtype, std::span<double> values);

}  // namespace wavecheck
