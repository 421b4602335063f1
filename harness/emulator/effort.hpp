// What a block has run, counted in operations and not in seconds, so that it is the same on every
// machine. What takes the emulator longer counts for more.
#pragma once

#include <cstdint>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// Nearly every block ends with less.
inline constexpr std::uint64_t kLongEffort = std::uint64_t{1} << 23;

inline std::uint64_t effort_of(const BasicBlock& block) {
  constexpr std::uint64_t kBranchWeight = 3;
  constexpr std::uint64_t kMatrixWeight = 48;
  return block.ops.size() + (block.matrix_ops * kMatrixWeight) + kBranchWeight;
}

/// Whether it is one run of bytes, which is moved once.
inline bool is_one_run(const Op& op, const MemoryAccess& access) {
  return access.contiguous || (access.lowest == access.highest && op.code == Opcode::kLoad);
}

inline std::uint64_t effort_of(const Op& op, const MemoryAccess& access) {
  constexpr std::uint64_t kContiguousWeight = 8;
  constexpr std::uint64_t kScatteredWeight = 48;
  return is_one_run(op, access) && op.code != Opcode::kAtomic ? kContiguousWeight
                                                              : kScatteredWeight;
}

}  // namespace wavecheck::emulator
