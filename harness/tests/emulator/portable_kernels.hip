#include "harness/tests/emulator/portable_kernels.hpp"

#include <hip/hip_fp16.h>

namespace wavecheck::emulator::tests {
namespace {

__device__ __noinline__ int twice_plus(int x, int* calls) {
  ++*calls;
  return x < 0 ? 0 : (2 * x) + 1;
}

struct Pair {
  int low;
  float high;
};

__device__ Pair split(int x) {
  const int quotient = x / 4;
  return {x % 4, static_cast<float>(quotient)};
}

}  // namespace

__global__ void positions(int* out) {
  const unsigned block = (((blockIdx.z * gridDim.y) + blockIdx.y) * gridDim.x) + blockIdx.x;
  const unsigned thread = (((threadIdx.z * blockDim.y) + threadIdx.y) * blockDim.x) + threadIdx.x;
  const unsigned index = (block * blockDim.x * blockDim.y * blockDim.z) + thread;
  out[index] = static_cast<int>(index);
}

__global__ void collatz_steps(const int* in, int* out, int count) {
  const int i = static_cast<int>(threadIdx.x);
  if (i >= count) return;
  int steps = 0;
  for (int n = in[i]; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : (3 * n) + 1;
  out[i] = steps;
}

__global__ void fibonacci_swap(int* out) {
  int a = 0;
  int b = 1;
  int x = 7;
  int y = 9;
  for (unsigned i = 0; i < threadIdx.x; ++i) {
    const int sum = a + b;
    a = b;
    b = sum;
    const int held = x;
    x = y;
    y = held;
  }
  out[threadIdx.x] = (a * 10) + x;
}

__global__ void nested_exits(int* out) {
  const int t = static_cast<int>(threadIdx.x);
  int total = 0;
  for (int i = 0; i <= t; ++i) {
    if (i == 2) continue;
    for (int j = 0;; ++j) {
      if (j > i) break;
      total += j;
      if (total > 20) {
        out[t] = -((i * 10) + j);
        return;
      }
    }
  }
  out[t] = total;
}

__global__ void switch_with_fallthrough(int* out) {
  int value = 0;
  switch (threadIdx.x) {
    case 0: value += 1; [[fallthrough]];
    case 1: value += 10; break;
    case 3:
    case 4: value = 100; break;
    case 5: return;
    default: value = -1;
  }
  out[threadIdx.x] = value;
}

__global__ void through_calls(int* out) {
  int calls = 0;
  const auto again = [&](int x) { return twice_plus(twice_plus(x, &calls), &calls); };
  const Pair pair = split(again(static_cast<int>(threadIdx.x) - 1));
  out[threadIdx.x] = (calls * 100) + (static_cast<int>(pair.high) * 10) + pair.low;
}

__global__ void divide_32(const int* a, const int* b, int* out) {
  const unsigned t = threadIdx.x;
  out[4 * t] = a[t] / b[t];
  out[(4 * t) + 1] = a[t] % b[t];
  out[(4 * t) + 2] = static_cast<int>(static_cast<unsigned>(a[t]) / static_cast<unsigned>(b[t]));
  out[(4 * t) + 3] = a[t] >> 1;
}

__global__ void divide_64(const std::int64_t* a, const std::int64_t* b, std::int64_t* out) {
  const unsigned t = threadIdx.x;
  out[3 * t] = a[t] / b[t];
  out[(3 * t) + 1] = a[t] % b[t];
  out[(3 * t) + 2] = a[t] >> 33;
}

__global__ void narrow_integers(const std::int8_t* a, const std::uint16_t* b, int* out) {
  const unsigned t = threadIdx.x;
  // NOLINTBEGIN(bugprone-signed-char-misuse): sign extension is what is tested.
  out[3 * t] = a[t];
  out[(3 * t) + 1] = static_cast<std::int8_t>(a[t] + 100);
  // NOLINTEND(bugprone-signed-char-misuse)
  out[(3 * t) + 2] = static_cast<std::uint16_t>(b[t] * 3) + static_cast<std::int16_t>(b[t]);
}

__global__ void bit_functions(const unsigned* in, unsigned* out) {
  const unsigned x = in[0];
  const unsigned y = in[1];
  out[0] = __popc(x);
  out[1] = __clz(static_cast<int>(x));
  out[2] = __ffs(static_cast<int>(x));
  out[3] = __brev(x);
  out[4] = __umulhi(x, y);
  out[5] = __mulhi(static_cast<int>(x), static_cast<int>(y));
  out[6] = __byte_perm(x, y, 0x7140);
  out[7] = __funnelshift_l(x, y, 8);
  out[8] = __funnelshift_r(x, y, 8);
  out[9] = __umul24(x, 16);
  out[10] = min(x, y);
  out[11] = max(static_cast<int>(x), static_cast<int>(y));
}

__global__ void wide_products(const std::uint64_t* in, std::uint64_t* out) {
  const std::uint64_t x = in[0];
  const std::uint64_t y = in[1];
  out[0] = x * y;
  out[1] = __umul64hi(x, y);
  out[2] = static_cast<std::uint64_t>((static_cast<unsigned __int128>(x) * y) >> 64);
  out[3] = __popcll(x);
  out[4] = __clzll(static_cast<long long>(y));
}

__global__ void exact_floats(const float* in, float* out) {
  const float x = in[threadIdx.x];
  out += 10 * threadIdx.x;
  out[0] = floorf(x);
  out[1] = ceilf(x);
  out[2] = rintf(x);
  out[3] = roundf(x);
  out[4] = fabsf(x);
  out[5] = copysignf(3, -x);
  out[6] = fminf(x, nanf(""));
  out[7] = fmodf(x, 2);
  out[8] = sqrtf(x * x);
  // Only a fused operation keeps the last bit of this product.
  out[9] = fmaf((x / x) + 0x1p-12F, 1 + 0x1p-12F, -1 - 0x1p-11F);
}

__global__ void transcendentals(const float* in, float* out) {
  const float x = in[0];
  sincosf(x, &out[0], &out[1]);
  out[2] = expf(x);
  out[3] = exp2f(x);
  out[4] = logf(x);
  out[5] = log2f(x);
  out[6] = powf(10000, -x);
  out[7] = tanhf(x);
  out[8] = rsqrtf(x);
  out[9] = __expf(x);
  out[10] = erff(x);
  out[11] = static_cast<float>(cos(static_cast<double>(x)));
  int exponent = 0;
  out[12] = frexpf(x * 24, &exponent);
  out[13] = ldexpf(x, exponent);
}

__global__ void float_tests(const float* in, int* out) {
  const float x = in[threadIdx.x];
  out[threadIdx.x] = (isnan(x) ? 1 : 0) + (isinf(x) ? 10 : 0) + (x < 1 ? 100 : 0) +
                     (!(x >= 1) ? 1000 : 0) + (x != 0 ? 10000 : 0);
}

__global__ void conversions(const double* in, std::int64_t* out) {
  const double x = in[threadIdx.x];
  out += 3 * threadIdx.x;
  out[0] = static_cast<std::int64_t>(x);
  out[1] = static_cast<std::int64_t>(static_cast<float>(out[0]));
  out[2] = __float_as_uint(static_cast<float>(x));
}

__global__ void round_to_half(const float* in, std::uint16_t* bits, float* back) {
  const __half half = __float2half(in[threadIdx.x]);
  bits[threadIdx.x] = __half_as_ushort(half);
  back[threadIdx.x] = __half2float(half);
}

__global__ void half_arithmetic(const float* in, float* out) {
  const __half a = __float2half(in[0]);
  const __half b = __float2half(in[1]);
  const __half2 pair = __hmul2(__halves2half2(a, b), __halves2half2(b, b));
  out[0] = __half2float(__hadd(a, b));
  out[1] = __half2float(__hfma(a, b, b));
  out[2] = __low2float(pair);
  out[3] = __high2float(pair);
}

__global__ void scaled_copy(float* out, const float* in, float scale, int count) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i < count) out[i] = scale * in[i];
}

