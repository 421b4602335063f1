// A run's news of kernels' blocks, added up. The sum does not depend on their order.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "harness/results/journal/line.hpp"
#include "harness/results/report/block_coverage.hpp"

namespace wavecheck {

class BlockLedger {
 public:
  void add(const Blocks& line);
  /// The part of a line that would add something. Each worker tells of the same modules.
  [[nodiscard]] Blocks unknown_part(Blocks line) const;
  [[nodiscard]] BlockCoverage coverage() const;

 private:
  struct OnDevice {
    std::set<emulator::BlockId> loaded;
    std::set<emulator::BlockId> reached;
  };
  struct Function {
    std::string name;
    bool is_kernel = false;
    std::map<emulator::BlockId, std::vector<unsigned>> blocks = {};
  };

  std::map<std::string, OnDevice> devices_;
  /// By file, line and symbol. Targets may compile one function to different blocks.
  std::map<std::tuple<std::string, unsigned, std::string>, Function> functions_;
};

}  // namespace wavecheck
