#include "harness/tests/emulator/value_kernels.hpp"

#include <algorithm>

// Unset variables are the subject here.
#pragma clang diagnostic ignored "-Wuninitialized"

#define KERNEL(name)                                                                            \
  __global__ void name([[maybe_unused]] const int* in, int* out, [[maybe_unused]] int* scratch, \
                       [[maybe_unused]] int n)

namespace wavecheck::emulator::tests {
namespace {

__device__ int thread() {
  return static_cast<int>(threadIdx.x);
}

/// Only the first `n` words are set.
__device__ const int* staged(const int* in, int n) {
  __shared__ int tile[kValueThreads];
  if (thread() < n) tile[thread()] = in[thread()];
  __syncthreads();
  return tile;
}

KERNEL(unset_global) {
  const int value = scratch[thread()];  // from unset_global
  out[thread()] = value + 1;            // unset_global
}

KERNEL(unset_shared) {
  const int value = staged(in, n)[thread()];                     // from unset_shared
  out[thread()] = __float_as_int(0.0F * __int_as_float(value));  // unset_shared
}

KERNEL(unset_private) {
  int values[8];
  for (int i = 0; i < n % 8; ++i) values[i] = i;
  const int value = values[in[thread()] % 8];  // from unset_private
  out[thread()] = value;                       // unset_private
}

KERNEL(unset_variable) {
  int sum;  // from unset_variable
  for (int i = 0; i < n; ++i) sum += in[i];
  out[thread()] = sum;  // unset_variable
}

KERNEL(unset_index) {
  const int index = staged(in, n)[thread()];  // from unset_index
  out[thread()] = in[index];                  // unset_index
}

KERNEL(unset_masked_index) {
  const int index = scratch[0] & 7;  // from unset_masked_index
  out[thread()] = in[index];         // unset_masked_index
}

KERNEL(unset_first_condition) {
  const int value = staged(in, n)[thread()];              // from unset_first_condition
  if (value > 0 && thread() <= n) scratch[thread()] = 1;  // unset_first_condition
  out[thread()] = 0;
}

KERNEL(unset_shared_index) {
  const int index = scratch[0] & 7;      // from unset_shared_index
  out[thread()] = staged(in, n)[index];  // unset_shared_index
}

KERNEL(decided_by_a_later_condition) {
  const int value = staged(in, n)[thread()];
  out[thread()] = 1;
  if (value >= 0 && thread() < n) out[thread()] = 2;
  const bool is_skipped = value == 5 || value < 0 || thread() >= n;
  if (!is_skipped) out[thread()] += 4;
}

/// All waves read the total, but only the one that then overwrites it uses the value.
KERNEL(total_of_the_first_wave) {
  __shared__ int total;
  if (thread() == 0) total = n;
  __syncthreads();
  const int before = total;
  if (thread() == 0) total = before + 1;
  __syncthreads();
  out[thread()] = total;
}

KERNEL(unset_branch_not_taken) {
  const int flag = scratch[0];      // from unset_branch_not_taken
  if (flag > 0) out[thread()] = 1;  // unset_branch_not_taken
}

KERNEL(unset_choice) {
  const int flag = scratch[0];  // from unset_choice
  const int value = flag > 0 ? in[1] : n * thread();
  out[thread()] = value;  // unset_choice
}

KERNEL(unset_through_memory) {
  __shared__ int relay[kValueThreads];
  relay[thread()] = scratch[thread()] * 3;  // from unset_through_memory
  __syncthreads();
  out[thread()] = relay[thread() ^ 1];  // unset_through_memory
}

KERNEL(unset_half) {
  const int word = scratch[0];              // from unset_half
  out[thread()] = (word << 16) | thread();  // unset_half
}

KERNEL(unset_sum) {
  atomicAdd(out, in[thread()]);  // unset_sum
}

KERNEL(unset_copy) {
  __builtin_memcpy(out + 4 * thread(), scratch + 4 * thread(), n % 16);  // unset_copy
}

KERNEL(inactive_in_sum) {
  if (thread() >= n) return;
  int sum = in[thread()];
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_down(sum, distance);  // from inactive_in_sum
  }
  if (thread() == 0) *out = sum;  // inactive_in_sum
}

KERNEL(inactive_index) {
  if (thread() == 0) return;
  const int index = __shfl(in[thread()], 0);  // from inactive_index
  out[thread()] = in[index];                  // inactive_index
}

KERNEL(overflow_in_bounds) {
  const int offset = in[4] * (1 << 30);   // from overflow_in_bounds
  out[thread()] = in[offset + thread()];  // overflow_in_bounds
}

KERNEL(overflow_through_a_loop) {
  int offset = 0;
  for (int i = 0; i < in[4]; ++i) offset += 1 << 30;  // from overflow_through_a_loop
  const std::int64_t chosen = thread() < n ? thread() : offset;
  out[thread()] = in[chosen];  // overflow_through_a_loop
}

KERNEL(overflow_of_64_bits) {
  const std::int64_t offset = in[4] * (std::int64_t{1} << 62);  // from overflow_of_64_bits
  out[thread()] = in[offset];                                   // overflow_of_64_bits
}

KERNEL(overflow_shuffled) {
  const int offset = in[thread()] * (1 << 30);  // from overflow_shuffled
  out[thread()] = in[__shfl(offset, 4)];        // overflow_shuffled
}

KERNEL(wrap_below_zero) {
  const unsigned before = threadIdx.x - 1;  // from wrap_below_zero
  out[thread()] = in[before];               // wrap_below_zero
}

KERNEL(wrap_into_the_sign) {
  const int index = (threadIdx.x + 2) * (1U << 30);  // from wrap_into_the_sign
  out[index] = 1;                                    // wrap_into_the_sign
}

KERNEL(truncation) {
  const int index = static_cast<int>(in[3] * (std::int64_t{1} << 30));  // from truncation
  out[thread()] = in[index];                                            // truncation
}

KERNEL(overrun_after_a_harmless_wrap) {
  const unsigned index = threadIdx.x - n + (n + kValueWords - 1);
  out[thread()] = in[index];  // overrun_after_a_harmless_wrap
}

KERNEL(overrun_of_a_hash_table) {
  out[thread()] = in[threadIdx.x * 2654435761U % 1000];  // overrun_of_a_hash_table
}

KERNEL(masked_tail) {
  const int value = staged(in, n)[thread()] * 2 + 1;
  if (thread() < n) out[thread()] = value;
}

KERNEL(selected_away) {
  const int value = staged(in, n)[thread()];
  const int mask = -static_cast<int>(thread() < n);
  out[thread()] = (thread() < n ? value : 7) + (value & mask) + value * -mask + (value | ~mask) + 2;
}

KERNEL(copied_to_scratch) {
  scratch[thread()] = staged(in, n)[thread()];
  __syncthreads();
  out[thread()] = scratch[n - 1];
}

KERNEL(overwritten) {
  out[thread()] = scratch[thread()];
  __syncthreads();
  out[thread() ^ 1] = 3;
}

KERNEL(partly_set_vector) {
  using Shorts = short __attribute__((ext_vector_type(4)));
  __shared__ std::uint64_t words[kValueThreads];
  Shorts packed;
  packed.y = static_cast<short>(n);
  words[thread()] = __builtin_bit_cast(std::uint64_t, packed);
  __syncthreads();
  out[thread()] = __builtin_bit_cast(Shorts, words[thread() ^ 1]).y;
}

KERNEL(struct_padding) {
  struct Padded {
    char tag;
    int value;
    unsigned flag : 1;
  };
  auto* records = reinterpret_cast<Padded*>(scratch);
  Padded mine;
  mine.tag = 1;
  mine.value = n;
  mine.flag = 1;
  records[thread()] = mine;
  __syncthreads();
  const Padded other = records[thread() ^ 1];
  if (other.flag != 0) out[thread()] = other.tag + other.value;
}

KERNEL(half_word_swap) {
  auto* word = reinterpret_cast<unsigned*>(scratch) + thread();
  *reinterpret_cast<short*>(word) = 4;
  unsigned old = *word;
  while (true) {
    const unsigned assumed = old;
    old = atomicCAS(word, assumed, (assumed & 0xffff0000) | ((assumed + 1) & 0xffff));
    if (assumed == old) break;
  }
  out[thread()] = *reinterpret_cast<short*>(word);
}

KERNEL(unrolled_tail) {
  constexpr int kHeld = 64;
  int held[kHeld];
  for (int i = 0; i < kHeld; ++i) {
    if (i < n) held[i] = in[i] + 6;
  }
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    if (held[i] < 0) held[i] = 0;
  }
  for (int i = 0; i < kHeld; ++i) {
    if (i < n) out[i] = held[i];
  }
}