void launch_scaled_copy(float* out, const float* in, float scale, int count, hipStream_t stream) {
  scaled_copy<<<(count + 255) / 256, 256, 0, stream>>>(out, in, scale, count);
}

__global__ void table_lookup(Table table, std::int64_t* out) {
  out[threadIdx.x] = (table.entries[5 - threadIdx.x] * table.scale) + table.tag + *table.extra;
}

__global__ void changed_argument(Table table, std::int64_t* out) {
  table.entries[threadIdx.x] = 0;
  for (const std::int64_t entry : table.entries) out[threadIdx.x] += entry;
}

__global__ void private_sort(const int* in, int* out) {
  int values[4];
  for (int i = 0; i < 4; ++i) {
    int at = i;
    const int value = in[(4 * threadIdx.x) + i];
    for (; at > 0 && values[at - 1] > value; --at) values[at] = values[at - 1];
    values[at] = value;
  }
  for (unsigned i = 0; i < 4; ++i) out[(4 * threadIdx.x) + i] = values[(i + threadIdx.x) % 4];
}

__global__ void reverse_quads(const Quad* in, Quad* out, int count) {
  const int i = static_cast<int>(threadIdx.x);
  const Quad quad = in[i];
  Quad reversed;
  for (int k = 0; k < 8; ++k) reversed.values[k] = quad.values[7 - k];
  out[count - 1 - i] = reversed;
}

