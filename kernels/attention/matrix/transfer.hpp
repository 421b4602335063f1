// Between a tensor of any layout and shared memory. The whole block calls each function. Device
// code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/attention/job.hpp"
#include "kernels/attention/matrix/tile.hpp"
#include "kernels/attention/placement.hpp"
#include "kernels/common/packet.hpp"

namespace wavecheck::kernels::attention::matrix {

/// A block has a wave for each band.
inline constexpr int kBandBits = 2;
inline constexpr int kRows = tile::kSize << kBandBits;
inline constexpr int kThreads = tile::kWaveLanes << kBandBits;

/// The fp16 or bf16 channels that move in one access.
inline constexpr int kRun = kWidestAccess / sizeof(std::uint16_t);
static_assert(kRun == kPackedChannels);

/// Some tokens of one head, and their channels from `first_channel` on. It is never empty.
struct Rectangle {
  int head;
  int first_token;
  int tokens;
  int first_channel;
  int channels;
};

__device__ __forceinline__ char* address_of(const View& view, const Rectangle& part, int token,
                                            int channel) {
  return view.data + part.head * view.head_stride + (part.first_token + token) * view.token_stride +
         (part.first_channel + channel) * view.channel_stride;
}

struct Place {
  int token;
  int column;
};

/// The place in a Tokens x Columns grid that a thread has in one of its turns. Neighbouring threads
/// follow the tokens, or else the columns.
template <int Tokens, int Columns>
__device__ __forceinline__ Place place_in_turn(int turn, bool by_token) {
  static_assert(kThreads % Tokens == 0 && kThreads % Columns == 0);
  const unsigned thread = threadIdx.x;
  if (by_token) {
    return {static_cast<int>(thread % Tokens),
            static_cast<int>(thread / Tokens) + turn * (kThreads / Tokens)};
  }
  return {static_cast<int>(thread / Columns) + turn * (kThreads / Columns),
          static_cast<int>(thread % Columns)};
}

/// Starts to fill Tokens x Channels of shared memory. Further channels are zero, and further tokens
/// repeat the last, which costs no branch and brings in nothing from another sequence. Both ways
/// must pad alike, since a padded infinity times its weight of 0 is a NaN.
template <int Tokens, int Channels, int Pitch>
__device__ __forceinline__ void fetch(std::uint16_t* shared, const View& view,
                                      const Rectangle& part) {
  constexpr int kRuns = Channels / kRun;
  constexpr int kTurns = Tokens * kRuns / kThreads;
  const auto copy_of = [&](Place place) {
    return shared + place.token * Pitch + place.column * kRun;
  };

  if (view.is_packed) {
    const Place first = place_in_turn<Tokens, kRuns>(0, false);
    const int channel = first.column * kRun;
    if (channel >= part.channels) {
#pragma unroll 1
      for (int turn = 0; turn < kTurns; ++turn) {
        *reinterpret_cast<Words*>(copy_of(place_in_turn<Tokens, kRuns>(turn, false))) = Words{};
      }
      return;
    }
    // Stepping spares each copy a 64-bit product.
    const char* const last = address_of(view, part, part.tokens - 1, channel);
    const std::int64_t step = kThreads / kRuns * view.token_stride;
    std::int64_t before_last = (part.tokens - 1 - first.token) * view.token_stride;
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn, before_last -= step) {
      const Place place = place_in_turn<Tokens, kRuns>(turn, false);
      const std::int64_t back = place.token < part.tokens ? before_last : 0;
      tile::start_copy(reinterpret_cast<Words*>(copy_of(place)),
                       reinterpret_cast<const Words*>(last - back));
    }
    return;
  }

#pragma unroll 1
  for (int turn = 0; turn < kTurns; ++turn) {
    const Place place = place_in_turn<Tokens, kRuns>(turn, view.tokens_are_closer);
    const int channels = part.channels - place.column * kRun;
    Packet<std::uint16_t, kRun> run;
    if (channels > 0) {
      const char* from =
          address_of(view, part, least(place.token, part.tokens - 1), place.column * kRun);
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        // With no branch between them, all the run's reads are under way at once.
        const auto bits = *reinterpret_cast<const std::uint16_t*>(from);
        run.put(i, i < channels ? bits : 0);
        from += i + 1 < channels ? view.channel_stride : 0;
      }
    }
    run.store(copy_of(place));
  }
}

/// Rounds kRows x Channels of fp32 in shared memory into `part`, whose dtype is Format.
template <typename Format, int Channels, int Pitch>
__device__ __forceinline__ void emit(const float* shared, const View& view, const Rectangle& part) {
  using Bits = std::uint16_t;
  if (view.is_packed) {
#pragma unroll 1
    for (int turn = 0; turn < kRows * Channels / kRun / kThreads; ++turn) {
      const Place place = place_in_turn<kRows, Channels / kRun>(turn, false);
      const int channel = place.column * kRun;
      if (place.token >= part.tokens || channel >= part.channels) return;
      Packet<Bits, kRun> run;
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        run.put(i, Format::narrow(shared[place.token * Pitch + channel + i]));
      }
      run.store(reinterpret_cast<Bits*>(address_of(view, part, place.token, channel)));
    }
    return;
  }
#pragma unroll 1
  for (int turn = 0; turn < kRows * Channels / kThreads; ++turn) {
    const Place place = place_in_turn<kRows, Channels>(turn, view.tokens_are_closer);
    if (place.token >= part.tokens || place.column >= part.channels) return;
    *reinterpret_cast<Bits*>(address_of(view, part, place.token, place.column)) =
        Format::narrow(shared[place.token * Pitch + place.column]);
  }
}

}  // namespace wavecheck::kernels::attention::matrix
