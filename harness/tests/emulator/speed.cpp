// Prints the processor time that the emulator takes, with bounds checks alone: the best of ten
// runs.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <limits>

#include "harness/emulator/emulator.hpp"
#include "harness/tests/emulator/portable_kernels.hpp"
#include "harness/tests/emulator/support.hpp"

namespace wavecheck::emulator::tests {
namespace {

template <typename Work>
void report(const char* what, double count, const Work& work) {
  std::clock_t best = std::numeric_limits<std::clock_t>::max();
  for (int run = 0; run < 10; ++run) {
    const std::clock_t start = std::clock();
    work();
    EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
    best = std::min(best, std::clock() - start);
  }
  fmt::print("{:9.2f} ns {}\n", 1e9 * static_cast<double>(best) / CLOCKS_PER_SEC / count, what);
}

TEST(Speed, Report) {
  constexpr int kThreads = 1 << 20;
  constexpr int kRepeats = 2000;
  Config config;
  config.only_bounds = true;
  configure(config);
  const DeviceArray in(iota<float>(kThreads));
  const DeviceArray<float> out(kThreads);
  report("a thread: scaled copy", kThreads,
         [&] { launch_scaled_copy(out.data(), in.data(), 2, kThreads, nullptr); });
  report("a thread: 256-thread tree reduction", kThreads, [&] {
    launch(tree_sum, {kThreads / 256, 256}, reinterpret_cast<const int*>(in.data()),
           reinterpret_cast<int*>(out.data()));
  });
  report("a launch of one block", kRepeats, [&] {
    for (int i = 0; i < kRepeats; ++i) launch_scaled_copy(out.data(), in.data(), 2, 1, nullptr);
  });
  report("a hipMalloc and hipFree of 4 KiB", kRepeats, [&] {
    for (int i = 0; i < kRepeats; ++i) const DeviceArray<char> array(4096);
  });
}

}  // namespace
}  // namespace wavecheck::emulator::tests
