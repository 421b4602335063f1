// The second stage: a stable radix sort of the entries, lowest digit first. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/indexing/plan.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {

/// At the smaller wave size.
inline constexpr int kMaxBlockWaves = kBlockThreads / 32;

/// Comes before cross-lane operations that need the whole wave. NVIDIA does not promise that lanes
/// rejoin after a branch.
__device__ __forceinline__ void rejoin_wave() {
#ifdef __HIP_PLATFORM_NVIDIA__
  __syncwarp();
#endif
}

__device__ __forceinline__ std::uint32_t digit_of(std::uint64_t key, const SortPlan& sort,
                                                  std::uint32_t pass) {
  return static_cast<std::uint32_t>(key >> (pass * sort.digit_bits)) &
         ((1U << sort.digit_bits) - 1);
}

/// Consecutive entries, cut short at the last one. It is empty if begin >= end.
struct Span {
  std::uint32_t begin;
  std::uint32_t end;

  __device__ Span(std::uint32_t first, std::uint32_t length, std::uint32_t limit)
      : begin(first), end(first + length < limit ? first + length : limit) {}
};

/// The sum of `value` over the threads before this one. The whole block must call it.
__device__ __forceinline__ std::uint32_t sum_before(std::uint32_t value) {
  __shared__ Array<std::uint32_t, kMaxBlockWaves> wave_sums;
  const std::uint32_t wave_size = warpSize;
  const std::uint32_t lane = threadIdx.x % wave_size;
  const std::uint32_t wave = threadIdx.x / wave_size;
  std::uint32_t sum = value;
  for (std::uint32_t distance = 1; distance < wave_size; distance *= 2) {
    rejoin_wave();
    const std::uint32_t lower = __shfl_up(sum, distance);
    sum += lane >= distance ? lower : 0;
  }
  if (lane == wave_size - 1) wave_sums[wave] = sum;
  __syncthreads();
  for (std::uint32_t earlier = 0; earlier < wave; ++earlier) sum += wave_sums[earlier];
  return sum - value;
}

/// Moves a wave's entries to the places that `next` holds for their digits, keeping their order.
__device__ __forceinline__ void move_entries(const Entry* from, Entry* to, Span span,
                                             const SortPlan& sort, std::uint32_t pass,
                                             Array<std::uint32_t, kDigits>& next) {
  const std::uint32_t wave_size = warpSize;
  const std::uint32_t lane = threadIdx.x % wave_size;
  for (std::uint32_t first = span.begin; first < span.end; first += wave_size) {
    const bool present = first + lane < span.end;
    Entry entry{};
    if (present) entry = from[first + lane];
    const std::uint32_t digit = digit_of(entry.key, sort, pass);

    // The present lanes with this lane's digit. One of them takes places for all.
    rejoin_wave();
    std::uint64_t peers = __ballot(present);
    for (std::uint32_t bit = 0; bit < sort.digit_bits; ++bit) {
      const std::uint64_t own = digit >> bit & 1;
      peers &= __ballot(own != 0) ^ (own - 1);
    }
    const std::uint32_t rank = __popcll(peers & ((std::uint64_t{1} << lane) - 1));
    std::uint32_t place = 0;
    if (present && rank == 0) place = atomicAdd(&next[digit], __popcll(peers));
    const int leader = present ? __popcll(~peers & (peers - 1)) : 0;
    rejoin_wave();
    place = __shfl(place, leader);
    if (present) to[place + rank] = entry;
  }
}

/// How many entries with this thread's digit the other blocks hold.
struct OtherBlocks {
  std::uint32_t before = 0;
  std::uint32_t all = 0;
};

/// One block's share of a pass. Each wave takes a consecutive part, and has its own places.
__device__ __forceinline__ void sort_span(const Entry* from, Entry* to, const SortPlan& sort,
                                          std::uint32_t pass, OtherBlocks others) {
  __shared__ Array<Array<std::uint32_t, kDigits>, kMaxBlockWaves> places;
  const std::uint32_t thread = threadIdx.x;
  const std::uint32_t wave_size = warpSize;
  const std::uint32_t waves = kBlockThreads / wave_size;
  const std::uint32_t wave = thread / wave_size;
  const std::uint32_t length = (sort.span + kBlockThreads - 1) / kBlockThreads * wave_size;
  const Span span(blockIdx.x * sort.span + wave * length, length, sort.entries);

  for (std::uint32_t w = 0; w < waves; ++w) places[w][thread] = 0;
  __syncthreads();
  for (std::uint32_t at = span.begin + thread % wave_size; at < span.end; at += wave_size) {
    atomicAdd(&places[wave][digit_of(from[at].key, sort, pass)], 1U);
  }
  __syncthreads();

  std::uint32_t total = others.all;
  for (std::uint32_t w = 0; w < waves; ++w) total += places[w][thread];
  std::uint32_t place = sum_before(total) + others.before;
  for (std::uint32_t w = 0; w < waves; ++w) {
    const std::uint32_t count = places[w][thread];
    places[w][thread] = place;
    place += count;
  }
  __syncthreads();
  move_entries(from, to, span, sort, pass, places[wave]);
}

/// Like the launches that it stands for, pass p reads `even` if p is even, and writes the other.
static __global__ __launch_bounds__(kBlockThreads) void sort_in_one_block(Entry* even, Entry* odd,
                                                                          const SortPlan sort) {
  for (std::uint32_t pass = 0; pass < sort.passes; ++pass) {
    sort_span(pass % 2 == 0 ? even : odd, pass % 2 == 0 ? odd : even, sort, pass, {});
    __syncthreads();
  }
}

struct SortPass {
  SortPlan sort;
  std::uint32_t number;
  const Entry* from;
  Entry* to;
  std::uint32_t* block_counts;
  std::uint32_t* group_counts;  ///< This pass's own, which start as zeros.
};

static __global__ __launch_bounds__(kBlockThreads) void count_digits(const SortPass pass) {
  __shared__ Array<std::uint32_t, kDigits> counts;
  const std::uint32_t thread = threadIdx.x;
  const std::uint32_t block = blockIdx.x;
  const Span span(block * pass.sort.span, pass.sort.span, pass.sort.entries);
  counts[thread] = 0;
  __syncthreads();
  for (std::uint32_t at = span.begin + thread; at < span.end; at += kBlockThreads) {
    atomicAdd(&counts[digit_of(pass.from[at].key, pass.sort, pass.number)], 1U);
  }
  __syncthreads();
  const std::uint32_t count = counts[thread];
  pass.block_counts[block * kDigits + thread] = count;
  if (count > 0) atomicAdd(&pass.group_counts[block / kSortGroupBlocks * kDigits + thread], count);
}

static __global__ __launch_bounds__(kBlockThreads) void sort_by_digit(const SortPass pass) {
  const std::uint32_t digit = threadIdx.x;
  const std::uint32_t block = blockIdx.x;
  const std::uint32_t own_group = block / kSortGroupBlocks;
  OtherBlocks others;
  if (digit >> pass.sort.digit_bits == 0) {
    for (std::uint32_t group = 0; group < pass.sort.groups; ++group) {
      const std::uint32_t count = pass.group_counts[group * kDigits + digit];
      others.all += count;
      others.before += group < own_group ? count : 0;
    }
    others.all -= pass.block_counts[block * kDigits + digit];
    for (std::uint32_t earlier = own_group * kSortGroupBlocks; earlier < block; ++earlier) {
      others.before += pass.block_counts[earlier * kDigits + digit];
    }
  }
  sort_span(pass.from, pass.to, pass.sort, pass.number, others);
}

}  // namespace wavecheck::kernels::indexing
