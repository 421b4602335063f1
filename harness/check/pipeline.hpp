// Spreads the host's share of a full case over the cores. Making and predicting billions of
// elements would otherwise take a hundred times as long as the kernel does.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <future>
#include <thread>

namespace wavecheck {

/// For each i below `count`, in order and on this thread, calls `use(i, make(i))` until it returns
/// false. With `in_parallel`, `make` runs ahead on other threads.
template <typename Make, typename Use>
void pipeline(std::size_t count, Make make, Use use, bool in_parallel) {
  constexpr unsigned kMostThreads = 8;  // By then `use`, which talks to the device, is the limit.
  if (!in_parallel) {
    for (std::size_t i = 0; i < count && use(i, make(i)); ++i) {
    }
    return;
  }
  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  std::deque<std::future<decltype(make(count))>> ahead;
  for (std::size_t i = 0; i < count; ++i) {
    while (ahead.size() <= threads && i + ahead.size() < count) {
      ahead.push_back(std::async(std::launch::async, make, i + ahead.size()));
    }
    if (!use(i, ahead.front().get())) return;
    ahead.pop_front();
  }
}

}  // namespace wavecheck
