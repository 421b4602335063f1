// The basic blocks of kernels' source, as plain data. docs/coverage.md says which blocks count.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck::emulator {

/// The same in every process, every unit and on every target that compiles the block alike.
using BlockId = std::uint64_t;

/// It stands for all the copies that inlining and unrolling make of it.
struct SourceBlock {
  BlockId id = 0;
  std::vector<unsigned> lines = {};  ///< Of its function's file. Sorted, and never empty.

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("lines", self.lines);
  }
};

/// A kernel, or a function that one may call. Each instance of a template is one.
struct SourceFunction {
  std::string symbol;     ///< Mangled.
  std::string name = {};  ///< As a diagnostic has it.
  std::string file = {};
  unsigned line = 0;
  bool is_kernel = false;
  std::vector<SourceBlock> blocks = {};

  static void fields(auto& self, auto&& field) {
    field("symbol", self.symbol);
    field("name", self.name);
    field("file", self.file);
    field("line", self.line);
    field("is_kernel", self.is_kernel);
    field("blocks", self.blocks);
  }
};

/// What has been learnt since the last such news. Any number of them add up, in any order.
struct BlockNews {
  std::vector<SourceFunction> functions = {};  ///< Of modules that were loaded.
  std::vector<BlockId> reached = {};

  [[nodiscard]] bool empty() const { return functions.empty() && reached.empty(); }
  static void fields(auto& self, auto&& field) {
    field("functions", self.functions);
    field("reached", self.reached);
  }
};

}  // namespace wavecheck::emulator
