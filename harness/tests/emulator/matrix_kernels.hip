#include "harness/tests/emulator/matrix_kernels.hpp"

#include <stdexcept>

namespace wavecheck::emulator::tests {
namespace {

constexpr int kLanes = 64;

template <typename T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));

/// The builtins take bf16 as short.
template <typename T, int Size>
struct Mfma {
  static constexpr int kItems = sizeof(T) == 2 ? 4 : 1;
  static constexpr int kSums = Size * Size / kLanes;
  static constexpr int kSize = Size;
  using Factor = Vector<T, kItems>;
  using Sums = Vector<float, kSums>;

  /// For a value that `T` holds exactly.
  __device__ static T narrow(float value) {
    if constexpr (__is_same(T, short)) return static_cast<T>(__builtin_bit_cast(int, value) >> 16);
    return static_cast<T>(value);
  }

  __device__ static Sums run(Factor a, Factor b, Sums c) {
    if constexpr (__is_same(T, float) && Size == 16) {
      return __builtin_amdgcn_mfma_f32_16x16x4f32(a[0], b[0], c, 0, 0, 0);  // mfma
    } else if constexpr (__is_same(T, float)) {
      return __builtin_amdgcn_mfma_f32_32x32x2f32(a[0], b[0], c, 0, 0, 0);  // mfma
    } else if constexpr (__is_same(T, short) && Size == 16) {
      return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0);  // mfma
    } else if constexpr (__is_same(T, short)) {
      return __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(a, b, c, 0, 0, 0);  // mfma
    } else if constexpr (Size == 16) {
      return __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0);  // mfma
    } else {
      return __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, c, 0, 0, 0);  // mfma
    }
  }
};

template <typename M>
__global__ void once(const void* a, const void* b, const void* c, float* d, const int* kept,
                     std::uint64_t active) {
  const unsigned lane = threadIdx.x;
  const auto left = static_cast<const typename M::Factor*>(a)[lane];   // operand
  const auto right = static_cast<const typename M::Factor*>(b)[lane];  // operand
  const auto addend = static_cast<const typename M::Sums*>(c)[lane];   // operand
  typename M::Sums sums = {};
  if (((active >> lane) & 1) != 0) sums = M::run(left, right, addend);
  for (int item = 0; item < M::kSums; ++item) {
    const unsigned at = (lane * M::kSums) + item;
    d[at] = kept[at] != 0 ? sums[item] : 0;
  }
}

template <typename M>
__global__ void tiled(const float* a, const float* b, const float* c, float* d, int side,
                      int depth) {
  constexpr int kGroups = kLanes / M::kSize;
  const int lane = static_cast<int>(threadIdx.x) % kLanes;
  const int group = lane / M::kSize;
  const int top = static_cast<int>(blockIdx.x) * M::kSize;
  const int column = (static_cast<int>(threadIdx.x) / kLanes * M::kSize) + (lane % M::kSize);
  const auto place = [&](int item) {
    return ((top + (((item / 4 * kGroups) + group) * 4) + (item % 4)) * side) + column;
  };
  typename M::Sums sums;
  for (int item = 0; item < M::kSums; ++item) sums[item] = c[place(item)];
  for (int k = group * M::kItems; k < depth; k += kGroups * M::kItems) {
    typename M::Factor left;
    typename M::Factor right;
    for (int item = 0; item < M::kItems; ++item) {
      left[item] = M::narrow(a[((top + (lane % M::kSize)) * depth) + k + item]);
      right[item] = M::narrow(b[((k + item) * side) + column]);
    }
    sums = M::run(left, right, sums);
  }
  for (int item = 0; item < M::kSums; ++item) d[place(item)] = sums[item];
}

template <typename M>
__global__ void repeat(float* d, int* count, int turns) {
  const typename M::Factor ones = M::narrow(1);
  typename M::Sums sums = {};
  for (int turn = 0; turn != turns; ++turn) {
    sums = M::run(ones, ones, M::run(ones, ones, sums));
    count[threadIdx.x] = turn;
  }
  d[threadIdx.x] = sums[0];
}

template <typename T, int Size>
MatrixKernels kernels_of() {
  using M = Mfma<T, Size>;
  return {once<M>, tiled<M>, repeat<M>};
}

}  // namespace

MatrixKernels matrix_kernels(const std::string& name) {
  if (name == "16x16x4_f32") return kernels_of<float, 16>();
  if (name == "32x32x2_f32") return kernels_of<float, 32>();
  if (name == "16x16x16_f16") return kernels_of<_Float16, 16>();
  if (name == "32x32x8_f16") return kernels_of<_Float16, 32>();
  if (name == "16x16x16_bf16") return kernels_of<short, 16>();
  if (name == "32x32x8_bf16") return kernels_of<short, 32>();
  throw std::invalid_argument("no kernels for " + name);
}

__global__ void refused_matrix(float* out, int which) {
  Vector<float, 4> c = {};
  if (which == 1) c = __builtin_amdgcn_mfma_f32_16x16x4f32(1, 1, c, 1, 0, 0);  // refused 1
  if (which == 2) c = __builtin_amdgcn_mfma_f32_16x16x4f32(1, 1, c, 0, 1, 0);  // refused 2
  if (which == 3) c = __builtin_amdgcn_mfma_f32_4x4x1f32(1, 1, c, 2, 4, 0);    // refused 3
  out[threadIdx.x] = c[0];
}

}  // namespace wavecheck::emulator::tests
