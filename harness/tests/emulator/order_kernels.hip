#include "harness/tests/emulator/order_kernels.hpp"

namespace wavecheck::emulator::tests {
namespace {

constexpr int kThreads = kOrderThreads;

__device__ int thread() {
  return static_cast<int>(threadIdx.x);
}
__device__ int block() {
  return static_cast<int>(blockIdx.x);
}

/// The last wave of the block meets the first through shared memory.
__global__ void missing_barrier(int* data, int* /*flags*/) {
  __shared__ int tile[kThreads];
  tile[thread()] = thread();                       // missing_barrier
  data[thread()] = tile[kThreads - 1 - thread()];  // missing_barrier
}

__global__ void early_refill(int* data, int* flags) {
  __shared__ int tile[kThreads];
  for (int turn = 0; turn < flags[0] + 2; ++turn) {
    tile[thread()] = turn;  // early_refill
    __syncthreads();
    data[thread()] += tile[thread() * 17 % kThreads];  // early_refill
  }
}

__global__ void wave_taken_for_wider(int* data, int* /*flags*/) {
  __shared__ volatile int sums[2 * kThreads];
  sums[thread()] = sums[thread() + kThreads] = 1;
  __syncthreads();
  if (thread() >= 2 * warpSize) return;
  for (int step = 2 * warpSize; step > 0; step /= 2) {
    sums[thread()] += sums[thread() + step];  // wave_taken_for_wider
  }
  if (thread() == 0) data[0] = sums[0];
}

__global__ void blocks_overlap(int* data, int* /*flags*/) {
  data[(block() * (kThreads - 1)) + thread()] = block();  // blocks_overlap
}

__global__ void barrier_between_blocks(int* data, int* flags) {
  if (thread() == 0) data[block()] = 1;  // barrier_between_blocks
  __syncthreads();
  if (thread() == 0) flags[block()] = data[1 - block()];  // barrier_between_blocks
}

__global__ void plain_histogram(int* data, int* /*flags*/) {
  if (thread() < 8) data[thread() / 2] += thread();  // plain_histogram
}

__global__ void plain_and_atomic(int* data, int* /*flags*/) {
  if (thread() == 0) data[0] = 0;                    // plain_and_atomic
  if (thread() == kThreads - 1) atomicAdd(data, 1);  // plain_and_atomic
}

__global__ void byte_in_vector(int* data, int* /*flags*/) {
  if (thread() == 0) *reinterpret_cast<int4*>(data) = {1, 2, 3, 4};     // byte_in_vector
  if (thread() == kThreads - 1) reinterpret_cast<char*>(data)[15] = 9;  // byte_in_vector
}

enum class Fence { kNone, kBlock, kTooEarly, kByWriter, kByAll, kAfterBarrier, kInAtomic };

/// Each block's last thread leaves a 1, and the block that finishes last adds them up.
template <Fence Kind>
__global__ void last_block(int* data, int* flags) {
  __shared__ bool is_last;
  constexpr bool kSameThread = Kind != Fence::kByAll && Kind != Fence::kAfterBarrier;
  const bool counts = thread() == (kSameThread ? kThreads - 1 : 0);
  if (Kind == Fence::kTooEarly) __threadfence();
  if (thread() == kThreads - 1) data[1 + block()] = 1;  // unfenced
  if (Kind == Fence::kBlock) __threadfence_block();
  if (Kind == Fence::kByWriter || Kind == Fence::kByAll) __threadfence();
  if (!kSameThread) __syncthreads();
  if (counts) {
    if (Kind == Fence::kAfterBarrier) __threadfence();
    const int before = Kind == Fence::kInAtomic ? __atomic_fetch_add(flags, 1, __ATOMIC_ACQ_REL)
                                                : atomicAdd(flags, 1);
    is_last = before + 1 == static_cast<int>(gridDim.x);
  }
  __syncthreads();
  if (!is_last) return;
  for (unsigned i = threadIdx.x; i < gridDim.x; i += kThreads) {
    atomicAdd(data, data[1 + i]);  // unfenced
  }
}

template <bool Fenced>
__global__ void spin_lock(int* data, int* flags) {
  if (thread() % warpSize != 0 || thread() / warpSize >= 4) return;
  for (bool done = false; !done;) {
    if (atomicCAS(flags, 0, 1) != 0) continue;
    data[0] += 1;  // unfenced_lock
    if (Fenced) __threadfence();
    atomicExch(flags, 0);
    done = true;
  }
}

/// The first wave and the last each wait for the other, whichever starts.
template <bool Fenced>
__global__ void handshake(int* data, int* /*flags*/) {
  __shared__ volatile int stage;
  __shared__ int message;
  if (thread() == 0) stage = message = 0;
  __syncthreads();
  if (thread() == 0) {
    stage = 1;
    while (stage != 2) {
    }
    data[0] = message;  // unfenced_handshake
  } else if (thread() == kThreads - 1) {
    while (stage != 1) {
    }
    message = 42;  // unfenced_handshake
    if (Fenced) __threadfence_block();
    stage = 2;
  }
}

/// One thread polls for its block, and another reads what the holder of the last ticket left.
template <bool Fenced>
__global__ void look_back_by_ticket(int* data, int* flags) {
  __shared__ int ticket;
  __shared__ bool ready;
  if (thread() == 0) ticket = atomicAdd(flags, 1);
  do {
    __syncthreads();
    if (thread() == 0) ready = atomicAdd(flags + 1, 0) == ticket;
    __syncthreads();
  } while (!ready);
  if (thread() != kThreads - 1) return;
  data[0] += 2;  // unfenced_ticket
  if (Fenced) __threadfence();
  atomicExch(flags + 1, ticket + 1);
}

/// Neither the queue nor the lock makes a flag of the volatile data.
template <bool InShared>
__global__ void volatile_in_a_queue(int* data, int* flags) {
  __shared__ int ticket;
  __shared__ int sum;
  volatile int* total = InShared ? &sum : data;
  if (InShared && thread() == 0) sum = 0;
  while (true) {
    __syncthreads();
    if (thread() == 0) ticket = atomicAdd(flags, 1);
    __syncthreads();
    if (ticket >= 2) return;
    if (thread() % warpSize == 0) *total = *total + 1;  // volatile_in_a_queue
  }
}

__global__ void volatile_beside_a_lock(int* data, int* flags) {
  volatile int* last = data;
  __shared__ volatile int owner;
  if (thread() % warpSize == 0) owner = thread();  // volatile_beside_a_lock
  if (thread() != 0) return;
  while (atomicCAS(flags, 0, 1) != 0) continue;
  *last = block();
  __threadfence();
  atomicExch(flags, 0);
}

/// The flags and the totals share an allocation.
template <bool Fenced>
__global__ void volatile_look_back(int* data, int* flags) {
  if (thread() != 0) return;
  volatile int* ready = flags;
  volatile int* totals = flags + 64;
  while (block() > 0 && ready[block() - 1] == 0) continue;
  totals[block() + 1] = totals[block()] + 1;  // unfenced_totals
  if (Fenced) __threadfence();
  ready[block()] = 1;
  if (blockIdx.x + 1 == gridDim.x) data[0] = totals[block() + 1];
}

/// The flag is the total, so it needs no fence. It is read before the loop, in it and after it.
__global__ void total_in_the_flag(int* data, int* flags) {
  if (thread() != 0) return;
  volatile int* totals = flags;
  for (int seen = totals[block()]; block() > 0 && seen == 0;) seen = totals[block()];
  const int total = totals[blockIdx.x] + 1;
  totals[block() + 1] = total;
  if (blockIdx.x + 1 == gridDim.x) data[0] = total;
}

__global__ void lockstep_reduction(int* data, int* /*flags*/) {
  __shared__ volatile int sums[kThreads];
  sums[thread()] = 1;
  for (int step = kThreads / 2; step >= warpSize; step /= 2) {
    __syncthreads();
    if (thread() < step) sums[thread()] += sums[thread() + step];
  }
  for (int step = warpSize / 2; step > 0; step /= 2) {
    if (thread() < step) sums[thread()] += sums[thread() + step];
  }
  if (thread() == 0) data[0] = sums[0];
}

/// Every wave reads the total, while the first replaces it. That is a race only if they use it.
template <bool UsedByAll, bool IsDynamic = false>
__global__ void total_replaced(int* data, int* /*flags*/) {
  __shared__ int fixed;
  extern __shared__ int dynamic[];
  int& total = IsDynamic ? dynamic[1] : fixed;
  if (thread() == kThreads - 1) total = 5;
  __syncthreads();
  const int old = total;                     // total_replaced
  if (thread() == 0) total = (2 * old) + 1;  // total_replaced
  __syncthreads();
  data[thread()] = total + (UsedByAll ? old : 0);
}

enum class Restraint { kNone, kWaveBarrier, kWaveFence, kClobber };

template <Restraint Kind>
__device__ void restrain() {
  if (Kind == Restraint::kWaveBarrier) __builtin_amdgcn_wave_barrier();
  if (Kind == Restraint::kWaveFence) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  if (Kind == Restraint::kClobber) asm volatile("" ::: "memory");
}

template <Restraint Kind, bool InShared = true>
__global__ void plain_reduction(int* data, int* flags) {
  __shared__ int tile[kThreads];
  int* sums = InShared ? tile : flags;
  sums[thread()] = 1;
  __syncthreads();
  if (thread() >= 16) return;
  for (int step = 16; step > 0; step /= 2) {
    sums[thread()] += sums[thread() + step];  // plain_reduction
    restrain<Kind>();
  }
  if (thread() == 0) data[0] = sums[0];
}

__global__ void plain_broadcast(int* data, int* /*flags*/) {
  __shared__ int values[kThreads];
  if (thread() % warpSize == 0) values[thread() / warpSize] = 3;  // plain_broadcast
  data[thread()] = values[thread() / warpSize];                   // plain_broadcast
}

__global__ void plain_transpose(int* data, int* /*flags*/) {
  __shared__ int tile[kThreads];
  tile[thread() ^ 5] = thread();        // plain_transpose
  data[thread()] = tile[thread() ^ 3];  // plain_transpose
}

/// Each lane reads only what it wrote itself, alone or along with others.
__global__ void lanes_read_their_own(int* data, int* flags) {
  __shared__ int own[kThreads];
  __shared__ int of_four[kThreads];
  __shared__ int of_all;
  own[thread()] = 0;
  own[thread() ^ 1] = 1;
  of_four[thread() / 4] = 2;
  if (thread() < warpSize) of_all = 4;
  flags[thread() ^ 2] = 8;
  if (thread() >= warpSize) return;
  data[thread()] = own[thread() ^ 1] + of_four[thread() / 4] + of_all + flags[thread() ^ 2];
}

// clang-format off
enum class Wait {
  kNone, kOtherCounter, kTooEarly, kAllButTwo, kAllButOne, kAssembly, kBuiltin, kFence,
};
// clang-format on

template <Wait Kind>
__global__ void bare_barrier(int* data, int* /*flags*/) {
  __shared__ int tile[kThreads];
  __shared__ int other[kThreads];
  if (Kind == Wait::kTooEarly) asm volatile("s_waitcnt lgkmcnt(0)");
  tile[thread()] = thread();  // bare_barrier
  other[thread()] = 0;
  if (Kind == Wait::kOtherCounter) asm volatile("s_waitcnt vmcnt(0)");
  if (Kind == Wait::kAllButTwo) asm volatile("s_waitcnt lgkmcnt(2)");
  if (Kind == Wait::kAllButOne) asm volatile("s_waitcnt vmcnt(3) & lgkmcnt(1)");
  if (Kind == Wait::kBuiltin) __builtin_amdgcn_s_waitcnt(warpSize == 64 ? 0xc07f : 0xfc07);
  if (Kind == Wait::kFence) __threadfence_block();
  if (Kind == Wait::kAssembly) {
    asm volatile("  s_waitcnt lgkmcnt(0) \n  s_barrier  ");
  } else {
    asm volatile("s_barrier");
  }
  data[thread()] = tile[kThreads - 1 - thread()] + other[thread()];  // bare_barrier
}

/// Its wait is that of the other family of chips, and covers nothing on this one.
__global__ void builtin_barrier(int* data, int* /*flags*/) {
  __shared__ int tile[kThreads];
  tile[thread()] = thread();  // builtin_barrier
  __builtin_amdgcn_s_waitcnt(warpSize == 64 ? 0xfc07 : 0xc07f);
  __builtin_amdgcn_s_barrier();                    // its_barrier
  data[thread()] = tile[kThreads - 1 - thread()];  // builtin_barrier
}

__global__ void global_at_bare_barrier(int* data, int* flags) {
  flags[thread()] = thread();    // global_at_bare_barrier
  __builtin_amdgcn_s_barrier();  // global_at_bare_barrier
  data[thread()] = flags[kThreads - 1 - thread()];
}

template <bool IsUsedFirst>
__global__ void read_at_bare_barrier(int* data, int* /*flags*/) {
  __shared__ int tile[kThreads];
  tile[thread()] = thread();
  __syncthreads();
  const int value = tile[kThreads - 1 - thread()];  // read_at_bare_barrier
  if (IsUsedFirst) data[thread()] = value;
  asm volatile("s_barrier");
  tile[thread()] = 0;  // read_at_bare_barrier
  if (!IsUsedFirst) data[thread()] = value;
}

enum class Acquire { kNone, kForBlock, kFence, kInAtomic, kNotNeeded };

/// As `last_block`, but each block reads its own part first, which fetches its neighbours too.
template <Acquire Kind>
__global__ void cached_parts(int* data, int* flags) {
  if (thread() != 0) return;
  int* parts = flags + 64;
  const int old = Kind == Acquire::kNotNeeded ? 0 : parts[block()];
  parts[block()] = old + 1;  // cached_parts
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  constexpr int kOrder = Kind == Acquire::kInAtomic ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
  if (__atomic_fetch_add(flags, 1, kOrder) + 1U != gridDim.x) return;
  if (Kind == Acquire::kForBlock) __threadfence_block();
  if (Kind == Acquire::kFence) __threadfence();
  for (unsigned i = 0; i < gridDim.x; ++i) data[0] += parts[i];  // cached_parts
}

/// No fence at all: the parts are atomic stores, which pass every cache.
template <bool Waits>
__global__ void committed_parts(int* data, int* flags) {
  __shared__ bool is_last;
  int* parts = flags + 64;
  if (thread() == kThreads - 1) {
    __atomic_store_n(parts + block(), 1, __ATOMIC_RELAXED);  // committed_parts
    if (Waits) asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  }
  __syncthreads();
  if (thread() == 0) is_last = atomicAdd(flags, 1) + 1U == gridDim.x;
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(data, parts[thread()]);  // committed_parts
}

__global__ void narrow_flag(int* /*data*/, int* flags) {
  constexpr int kScope = __HIP_MEMORY_SCOPE_WORKGROUP;
  if (thread() != 0) return;
  while (__hip_atomic_load(flags, __ATOMIC_RELAXED, kScope) != block()) continue;  // narrow_flag
  __hip_atomic_store(flags, block() + 1, __ATOMIC_RELAXED, kScope);                // narrow_flag
}

template <bool IsOwn>
__global__ void narrow_sum(int* data, int* /*flags*/) {
  constexpr int kScope = __HIP_MEMORY_SCOPE_WORKGROUP;
  __hip_atomic_fetch_add(data + (IsOwn ? block() : 0), 1, __ATOMIC_RELAXED, kScope);  // narrow_sum
}

__device__ void wait_for_grid(int* arrivals, int meeting, bool is_fenced) {
  __syncthreads();
  if (thread() == 0) {
    if (is_fenced) __threadfence();
    atomicAdd(arrivals, 1);
    while (atomicAdd(arrivals, 0) < meeting * static_cast<int>(gridDim.x)) continue;
    if (is_fenced) __threadfence();
  }
  __syncthreads();
}

/// Twice, each block takes a value from the next. Its registers, its shared memory and its private
/// array must all outlast the wait, with what is unset in them.
template <bool Fenced>
__device__ void pass_round_grid(int* data, int* flags) {
  __shared__ int kept[kThreads];
  int own[3];
  const int slot = data[kOrderWords - 1] + (block() % 3);
  own[slot] = block();
  kept[thread()] = block();
  int sum = 0;
  for (int round = 0; round < 2; ++round) {
    int* values = flags + (64 * (round + 1));
    if (thread() == kThreads - 1) values[block()] = block() + 10;  // unfenced_grid
    wait_for_grid(flags, round + 1, Fenced);
    sum += values[(block() + 1) % gridDim.x];  // unfenced_grid
  }
  if (thread() == 0) data[block()] = sum + (100 * (own[slot] + kept[kThreads - 1]));
}

__global__ void unfenced_grid(int* data, int* flags) {
  pass_round_grid<false>(data, flags);
}

__global__ void early_exits(int* data, int* flags) {
  __shared__ int tile[kThreads];
  const int count = flags[0] + 100;
  if (thread() > count) return;
  const int next = thread() + 1;
  if (thread() == count) {
    data[thread()] = -1;
    return;
  }
  tile[thread()] = next;
  __syncthreads();
  data[thread()] = tile[count - next];
}

__global__ void atomic_counters(int* data, int* /*flags*/) {
  __shared__ int count;
  if (thread() == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  __syncthreads();
  if (thread() == kThreads - 1) atomicAdd(data, count);
}

__global__ void swap_loop(int* data, int* /*flags*/) {
  int seen = data[thread() % 2];
  for (int expected = ~seen; expected != seen;) {
    expected = seen;
    seen = atomicCAS(&data[thread() % 2], expected, expected + 2);
  }
}

/// Each byte's neighbours belong to other waves, and to another block.
__global__ void neighbouring_bytes(int* data, int* /*flags*/) {
  const int byte = (thread() % 64 * 8) + (thread() / 64 * 2) + block();
  reinterpret_cast<char*>(data)[byte] += static_cast<char>(1 + block());
}

__global__ void double_buffering(int* data, int* flags) {
  __shared__ int tiles[2][kThreads];
  const int turns = flags[0] + 40;
  tiles[0][thread()] = 0;
  for (int turn = 0; turn < turns; ++turn) {
    __syncthreads();
    tiles[1 - (turn % 2)][thread()] = tiles[turn % 2][thread() * 17 % kThreads] + 1;
  }
  data[thread()] = tiles[turns % 2][thread()];
}

__global__ void same_value(int* data, int* flags) {
  data[0] = 7;
  data[1 + (thread() % 3)] = thread() % 3;
  reinterpret_cast<int4*>(data)[1] = *reinterpret_cast<const int4*>(flags);
  memset(data + 8, 1, 12);
}

__global__ void global_through_barrier(int* data, int* flags) {
  flags[thread()] = thread();
  __syncthreads();
  data[thread()] = flags[kThreads - 1 - thread()];
}

__global__ void two_barriers(int* data, int* /*flags*/) {
  if (thread() < warpSize) {  // NOLINT(bugprone-branch-clone): that is the fault.
    __syncthreads();          // two_barriers
  } else {
    __syncthreads();  // two_barriers
  }
  data[thread()] = 1;
}

__global__ void one_barrier_more(int* /*data*/, int* /*flags*/) {
  if (thread() < warpSize) __syncthreads();  // one_barrier_more
  __syncthreads();                           // one_barrier_more
}

/// The first wave runs one barrier behind the others, and they wait for it at the end.
__global__ void ping_pong(int* data, int* flags) {
  const bool is_behind = thread() < warpSize;
  if (is_behind) __builtin_amdgcn_s_barrier();
  int turns = 0;
  for (; turns < flags[0] + 3; ++turns) __builtin_amdgcn_s_barrier();
  if (!is_behind) __builtin_amdgcn_s_barrier();
  data[thread()] = turns;
}

__global__ void barrier_in_tail_guard(int* data, int* /*flags*/) {
  if (thread() < 100) __syncthreads();  // barrier_in_tail_guard
  data[thread()] = 1;                   // barrier_in_tail_guard
}

__global__ void barrier_for_one_wave(int* data, int* /*flags*/) {
  if (thread() < warpSize) __syncthreads();  // barrier_for_one_wave
  data[thread()] = 1;                        // barrier_for_one_wave
}

__global__ void waves_leave_a_loop(int* data, int* flags) {
  int turns = 0;
  do {
    __syncthreads();  // waves_leave_a_loop
  } while (++turns <= flags[0] + (thread() / warpSize));
  data[thread()] = turns;  // waves_leave_a_loop
}

/// Each wave returns after another turn, from the middle of the code that the others run again.
__global__ void waves_return_in_turn(int* data, int* flags) {
  for (int turn = flags[0];; ++turn) {
    __syncthreads();
    data[thread()] += 3;
    if (turn == thread() / warpSize) return;
  }
}

__global__ void barrier_in_ragged_loop(int* /*data*/, int* flags) {
  for (int i = thread(); i < flags[0] + (2 * kThreads) - 3; i += kThreads) {
    __syncthreads();  // barrier_in_ragged_loop
  }
  __syncthreads();  // barrier_in_ragged_loop
}

struct alignas(16) Quad {
  int words[4];
};

__global__ void vector_load(int* data, int* flags) {
  const int4 loaded = reinterpret_cast<const int4*>(flags + 2)[thread()];  // vector_load
  data[thread()] = loaded.x + loaded.w;
}

__global__ void one_row_off(int* data, int* /*flags*/) {
  __shared__ Quad tile[kThreads + 1];
  int* row = tile[thread()].words + (thread() == kThreads - 1 ? 1 : 0);
  *reinterpret_cast<Quad*>(row) = {{1, 2, data[0], 4}};  // one_row_off
}

__global__ void copy_source(int* data, int* flags) {
  __builtin_memcpy(data + (4 * thread()), reinterpret_cast<Quad*>(flags + 1), 16);  // copy_source
}

__global__ void wide_atomic(int* data, int* /*flags*/) {
  atomicAdd(reinterpret_cast<unsigned long long*>(data + 1), 1ULL);  // wide_atomic
}

__global__ void private_vector(int* data, int* flags) {
  Quad own[2] = {};
  data[thread()] = reinterpret_cast<int2*>(own[0].words + 1 + flags[0])->x;  // private_vector
}

/// Every lane reads one address, so the compiler may use a scalar load.
__global__ void scalar_load(int* data, int* flags) {
  data[thread()] = *reinterpret_cast<int*>(reinterpret_cast<char*>(flags) + 2);  // scalar_load
}

/// They do here too, but the compiler cannot know it.
__global__ void same_by_chance(int* data, int* flags) {
  char* bytes = reinterpret_cast<char*>(flags) + 2;
  if (thread() >= kThreads) bytes += data[0];
  data[thread()] = *reinterpret_cast<int*>(bytes);  // same_by_chance
}

/// Unaligned, and honest about it.
__global__ void modest_claims(int* data, int* flags) {
  struct [[gnu::packed]] Packed {
    char tag;
    int value;
  };
  if (thread() != 0) return;
  reinterpret_cast<Packed*>(flags)[2].value = 5;
  memcpy(data, reinterpret_cast<char*>(flags) + 11, sizeof(int));
  data[1] = data[2] = data[3] = data[4] = 0;
}

__global__ void stride_of_zero(int* data, int* flags) {
  for (int i = thread(); i < kThreads; i += flags[0]) {  // stride_of_zero
    for (int k = 0; k < flags[0] + 3; ++k) data[i] += k;
  }
}

/// Each block waits for the one after it, and the last for the first.
__global__ void blocks_wait_in_a_ring(int* /*data*/, int* flags) {
  int* next = flags + ((block() + 1) % gridDim.x);
  while (thread() == 0 && atomicAdd(next, 0) == 0) continue;  // blocks_wait_in_a_ring
  if (thread() == 0) atomicAdd(flags + block(), 1);
}

__global__ void flag_never_set(int* /*data*/, int* flags) {
  while (atomicAdd(flags, 0) == 0) continue;  // flag_never_set
}

}  // namespace

/// Each block adds 1 to the running total of the one before it.
__global__ void look_back(int* data, int* flags) {
  if (thread() != 0) return;
  volatile int* ready = flags;
  while (block() > 0 && ready[block() - 1] == 0) {
  }
  data[1 + block()] = 1 + (block() > 0 ? data[block()] : 0);
  __threadfence();
  ready[block()] = 1;
  if (blockIdx.x + 1 == gridDim.x) data[0] = data[1 + block()];
}

template <typename T>
__global__ void write_and_read(T* data, unsigned writer, unsigned reader) {
  const unsigned self = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (self == writer) data[5] = 1;                                             // the write
  if (self == reader) data[0] = reinterpret_cast<std::uint8_t*>(data + 5)[2];  // the read
}
template __global__ void write_and_read(int*, unsigned, unsigned);

__global__ void increment_strided(char* data, std::int64_t stride) {
  data[((block() * kThreads) + thread()) * stride] += 1;
}

__global__ void meet_across_grid(int* data, int* flags) {
  pass_round_grid<true>(data, flags);
}

__global__ void crawl(int* data, int turns, int turns_a_line, bool is_counted) {
  const auto visit = [&](int turn) { atomicAdd(data + (turn / turns_a_line * 16), 1); };
  if (is_counted) {
    for (int turn = 0; turn < turns; ++turn) visit(turn);
  } else {
    for (int turn = 0; turn != turns; ++turn) visit(turn);
  }
}

std::vector<FaultyKernel> faulty_kernels(int wave_size) {
  std::vector<FaultyKernel> kernels = {
      {"missing_barrier", missing_barrier, 1, "race"},
      {"early_refill", early_refill, 1, "race"},
      {"wave_taken_for_wider", wave_taken_for_wider, 1, "race"},
      {"blocks_overlap", blocks_overlap, 5, "race"},
      {"barrier_between_blocks", barrier_between_blocks, 2, "race"},
      {"plain_histogram", plain_histogram, 1, "race"},
      {"plain_and_atomic", plain_and_atomic, 1, "race"},
      {"byte_in_vector", byte_in_vector, 1, "race"},
      {"unfenced", last_block<Fence::kNone>, 5, "race"},
      {"unfenced", last_block<Fence::kBlock>, 5, "race"},
      {"unfenced", last_block<Fence::kTooEarly>, 5, "race"},
      {"unfenced_lock", spin_lock<false>, 3, "race"},
      {"unfenced_handshake", handshake<false>, 1, "race"},
      {"unfenced_ticket", look_back_by_ticket<false>, 3, "race"},
      {"volatile_in_a_queue", volatile_in_a_queue<true>, 1, "race"},
      {"volatile_in_a_queue", volatile_in_a_queue<false>, 1, "race"},
      {"volatile_beside_a_lock", volatile_beside_a_lock, 1, "race"},
      {"unfenced_totals", volatile_look_back<false>, 3, "race"},
      {"plain_reduction", plain_reduction<Restraint::kNone>, 1, "race"},
      {"plain_reduction", plain_reduction<Restraint::kNone, false>, 1, "race"},
      {"total_replaced", total_replaced<true>, 1, "race"},
      {"total_replaced", total_replaced<true, true>, 1, "race"},
      {"plain_broadcast", plain_broadcast, 1, "race"},
      {"plain_transpose", plain_transpose, 1, "race"},
      {"bare_barrier", bare_barrier<Wait::kNone>, 1, "race"},
      {"bare_barrier", bare_barrier<Wait::kOtherCounter>, 1, "race"},
      {"bare_barrier", bare_barrier<Wait::kTooEarly>, 1, "race"},
      {"bare_barrier", bare_barrier<Wait::kAllButTwo>, 1, "race"},
      {"read_at_bare_barrier", read_at_bare_barrier<false>, 1, "race"},
      {"cached_parts", cached_parts<Acquire::kNone>, 8, "race"},
      {"cached_parts", cached_parts<Acquire::kForBlock>, 8, "race"},
      {"narrow_flag", narrow_flag, 3, "race"},
      {"unfenced_grid", unfenced_grid, 3, "race"},
      {"barrier_for_one_wave", barrier_for_one_wave, 1, "divergent-barrier"},
      {"waves_leave_a_loop", waves_leave_a_loop, 1, "divergent-barrier"},
      {"one_barrier_more", one_barrier_more, 1, "divergent-barrier"},
      {"barrier_in_tail_guard", barrier_in_tail_guard, 1, "divergent-barrier"},
      {"barrier_in_ragged_loop", barrier_in_ragged_loop, 1, "divergent-barrier"},
      {"scalar_load", scalar_load, 1, "misaligned"},
      {"wide_atomic", wide_atomic, 1, "misaligned"},
      {"private_vector", private_vector, 1, "misaligned"},
      {"stride_of_zero", stride_of_zero, 1, "endless"},
      {"flag_never_set", flag_never_set, 1, "endless"},
      {"blocks_wait_in_a_ring", blocks_wait_in_a_ring, 3, "endless"},
  };
  if (wave_size == 64) {
    kernels.push_back({"builtin_barrier", builtin_barrier, 1, "race"});
    // On RDNA, __syncthreads waits for the store.
    kernels.push_back({"committed_parts", committed_parts<false>, 5, "race"});
  }
  return kernels;
}

std::vector<FaultyKernel> kernels_with_warnings(int wave_size) {
  std::vector<FaultyKernel> kernels = {
      {"vector_load", vector_load, 1, "misaligned"},
      {"one_row_off", one_row_off, 3, "misaligned"},
      {"same_by_chance", same_by_chance, 1, "misaligned"},
      {"copy_source", copy_source, 1, "misaligned"},
      {"two_barriers", two_barriers, 1, "staggered-barrier"},
      {"global_at_bare_barrier", global_at_bare_barrier, 1, "unwaited-barrier"},
      {"narrow_sum", narrow_sum<false>, 3, "narrow-scope"},
  };
  if (wave_size == 32) kernels.push_back({"its_barrier", builtin_barrier, 1, "unwaited-barrier"});
  return kernels;
}

std::vector<LegalKernel> legal_kernels() {
  return {
      {"fence by the writer", last_block<Fence::kByWriter>, 300, 300},
      {"fence by all", last_block<Fence::kByAll>, 9, 9},
      {"fence after a barrier", last_block<Fence::kAfterBarrier>, 9, 9},
      {"releasing atomic", last_block<Fence::kInAtomic>, 9, 9},
      {"spin lock", spin_lock<true>, 9, 36},
      {"handshake", handshake<true>, 1, 42},
      {"look-back", look_back, 50, 50},
      {"look-back by ticket", look_back_by_ticket<true>, 20, 40},
      {"volatile look-back", volatile_look_back<true>, 9, 9},
      {"total in the flag", total_in_the_flag, 9, 9},
      {"waves return in turn", waves_return_in_turn, 1, 3},
      {"lockstep reduction", lockstep_reduction, 1, kThreads},
      {"total replaced by its only user", total_replaced<false>, 1, 11},
      {"the same in dynamic shared memory", total_replaced<false, true>, 1, 11},
      {"wave barrier", plain_reduction<Restraint::kWaveBarrier>, 1, 32},
      {"wave fence", plain_reduction<Restraint::kWaveFence, false>, 1, 32},
      {"memory clobber", plain_reduction<Restraint::kClobber>, 1, 32},
      {"lanes read their own", lanes_read_their_own, 1, 15},
      {"wait for all but one", bare_barrier<Wait::kAllButOne>, 1, kThreads - 1},
      {"wait in assembly", bare_barrier<Wait::kAssembly>, 1, kThreads - 1},
      {"builtin wait", bare_barrier<Wait::kBuiltin>, 1, kThreads - 1},
      {"fence before a bare barrier", bare_barrier<Wait::kFence>, 1, kThreads - 1},
      {"read used before a bare barrier", read_at_bare_barrier<true>, 1, kThreads - 1},
      {"acquiring fence", cached_parts<Acquire::kFence>, 8, 8},
      {"acquiring atomic", cached_parts<Acquire::kInAtomic>, 8, 8},
      {"nothing cached", cached_parts<Acquire::kNotNeeded>, 8, 8},
      {"committed stores", committed_parts<true>, 9, 9},
      {"narrow sum within a block", narrow_sum<true>, 3, kThreads},
      {"ping-pong", ping_pong, 2, 3},
      {"early exits", early_exits, 1, 100},
      {"atomic counters", atomic_counters, 3, 3 * kThreads},
      {"compare-and-swap loop", swap_loop, 3, 3 * kThreads},
      {"neighbouring bytes", neighbouring_bytes, 2, 0x02010201},
      {"double buffering", double_buffering, 1, 40},
      {"same value", same_value, 3, 7},
      {"global memory through a barrier", global_through_barrier, 1, kThreads - 1},
      {"modest claims", modest_claims, 1, 5},
  };
}

}  // namespace wavecheck::emulator::tests
