#undef NDEBUG
#include "harness/tests/emulator/amd_kernels.hpp"

#include <cassert>

namespace wavecheck::emulator::tests {
namespace {

using Int4 = int __attribute__((ext_vector_type(4)));
using Short8 = short __attribute__((ext_vector_type(8)));

struct Two {
  int first;
  int second;
};

struct Tag {};

__device__ int factorial(int n) {
  return n < 2 ? 1 : n * factorial(n - 1);  // recursion
}

template <typename T, typename Unused>
__global__ void store_one(T* out) {
  out[threadIdx.x] = 1;  // template
}

__device__ int thread_number() {
  return static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
}

__device__ int second_of(const int* values) {
  return values[1];  // helper
}

__device__ int twice_second_of(const int* values) {
  return 2 * second_of(values);
}

__device__ const int kTable[2] = {1, 2};

}  // namespace

extern "C" __device__ int __ockl_no_such_function(int);  // NOLINT(readability-identifier-naming)

__global__ void lockstep_sum(int* out) {
  __shared__ volatile int partial[64];
  const int t = static_cast<int>(threadIdx.x);
  partial[t] = t;
  for (int stride = warpSize / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] = partial[t] + partial[t + stride];
  }
  if (t == 0) *out = partial[0];
}

__global__ void shift_structs_in_lockstep(int* data) {
  auto* pairs = reinterpret_cast<Two*>(data);
  pairs[threadIdx.x + 1] = pairs[threadIdx.x];
}

__global__ void shuffle_from_inactive(int* out) {
  const int t = static_cast<int>(threadIdx.x);
  if (t == 2) return;
  out[t] = __shfl_down(t + 10, 1);
}

__global__ void ballots_in_branches(std::uint64_t* out) {
  const unsigned t = threadIdx.x;
  if (t % 2 == 0) {
    out[0] = __ballot(1);
  } else {
    out[1] = __ballot(t < 8);
  }
  for (unsigned i = 0; i < t % 4; ++i) out[2 + i] = __ballot(1) & 0xff;
  out[5] = __ballot(1);
}

__global__ void first_active_lane(int* out) {
  const int t = static_cast<int>(threadIdx.x);
  if (t >= 3) out[t] = (__builtin_amdgcn_readfirstlane(t) * 100) + static_cast<int>(__lane_id());
}

__global__ void permute_bytes(unsigned high, unsigned low, unsigned* selectors) {
  selectors[threadIdx.x] = __builtin_amdgcn_perm(high, low, selectors[threadIdx.x]);
}

__global__ void round_to_bfloat(const float* in, std::uint16_t* bits, float* sums) {
  const auto value = static_cast<__bf16>(in[threadIdx.x]);
  bits[threadIdx.x] = __builtin_bit_cast(std::uint16_t, value);
  sums[threadIdx.x] = static_cast<float>(static_cast<__bf16>(value + static_cast<__bf16>(1.0F)));
}

__global__ void vector_types(const int* in, int* out) {
  Int4 value = *reinterpret_cast<const Int4*>(in);
  value = value.wzyx * 2;
  const unsigned t = threadIdx.x;
  value[t] = __builtin_bit_cast(Short8, value)[(2 * t) + 1];
  reinterpret_cast<Int4*>(out)[threadIdx.x] = value;
}

__global__ void multiply_add(const float* in, float* out) {
  *out = (in[0] * in[0]) + in[1];
}

#pragma clang diagnostic ignored "-Wsometimes-uninitialized"
__global__ void unset_values(int* out, int count) {
  __shared__ int never_set[2];
  int sometimes_set;
  if (static_cast<int>(threadIdx.x) < count) sometimes_set = 5;
  out[threadIdx.x] = sometimes_set;
  out[threadIdx.x + 2] = never_set[threadIdx.x];
}

__global__ __launch_bounds__(128) void bounded(int* out) {
  __shared__ int staged[256];
  staged[threadIdx.x] = 1;
  *out = staged[0];
}

__global__ void copy_bytes(char* out, const char* in, std::int64_t shift, std::int64_t count) {
  const std::int64_t thread = (std::int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  const std::int64_t i = (std::int64_t{blockIdx.y} * gridDim.x * blockDim.x) + thread;
  if (i < count) out[i] = in[i + shift];  // copy
}

__global__ void copy_in_strides(char* out, const char* in, std::int64_t count) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = (blockIdx.x * blockDim.x) + threadIdx.x; i < count; i += step)
    out[i] = in[i];
}

