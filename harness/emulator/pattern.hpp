// How the lanes of an access lie to each other. A kernel has few such patterns and repeats them at
// other addresses, so what follows from one is worked out once.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "harness/emulator/wave.hpp"

namespace wavecheck::emulator {

/// Sets of bytes are kept as a word for each line, with a bit for each of its bytes.
inline constexpr std::uint64_t kLineBytes = 64;

/// Calls `visit(line, bits)` for the bytes of a range that is not empty.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_line(std::uint64_t begin, std::uint64_t end,
                                                 const Visit& visit) {
  const std::uint64_t last = (end - 1) / kLineBytes;
  std::uint64_t bits = ~std::uint64_t{0} << (begin % kLineBytes);
  for (std::uint64_t line = begin / kLineBytes; line < last; ++line, bits = ~std::uint64_t{0})
    visit(line, bits);
  visit(last, bits & (~std::uint64_t{0} >> (-end % kLineBytes)));
}

struct Pattern {
  /// So many neighbouring lanes often read one row of a tile, or one element of it.
  static constexpr int kGroup = 16;
  enum class Groups : std::uint8_t { kScattered, kContiguous, kBroadcast };

  struct Line {
    std::uint64_t number = 0;
    std::uint64_t bits = 0;
  };

  /// From the lowest address. A lane that is not among `lanes` has 0.
  alignas(kVectorBytes) std::array<std::uint32_t, kMaxLanes> offsets = {};
  std::array<std::uint64_t, kMaxLanes> wide_offsets = {};  ///< The same, as wide as pointers.
  LaneMask lanes = 0;
  std::uint32_t size = 0;
  std::uint32_t highest = 0;
  std::uint32_t offset_bits = 0;       ///< The OR of the offsets.
  bool is_contiguous = false;          ///< As `MemoryAccess::contiguous`.
  bool is_disjoint = false;            ///< No two lanes touch one byte.
  Groups groups = Groups::kScattered;  ///< What holds of every group.
  std::vector<Line> lines = {};        ///< The bytes, if the lowest address is 0.

  /// As the function above, with the lowest address at `begin`. A line may come twice.
  template <typename Visit>
  [[gnu::always_inline]] void for_each_line(std::uint64_t begin, const Visit& visit) const {
    const std::uint64_t first = begin / kLineBytes;
    const std::uint64_t shift = begin % kLineBytes;
    if (shift == 0) {
      for (const auto [number, bits] : lines) visit(first + number, bits);
      return;
    }
    for (const auto [number, bits] : lines) {
      if (const std::uint64_t low = bits << shift; low != 0) visit(first + number, low);
      if (const std::uint64_t high = bits >> 1 >> (kLineBytes - 1 - shift); high != 0)
        visit(first + number + 1, high);
    }
  }
};

}  // namespace wavecheck::emulator
