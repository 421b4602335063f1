// The steps that the three matrix kernels are made of. Device code only.
//
// A wave keeps its band of rows in registers. The columns of two tensors pass through shared memory
// a panel at a time, and the next panel is fetched while this one is used.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <numbers>

#include "kernels/attention/job.hpp"
#include "kernels/attention/matrix/tile.hpp"
#include "kernels/attention/matrix/transfer.hpp"
#include "kernels/attention/placement.hpp"
#include "kernels/common/array.hpp"
#include "kernels/common/formats.hpp"

namespace wavecheck::kernels::attention::matrix {

using tile::kLaneColumns;
using tile::kLaneRows;
using tile::PerRow;

__device__ __forceinline__ float fast_exp(float power) {
  return tile::fast_exp2(power * std::numbers::log2e_v<float>);
}

/// One panel of columns. Its spans count from its first column.
struct Panel {
  int buffer;        ///< Which of the two it lies in.
  bool is_whole;     ///< Every row of this wave sees every column.
  PerRow<Span> row;  ///< Those that each of this lane's rows sees.

  /// Sets the sums that are hidden to `value`, in the tile that starts at `first_column`.
  __device__ __forceinline__ void mask(tile::Sums& sums, int first_column, float value) const {
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) {
#pragma unroll
      for (int j = 0; j < kLaneColumns; ++j) {
        const int column = first_column + tile::column_of(j);
        // `&` and not `&&`, so that it is no branch.
        const int seen = int{column >= row[i].begin} & int{column < row[i].end};
        sums[i][j] = seen != 0 ? sums[i][j] : value;
      }
    }
  }
};

/// One thread's part in a block's sweep, for heads of up to `Channels`. Every thread of the block
/// must call each function that moves data. Rows past the end are worked on, and dropped.
template <typename Format, int Channels>
class Sweep {
  /// A head is padded to 64 or 128 channels. Beyond that, loops stop at its real size.
  static constexpr int kPaddedChannels = Channels < 128 ? Channels : 128;
  static constexpr bool kIsLarge = Channels > kPaddedChannels;
  static constexpr int kSteps = Channels / tile::kSize;
  static constexpr int kPaddedSteps = kPaddedChannels / tile::kSize;
  /// An odd number of runs spreads neighbouring rows over all the banks.
  static constexpr int kPitch = Channels + kRun;

 public:
  /// Two buffers of two tensors stay within the 48 KiB that NVIDIA gives without being asked.
  static constexpr int kPanelTiles = kIsLarge ? 1 : 2;
  static constexpr int kPanelColumns = kPanelTiles * tile::kSize;

  /// A wave's band of a tensor.
  using Held = Array<tile::Factor, kSteps>;
  using Totals = Array<tile::Sums, kSteps>;