__global__ void copy_and_clear(char* data, int size) {
  char* row = data + (8 * threadIdx.x);
  memcpy(row + 4, row, size + threadIdx.x);
  memset(row, '-', size + threadIdx.x);
}

__global__ void through_pointers(int* const* rows, int* out) {
  out[threadIdx.x] = rows[threadIdx.x % 2][threadIdx.x / 2]++;
}

__constant__ int weights[4];
__device__ int visits = 40;
__device__ const short kPrimes[4] = {2, 3, 5, 7};

__global__ void use_variables(int* out) {
  out[threadIdx.x] = weights[threadIdx.x] * kPrimes[threadIdx.x];
  atomicAdd(&visits, 1);
}

hipError_t set_weights(const int* four) {
  return hipMemcpyToSymbol(HIP_SYMBOL(weights), four, sizeof weights);
}

hipError_t get_visits(int* count) {
  return hipMemcpyFromSymbol(count, HIP_SYMBOL(visits), sizeof visits);
}

__global__ void tree_sum(const int* in, int* out) {
  __shared__ int partial[256];
  const unsigned t = threadIdx.x;
  partial[t] = in[(blockIdx.x * blockDim.x) + t];
  __syncthreads();
  for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void reverse_in_shared(int* data) {
  extern __shared__ int staged[];
  __shared__ int bonus;
  if (threadIdx.x == blockDim.x - 1) bonus = 1000;
  staged[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x] + bonus;
}

__global__ void early_return(int* out) {
  __shared__ int value;
  if (threadIdx.x >= 128) return;
  if (threadIdx.x == 127) value = 5;
  __syncthreads();
  if (threadIdx.x == 0) *out = value;
}

__global__ void block_votes(int* out) {
  const int count = __syncthreads_count(threadIdx.x % 3 == 0);
  const int all = __syncthreads_and(threadIdx.x < 199);
  const int any = __syncthreads_or(threadIdx.x == 199);
  if (threadIdx.x != 0) return;
  out[0] = count;
  out[1] = all != 0;
  out[2] = any != 0;
}

__global__ void shuffles(int* out) {
  const int t = static_cast<int>(threadIdx.x);
  out[t] = __shfl(t, 1, 4);
  out[t + 64] = __shfl_up(t, 1, 4);
  out[t + 128] = __shfl_down(t, 2, 4);
  out[t + 192] = __shfl_xor(t, 4, 4);
}

__global__ void wave_sum(const double* in, double* out) {
  double sum = in[threadIdx.x];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_xor(sum, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(out, sum);
}

__global__ void wave_votes(int* out) {
  const unsigned lane = threadIdx.x % warpSize;
  const unsigned long long mask = __ballot(lane == 1 || lane == 4);
  const int odd = __popcll(__ballot(lane % 2 == 1));
  const int any = __any(lane == 3);
  const int all = __all(lane != 3);
  if (lane != 0) return;
  atomicOr(&out[0], static_cast<int>(mask));
  atomicAdd(&out[1], odd);
  atomicOr(&out[2], any);
  atomicOr(&out[3], all);
}

__global__ void integer_atomics(int* cells, unsigned* counters, unsigned long long* wide) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  atomicAdd(&cells[0], i);
  atomicSub(&cells[1], 2);
  atomicMin(&cells[2], 50 - i);
  atomicMax(&cells[3], i - 50);
  atomicOr(&cells[4], 1 << (i % 8));
  atomicAnd(&cells[5], ~(1 << (i % 4)));
  atomicXor(&cells[6], i + 1);
  atomicAdd(&cells[8], atomicExch(&cells[7], 3));
  atomicInc(&counters[0], 6);
  atomicDec(&counters[1], 6);
  atomicAdd(wide, 1ULL << 32);
}

__global__ void float_atomics(float* sum, double* wide_sum, int* product_bits) {
  atomicAdd(sum, 0.5F);
  atomicAdd(wide_sum, static_cast<double>(threadIdx.x));
  int seen = *product_bits;
  for (int expected = ~seen; expected != seen;) {
    expected = seen;
    seen = atomicCAS(product_bits, expected, __float_as_int(__int_as_float(expected) * 2));
  }
}

__global__ void shared_histogram(const int* in, int* out) {
  __shared__ int bins[3];
  if (threadIdx.x < 3) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x] % 3], 1);
  __syncthreads();
  if (threadIdx.x < 3) out[threadIdx.x] = bins[threadIdx.x];
}

}  // namespace wavecheck::emulator::tests
