// The third stage: cut each run into the chunks of its summation tree. Device code only.
//
// Level 0 cuts a run after every 32nd entry, level 1 after every 32nd of those chunks, and so on up
// to a single root. Cuts count from the run's own start, so its neighbours cannot move them.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/indexing/keys.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {

/// Where an entry stands in its run.
struct Standing {
  std::uint32_t start = 0;  ///< Of the run.
  std::uint32_t rank = 0;
  bool is_last = false;
};

/// Exact for an entry that may end a chunk. Any other gets rank 0, which saves a search.
__device__ __forceinline__ Standing standing_of(const Entry* entries, std::uint32_t count,
                                                std::uint32_t at, std::uint64_t key) {
  const bool is_last = at + 1 == count || entries[at + 1].key != key;
  if (at == 0 || entries[at - 1].key != key) return {at, 0, is_last};
  const std::uint32_t chunk_back = at < kChunkTerms ? 0 : at - (kChunkTerms - 1);
  const bool is_deep = entries[chunk_back].key == key;
  if (!is_deep && !is_last) return {at, 0, false};

  std::uint32_t low = is_deep ? 0 : chunk_back + 1;
  std::uint32_t high = is_deep ? chunk_back : at - 1;
  while (low < high) {
    const std::uint32_t middle = (low + high) / 2;
    const bool inside = entries[middle].key == key;
    low = inside ? low : middle + 1;
    high = inside ? middle : high;
  }
  return {low, at - low, is_last};
}

/// A level's chunk covers up to 2 to this power of entries.
__device__ __forceinline__ std::uint32_t reach_bits(int level) {
  return (level + 1) * kChunkBits;
}

/// The number of a run's first partial sum at a level. Only a run of x > 1 full chunks has partial
/// sums. It has ceil(x) <= floor(2x) of them, so numbers at twice the chunks' rate never collide.
__device__ __forceinline__ std::uint32_t first_partial(std::uint32_t start, int level) {
  return static_cast<std::uint32_t>(std::uint64_t{start} * 2 >> reach_bits(level));
}

/// If this is false at one level, it is false at all those above.
__device__ __forceinline__ bool ends_chunk(const Standing& entry, int level) {
  if (entry.is_last) return level == 0 || entry.rank >> reach_bits(level - 1) != 0;
  return ((entry.rank + 1) & ((std::uint64_t{1} << reach_bits(level)) - 1)) == 0;
}

__device__ __forceinline__ Chunk chunk_ending_at(const Standing& entry, int level,
                                                 std::int64_t row) {
  const std::uint32_t term = entry.rank >> (level * kChunkBits);
  const std::uint32_t number = term / kChunkTerms;
  const bool is_root = entry.is_last && number == 0;
  const std::uint32_t first_term = level == 0 ? entry.start : first_partial(entry.start, level - 1);
  return {is_root ? row : first_partial(entry.start, level) + number,
          first_term + number * kChunkTerms, static_cast<std::uint16_t>(term % kChunkTerms + 1),
          is_root};
}

/// One thread an entry: a chunk's last entry lists it. The order of a list may vary from run to
/// run, and no sum depends on it. After a bad index the lists stay empty, so nothing is written.
static __global__ __launch_bounds__(kBlockThreads) void list_chunks(
    const Indices indices, const Entry* __restrict__ entries, const Array<Chunk*, kMaxLevels> lists,
    Status* status) {
  __shared__ std::uint32_t block_chunks;
  __shared__ std::uint32_t block_start;
  if (status->bad_position != 0) return;
  if (threadIdx.x == 0) block_chunks = 0;
  __syncthreads();

  const std::uint32_t at = blockIdx.x * kBlockThreads + threadIdx.x;
  Standing entry;
  std::int64_t row = 0;
  if (at < indices.walk.size) {
    const std::uint64_t key = entries[at].key;
    entry = standing_of(entries, indices.walk.size, at, key);
    if (entry.is_last) row = row_offset(indices, key);
  }

  // Level 0 may have a chunk for every entry, so a block takes its places in that list at once.
  const bool lists_any = ends_chunk(entry, 0);
  const std::uint32_t place = lists_any ? atomicAdd(&block_chunks, 1U) : 0;
  __syncthreads();
  if (threadIdx.x == 0) block_start = atomicAdd(&status->chunks[0], block_chunks);
  __syncthreads();
  if (!lists_any) return;
  lists[0][block_start + place] = chunk_ending_at(entry, 0, row);
  for (int level = 1; level < kMaxLevels && ends_chunk(entry, level); ++level) {
    lists[level][atomicAdd(&status->chunks[level], 1U)] = chunk_ending_at(entry, level, row);
  }
}

}  // namespace wavecheck::kernels::indexing
