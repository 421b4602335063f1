// Between a tensor of any layout and shared memory. The whole block calls each function. Device
// code only.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdint>

#include "kernels/attention/job.hpp"
#include "kernels/attention/matrix/tile.hpp"
#include "kernels/attention/placement.hpp"
#include "kernels/common/array.hpp"
#include "kernels/common/packet.hpp"

namespace wavecheck::kernels::attention::matrix {

/// A block has a wave for each band.
inline constexpr int kBandBits = 2;
inline constexpr int kRows = tile::kSize << kBandBits;
inline constexpr int kWaves = 1 << kBandBits;
inline constexpr int kThreads = tile::kWaveLanes * kWaves;

/// The fp16 or bf16 channels that move in one access.
inline constexpr int kRun = kWidestAccess / sizeof(std::uint16_t);
static_assert(kRun == kPackedChannels);

/// Few blocks fit on a compute unit, so a thread hides the latency of its own reads. Each takes a
/// register.
inline constexpr int kReadsInFlight = 32;

__device__ __forceinline__ int this_wave() {
  return static_cast<int>(threadIdx.x / tile::kWaveLanes);
}
__device__ __forceinline__ int this_lane() {
  return static_cast<int>(threadIdx.x % tile::kWaveLanes);
}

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

/// Whole runs, which need no registers on NVIDIA and may still be under way on return.
template <int Tokens, int Channels, int Pitch>
__device__ __forceinline__ void fetch_packed(std::uint16_t* shared, const View& view,
                                             const Rectangle& part) {
  constexpr int kRuns = Channels / kRun;
  constexpr int kTurns = Tokens * kRuns / kThreads;
  const auto copy_of = [&](Place place) {
    return reinterpret_cast<Words*>(shared + place.token * Pitch + place.column * kRun);
  };

  const Place first = place_in_turn<Tokens, kRuns>(0, false);
  const int channel = first.column * kRun;
  if (channel >= part.channels) {
#pragma unroll 1
    for (int turn = 0; turn < kTurns; ++turn) {
      *copy_of(place_in_turn<Tokens, kRuns>(turn, false)) = Words{};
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
    tile::start_copy(copy_of(place), reinterpret_cast<const Words*>(last - back));
  }
}

/// Dense heads of any size and alignment. A wave takes a token, and one address serves all of it.
template <int Tokens, int Channels, int Pitch>
__device__ __forceinline__ void fetch_dense(std::uint16_t* shared, const View& view,
                                            const Rectangle& part) {
  constexpr int kEach = Channels / tile::kWaveLanes;
  constexpr int kBatch = std::min(Tokens / kWaves, kReadsInFlight / kEach);
  static_assert(Tokens % (kBatch * kWaves) == 0);
  const int channels = part.channels - this_lane();
#pragma unroll 1
  for (int first = this_wave(); first < Tokens; first += kBatch * kWaves) {
    Array<Array<std::uint16_t, kEach>, kBatch> bits;
#pragma unroll
    for (int at = 0; at < kBatch; ++at) {
      const int token = least(first + at * kWaves, part.tokens - 1);
      const auto* from =
          reinterpret_cast<const std::uint16_t*>(address_of(view, part, token, 0)) + this_lane();
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
        bits[at][i] = i * tile::kWaveLanes < channels ? from[i * tile::kWaveLanes] : 0;
      }
    }
#pragma unroll
    for (int at = 0; at < kBatch; ++at) {
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
        shared[(first + at * kWaves) * Pitch + this_lane() + i * tile::kWaveLanes] = bits[at][i];
      }
    }
  }
}

/// Any layout. A thread gathers a run at a time.
template <int Tokens, int Channels, int Pitch>
__device__ __forceinline__ void fetch_strided(std::uint16_t* shared, const View& view,
                                              const Rectangle& part) {
  constexpr int kRuns = Channels / kRun;
#pragma unroll 1
  for (int turn = 0; turn < Tokens * kRuns / kThreads; ++turn) {
    const Place place = place_in_turn<Tokens, kRuns>(turn, view.tokens_are_closer);
    const int channel = place.column * kRun;
    const int channels = least(part.channels - channel, kRun);
    Packet<std::uint16_t, kRun> run;
    if (channels > 0) {
      // With no branch between them, all the run's reads are under way at once. A test of each
      // against `channels` would hold scalar registers on AMD, which has none to spare.
      const char* from = address_of(view, part, least(place.token, part.tokens - 1), channel);
      const char* const last = from + (channels - 1) * view.channel_stride;
#pragma unroll
      for (int i = 0; i < kRun; ++i, from += view.channel_stride) {
        run.put(i, *reinterpret_cast<const std::uint16_t*>(least(from, last)));
      }
      run.clear_from(channels);
    }
    run.store(shared + place.token * Pitch + channel);
  }
}

/// Starts to fill Tokens x Channels of shared memory. Further channels are zero, and further tokens
/// repeat the last, which costs no branch and brings in nothing from another sequence. Every way
/// must pad alike, since a padded infinity times its weight of 0 is a NaN.
template <int Tokens, int Channels, int Pitch>
__device__ __forceinline__ void fetch(std::uint16_t* shared, const View& view,
                                      const Rectangle& part) {
  if (view.is_packed) {
    fetch_packed<Tokens, Channels, Pitch>(shared, view, part);
  } else if (view.channel_stride == sizeof(std::uint16_t)) {
    fetch_dense<Tokens, Channels, Pitch>(shared, view, part);
  } else {
    fetch_strided<Tokens, Channels, Pitch>(shared, view, part);
  }
}

/// The tokens or the channels of a rectangle.
struct Axis {
  int size;
  int pitch;            ///< In shared memory, in elements.
  std::int64_t stride;  ///< In the tensor, in bytes.
};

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
  const Axis tokens{part.tokens, Pitch, view.token_stride};
  const Axis channels{least(part.channels, Channels), 1, view.channel_stride};
  const Axis inner = view.tokens_are_closer ? tokens : channels;
  const Axis outer = view.tokens_are_closer ? channels : tokens;
  char* const corner = address_of(view, part, 0, 0);
#pragma unroll 1
  for (int i = this_lane(); i < inner.size; i += tile::kWaveLanes) {
#pragma unroll 4
    for (int j = this_wave(); j < outer.size; j += kWaves) {
      *reinterpret_cast<Bits*>(corner + i * inner.stride + j * outer.stride) =
          Format::narrow(shared[i * inner.pitch + j * outer.pitch]);
    }
  }
}

}  // namespace wavecheck::kernels::attention::matrix
