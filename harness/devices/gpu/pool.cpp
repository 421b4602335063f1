#include "harness/devices/gpu/pool.hpp"

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <bit>

namespace wavecheck::devices {
namespace {

/// Both runtimes align to at least this anyway.
constexpr std::size_t kSmallestBlock = 256;
/// Above this, filling a block costs more than allocating it, and rounding up wastes too much.
constexpr std::size_t kLargestKeptBlock = std::size_t{16} << 20;
/// Several workers share a GPU, and an oversized case in one needs most of its memory.
constexpr std::size_t kMaxIdleBytes = std::size_t{256} << 20;

std::byte* try_allocate(std::size_t size) {
  void* block = nullptr;
  if (hipMalloc(&block, size) == hipSuccess) return static_cast<std::byte*>(block);
  // Left in place, the error would be blamed on the target.
  static_cast<void>(hipGetLastError());
  return nullptr;
}

}  // namespace

void Pool::Return::operator()(std::byte* block) const {
  const bool is_too_much =
      capacity > kLargestKeptBlock || pool->idle_bytes_ + capacity > kMaxIdleBytes;
  if (is_too_much && !pool->keeps_all_) {
    static_cast<void>(hipFree(block));
    return;
  }
  pool->idle_.emplace(capacity, block);
  pool->idle_bytes_ += capacity;
}

Pool::Block Pool::take(std::size_t size) {
  if (size == 0) return {nullptr, Return{this, 0}};
  const std::size_t capacity =
      size > kLargestKeptBlock ? size : std::bit_ceil(std::max(size, kSmallestBlock));

  std::byte* block = nullptr;
  if (const auto idle = idle_.find(capacity); idle != idle_.end()) {
    block = idle_.extract(idle).mapped();
    idle_bytes_ -= capacity;
  } else {
    block = try_allocate(capacity);
  }
  if (block == nullptr) {
    release_idle();
    block = try_allocate(capacity);
  }
  return {block, Return{this, capacity}};
}

void Pool::release_idle() {
  for (const auto& [capacity, block] : idle_) static_cast<void>(hipFree(block));
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace wavecheck::devices
