// Turns a scalar function into the handler of an operation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "harness/emulator/wave.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace wavecheck::emulator {

/// Both wave sizes are multiples of this. A loop of constant length vectorises with no tail.
inline constexpr int kLanesAtOnce = 32;

/// Sets `out[lane] = value(lane)` for a whole wave. `value` must not read `out` at another lane.
template <typename T, typename Value>
[[gnu::always_inline]] inline void assign_lanes(T* __restrict out, int width, const Value& value) {
  for (int lane = 0; lane < kLanesAtOnce; ++lane) out[lane] = value(lane);
  if (width == kLanesAtOnce) return;
  for (int lane = kLanesAtOnce; lane < kMaxLanes; ++lane) out[lane] = value(lane);
}

/// The lanes in which a condition, a register of zeros and ones, holds.
inline LaneMask true_lanes(const Register& condition, int width) {
  if (condition.uniform()) return condition.scalar<std::uint32_t>() != 0 ? ~LaneMask{0} : 0;
  const auto* values = condition.varying<std::uint32_t>();
  LaneMask lanes = 0;
#if defined(__SSE2__)
  // NOLINTBEGIN(portability-simd-intrinsics): compilers do not find this form by themselves.
  const auto sixteen = [values](int lane) {
    const auto* four = reinterpret_cast<const __m128i*>(values + lane);
    const __m128i bytes =
        _mm_packs_epi16(_mm_packs_epi32(four[0], four[1]), _mm_packs_epi32(four[2], four[3]));
    return static_cast<LaneMask>(_mm_movemask_epi8(_mm_slli_epi16(bytes, 7))) << lane;
  };
  lanes = sixteen(0) | sixteen(16);
  if (width == kMaxLanes) lanes |= sixteen(32) | sixteen(48);
  // NOLINTEND(portability-simd-intrinsics)
#else
  for (int lane = 0; lane < width; ++lane) lanes |= LaneMask{values[lane] & 1U} << lane;
#endif
  return lanes;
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
