// The lines of global memory that a block's plain reads have left in its cache. Another block's
// write does not reach them, so it stays unseen until a fence that acquires drops them.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "harness/emulator/checkers/race/order.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator::race {

class CachedLines {
 public:
  struct Fetch {
    Order::NodeId acquired = 0;  ///< The writes that are sure to be in the line.
    std::uint32_t site = 0;
  };

  void begin_block(const Program& program) {
    line_bytes_ = MemoryModel(*program.target).line_bytes;
    fenced_ = 0;
    if (!lines_.empty()) lines_ = decltype(lines_)();
  }

  void read(const MemoryAccess& access, Fetch fetch) {
    const auto add = [&](std::uint64_t first, std::uint64_t last) {
      for (std::uint64_t line = first / line_bytes_; line * line_bytes_ < last + access.size;
           ++line) {
        lines_.try_emplace(line, fetch);
      }
    };
    if (access.contiguous || access.lowest == access.highest) {
      add(access.lowest, access.highest);
    } else {
      for_each_lane(access.lanes,
                    [&](int lane) { add(access.address(lane), access.address(lane)); });
    }
  }

  /// A wave acquires at the scope of the device.
  void drop(Order& order, int wave) {
    fenced_ = order.join(fenced_, order.acquired_by(wave));
    if (!lines_.empty()) lines_ = decltype(lines_)();
  }

  /// The read that may have fetched the line of `address` before another block's `write`, or null.
  const Fetch* stale_fetch(Order& order, std::uint64_t address, Stamp write, bool is_atomic) const {
    const auto line = lines_.find(address / line_bytes_);
    if (line == lines_.end() || order.includes(line->second.acquired, write, is_atomic) ||
        order.includes(fenced_, write, is_atomic)) {
      return nullptr;
    }
    return &line->second;
  }

 private:
  std::uint64_t line_bytes_ = 1;
  Order::NodeId fenced_ = 0;  ///< Whichever wave fetches a line from now on, it has these writes.
  std::unordered_map<std::uint64_t, Fetch> lines_;
};

}  // namespace wavecheck::emulator::race
