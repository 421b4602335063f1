// Rotary position embeddings. Each operator turns pairs of channels (u, v) of every head:
//
//   u' = u cos(a) - v sin(a)        v' = v cos(b) + u sin(b)
//
// where a and b are the angles of the two channels at the token's position. The backward direction
// applies the transpose. Arithmetic is fp32, and the bits do not depend on any layout.
//
// For all five:
// - `in` is fp32, fp16 or bf16. `out` has the same dtype and sizes.
// - Every tensor may have any strides, but no two elements of `out` may share an address. `out` is
//   either the same view as `in`, or overlaps no argument.
// - They launch on `stream`, do not wait, and return the launch's status. An empty tensor launches
//   nothing. Arguments outside the contract throw std::invalid_argument.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

/// Which of the r rotating channels make a pair.
enum class RopeStyle : std::uint8_t {
  neox,  ///< i and i + r/2
  gptj,  ///< 2i and 2i + 1
};

/// Of a head's d channels, r rotate and the rest are copied bit for bit. r is even, from 0 to d.
struct RopeOptions {
  RopeStyle style = RopeStyle::neox;
  bool reuse_freqs = false;  ///< Tables have a column for each pair (r/2), not each channel (r).
  bool nope_first = false;   ///< The last r channels rotate, not the first.
};

/// Tables of one shape, both fp32 or both of the input's dtype.
struct CosSin {
  Tensor cos;
  Tensor sin;
};

/// `in` is [s,b,h,d]. `freqs` holds radians: fp32, [at least s, 1, 1, r or r/2].
[[nodiscard]] hipError_t rope(const Tensor& in, const Tensor& freqs, const Tensor& out,
                              const RopeOptions& options, Direction direction, hipStream_t stream);

/// As `rope`, with the cosines and sines given.
[[nodiscard]] hipError_t rope_cached(const Tensor& in, const CosSin& tables, const Tensor& out,
                                     const RopeOptions& options, Direction direction,
                                     hipStream_t stream);

/// `in` is [total,h,d]: packed sequences that start at the rising int32 offsets `cu_seqlens` [b+1].
/// Positions restart in each sequence. The offsets are on the device and cannot be checked without
/// waiting, so a token outside every sequence, or past the last row of `freqs`, gets the angle 0.
[[nodiscard]] hipError_t rope_thd(const Tensor& in, const Tensor& cu_seqlens, const Tensor& freqs,
                                  const Tensor& out, const RopeOptions& options,
                                  Direction direction, hipStream_t stream);

/// An image whose tokens are in row-major order. All four tables have one dtype.
struct RopeImage {
  std::int64_t height = 0;
  std::int64_t width = 0;
  CosSin rows;     ///< [1, at least height, 1, d/2]
  CosSin columns;  ///< [1, at least width, 1, d/2]
};

/// `in` is [b, height * width, h, d], and 4 divides d. The first d/2 channels rotate by the token's
/// row and the others by its column, each half in the NEOX style.
[[nodiscard]] hipError_t rope_2d(const Tensor& in, const RopeImage& image, const Tensor& out,
                                 Direction direction, hipStream_t stream);

/// Pair i of the Q = D/4 in each half of a head turns by position * f0 * base^(-i/Q).
struct CuropeFrequencies {
  double base = 100.0;  ///< Finite and positive.
  double f0 = 1.0;      ///< Finite.
};

/// `in` is [B,N,H,D], and 4 divides D. `positions` is int64 [B,N,2], one for each half of a head.
/// Pass the tokens as both `in` and `out` to rotate them in place.
[[nodiscard]] hipError_t curope(const Tensor& in, const Tensor& positions,
                                const CuropeFrequencies& frequencies, const Tensor& out,
                                Direction direction, hipStream_t stream);

}  // namespace wavecheck::kernels
