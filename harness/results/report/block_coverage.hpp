// Which blocks of the kernels' source a run reached, as plain data. See docs/reference/coverage.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace wavecheck {

struct BlockCounts {
  std::uint64_t reached = 0;
  std::uint64_t blocks = 0;

  BlockCounts& operator+=(const BlockCounts& other);
  /// "97.9%". It is rounded down, so a figure that falls short never looks met.
  [[nodiscard]] std::string percent() const;
  /// "47 of 48 blocks (97.9%)".
  [[nodiscard]] std::string text() const;
};

struct CoveredBlock {
  std::vector<unsigned> lines;
  bool reached = false;
};

/// Each instance of a template is one.
struct CoveredFunction {
  std::string symbol;
  std::string name;
  unsigned line = 0;
  bool is_kernel = false;
  std::vector<CoveredBlock> blocks = {};

  [[nodiscard]] BlockCounts counts() const;
  /// The lines of its blocks that were not reached.
  [[nodiscard]] std::set<unsigned> unreached_lines() const;
};

struct CoveredFile {
  std::string path;  ///< As the compiler recorded it.
  std::vector<CoveredFunction> functions = {};

  [[nodiscard]] BlockCounts counts() const;
  [[nodiscard]] std::set<unsigned> unreached_lines() const;
};

struct BlockCoverage {
  /// Over all devices: a block is reached if it was on any.
  std::vector<CoveredFile> files = {};
  std::map<std::string, BlockCounts> devices = {};
  std::optional<double> least_percent = std::nullopt;

  [[nodiscard]] BlockCounts counts() const;
  /// Those with the most unreached blocks come first.
  [[nodiscard]] std::vector<const CoveredFile*> files_by_gap() const;
  /// The names of the kernels of which no block was reached, sorted.
  [[nodiscard]] std::vector<std::string> unlaunched_kernels() const;
  /// "47 of 48 blocks (97.9%) reached", and the same for each of several devices.
  [[nodiscard]] std::string headline() const;
  /// How it falls short of `least_percent`. Empty if it does not.
  [[nodiscard]] std::string shortfall() const;
};

/// "3, 7-9".
std::string lines_text(const std::set<unsigned>& lines);

}  // namespace wavecheck
