// What a GPU would issue for each basic block of a program, found from the code alone.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

struct BlockWeight {
  std::uint32_t vector = 0;  ///< Instructions, a slow one counting as several.
  std::uint32_t scalar = 0;  ///< Branches, and integer work that is the same in every lane.
  /// For each operation that reads memory, its place in the longest chain of reads that wait for
  /// one another, from 1. Reads of one depth are in flight together. 0 for other operations.
  std::vector<std::uint32_t> depths;
};

/// One for each of the program's basic blocks.
std::vector<BlockWeight> weigh(const Program& program);

}  // namespace wavecheck::emulator
