// Which rows a block works on, and which columns they see. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/attention/job.hpp"
#include "kernels/attention/plan.hpp"

namespace wavecheck::kernels::attention {

template <typename T>
__device__ __forceinline__ T least(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
__device__ __forceinline__ T clamped(T value, T low, T high) {
  return least(value < low ? low : value, high);
}

/// From `begin` up to, but not including, `end`.
struct Span {
  int begin = 0;
  int end = 0;

  [[nodiscard]] __device__ int size() const { return end - begin; }
  [[nodiscard]] __device__ bool empty() const { return end <= begin; }
  [[nodiscard]] __device__ bool contains(int at) const { return at >= begin && at < end; }
};

enum class Rows : std::uint8_t { queries, keys };

struct Placement {
  int head = 0;  ///< Of the rows.
  Span rows;     ///< The block's tokens. It has nothing to do if there are none.
  Span columns;  ///< All the sequence's tokens on the other side.

  /// Row r of the block sees the sequence's columns from r + lowest to r + highest.
  std::int64_t lowest = 0;
  std::int64_t highest = 0;

  /// The columns, counted from the sequence's start, that any of the rows `first` to `last` sees.
  [[nodiscard]] __device__ Span seen_by(int first, int last) const {
    return {static_cast<int>(clamped<std::int64_t>(first + lowest, 0, columns.size())),
            static_cast<int>(clamped<std::int64_t>(last + highest + 1, 0, columns.size()))};
  }
};

/// The key head that a query head uses.
__device__ __forceinline__ int key_head_of(const Job& job, int query_head) {
  auto head = static_cast<std::uint32_t>(query_head);
  job.group.peel(head);
  return static_cast<int>(head);
}

/// Clamping keeps every access in bounds, whatever the offsets hold.
__device__ __forceinline__ int start_of(const Side& side, std::uint32_t sequence) {
  return clamped(side.offsets[sequence * side.offset_stride], 0, side.tokens);
}

__device__ __forceinline__ Span tokens_of(const Side& side, std::uint32_t sequence) {
  const int begin = start_of(side, sequence);
  return {begin, clamped(start_of(side, sequence + 1), begin, side.tokens)};
}

/// Sequence s has the places from start / rows + s, where a block has `rows` rows. That leaves it
/// enough, and at most one to spare, so one long sequence does not make the short ones dearer.
__device__ __forceinline__ Placement locate(const Job& job, const Plan& plan, Rows kind,
                                            std::uint32_t block) {
  const bool by_query = kind == Rows::queries;
  const Side& row_side = by_query ? job.queries : job.keys;
  const int row_bits = kBandRowBits + plan.band_bits;

  Placement placement;
  std::uint32_t place = block;
  placement.head = static_cast<int>(plan.heads.peel(place));

  std::uint32_t sequence = 0;
  std::uint32_t beyond = job.sequences;
  while (beyond - sequence > 1) {
    const std::uint32_t middle = (sequence + beyond) / 2;
    if ((start_of(row_side, middle) >> row_bits) + middle <= place) {
      sequence = middle;
    } else {
      beyond = middle;
    }
  }

  const Span rows = tokens_of(row_side, sequence);
  const std::int64_t first_row =
      (std::int64_t{place} - sequence - (rows.begin >> row_bits)) * plan.rows();
  if (first_row < 0 || first_row >= rows.size()) return placement;
  const int begin = rows.begin + static_cast<int>(first_row);
  placement.rows = {begin, begin + least(plan.rows(), rows.end - begin)};
  placement.columns = tokens_of(by_query ? job.keys : job.queries, sequence);

  // The last row lines up with the last column. Seen from a key, the window is mirrored.
  const std::int64_t diagonal = first_row + placement.columns.size() - rows.size();
  const std::int64_t left = job.window_left;
  const std::int64_t right = job.window_right;
  placement.lowest = diagonal - (by_query ? left : right);
  placement.highest = diagonal + (by_query ? right : left);
  return placement;
}

}  // namespace wavecheck::kernels::attention
