// The basic blocks of kernels' source, as plain data. docs/reference/coverage.md says which blocks
// count.
#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "harness/base/fields.hpp"

namespace wavecheck::emulator {

/// The same in every process, every unit and on every target that compiles the block alike.
using BlockId = std::uint64_t;

/// It stands for all the copies that inlining and unrolling make of it.
struct SourceBlock {
  BlockId id = 0;
  std::vector<unsigned> lines = {};  ///< Of its function's file. Sorted, and never empty.

  WAVECHECK_FIELDS(id, lines)
};

/// A kernel, or a function that one may call. Each instance of a template is one.
struct SourceFunction {
  std::string symbol;     ///< Mangled.
  std::string name = {};  ///< As a diagnostic has it.
  std::string file = {};
  unsigned line = 0;
  bool is_kernel = false;
  std::vector<SourceBlock> blocks = {};

  WAVECHECK_FIELDS(symbol, name, file, line, is_kernel, blocks)
};

/// What has been learnt since the last such news. Any number of them add up, in any order.
struct BlockNews {
  std::vector<SourceFunction> functions = {};  ///< Of modules that were loaded.
  std::vector<BlockId> reached = {};

  [[nodiscard]] bool empty() const { return functions.empty() && reached.empty(); }
  WAVECHECK_FIELDS(functions, reached)
};

}  // namespace wavecheck::emulator
