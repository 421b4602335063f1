// Spreads the host's share of a full case over the cores. Making and predicting billions of
// elements would otherwise take a hundred times as long as the kernel does.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <thread>

namespace wavecheck {

/// For each i below `count`, in order and on this thread, calls `use(i, make(fetch(i)))` until it
/// returns false. `fetch` runs ahead on this thread, which may talk to a device, and `make` on
/// others.
template <typename Fetch, typename Make, typename Use>
void parallel_pipeline(std::size_t count, Fetch fetch, Make make, Use use) {
  constexpr unsigned kMostThreads = 16;  // By then the device's transfers are the limit.
  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  std::deque<std::future<decltype(make(fetch(count)))>> ahead;
  for (std::size_t i = 0; i < count; ++i) {
    while (ahead.size() <= threads && i + ahead.size() < count) {
      ahead.push_back(std::async(std::launch::async, make, fetch(i + ahead.size())));
    }
    if (!use(i, ahead.front().get())) return;
    ahead.pop_front();
  }
}

/// The same for `use(i, make(i))`. Without `in_parallel`, all of it is on this thread.
template <typename Make, typename Use>
void pipeline(std::size_t count, Make make, Use use, bool in_parallel) {
  if (in_parallel) return parallel_pipeline(count, std::identity{}, make, use);
  for (std::size_t i = 0; i < count && use(i, make(i)); ++i) {
  }
}

}  // namespace wavecheck
