// What `bench --only emulator` runs: operators as they are commonly written, in blocks of 256
// threads, and kernels that are chosen to be hard on the checkers.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

namespace {

constexpr int kThreads = 256;
constexpr int kTile = 16;

__device__ int thread() {
  return static_cast<int>(threadIdx.x);
}
__device__ int block() {
  return static_cast<int>(blockIdx.x);
}
__device__ int position() {
  return (block() * kThreads) + thread();
}

__device__ float tree_total(float value) {
  __shared__ float partial[kThreads];
  partial[thread()] = value;
  __syncthreads();
  for (int stride = static_cast<int>(blockDim.x) / 2; stride > 0; stride /= 2) {
    if (thread() < stride) partial[thread()] += partial[thread() + stride];
    __syncthreads();
  }
  return partial[0];
}

template <typename Combine>
__device__ float shuffled_total(float value, Combine combine) {
  __shared__ float partial[kThreads / warpSize];
  for (int mask = warpSize / 2; mask > 0; mask /= 2)
    value = combine(value, __shfl_xor(value, mask));
  __syncthreads();
  if (thread() % warpSize == 0) partial[thread() / warpSize] = value;
  __syncthreads();
  value = partial[0];
  for (int wave = 1; wave < kThreads / warpSize; ++wave) value = combine(value, partial[wave]);
  return value;
}

struct alignas(16) Halves {
  static constexpr int kCount = 8;
  __half items[kCount];
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

__global__ void rms_norm(float* y, const float* x, const float* weight, int columns) {
  const float* row = x + (block() * columns);
  float sum = 0;
  for (int i = thread(); i < columns; i += kThreads) sum += row[i] * row[i];
  const float scale = rsqrtf((tree_total(sum) / static_cast<float>(columns)) + 1e-6F);
  for (int i = thread(); i < columns; i += kThreads)
    y[(block() * columns) + i] = row[i] * scale * weight[i];
}

__global__ void layer_norm(Halves* y, const Halves* x, const Halves* weight, int columns) {
  const int packs = columns / Halves::kCount;
  float sum = 0;
  float squares = 0;
  for (int i = thread(); i < packs; i += kThreads) {
    const Halves pack = x[(block() * packs) + i];
    for (const __half item : pack.items) {
      sum += __half2float(item);
      squares += __half2float(item) * __half2float(item);
    }
  }
  const auto add = [](float a, float b) { return a + b; };
  const float mean = shuffled_total(sum, add) / static_cast<float>(columns);
  const float scale =
      rsqrtf((shuffled_total(squares, add) / static_cast<float>(columns)) - (mean * mean) + 1e-5F);
  for (int i = thread(); i < packs; i += kThreads) {
    Halves pack = x[(block() * packs) + i];
    const Halves factors = weight[i];
    for (int j = 0; j < Halves::kCount; ++j) {
      pack.items[j] = __float2half((__half2float(pack.items[j]) - mean) * scale *
                                   __half2float(factors.items[j]));
    }
    y[(block() * packs) + i] = pack;
  }
}

__global__ void softmax(float* y, const float* x, int columns) {
  const float* row = x + (block() * columns);
  float top = -INFINITY;
  for (int i = thread(); i < columns; i += kThreads) top = fmaxf(top, row[i]);
  top = shuffled_total(top, [](float a, float b) { return fmaxf(a, b); });
  float sum = 0;
  for (int i = thread(); i < columns; i += kThreads) sum += expf(row[i] - top);
  sum = shuffled_total(sum, [](float a, float b) { return a + b; });
  for (int i = thread(); i < columns; i += kThreads)
    y[(block() * columns) + i] = expf(row[i] - top) / sum;
}

__global__ void gemm(float* c, const float* a, const float* b, int side) {
  __shared__ float left[kTile][kTile];
  __shared__ float right[kTile][kTile];
  const int down = thread() / kTile;
  const int across = thread() % kTile;
  const int row = (block() / (side / kTile) * kTile) + down;
  const int column = (block() % (side / kTile) * kTile) + across;
  float sum = 0;
  for (int start = 0; start < side; start += kTile) {
    left[down][across] = a[(row * side) + start + across];
    right[down][across] = b[((start + down) * side) + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[down][k] * right[k][across];
    __syncthreads();
  }
  c[(row * side) + column] = sum;
}

__global__ void scan(float* y, const float* x, int columns) {
  __shared__ float totals[kThreads / warpSize];
  float carried = 0;
  for (int start = 0; start < columns; start += kThreads) {
    const int at = (block() * columns) + start + thread();
    float value = x[at];
    for (int step = 1; step < warpSize; step *= 2) {
      const float earlier = __shfl_up(value, step);
      if (thread() % warpSize >= step) value += earlier;
    }
    if (thread() % warpSize == warpSize - 1) totals[thread() / warpSize] = value;
    __syncthreads();
    value += carried;
    for (int wave = 0; wave < kThreads / warpSize; ++wave) {
      if (wave < thread() / warpSize) value += totals[wave];
      carried += totals[wave];
    }
    y[at] = value;
    __syncthreads();
  }
}

__global__ void gather(float* y, const float* table, const long long* rows, int columns) {
  const long long i = position();
  y[i] = table[(rows[i / columns] * columns) + (i % columns)];
}

__global__ void scaled_copy(float* y, const float* x, int count) {
  if (position() < count) y[position()] = 2 * x[position()];
}

__global__ void tree_sum(float* y, const float* x) {
  const float sum = tree_total(x[position()]);
  if (thread() == 0) y[block()] = sum;
}

__global__ void transposed_copy(float* y, const float* x, int side) {
  y[(position() % side * side) + (position() / side)] = x[position()];
}

__global__ void hashed_gather(float* y, const float* x, int count) {
  y[position()] = x[((static_cast<unsigned>(position()) * 2654435761U) >> 8) & (count - 1)];
}

/// The padding of its tiles is never set, and the sums over it are dropped.
__global__ void padded_product(float* y, const float* x, int rows, int columns) {
  __shared__ float left[kTile][kTile + 1];
  __shared__ float right[kTile][kTile + 1];
  const int row = thread() / kTile;
  const int column = thread() % kTile;
  if (row < rows) left[row][column] = x[position()];
  if (column < columns) right[row][column] = x[position()];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < kTile; ++k) sum = fmaf(left[row][k], right[k][column], sum);
  if (row < rows && column < columns) y[(((block() * rows) + row) * columns) + column] = sum;
}
}
#pragma GCC visibility pop
