#include <hip/hip_fp16.h>

#include <tuple>
#include <utility>

#include "harness/base/hash.hpp"
#include "harness/tests/emulator/generated_kernels.hpp"

namespace wavecheck::emulator::tests {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr std::size_t kKernels = 120;
constexpr int kSharedBytes = 4096;
constexpr int kPrivateWords = 4;

/// Choice number `Number` of a piece of code.
template <uint64_t Seed, uint64_t Number>
constexpr uint64_t kDraw = mix(Seed, Number);

template <typename Item, int Count>
struct alignas(sizeof(Item) * Count) Pack {
  static constexpr int kCount = Count;
  Item items[Count];
};

using Packs = std::tuple<Pack<uint32_t, 1>, Pack<uint32_t, 1>, Pack<std::uint16_t, 1>,
                         Pack<std::uint8_t, 1>, Pack<uint64_t, 1>, Pack<uint32_t, 2>,
                         Pack<uint32_t, 4>, Pack<std::uint16_t, 8>, Pack<std::uint16_t, 2>,
                         Pack<std::uint8_t, 4>, Pack<std::uint8_t, 16>, Pack<uint64_t, 2>>;
template <uint64_t Seed>
using PackOf = std::tuple_element_t<Seed % std::tuple_size_v<Packs>, Packs>;

struct State {
  GeneratedArguments given;
  void* shared;
  uint32_t* own;
  int thread;    ///< In its block.
  int position;  ///< In the grid.
  int turn;
  uint32_t value;
  uint32_t other;
};

__device__ int block_threads() {
  return static_cast<int>(blockDim.x * blockDim.y);
}

/// Any number that is not negative, as a rule.
template <uint64_t Seed>
__device__ int any_index(const State& state) {
  constexpr uint64_t kKind = Seed % 12;
  constexpr int kSmall = 1 + (kDraw<Seed, 0> % 17);
  const int base = kDraw<Seed, 1> % 2 == 0 ? state.thread : state.position;
  if constexpr (kKind < 3) return base + state.turn;
  if constexpr (kKind == 3) return base * kSmall;
  if constexpr (kKind == 4) return (base / 16) + state.turn;
  if constexpr (kKind == 5) return (base % 16) + (16 * state.turn);
  if constexpr (kKind == 6) return base ^ kSmall;
  if constexpr (kKind == 7)
    return (base % state.given.extent * kSmall) + (base / state.given.extent);
  if constexpr (kKind == 8) return state.turn + kSmall;
  if constexpr (kKind == 9) return static_cast<int>(state.value >> 8);
  if constexpr (kKind == 10) return base * state.given.factor;
  return static_cast<int>(static_cast<long long>(base) * kSmall / state.given.extent);
}

/// Another for each `number` below `count`, and below that too.
template <uint64_t Seed>
__device__ int own_index(int number, int count) {
  constexpr uint64_t kKind = Seed % 6;
  if constexpr (kKind == 0) return count - 1 - number;
  if constexpr (kKind == 1)
    return count % 8 == 0 ? (number % 8 * (count / 8)) + (number / 8) : number;
  if constexpr (kKind == 2) return (number ^ 5) < count ? number ^ 5 : number;
  return number;
}

template <typename Items>
__device__ void read(State& state, const void* memory, int index) {
  const Items pack = static_cast<const Items*>(memory)[index];
  for (const auto item : pack.items)
    state.value = (state.value * 3) + item + (uint64_t{item} >> 32);
}

template <typename Items>
__device__ void write(const State& state, void* memory, int index) {
  Items pack;
  for (int i = 0; i < Items::kCount; ++i) pack.items[i] = uint64_t{state.value} * (i + 1);
  static_cast<Items*>(memory)[index] = pack;
}

template <uint64_t Seed>
__device__ void compute(State& state) {
  constexpr uint64_t kKind = Seed % 12;
  const float real = static_cast<float>(static_cast<int>(state.value)) * 0x1p-27F;
  const auto take = [&](float result) { state.value += __float_as_uint(result); };
  if constexpr (kKind == 0) take(expf(real) + exp2f(state.value % 7 == 0 ? -INFINITY : real * 12));
  if constexpr (kKind == 1) take(logf(real) + log2f(real * real) + rsqrtf(real));
  if constexpr (kKind == 2) take(sinf(real) * cosf(__uint_as_float(state.value)));
  if constexpr (kKind == 3) take(tanhf(real) + erff(real) + floorf(real) + rintf(real));
  if constexpr (kKind == 4) take(__half2float(__ushort_as_half(state.value)));
  if constexpr (kKind == 5)
    state.value += __half_as_ushort(__float2half(real)) +
                   __half_as_ushort(__float2half(__uint_as_float(state.value)));
  if constexpr (kKind == 6) state.value += (state.value >> 1) / state.given.extent;
  if constexpr (kKind == 7) state.value += static_cast<int>(state.value) % state.given.extent;
  if constexpr (kKind == 8) state.value += __shfl_xor(state.value, 1 << (kDraw<Seed, 0> % 5));
  if constexpr (kKind == 9) state.value += __shfl_up(state.value, 1 + state.turn);
  if constexpr (kKind == 10) state.value += state.other;
  if constexpr (kKind == 11) state.other = state.value % 3 == 0 ? state.value : state.thread;
}

template <uint64_t Seed>
__device__ bool holds(const State& state) {
  constexpr uint64_t kKind = Seed % 5;
  if constexpr (kKind == 0) return state.thread < state.given.extent;
  if constexpr (kKind == 1) return state.thread % 3 != 0;
  if constexpr (kKind == 2) return (state.value & 4) != 0;
  if constexpr (kKind == 3) return state.thread == 0;
  return (blockIdx.x + state.turn) % 2 == 0;
}

template <uint64_t Kernel, uint64_t Seed, int Depth, bool Diverges>
__device__ void run_statements(State& state);

/// One in eight slips from what would be right.
template <uint64_t Kernel, uint64_t Seed, int Depth, bool Diverges>
__device__ void run_statement(State& state) {
  constexpr uint64_t kKind = Seed % (Depth < 2 ? 16 : 12);
  constexpr bool kSlips = kDraw<Seed, 0> % 8 == 0;
  constexpr uint64_t kInner = kDraw<Seed, 1>;
  using Items = PackOf<kDraw<Seed, 2>>;
  using Own = PackOf<kDraw<Kernel, 0>>;
  constexpr int kShared = kSharedBytes / sizeof(Own);
  const int threads = state.given.threads;
  const int mine = own_index<kDraw<kSlips ? Seed : Kernel, 3>>(state.position, threads);
  if constexpr (kKind < 2) {
    const int index = any_index<kInner>(state);
    read<Items>(state, state.given.in, kSlips ? index : index % threads);
  } else if constexpr (kKind == 2) {
    write<Own>(state, state.given.scratch, kSlips && kInner % 2 == 0 ? mine / 2 : mine);
    read<Own>(state, state.given.scratch, mine);
  } else if constexpr (kKind == 3) {
    read<Own>(state, state.given.scratch, kSlips ? any_index<kInner>(state) % threads : mine);
  } else if constexpr (kKind < 7 && (kSlips || !Diverges)) {
    const int count = min(block_threads(), kShared);
    if constexpr (kDraw<Seed, 4> % 3 == 0) {
      // Several waves store the same values, unless they slip.
      State copy = state;
      copy.value = kSlips ? state.thread / 128 : state.turn;
      write<Own>(copy, state.shared, own_index<kInner>(state.thread % 64, 64));
      if constexpr (kDraw<Seed, 5> % 4 != 0) __syncthreads();
    }
    if (state.thread < count)
      write<Own>(state, state.shared, own_index<kInner>(state.thread, count));
    if constexpr (!kSlips || kInner % 3 != 0) __syncthreads();
    read<Own>(state, state.shared, any_index<kInner>(state) % (kSlips ? kShared : count));
    if constexpr (!kSlips || kInner % 3 != 1) __syncthreads();
  } else if constexpr (kKind == 7) {
    state.own[state.turn % kPrivateWords] = state.value;
    state.value += state.own[kSlips ? state.thread % kPrivateWords : state.turn % kPrivateWords];
  } else if constexpr (kKind == 8 && kSlips) {
    atomicAdd(static_cast<uint32_t*>(state.given.scratch) + (state.position / 64), state.value);
  } else if constexpr (kKind < 12) {
    compute<kInner>(state);
  } else if constexpr (kKind < 14) {
    if (holds<kInner>(state)) run_statements<Kernel, kInner, Depth + 1, true>(state);
  } else {
    for (int turn = 0; turn < state.given.turns; ++turn) {
      state.turn = turn;
      run_statements<Kernel, kInner, Depth + 1, Diverges>(state);
    }
  }
}

template <uint64_t Kernel, uint64_t Seed, int Depth, bool Diverges>
__device__ void run_statements(State& state) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (run_statement<Kernel, kDraw<Seed, 100 + I>, Depth, Diverges>(state), ...);
  }(std::make_index_sequence<Depth == 0 ? 5 : 2>());
}

