// What the quick executor remembers of each operation on memory: the pattern of its addresses, the
// region that they were in, and the observers that have any interest in it.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

struct Shortcut {
  static constexpr std::size_t kMaxListeners = 7;

  Span span = {};  ///< Within it, only the listeners need see an ordinary access.
  const Region* region = nullptr;
  std::uint32_t misses = 0;
  std::array<Observer*, kMaxListeners + 1> listeners = {};  ///< Up to the first null.
  /// Where the first wave's first access of a block was, for the last block that made one.
  std::int64_t block = -1;
  std::uint64_t start = 0;
  std::int64_t stride = 0;  ///< How far that moved for each step of the block's index.
  std::uint32_t new_patterns = 0;

  /// All the observers have passed an access, for which the shortcut did not hold.
  void learn(const Wave& wave, const Op& op, const MemoryAccess& access);
};

/// How a wave's pointers lay in its last access by an operation.
struct Placing {
  const Pattern* pattern = nullptr;
  std::uint64_t base = 0;  ///< The lowest.
};

class Shortcuts {
 public:
  void begin_launch(const Program& program, std::size_t waves);

  void begin_block(std::int64_t index, std::int64_t next_index) {
    block_ = index;
    to_next_ = next_index - index;
  }

  /// Blocks run in a shuffled order, which the host's caches cannot foresee. But an address mostly
  /// moves with the block's index, so each access fetches what it will need in a later block.
  void prefetch(const Wave& wave, Shortcut& shortcut, const MemoryAccess& access) const {
    constexpr std::uint64_t kCachedBytes = std::uint64_t{256} << 10;
    constexpr std::uint64_t kMostBytes = 1024;
    if (shortcut.region->size <= kCachedBytes) return;
    if (shortcut.block != block_ && wave.index == 0) {
      const auto moved = static_cast<std::int64_t>(access.lowest - shortcut.start);
      shortcut.stride = moved / (block_ - shortcut.block);
      shortcut.block = block_;
      shortcut.start = access.lowest;
    }
    const std::uint64_t bytes = access.highest - access.lowest + access.size;
    if (bytes > kMostBytes) return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be no address at all.
    const auto* next = reinterpret_cast<const char*>(
        access.lowest + (static_cast<std::uint64_t>(shortcut.stride) * to_next_));
    for (std::uint64_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(next + at, 0, 2);
  }

  /// The two sides of a copy have a number each.
  static std::uint32_t number_of(const Op& op, AccessKind kind) {
    return op.shortcut + (op.code == Opcode::kCopy && kind == AccessKind::kRead ? 1 : 0);
  }
  Shortcut& operator[](std::uint32_t number) { return shortcuts_[number]; }
  Placing& placing(const Wave& wave, std::uint32_t number) {
    return placings_[(wave.index * count_) + number];
  }

  /// That of an access whose bounds are set. It lasts for the launch. Null if the lanes are too far
  /// apart, or the operation seldom repeats a pattern.
  const Pattern* find_pattern(Shortcut& shortcut, const MemoryAccess& access);

 private:
  std::vector<Shortcut> shortcuts_;
  std::vector<Placing> placings_;
  std::size_t count_ = 0;
  std::int64_t block_ = 0;
  std::int64_t to_next_ = 0;
  std::unordered_map<std::uint64_t, Pattern> patterns_;  ///< By a hash.
};

}  // namespace wavecheck::emulator
