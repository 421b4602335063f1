// The last stage, one launch a level: add up each chunk. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include "kernels/common/formats.hpp"
#include "kernels/indexing/plan.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {

struct SumJob {
  Piece piece;
  SumGrid grid;
  const std::uint32_t* chunk_count;
  const Chunk* chunks;
  const Entry* entries;  ///< Read at level 0 only.
  const void* terms;     ///< The values, or the partial sums of the level below.
  std::uint32_t* partials;
  void* dst;
};

/// What a kernel reads, and how.
enum class Terms : std::uint8_t { whole_values, values, partials };

/// Where a lane's columns lie within a slice.
using Offsets = Array<std::int64_t, kThreadColumns>;

struct Lane {
  int columns = 0;
  Offsets dst{};
  Offsets terms{};
  Offsets partial{};
};

template <Terms Kind>
__device__ __forceinline__ Lane locate_lane(const SumJob& job, std::uint32_t number) {
  constexpr bool kWhole = Kind == Terms::whole_values;
  const Piece& piece = job.piece;
  Lane lane;
#pragma unroll
  for (int k = 0; k < (kWhole ? 1 : kThreadColumns); ++k) {
    const std::uint32_t column = kWhole ? number * kThreadColumns : number + k * job.grid.lanes;
    if (column >= piece.walk.size) continue;
    lane.columns = k + 1;
    lane.dst[k] = piece.dst_start + piece.walk.offset(column, piece.dst_strides);
    lane.terms[k] = Kind == Terms::partials
                        ? column
                        : piece.value_start + piece.walk.offset(column, piece.value_strides);
    lane.partial[k] = column;
  }
  return lane;
}

/// A lane's elements of one slice. clang keeps a native vector in one piece, and nvcc an aligned
/// struct.
template <typename Bits>
struct Columns {
#ifdef __HIP_PLATFORM_NVIDIA__
  struct alignas(sizeof(Bits) * kThreadColumns) Vector : Array<Bits, kThreadColumns> {};
#else
  using Vector = Bits __attribute__((ext_vector_type(kThreadColumns)));
#endif
  Vector bits{};

  template <bool Whole>
  __device__ __forceinline__ void load(const Bits* slice, const Offsets& offsets, int count) {
    if constexpr (Whole) {
      bits = *reinterpret_cast<const Vector*>(slice + offsets[0]);
    } else {
#pragma unroll
      for (int k = 0; k < kThreadColumns; ++k) {
        if (k < count) bits[k] = slice[offsets[k]];
      }
    }
  }

  template <bool Whole>
  __device__ __forceinline__ void store(Bits* slice, const Offsets& offsets, int count) const {
    if constexpr (Whole) {
      *reinterpret_cast<Vector*>(slice + offsets[0]) = bits;
    } else {
#pragma unroll
      for (int k = 0; k < kThreadColumns; ++k) {
        if (k < count) slice[offsets[k]] = bits[k];
      }
    }
  }
};

/// Of two NaNs, an addition keeps the one that the compiler happened to put first.
__device__ __forceinline__ float with_one_nan(float value) {
  constexpr std::uint32_t kInfinity = 0x7f800000;
  constexpr std::uint32_t kNan = 0x7fffffff;  // Also every bit but the sign.
  const std::uint32_t bits = __float_as_uint(value);
  return __uint_as_float((bits & kNan) > kInfinity ? kNan : bits);
}

template <typename Format, Terms Kind>
__device__ __forceinline__ void sum_chunk(const SumJob& job, const Lane& lane, const Chunk chunk) {
  constexpr bool kWhole = Kind == Terms::whole_values;
  using Term = std::conditional_t<Kind == Terms::partials, Fp32, Format>;
  const std::int64_t width = job.piece.walk.size;
  auto* const dst = static_cast<typename Format::Bits*>(job.dst);

  // Loaded first, so that its latency overlaps that of the terms.
  Columns<typename Format::Bits> row;
  if (chunk.is_root) row.template load<kWhole>(dst + chunk.target, lane.dst, lane.columns);

  // Adding -0 changes nothing, whereas +0 would lose the sign of a sum of negative zeros.
  Array<float, kThreadColumns> sums{{-0.0F, -0.0F, -0.0F, -0.0F}};
#pragma unroll 4
  for (std::uint32_t at = chunk.first; at < chunk.first + chunk.terms; ++at) {
    const std::int64_t source = Kind == Terms::partials ? at * width : job.entries[at].source;
    Columns<typename Term::Bits> term;
    term.template load<kWhole>(static_cast<const typename Term::Bits*>(job.terms) + source,
                               lane.terms, lane.columns);
#pragma unroll
    for (int k = 0; k < kThreadColumns; ++k) sums[k] += Term::widen(term.bits[k]);
  }

  if (chunk.is_root) {
#pragma unroll
    for (int k = 0; k < kThreadColumns; ++k) {
      if (!kWhole && k >= lane.columns) continue;
      row.bits[k] = Format::narrow(with_one_nan(Format::widen(row.bits[k]) + sums[k]));
    }
    row.template store<kWhole>(dst + chunk.target, lane.dst, lane.columns);
  } else {
    Columns<Fp32::Bits> partial;
#pragma unroll
    for (int k = 0; k < kThreadColumns; ++k) partial.bits[k] = Fp32::narrow(sums[k]);
    partial.store<kWhole>(job.partials + chunk.target * width, lane.partial, lane.columns);
  }
}

template <typename Format, Terms Kind>
__global__ __launch_bounds__(kBlockThreads) void sum_chunks(const SumJob job) {
  const SumGrid& grid = job.grid;
  const std::uint32_t count = *job.chunk_count;
  std::uint32_t band = blockIdx.x * kBlockThreads + threadIdx.x;
  const std::uint32_t within_band = grid.band_lanes.peel(band);
  const std::uint32_t team = grid.teams.peel(band);
  const std::uint32_t number = band * grid.band_lanes.divisor() + within_band;
  if (team >= count || number >= grid.lanes) return;
  const Lane lane = locate_lane<Kind>(job, number);
  for (std::uint32_t chunk = team; chunk < count; chunk += grid.teams.divisor()) {
    sum_chunk<Format, Kind>(job, lane, job.chunks[chunk]);
  }
}

}  // namespace wavecheck::kernels::indexing
