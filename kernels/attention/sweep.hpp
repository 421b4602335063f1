// The steps that all three kernels are made of. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/attention/arithmetic.hpp"
#include "kernels/attention/job.hpp"
#include "kernels/attention/placement.hpp"
#include "kernels/attention/plan.hpp"
#include "kernels/attention/products.hpp"
#include "kernels/attention/staging.hpp"
#include "kernels/common/array.hpp"

namespace wavecheck::kernels::attention {

/// One tile of columns. Its spans count from its first column.
struct Tile {
  int first_token;
  int columns;       ///< How many the block loads.
  Span band;         ///< Those that this thread's band sees. It skips the tile if there are none.
  PerRow<Span> row;  ///< Those that each of this lane's rows sees. They may overhang the tile.

  [[nodiscard]] __device__ bool is_visible(int lane_row, int lane_column) const {
    return row[lane_row].contains(tile_column(lane_column));
  }
};

/// Whether the last thing loaded was the same tile of the same tensor.
enum class Loaded : std::uint8_t { no, yes };

/// One thread's part in a block's sweep. Every thread of the block must call each function that
/// moves data. A lane whose row lies past the block's end repeats the last row.
template <typename Capacity>
class Sweep {
  using Band = Products<Capacity>;
  static constexpr int kChunkChannels = Capacity::kChunkChannels;

 public:
  /// A lane's share of a band by a whole head.
  using Totals = Array<typename Band::Sums, Capacity::kChunks>;

  __device__ __forceinline__ Sweep(const Job& job, const Plan& plan, const Placement& placement)
      : plan_(plan), placement_(placement), head_size_(job.head_size) {
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    extern __shared__ Floats<kChannelStep> attention_shared[];
    const int band = static_cast<int>(threadIdx.x / kBandThreads);
    tile_ = reinterpret_cast<float*>(attention_shared);
    float* const all_weights = tile_ + kTileColumns * Capacity::kTilePitch;
    weights_ = all_weights + band * kWeightFloats;
    held_ = all_weights + (kWeightFloats << plan.band_bits);

    const int last = placement.rows.size() - 1;
    band_start_ = band * kBandRows;
    if (band_start_ <= last) {
      band_sees_ = placement.seen_by(band_start_, least(band_start_ + kBandRows - 1, last));
    }
#pragma unroll
    for (int row = 0; row < kLaneRows; ++row) {
      rows_[row] = least(band_start_ + band_row(row), last);
      row_sees_[row] = placement.seen_by(rows_[row], rows_[row]);
    }
  }

  [[nodiscard]] __device__ int token_of(int row) const {
    return placement_.rows.begin + rows_[row];
  }

  /// True in one lane for each row of the block.
  [[nodiscard]] __device__ bool speaks_for(int row) const {
    return is_real(row) && team_member() == 0;
  }

  /// Loads the block's rows of `view` into `slot`, where they stay.
  __device__ __forceinline__ void hold(int slot, const View& view) const {
#pragma unroll 1
    for (int chunk = 0; chunk < chunks(); ++chunk) {
      stage(slot_of(slot) + chunk * kChunkChannels, plan_.row_pitch, view, rows_patch(chunk),
            plan_);
    }
  }

  /// Calls visit(tile) for each tile that some row of the block sees, in rising order.
  template <typename Visit>
  __device__ __forceinline__ void for_each_tile(const Visit& visit) const {
    const Span seen = placement_.seen_by(0, placement_.rows.size() - 1);
    if (seen.empty()) return;
#pragma unroll 1
    for (int index = seen.begin / kTileColumns; index <= (seen.end - 1) / kTileColumns; ++index) {
      const int first = index * kTileColumns;
      Tile tile{placement_.columns.begin + first,
                least(seen.end - first, int{kTileColumns}),
                {clamped(band_sees_.begin - first, 0, int{kTileColumns}),
                 clamped(band_sees_.end - first, 0, int{kTileColumns})},
                {}};
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) {
        tile.row[row] = {row_sees_[row].begin - first, row_sees_[row].end - first};
      }
      visit(tile);
    }
  }

