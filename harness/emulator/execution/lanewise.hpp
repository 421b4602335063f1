// Turns a scalar function into the handler of an operation.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "harness/emulator/wave.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#if defined(__clang__)
#define WAVECHECK_INDEPENDENT_TURNS
#else
#define WAVECHECK_INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

namespace wavecheck::emulator {

/// Both wave sizes are multiples of this. A loop of constant length vectorises with no tail.
inline constexpr int kLanesAtOnce = 32;

/// Calls `visit(lane)` for a whole wave. No call may read what another writes.
template <typename Visit>
[[gnu::always_inline]] inline void for_wave(int width, const Visit& visit) {
  WAVECHECK_INDEPENDENT_TURNS
  for (int lane = 0; lane < kLanesAtOnce; ++lane) visit(lane);
  if (width == kLanesAtOnce) return;
  WAVECHECK_INDEPENDENT_TURNS
  for (int lane = kLanesAtOnce; lane < kMaxLanes; ++lane) visit(lane);
}

/// Sets `out[lane] = value(lane)` for a whole wave. `value` must not read `out` at another lane.
template <typename T, typename Value>
[[gnu::always_inline]] inline void assign_lanes(T* __restrict out, int width, const Value& value) {
  for_wave(width, [&](int lane) { out[lane] = value(lane); });
}

/// `lane_bit` as a table of the lanes' own width, with which a loop over a mask vectorises.
template <typename T>
inline constexpr auto kLaneBits = [] {
  std::array<T, kLanesAtOnce> bits{};
  for (int lane = 0; lane < kLanesAtOnce; ++lane) bits[lane] = T{1} << lane;
  return bits;
}();

/// As `for_wave`, with a second argument that is all ones for `lanes` and 0 for the others.
template <typename T, typename Visit>
[[gnu::always_inline]] inline void for_masked_lanes(LaneMask lanes, int width, const Visit& visit) {
  for (int base = 0; base < width; base += kLanesAtOnce, lanes >>= kLanesAtOnce) {
    const auto half = static_cast<T>(lanes);
    WAVECHECK_INDEPENDENT_TURNS
    for (int i = 0; i < kLanesAtOnce; ++i)
      visit(base + i, (half & kLaneBits<T>[i]) == 0 ? T{0} : ~T{0});
  }
}

/// Copies the values of `lanes`, which are aligned as a register's.
template <typename T>
[[gnu::always_inline]] inline void merge_lanes(T* out, const T* in, LaneMask lanes, int width) {
#if defined(__AVX512F__)
  // NOLINTBEGIN(portability-simd-intrinsics): compilers make the masks the long way round.
  constexpr int kStep = sizeof(__m512i) / sizeof(T);
  for (int lane = 0; lane < kMaxLanes && (lane != kLanesAtOnce || width == kMaxLanes);
       lane += kStep) {
    if constexpr (sizeof(T) == sizeof(std::uint32_t)) {
      _mm512_mask_store_epi32(out + lane, lanes >> lane, _mm512_load_si512(in + lane));
    } else {
      _mm512_mask_store_epi64(out + lane, lanes >> lane, _mm512_load_si512(in + lane));
    }
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  for_masked_lanes<T>(
      lanes, width, [=](int lane, T mask) { out[lane] = (out[lane] & ~mask) | (in[lane] & mask); });
#endif
}

/// The OR of `value(lane)` over `lanes`. It is called for the others too.
template <typename T, typename Value>
[[gnu::always_inline]] inline T or_of_lanes(LaneMask lanes, int width, const Value& value) {
  T bits = 0;
  if (lanes == first_lanes(kMaxLanes)) {
    for (int lane = 0; lane < kMaxLanes; ++lane) bits |= value(lane);
  } else {
    for_masked_lanes<T>(lanes, width, [&](int lane, T mask) { bits |= value(lane) & mask; });
  }
  return bits;
}

/// The lanes that have a one, of zeros and ones that are aligned as a register's.
inline LaneMask true_lanes(const std::uint32_t* values, int width) {
  LaneMask lanes = 0;
#if defined(__SSE2__)
  // NOLINTBEGIN(portability-simd-intrinsics): compilers do not find this form by themselves.
  const auto sixteen = [values](int lane) {
#if defined(__AVX512F__)
    return LaneMask{_mm512_test_epi32_mask(_mm512_load_si512(values + lane), _mm512_set1_epi32(1))}
           << lane;
#else
    const auto* four = reinterpret_cast<const __m128i*>(values + lane);
    const __m128i bytes =
        _mm_packs_epi16(_mm_packs_epi32(four[0], four[1]), _mm_packs_epi32(four[2], four[3]));
    return static_cast<LaneMask>(_mm_movemask_epi8(_mm_slli_epi16(bytes, 7))) << lane;
#endif
  };
  lanes = sixteen(0) | sixteen(16);
  if (width == kMaxLanes) lanes |= sixteen(32) | sixteen(48);
  // NOLINTEND(portability-simd-intrinsics)
#else
  for (int lane = 0; lane < width; ++lane) lanes |= LaneMask{values[lane] & 1U} << lane;
#endif
  return lanes;
}

/// The lanes in which a condition holds.
inline LaneMask true_lanes(const Register& condition, int width) {
  if (condition.uniform()) return condition.scalar<std::uint32_t>() != 0 ? ~LaneMask{0} : 0;
  return true_lanes(condition.varying<std::uint32_t>(), width);
}

namespace detail {

template <auto Function, bool ActiveOnly, typename Result, typename... Inputs, std::size_t... I>
[[gnu::always_inline]] inline void apply(Wave& wave, const Op& op,
                                         Result (* /*signature*/)(Inputs...),
                                         std::index_sequence<I...> /*inputs*/) {
  Register& result = wave[op.result];
  const std::array<Register*, sizeof...(I)> inputs = {&wave[op.in[I]]...};
  if ((inputs[I]->uniform() && ...)) {
    result.set_uniform(Function(inputs[I]->template scalar<Inputs>()...));
    return;
  }
  [&](const Inputs* __restrict... in) {
    auto* out = result.write<Result>();
    if constexpr (ActiveOnly) {
      for_each_lane(wave.active, [&](int lane) { out[lane] = Function(in[lane]...); });
    } else {
      assign_lanes(out, wave.width, [&](int lane) { return Function(in[lane]...); });
    }
  }(inputs[I]->template read<Inputs>()...);
}

template <typename Result, typename... Inputs>
void apply_configured(Wave& wave, const Op& op, Result (*function)(std::int64_t, Inputs...)) {
  auto* out = wave[op.result].write<Result>();
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    for_each_lane(wave.active, [&](int lane) {
      out[lane] = function(op.immediate, wave[op.in[I]].template get<Inputs>(lane)...);
    });
  }(std::index_sequence_for<Inputs...>());
}

template <typename Result, typename... Inputs>
constexpr auto inputs_of(Result (* /*signature*/)(Inputs...)) {
  return std::index_sequence_for<Inputs...>();
}

}  // namespace detail

/// Computes every lane, active or not, so `Function` must be defined for any input.
template <auto Function>
void lanewise(Wave& wave, const Op& op) {
  detail::apply<Function, false>(wave, op, Function, detail::inputs_of(Function));
}

/// For a function that does not vectorise: it skips the inactive lanes.
template <auto Function>
void active_lanewise(Wave& wave, const Op& op) {
  detail::apply<Function, true>(wave, op, Function, detail::inputs_of(Function));
}

/// The same for a function whose first argument is the operation's `immediate`.
template <auto Function>
void configured_lanewise(Wave& wave, const Op& op) {
  detail::apply_configured(wave, op, Function);
}

}  // namespace wavecheck::emulator
