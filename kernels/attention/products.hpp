// A band's two matrix products, and how their results lie across its lanes. Device code only.
//
// The 64 lanes are 8 teams of 8. A team has two rows, and its members share out the columns of a
// tile, or the channels of a chunk. Every sum is one chain of fmaf, from 0 and in rising order.
#pragma once

#include <hip/hip_runtime.h>

#include "kernels/attention/placement.hpp"
#include "kernels/attention/plan.hpp"
#include "kernels/common/array.hpp"

namespace wavecheck::kernels::attention {

inline constexpr int kTeamLanes = 8;
inline constexpr int kLaneRows = kBandRows * kTeamLanes / kBandThreads;
inline constexpr int kLaneColumns = kTileColumns / kTeamLanes;

/// One access to shared memory. clang keeps a native vector in one piece, and nvcc an aligned
/// struct.
#ifdef __HIP_PLATFORM_NVIDIA__
template <int Size>
struct alignas(Size * sizeof(float)) Floats : Array<float, Size> {};
#else
template <int Size>
using Floats = float __attribute__((ext_vector_type(Size)));
#endif

template <int Size>
__device__ __forceinline__ Floats<Size> read_floats(const float* from) {
  return *reinterpret_cast<const Floats<Size>*>(from);
}

template <int Size>
__device__ __forceinline__ void write_floats(float* to, const Floats<Size>& values) {
  *reinterpret_cast<Floats<Size>*>(to) = values;
}

template <typename T>
using PerRow = Array<T, kLaneRows>;

/// A lane's share of a band by a tile.
using Scores = PerRow<Array<float, kLaneColumns>>;

__device__ __forceinline__ int team_member() {
  return static_cast<int>(threadIdx.x % kTeamLanes);
}

/// Where a lane's `row` lies in its band, and its `column` in the tile.
__device__ __forceinline__ int band_row(int row) {
  return static_cast<int>(threadIdx.x % kBandThreads / kTeamLanes) * kLaneRows + row;
}
__device__ __forceinline__ int tile_column(int column) {
  return column * kTeamLanes + team_member();
}

/// Whether any lane's `column` is among the first `columns` of the tile.
__device__ __forceinline__ bool is_in_use(int column, int columns) {
  return column * kTeamLanes < columns;
}

/// Gives each member the combination of all its team's values. The whole band must call it.
template <typename Combine>
__device__ __forceinline__ float across_team(float value, const Combine& combine) {
#pragma unroll
  for (int distance = 1; distance < kTeamLanes; distance *= 2) {
#ifdef __HIP_PLATFORM_NVIDIA__
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
#else
    value = combine(value, __shfl_xor(value, distance));
#endif
  }
  return value;
}

template <typename Capacity>
class Products {
 public:
  /// A lane has runs of neighbouring channels. A team's runs make up a strip of the chunk.
  static constexpr int kLaneChannels = Capacity::kChunkChannels / kTeamLanes;
  static constexpr int kRun = kLaneChannels < kChannelStep ? kLaneChannels : kChannelStep;
  static constexpr int kStrips = kLaneChannels / kRun;
  static constexpr int kStripChannels = kRun * kTeamLanes;

  /// A lane's share of a band by a chunk.
  using Sums = PerRow<Array<float, kLaneChannels>>;

  /// scores += rows * transpose(tile). Scores past `columns` mean nothing.
  static __device__ __forceinline__ void add_dots(Scores& scores, const PerRow<const float*>& rows,
                                                  const float* tile, int columns, int channels) {
    if (is_in_use(kLaneColumns / 2, columns)) {
      add_dots_of<kLaneColumns>(scores, rows, tile, columns, channels);
    } else {
      add_dots_of<kLaneColumns / 2>(scores, rows, tile, columns, channels);
    }
  }

  /// Lays out `weights` in the band's own shared memory, for `weighted_sums` to read.
  static __device__ __forceinline__ void share(float* shared, const Scores& weights) {
#pragma unroll
    for (int column = 0; column < kLaneColumns; ++column) {
      Floats<kLaneRows> pair{};
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) pair[row] = weights[row][column];
      write_floats<kLaneRows>(shared + tile_column(column) * kWeightPitch + band_row(0), pair);
    }
  }

  /// weights * tile, over `columns`. Sums past `channels` mean nothing.
  static __device__ __forceinline__ Sums weighted_sums(const float* weights, const float* tile,
                                                       Span columns, int channels) {
    if (kStrips > 1 && channels > kStripChannels) {
      return weighted_sums_of<kStrips>(weights, tile, columns, channels);
    }
    return weighted_sums_of<1>(weights, tile, columns, channels);
  }

  /// Writes finish(sum) for a lane's part of one row's `channels`, and may fill their padding.
  template <typename Finish>
  static __device__ __forceinline__ void spill(float* row, const Array<float, kLaneChannels>& sums,
                                               int channels, const Finish& finish) {
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      if (run_start(strip) >= channels) continue;
      Floats<kRun> run{};
#pragma unroll
      for (int i = 0; i < kRun; ++i) run[i] = finish(sums[strip * kRun + i]);
      write_floats<kRun>(row + run_start(strip), run);
    }
  }

 private:
  static __device__ __forceinline__ int run_start(int strip) {
    return strip * kStripChannels + team_member() * kRun;
  }

  // In both products, a lane past the edge repeats the last column or run, so that it reads only
  // what has been staged.

  template <int Columns>
  static __device__ __forceinline__ void add_dots_of(Scores& scores,
                                                     const PerRow<const float*>& rows,
                                                     const float* tile, int columns, int channels) {
    Array<const float*, Columns> others;
#pragma unroll
    for (int column = 0; column < Columns; ++column) {
      others[column] = tile + least(tile_column(column), columns - 1) * Capacity::kTilePitch;
    }
#pragma unroll 1
    for (int channel = 0; channel < channels; channel += kChannelStep) {
      PerRow<Floats<kChannelStep>> own;
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) {
        own[row] = read_floats<kChannelStep>(rows[row] + channel);
      }
#pragma unroll
      for (int column = 0; column < Columns; ++column) {
        const Floats<kChannelStep> other = read_floats<kChannelStep>(others[column] + channel);
#pragma unroll
        for (int row = 0; row < kLaneRows; ++row) {
#pragma unroll
          for (int i = 0; i < kChannelStep; ++i) {
            scores[row][column] = fmaf(own[row][i], other[i], scores[row][column]);
          }
        }
      }
    }
  }

  template <int Strips>
  static __device__ __forceinline__ Sums weighted_sums_of(const float* weights, const float* tile,
                                                          Span columns, int channels) {
    const int last_run = (channels - 1) & -kRun;
    Array<const float*, Strips> runs;
#pragma unroll
    for (int strip = 0; strip < Strips; ++strip) {
      runs[strip] = tile + least(run_start(strip), last_run);
    }
    weights += band_row(0);

    Sums sums{};
#pragma unroll 4
    for (int column = columns.begin; column < columns.end; ++column) {
      const Floats<kLaneRows> weight = read_floats<kLaneRows>(weights + column * kWeightPitch);
#pragma unroll
      for (int strip = 0; strip < Strips; ++strip) {
        const Floats<kRun> run = read_floats<kRun>(runs[strip] + column * Capacity::kTilePitch);
#pragma unroll
        for (int row = 0; row < kLaneRows; ++row) {
#pragma unroll
          for (int i = 0; i < kRun; ++i) {
            float& sum = sums[row][strip * kRun + i];
            sum = fmaf(weight[row], run[i], sum);
          }
        }
      }
    }
    return sums;
  }
};

}  // namespace wavecheck::kernels::attention