__global__ void record_order(int* next, int* order) {
  if (threadIdx.x % warpSize != 0) return;
  order[atomicAdd(next, 1)] =
      static_cast<int>(((blockIdx.x * blockDim.x) + threadIdx.x) / warpSize);
}

__global__ void count_threads(unsigned* count) {
  atomicAdd(count, 1);
}

__global__ void set_value(int* out, int value) {
  *out = value;
}

__global__ void two_barriers() {
  __syncthreads();
  __syncthreads();
}

__global__ void copy_strided(int* out, const int* in, int stride) {
  const std::int64_t i = thread_number();
  out[i] = in[i * stride];
}

__global__ void copy_by_fours(int* out, const int* in) {
  const int i = thread_number();
  reinterpret_cast<Int4*>(out)[i] = reinterpret_cast<const Int4*>(in)[i];
}

__global__ void copy_transposed(int* out, const int* in, int side) {
  const int i = thread_number();
  out[i] = in[(i % side * side) + (i / side)];
}

__global__ void copy_in_turns(int* out, const int* in, int turns) {
  const int threads = static_cast<int>(gridDim.x * blockDim.x);
  for (int turn = 0; turn < turns; ++turn) {
    const int i = (turn * threads) + thread_number();
    out[i] = in[i];
  }
}

__global__ void gather(int* out, const int* in, const int* index) {
  const int i = thread_number();
  out[i] = in[index[i]];
}

__global__ void add_arrays(int* out, const int* a, const int* b) {
  const int i = thread_number();
  out[i] = a[i] + b[i];
}

__global__ void read_in_helper(const int* a, const int* b, int* out) {
  out[0] = twice_second_of(a);
  out[1] = twice_second_of(b);  // second call
}

__global__ void read_at(const int* in, std::int64_t index, int* out) {
  *out = in[index];
}

__global__ void dropped_reads(const int* in) {
  for (int i = 0; i < 4; ++i) {
    [[maybe_unused]] const int unused = in[i];  // dropped
  }
}

__global__ void dropped_local_reads(int shared_index, int private_index) {
  __shared__ int tile[4];
  const int own[3] = {};
  [[maybe_unused]] const int first = tile[shared_index];
  [[maybe_unused]] const int second = own[private_index];
}

__global__ void narrow_index(float* out, int row, int stride) {
  out[row * stride] = 1;
}

__global__ void shared_overrun(int* out, int index) {
  __shared__ int first[4];
  __shared__ int second[4];
  second[0] = 1;
  first[index] = 2;
  *out = second[0];
}

__global__ void dynamic_shared_overrun(int* out) {
  extern __shared__ int staged[];
  *out = staged[threadIdx.x];
}

__global__ void private_overrun(int* out, int index) {
  int values[3] = {1, 2, 3};
  values[index] = 0;
  *out = values[0];
}

__global__ void constant_private_overrun(int* out) {
  int values[3] = {1, 2, 3};
  for (int i = 0; i <= 3; ++i) *out += values[i];
}

__global__ void argument_overrun(Strides strides, int index, std::int64_t* out) {
  *out = strides.values[index];
}

__global__ void atomic_overrun(float* out) {
  atomicAdd(&out[threadIdx.x], 1.0F);  // atomic
}

__global__ void write_constant(int index) {
  const_cast<int*>(kTable)[index] = 0;
}

__global__ void failed_assertion(int limit) {
  const int t = static_cast<int>(threadIdx.x);
  assert(t < limit);  // assertion
}

#if defined(__HIP_DEVICE_COMPILE__)
// The attribute lets it compile for a target that has no such instruction.
[[gnu::target("mai-insts")]]
#endif
__device__ static int matrix_product() {
  return static_cast<int>(__builtin_amdgcn_mfma_f32_16x16x4f32(1, 1, {}, 0, 0, 0)[0]);  // mfma
}

__global__ void unsupported(int* out, int which) {
  if (which == 1) asm volatile("s_branch 0");            // assembly
  if (which == 2) *out = __ockl_no_such_function(*out);  // unknown
  if (which == 3) *out = factorial(*out);
  if (which == 4) __builtin_trap();  // trap
  if (which == 5) *out = matrix_product();
}

hipError_t launch_template(float* out) {
  store_one<float, Tag><<<1, 2>>>(out);
  return hipGetLastError();
}

}  // namespace wavecheck::emulator::tests
