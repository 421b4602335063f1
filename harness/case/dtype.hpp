// Element types. Header-only and C++17, so that kernel modules can include it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace wavecheck {

/// The numbers are part of the module interface: append, never renumber.
enum class DType : std::uint8_t {
  f32,
  f16,
  bf16,
  f64,
  u8,
  i32,
  i64,
  c128,
  boolean,
  i8,
  i16,
  u16,
  u32,
  u64,
  e4m3fn,
  e4m3fnuz,
  e5m2,
  e5m2fnuz,
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  std::size_t bytes;
  int precision;     ///< Significand bits, the hidden one included. 0 unless real floating point.
  int max_exponent;  ///< The largest finite value is below 2^(max_exponent + 1).
};

inline constexpr std::array<DTypeInfo, 18> kDTypes{{
    {DType::f32, "fp32", 4, 24, 127},
    {DType::f16, "fp16", 2, 11, 15},
    {DType::bf16, "bf16", 2, 8, 127},
    {DType::f64, "fp64", 8, 53, 1023},
    {DType::u8, "uint8", 1, 0, 0},
    {DType::i32, "int32", 4, 0, 0},
    {DType::i64, "int64", 8, 0, 0},
    {DType::c128, "complex128", 16, 0, 0},
    {DType::boolean, "bool", 1, 0, 0},
    {DType::i8, "int8", 1, 0, 0},
    {DType::i16, "int16", 2, 0, 0},
    {DType::u16, "uint16", 2, 0, 0},
    {DType::u32, "uint32", 4, 0, 0},
    {DType::u64, "uint64", 8, 0, 0},
    {DType::e4m3fn, "fp8_e4m3fn", 1, 4, 8},
    {DType::e4m3fnuz, "fp8_e4m3fnuz", 1, 4, 7},
    {DType::e5m2, "fp8_e5m2", 1, 3, 15},
    {DType::e5m2fnuz, "fp8_e5m2fnuz", 1, 3, 15},
}};

constexpr const DTypeInfo& info_of(DType dtype) {
  return kDTypes[static_cast<std::size_t>(dtype)];
}
constexpr std::string_view name_of(DType dtype) {
  return info_of(dtype).name;
}
constexpr std::size_t size_of(DType dtype) {
  return info_of(dtype).bytes;
}
constexpr bool is_floating(DType dtype) {
  return info_of(dtype).precision > 0;
}
/// Such a type is only stored: it has no gradient, and no kernel computes in it.
constexpr bool is_fp8(DType dtype) {
  return is_floating(dtype) && size_of(dtype) == 1;
}
constexpr bool is_integer(DType dtype) {
  return !is_floating(dtype) && dtype != DType::c128 && dtype != DType::boolean;
}

}  // namespace wavecheck