KERNEL(guarded_shuffles) {
  if (thread() >= n) return;
  int sum = in[thread()];
  for (int distance = 16; distance > 0; distance /= 2) {
    const int other = __shfl_down(sum, distance);
    if (thread() + distance < n) sum += other;
  }
  if (thread() == 0) *out = sum;
}

/// The upper lanes compare what they get from inactive ones, and lane 0 never hears of it.
KERNEL(discarded_shuffles) {
  if (thread() >= 16) return;
  int most = in[thread()];
  for (int distance = 8; distance > 0; distance /= 2) {
    const int other = __shfl_down(most, distance);
    most = other > most ? other : most;
  }
  if (thread() == 0) *out = most;
}

/// `std::max` chooses between addresses, and rounding to 16 bits branches on the value.
KERNEL(choices_in_a_tail) {
  const int value = std::max(staged(in, n)[thread()] + 0, 2);
  unsigned short rounded = 0;
  if (value < 1000) rounded = value < 0 ? 1 : value + 1;
  const unsigned packed = rounded | (n << 16);
  out[thread()] = (packed >> 16) + (thread() < n ? packed & 0xffff : 0);
}

KERNEL(decided_vote) {
  const int value = staged(in, n)[thread()];
  if (thread() < 32 && __any(value == 3) != 0) out[thread()] = 9;
}