template <uint64_t Seed>
__global__ void generated(GeneratedArguments given) {
  __shared__ Pack<uint32_t, 4> shared[kSharedBytes / 16];
  uint32_t own[kPrivateWords];
  State state;  // NOLINT(*-member-init): `other` may stay unset.
  state.given = given;
  state.shared = shared;
  state.own = own;
  state.thread = static_cast<int>((threadIdx.y * blockDim.x) + threadIdx.x);
  state.position = (static_cast<int>(blockIdx.x) * block_threads()) + state.thread;
  state.turn = 0;
  state.value = static_cast<uint32_t>(state.position) * 2654435761U;
  if (kDraw<Seed, 1> % 4 != 0 || state.thread < given.extent) state.other = state.thread;
  run_statements<Seed, Seed, 0, false>(state);
  const int place = own_index<kDraw<Seed, 2>>(state.position, given.threads);
  if (kDraw<Seed, 4> % 3 != 0 || state.thread < given.extent)
    write<PackOf<kDraw<Seed, 5>>>(state, given.out, place);
}

}  // namespace

std::vector<GeneratedKernel> generated_kernels() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return std::vector<GeneratedKernel>{generated<kDraw<1, I>>...};
  }(std::make_index_sequence<kKernels>());
}

__global__ void count_odd_words(const uint32_t* words, uint32_t* count) {
  if (words[(blockIdx.x * blockDim.x) + threadIdx.x] % 2 != 0) atomicAdd(count, 1);
}

}  // namespace wavecheck::emulator::tests