  __device__ __forceinline__ Sweep(const Job& job, const Placement& placement)
      : placement_(placement), head_size_(job.head_size) {
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    __shared__ Words memory[kSharedBytes / sizeof(Words)];
    shared_ = reinterpret_cast<std::uint16_t*>(memory);

    const int last = placement.rows.size() - 1;
    const int band_end = least(band_start() + tile::kSize - 1, last);
    if (band_start() <= last) {
      some_row_sees_ = placement.seen_by(band_start(), band_end);
      every_row_sees_ = placement.seen_by(band_end, band_start());
    }
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) {
      const int row = token_of(i) - placement.rows.begin;
      row_sees_[i] = placement.seen_by(row, row);
    }
  }

  [[nodiscard]] __device__ int token_of(int i) const {
    return placement_.rows.begin +
           least(band_start() + tile::row_of(i), placement_.rows.size() - 1);
  }

  /// True in one lane for each row of the block.
  [[nodiscard]] __device__ bool speaks_for(int i) const {
    return band_start() + tile::row_of(i) < placement_.rows.size() && tile::column_of(0) == 0;
  }

  [[nodiscard]] __device__ __forceinline__ Held hold(const View& view) const {
    __syncthreads();
    fetch<kRows, Channels, kPitch>(shared_, view, rows_from(0));
    tile::finish_copies();
    Held held;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      held[step] = tile::load_left(shared_ + band_start() * kPitch + step * tile::kSize, kPitch);
    }
    return held;
  }

  /// In rising order, for each panel that the block sees: calls also_fetch(buffer, first_token,
  /// tokens) in every thread, and later visit(panel) in the waves that see it. Operands 0 and 1 of
  /// a panel are from `first` and `second`.
  template <typename AlsoFetch, typename Visit>
  __device__ __forceinline__ void for_each_panel(const View& first, const View& second, int head,
                                                 const AlsoFetch& also_fetch,
                                                 const Visit& visit) const {
    const Span seen = placement_.seen_by(0, placement_.rows.size() - 1);
    if (seen.empty()) return;
    const int lowest = seen.begin / kPanelColumns;
    const int highest = (seen.end - 1) / kPanelColumns;
#pragma unroll 1
    for (int index = lowest - 1; index <= highest; ++index) {
      // Past this barrier one buffer is full, and no wave still reads the other.
      tile::finish_copies();
      const int start = index * kPanelColumns;
      const int buffer = index & 1;
      if (index < highest) {
        const int next = start + kPanelColumns;
        const Rectangle part{head, placement_.columns.begin + next, seen.end - next, 0, head_size_};
        fetch<kPanelColumns, Channels, kPitch>(operand_of(1 - buffer, 0), first, part);
        fetch<kPanelColumns, Channels, kPitch>(operand_of(1 - buffer, 1), second, part);
        also_fetch(1 - buffer, part.first_token, part.tokens);
      }
      if (index < lowest || some_row_sees_.end <= start ||
          some_row_sees_.begin - start >= kPanelColumns) {
        continue;
      }
      Panel panel{buffer,
                  every_row_sees_.begin <= start && every_row_sees_.end - start >= kPanelColumns,
                  {}};
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
        panel.row[i] = {row_sees_[i].begin - start, row_sees_[i].end - start};
      }
      visit(panel);
    }
  }

  /// The dot products of the held rows with an operand's columns, in tiles from `first_column` on.
  template <int Tiles>
  [[nodiscard]] __device__ __forceinline__ Array<tile::Sums, Tiles> dots(const Held& held,
                                                                         const Panel& panel,
                                                                         int operand,
                                                                         int first_column) const {
    const std::uint16_t* columns = operand_of(panel.buffer, operand) + first_column * kPitch;
    Array<tile::Sums, Tiles> sums{};
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (kIsLarge && !is_in_use(step)) continue;
#pragma unroll
      for (int at = 0; at < Tiles; ++at) {
        const auto right = tile::load_right(columns + (at * kPitch + step) * tile::kSize, kPitch);
        tile::multiply_add<Format>(sums[at], held[step], right);
      }
    }
    return sums;
  }

  /// Rounds a tile of weights, and adds their products with an operand's columns to `totals`.
  __device__ __forceinline__ void accumulate(Totals& totals, const tile::Sums& weights,
                                             const Panel& panel, int operand,
                                             int first_column) const {
    const std::uint16_t* columns = operand_of(panel.buffer, operand) + first_column * kPitch;
    const tile::Factor left = tile::narrow<Format>(weights);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (kIsLarge && !is_in_use(step)) continue;
      tile::multiply_add<Format>(totals[step], left,
                                 tile::load_transposed(columns + step * tile::kSize, kPitch));
    }
  }

  /// Rounds the totals, times their rows' factors, into the block's rows of `view`.
  __device__ __forceinline__ void store(const View& view, const Totals& totals,
                                        const PerRow<float>& factors) const {
    auto* const results = reinterpret_cast<float*>(shared_);
#pragma unroll
    for (int first = 0; first < kSteps; first += kPaddedSteps) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
        float* row = results + (band_start() + tile::row_of(i)) * kResultPitch;
#pragma unroll
        for (int step = 0; step < kPaddedSteps; ++step) {
#pragma unroll
          for (int j = 0; j < kLaneColumns; ++j) {
            row[step * tile::kSize + tile::column_of(j)] = totals[first + step][i][j] * factors[i];
          }
        }
      }
      __syncthreads();
      emit<Format, kPaddedChannels, kResultPitch>(results, view, rows_from(first * tile::kSize));
    }
  }

 private:
  static constexpr int kOperandElements = kPanelColumns * kPitch;
  static constexpr int kResultPitch = kPaddedChannels + kWidestAccess / sizeof(float);
  /// The same memory serves for the rows on their way in, the panels, and the results.
  static constexpr std::size_t kSharedBytes = sizeof(std::uint16_t) * 4 * kOperandElements;
  static_assert(sizeof(std::uint16_t) * kRows * kPitch <= kSharedBytes);
  static_assert(sizeof(float) * kRows * kResultPitch <= kSharedBytes);

  [[nodiscard]] static __device__ int band_start() { return this_wave() * tile::kSize; }
  [[nodiscard]] __device__ bool is_in_use(int step) const {
    return step < kPaddedSteps || step * tile::kSize < head_size_;
  }
  [[nodiscard]] __device__ std::uint16_t* operand_of(int buffer, int operand) const {
    return shared_ + (buffer * 2 + operand) * kOperandElements;
  }
  [[nodiscard]] __device__ Rectangle rows_from(int channel) const {
    return {placement_.head, placement_.rows.begin, placement_.rows.size(), channel,
            head_size_ - channel};
  }

  Placement placement_;
  int head_size_;
  std::uint16_t* shared_;
  Span some_row_sees_;
  Span every_row_sees_;
  PerRow<Span> row_sees_;
};

struct NothingElse {
  __device__ void operator()(int /*buffer*/, int /*first_token*/, int /*tokens*/) const {}
};

template <typename T>
__device__ __forceinline__ PerRow<T> for_every_row(T value) {
  PerRow<T> values;
#pragma unroll
  for (int i = 0; i < kLaneRows; ++i) values[i] = value;
  return values;
}

}  // namespace wavecheck::kernels::attention::matrix