KERNEL(hashed_index) {
  const unsigned hash = (threadIdx.x + 1) * 2654435761U;
  out[thread()] = in[hash >> 24] + in[hash % kValueWords];
}

KERNEL(wrap_and_back) {
  const unsigned wrapped = threadIdx.x - n;
  out[thread()] = in[wrapped < threadIdx.x ? wrapped : threadIdx.x] + in[wrapped + 2 * n];
}

KERNEL(overflow_in_idle_lanes) {
  const int offset = thread() * (1 << 30);
  if (thread() == 0) *out = in[offset + 5];
  out[1 + thread()] = in[thread() < 1 ? offset : 0] + offset;
}

}  // namespace

__global__ void copy_words(int* to, const int* from) {
  const std::size_t at = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[at] = from[at];
}

__global__ void read_row(const char* data, unsigned row, unsigned pitch, char* out) {
  *out = data[row * pitch];
}

__global__ void add_to_half_word(std::uint16_t* element, unsigned spilled) {
  const auto past = reinterpret_cast<std::size_t>(element) & 2;
  auto* word = reinterpret_cast<unsigned*>(reinterpret_cast<char*>(element) - past);
  unsigned old = *word;
  for (unsigned assumed = 0;;) {
    assumed = old;
    const unsigned sum = ((past != 0 ? old >> 16 : old) + 1) & 0xffff;
    const unsigned next = past != 0 ? (old & 0xffff) | (sum << 16) : (old & 0xffff0000) | sum;
    old = atomicCAS(word, assumed, next ^ spilled);
    if (assumed == old) return;
  }
}

__global__ void overrun_dynamic_shared() {
  extern __shared__ float d[];
  d[thread()] = 1;
}

#define NAMED(kernel) #kernel, kernel

std::vector<FaultyValues> faulty_values() {
  const std::string unset = "uninitialised";
  const std::string overflow = "index-overflow";
  return {
      {NAMED(unset_global), unset, "unset memory at offset 0 of scratch"},
      {NAMED(unset_shared), unset, "offset 84 of shared tile"},
      {NAMED(unset_private), unset, "offset 20 of a local variable"},
      {NAMED(unset_variable), unset, "an unset variable"},
      {NAMED(unset_first_condition), unset, "reaches a branch"},
      {NAMED(unset_shared_index), unset, "reaches an output"},
      {NAMED(unset_index), unset, "reaches an address"},
      {NAMED(unset_masked_index), unset, "reaches an address"},
      {NAMED(unset_branch_not_taken), unset, "reaches a branch"},
      {NAMED(unset_choice), unset, "reaches an output"},
      {NAMED(unset_through_memory), unset, "offset 4 of scratch"},
      {NAMED(unset_half), unset, "an output, at offset 2 of out"},
      {NAMED(unset_sum), unset, "out[0]"},
      {NAMED(unset_copy), unset, "offset 0 of scratch"},
      {NAMED(inactive_in_sum), "inactive-lane", "inactive lane 24"},
      {NAMED(inactive_index), "inactive-lane", "reaches an address"},
      {NAMED(overflow_in_bounds), overflow, "a signed 32-bit product overflows"},
      {NAMED(overflow_through_a_loop), overflow, "wave 0 lane 21"},
      {NAMED(overflow_of_64_bits), overflow, "a signed 64-bit product overflows"},
      {NAMED(overflow_shuffled), overflow, "wave 0 lane 0"},
      {NAMED(wrap_below_zero), overflow, "a 32-bit difference wraps"},
      {NAMED(wrap_into_the_sign), overflow, "write of 4 bytes at offset -8589934592 of out"},
      {NAMED(truncation), overflow, "cut to 32 bits"},
      {NAMED(overrun_after_a_harmless_wrap), "out-of-bounds", "offset 1024 of in"},
      {NAMED(overrun_of_a_hash_table), "out-of-bounds", "of in"},
  };
}

std::vector<LegalValues> legal_values() {
  return {
      {NAMED(masked_tail), 1},
      {NAMED(selected_away), 2},
      {NAMED(copied_to_scratch), 20},
      {NAMED(overwritten), 3},
      {NAMED(partly_set_vector), 21},
      {NAMED(struct_padding), 22},
      {NAMED(half_word_swap), 5},
      {NAMED(guarded_shuffles), 210},
      {NAMED(discarded_shuffles), 15},
      {NAMED(choices_in_a_tail), 24},
      {NAMED(decided_vote), 9},
      {NAMED(decided_by_a_later_condition), 6},
      {NAMED(total_of_the_first_wave), kValueCount + 1},
      {NAMED(hashed_index), 0x9e + 0xb1},
      {NAMED(unrolled_tail), 6},
      {NAMED(wrap_and_back), 21},
      {NAMED(overflow_in_idle_lanes), 5},
  };
}

}  // namespace wavecheck::emulator::tests
