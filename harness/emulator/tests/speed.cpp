// Prints how fast the emulator runs on one core, with bounds checks. Each figure is a best of five.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "harness/emulator/tests/portable_kernels.hpp"
#include "harness/emulator/tests/support.hpp"

namespace wavecheck::emulator::tests {
namespace {

template <typename Work>
void report(const char* what, double count, const Work& work) {
  using Clock = std::chrono::steady_clock;
  auto best = Clock::duration::max();
  for (int run = 0; run < 5; ++run) {
    const auto start = Clock::now();
    work();
    EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
    best = std::min(best, Clock::now() - start);
  }
  fmt::print("{:9.2f} ns {}\n", std::chrono::duration<double, std::nano>(best).count() / count,
             what);
}

TEST(Speed, Report) {
  constexpr int kThreads = 1 << 20;
  constexpr int kRepeats = 2000;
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
