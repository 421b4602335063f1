// What an emulated Device is as well: it can tell which blocks of their source kernels reach.
#pragma once

#include "harness/base/source_blocks.hpp"

namespace wavecheck {

using emulator::BlockNews;

class BlockCounting {
 public:
  virtual ~BlockCounting() = default;

  /// Whether anything that the process has loaded has GPU source.
  [[nodiscard]] virtual bool has_kernels() const = 0;

  /// Before any kernel is launched, and before the calls below.
  virtual void start_counting() = 0;
  /// Drops what has been reached since the last news.
  virtual void forget_reached() = 0;
  /// What no earlier news had.
  virtual BlockNews take_news() = 0;
};

}  // namespace wavecheck