  /// The dot product of each row in `slot` with each column of `view`.
  [[nodiscard]] __device__ __forceinline__ Scores dots(int slot, const View& view, int head,
                                                       const Tile& tile) const {
    Scores scores{};
#pragma unroll 1
    for (int chunk = 0; chunk < chunks(); ++chunk) {
      __syncthreads();
      load(view, head, tile, chunk);
      __syncthreads();
      if (tile.band.empty()) continue;
      PerRow<const float*> rows;
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) {
        rows[row] = held_row(slot, row) + chunk * kChunkChannels;
      }
      Band::add_dots(scores, rows, tile_, tile.band.end, channels_of(chunk));
    }
    return scores;
  }

  /// The dot product of each row in one slot with the same row in another, added up as in `dots`.
  /// The slots are free again on return.
  [[nodiscard]] __device__ __forceinline__ PerRow<float> paired_dots(int slot, int other) const {
    PerRow<float> sums{};
    __syncthreads();
#pragma unroll 1
    for (int channel = 0; channel < head_size_; channel += kChannelStep) {
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) {
        const auto a = read_floats<kChannelStep>(held_row(slot, row) + channel);
        const auto b = read_floats<kChannelStep>(held_row(other, row) + channel);
#pragma unroll
        for (int i = 0; i < kChannelStep; ++i) sums[row] = fmaf(a[i], b[i], sums[row]);
      }
    }
    __syncthreads();
    return sums;
  }

  /// total = merge(row, total, sum), where sum is the row's `weights` times the columns of `view`.
  template <typename Merge>
  __device__ __forceinline__ void accumulate(Totals& totals, const Scores& weights,
                                             const View& view, int head, const Tile& tile,
                                             Loaded loaded, const Merge& merge) const {
    // Going down starts with the chunk that `dots` leaves behind.
    const int last = chunks() - 1;
#pragma unroll 1
    for (int chunk = last; chunk >= 0; --chunk) {
      __syncthreads();
      if (chunk == last && !tile.band.empty()) Band::share(weights_, weights);
      if (chunk != last || loaded == Loaded::no) load(view, head, tile, chunk);
      __syncthreads();
      if (tile.band.empty()) continue;
      const auto sums = Band::weighted_sums(weights_, tile_, tile.band, channels_of(chunk));
      // Indexing by `chunk` would move the totals from registers to memory.
#pragma unroll
      for (int at = 0; at < Capacity::kChunks; ++at) {
#pragma unroll
        for (int row = 0; row < kLaneRows; ++row) {
#pragma unroll
          for (int channel = 0; channel < Band::kLaneChannels; ++channel) {
            const float total = totals[at][row][channel];
            const float merged = merge(row, total, sums[row][channel]);
            totals[at][row][channel] = at == chunk ? merged : total;
          }
        }
      }
    }
  }

  /// Rounds finish(row, total) into the block's rows of `view`, by way of `slot`.
  template <typename Finish>
  __device__ __forceinline__ void store(int slot, const View& view, const Totals& totals,
                                        const Finish& finish) const {
    __syncthreads();
#pragma unroll
    for (int row = 0; row < kLaneRows; ++row) {
      if (!is_real(row)) continue;
#pragma unroll
      for (int chunk = 0; chunk < Capacity::kChunks; ++chunk) {
        Band::spill(held_row(slot, row) + chunk * kChunkChannels, totals[chunk][row],
                    channels_of(chunk), [&](float total) { return finish(row, total); });
      }
    }
    __syncthreads();
#pragma unroll 1
    for (int chunk = 0; chunk < chunks(); ++chunk) {
      unstage(slot_of(slot) + chunk * kChunkChannels, plan_.row_pitch, view, rows_patch(chunk),
              plan_);
    }
  }

 private:
  [[nodiscard]] __device__ Patch rows_patch(int chunk) const {
    return {placement_.head, placement_.rows.begin, placement_.rows.size(), chunk * kChunkChannels,
            channels_of(chunk)};
  }

  __device__ __forceinline__ void load(const View& view, int head, const Tile& tile,
                                       int chunk) const {
    stage(tile_, Capacity::kTilePitch, view,
          {head, tile.first_token, tile.columns, chunk * kChunkChannels, channels_of(chunk)},
          plan_);
  }

  [[nodiscard]] __device__ bool is_real(int row) const {
    return band_start_ + band_row(row) < placement_.rows.size();
  }
  [[nodiscard]] __device__ int chunks() const {
    return Capacity::kChunks == 1 ? 1 : (head_size_ + kChunkChannels - 1) / kChunkChannels;
  }
  [[nodiscard]] __device__ int channels_of(int chunk) const {
    return least(head_size_ - chunk * kChunkChannels, int{kChunkChannels});
  }
  [[nodiscard]] __device__ float* slot_of(int slot) const {
    return held_ + slot * plan_.rows() * plan_.row_pitch;
  }
  [[nodiscard]] __device__ float* held_row(int slot, int row) const {
    return slot_of(slot) + rows_[row] * plan_.row_pitch;
  }

  Plan plan_;
  Placement placement_;
  int head_size_;

  float* tile_;
  float* weights_;
  float* held_;

  int band_start_;
  Span band_sees_;
  PerRow<int> rows_;
  PerRow<Span> row_sees_;
};

}  // namespace wavecheck::kernels::attention
