// The host's side: errors, memory, streams and sampling.
#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <thread>

#include "harness/emulator/calls.hpp"
#include "harness/tests/emulator/fixture.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Errors = Emulated;
using Memory = Emulated;

constexpr std::size_t kGiB = std::size_t{1} << 30;

TEST_F(Errors, ARefusedLaunchIsExplainedAndRunsNothing) {
  const DeviceArray<unsigned> count(std::vector<unsigned>{0U});
  EXPECT_EQ(try_launch(count_threads, {8388608, 512}, count.data()), hipErrorInvalidConfiguration);
  EXPECT_TRUE(last_refusal().starts_with("count_threads: 8388608 blocks of 512 threads"));
  EXPECT_EQ(count.read(), std::vector{0U});
  EXPECT_TRUE(launches().empty());
}

TEST_F(Errors, AKernelsOwnLimitsApply) {
  EXPECT_EQ(try_launch(bounded, {1, 129}, nullptr), hipErrorLaunchFailure);
  EXPECT_EQ(try_launch(bounded, {1, 128, 65536 - 1023}, nullptr), hipErrorOutOfMemory);
}

TEST_F(Errors, Rocm71RunsThePartOfAGridThatIsLeftAfterTheWrap) {
  configure(with_runtime("rocm7.1"));
  const DeviceArray<unsigned> count(std::vector<unsigned>{0U});
  launch(count_threads, {42949675, 100}, count.data());
  EXPECT_EQ(count.read(), std::vector{204U});
  EXPECT_EQ(launches().at(0).grid.x, 42949675);
  EXPECT_TRUE(launches().at(0).note.ends_with("wraps the count to 204"));
}

TEST_F(Errors, Rocm7KeepsAnErrorUntilItIsRead) {
  EXPECT_EQ(try_launch(two_barriers, {0}), hipErrorInvalidConfiguration);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  std::thread([] { EXPECT_EQ(hipGetLastError(), hipSuccess); }).join();
  EXPECT_EQ(hipPeekAtLastError(), hipErrorInvalidConfiguration);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidConfiguration);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST_F(Errors, Rocm6LosesAnErrorAtTheNextCall) {
  configure(with_runtime("rocm6"));
  EXPECT_EQ(try_launch(two_barriers, {1, 2048}), hipErrorInvalidValue);
  EXPECT_EQ(hipPeekAtLastError(), hipErrorInvalidValue);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
}

TEST_F(Errors, WrongCalls) {
  int on_host = 0;
  const DeviceArray<int> small(1);
  EXPECT_EQ(hipMalloc(nullptr, 4), hipErrorInvalidValue);
  EXPECT_EQ(hipFree(&on_host), hipErrorInvalidValue);
  EXPECT_EQ(hipMemset(small.data(), 0, 5), hipErrorInvalidValue);
  EXPECT_EQ(hipMemcpy(&on_host, small.data() + 1, 4, hipMemcpyDeviceToHost), hipErrorInvalidValue);
  EXPECT_EQ(hipSetDevice(2), hipErrorInvalidDevice);
  EXPECT_EQ(hipLaunchKernel(&on_host, 1, 1, nullptr, 0, nullptr), hipErrorInvalidDeviceFunction);
  EXPECT_STREQ(hipGetErrorName(hipGetLastError()), "hipErrorInvalidDeviceFunction");
  EXPECT_THROW(configure(with_runtime("rocm5")), std::invalid_argument);
  EXPECT_THROW(label_allocation(&on_host, "x"), std::invalid_argument);
}

TEST_F(Memory, IsAlignedAndNullForNoBytes) {
  EXPECT_EQ(DeviceArray<char>(0).data(), nullptr);
  for (const std::size_t size : {1, 1000, 1 << 24}) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(DeviceArray<char>(size).data()) % 256, 0);
  }
  void* pointer = nullptr;
  EXPECT_EQ(hipMalloc(&pointer, ~std::size_t{0}), hipErrorOutOfMemory);
}

TEST_F(Memory, HoldsNothingOfEarlierAllocations) {
  for (int i = 0; i < 600; ++i) {
    const DeviceArray<int> fresh(1);
    ASSERT_EQ(fresh.read(), Ints{-1});
    launch(set_value, {}, fresh.data(), i);
  }
}

TEST_F(Memory, IsBackedOnlyWhereItIsTouched) {
  const std::size_t before = used_bytes();
  const DeviceArray<int> huge(16 * kGiB);
  launch(set_value, {}, huge.data() + (15 * kGiB), 9);
  launch(read_at, {}, huge.data(), 15 * kGiB, huge.data());
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(*huge.data(), 9);
  EXPECT_GT(used_bytes(), before);
  EXPECT_LT(used_bytes(), before + (1 << 20));
  EXPECT_GT(free_bytes(), 0);
}

TEST_F(Memory, PropertiesFollowTheProfile) {
  Config config;
  config.target = "gfx950";
  configure(config);
  hipDeviceProp_t properties{};
  ASSERT_EQ(hipGetDeviceProperties(&properties, 0), hipSuccess);
  EXPECT_STREQ(properties.gcnArchName, "gfx950:sramecc+:xnack-");
  int l2_bytes = 0;
  EXPECT_EQ(hipDeviceGetAttribute(&l2_bytes, hipDeviceAttributeL2CacheSize, 0), hipSuccess);
  EXPECT_EQ(l2_bytes, 4 << 20);
  EXPECT_EQ(properties.clockRate, 2400000);
  EXPECT_EQ(properties.multiProcessorCount, 256);
  EXPECT_EQ(properties.sharedMemPerBlock, 163840);
}

/// Device memory is host memory, so a test can see whether work has run without waiting for it.
class Streams : public Emulated {
 public:
  Streams() {
    EXPECT_EQ(hipStreamCreate(&blocking), hipSuccess);
    EXPECT_EQ(hipStreamCreateWithFlags(&independent, hipStreamNonBlocking), hipSuccess);
  }
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() override {
    EXPECT_EQ(hipStreamDestroy(blocking), hipSuccess);
    EXPECT_EQ(hipStreamDestroy(independent), hipSuccess);
  }

  void set(int index, int value, hipStream_t stream) const {
    launch(set_value, {.stream = stream}, cells.data() + index, value);
  }
  [[nodiscard]] Ints peek() const { return {cells.data(), cells.data() + 2}; }

  DeviceArray<int> cells{Ints{0, 0}};
  hipStream_t blocking = nullptr;
  hipStream_t independent = nullptr;
};

TEST_F(Streams, WorkRunsOnlyWhenItIsWaitedFor) {
  set(0, 1, blocking);
  set(1, 2, independent);
  EXPECT_EQ(peek(), (Ints{0, 0}));
  EXPECT_EQ(hipStreamSynchronize(independent), hipSuccess);
  EXPECT_EQ(peek(), (Ints{0, 2}));
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(peek(), (Ints{1, 2}));
}

TEST_F(Streams, TheNullStreamWaitsOnlyForBlockingStreams) {
  set(0, 1, blocking);
  set(1, 2, independent);
  EXPECT_EQ(cells.read(), (Ints{1, 0}));
}

TEST_F(Streams, OnlyBlockingStreamsWaitForTheNullStream) {
  set(0, 1, nullptr);
  set(1, 2, independent);
  EXPECT_EQ(hipStreamSynchronize(independent), hipSuccess);
  EXPECT_EQ(peek(), (Ints{0, 2}));
  set(1, 3, blocking);
  EXPECT_EQ(hipStreamSynchronize(blocking), hipSuccess);
  EXPECT_EQ(peek(), (Ints{1, 3}));
}

TEST_F(Streams, AnEventCoversOnlyEarlierWork) {
  hipEvent_t event = nullptr;
  ASSERT_EQ(hipEventCreate(&event), hipSuccess);
  set(0, 1, independent);
  EXPECT_EQ(hipEventRecord(event, independent), hipSuccess);
  set(1, 2, independent);
  float milliseconds = -1;
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, event, event), hipErrorNotReady);
  EXPECT_EQ(hipEventSynchronize(event), hipSuccess);
  EXPECT_EQ(peek(), (Ints{1, 0}));
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, event, event), hipSuccess);
  EXPECT_EQ(milliseconds, 0);
  EXPECT_EQ(hipEventDestroy(event), hipSuccess);
}

TEST_F(Streams, AnAsynchronousCopyTakesOrdinaryHostMemoryAtOnce) {
  int source = 5;
  EXPECT_EQ(hipMemsetAsync(cells.data(), 1, 8, independent), hipSuccess);
  EXPECT_EQ(hipMemcpyAsync(cells.data(), &source, 4, hipMemcpyHostToDevice, independent),
            hipSuccess);
  source = 6;
  EXPECT_EQ(peek(), (Ints{0, 0}));
  EXPECT_EQ(hipStreamSynchronize(independent), hipSuccess);
  EXPECT_EQ(peek(), (Ints{5, 0x01010101}));
}

TEST_F(Streams, ACopyWithinTheDeviceDoesNotWait) {
  set(0, 7, blocking);
  EXPECT_EQ(hipMemcpy(cells.data() + 1, cells.data(), 4, hipMemcpyDeviceToDevice), hipSuccess);
  EXPECT_EQ(peek(), (Ints{0, 0}));
  EXPECT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
  EXPECT_EQ(peek(), (Ints{7, 7}));
}

TEST_F(Streams, AFreeTakesItsTurnOnItsStream) {
  void* pointer = nullptr;
  ASSERT_EQ(hipMallocAsync(&pointer, 4, independent), hipSuccess);
  launch(set_value, {.stream = independent}, static_cast<int*>(pointer), 1);
  launch(set_value, {.stream = blocking}, static_cast<int*>(pointer), 2);
  EXPECT_EQ(hipFreeAsync(pointer, independent), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(independent), hipSuccess);
  EXPECT_EQ(expect_fault().kind, "use-after-free");
}

class Sampling : public testing::Test {
 public:
  static constexpr std::size_t kBytes = 6 * kGiB;
  static constexpr std::size_t kBlock = 256;

  Sampling() {
    Config config;
    config.sampled = true;
    config.schedule_seed = 3;
    configure(config);
    reset();
    label_allocation(middle.data(), "middle");
    set_filler(in.data(), [this](std::size_t offset, std::span<std::byte> bytes) {
      ++filled_pages;
      for (std::byte& byte : bytes) byte = static_cast<std::byte>(value_at(offset++));
    });
    set_filler(middle.data(), {});
    set_filler(out.data(), {});
  }

  static char value_at(std::size_t offset) { return static_cast<char>(offset % 251); }

  static void copy(const DeviceArray<char>& to, const DeviceArray<char>& from, int shift = 0) {
    launch(copy_bytes, {dim3(kBytes / kBlock / 2, 2), kBlock}, to.data(), from.data(), shift,
           kBytes);
  }

  DeviceArray<char> in{kBytes};
  DeviceArray<char> middle{kBytes};
  DeviceArray<char> out{kBytes};
  int filled_pages = 0;
};

TEST_F(Sampling, RunsTheBoundaryBlocksOnInputsFilledAtFirstTouch) {
  copy(out, in);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().at(0).coverage, Coverage::kSampled);
  EXPECT_LE(filled_pages, 12);
  const std::vector<WrittenRange> written = written_ranges(out.data());
  for (const WrittenRange range : std::vector<WrittenRange>{{0, kBlock},
                                                            {65535 * kBlock, 2 * kBlock},
                                                            {(2 * kGiB) - kBlock, 2 * kBlock},
                                                            {3 * kGiB, kBlock},
                                                            {(4 * kGiB) - kBlock, 2 * kBlock},
                                                            {kBytes - kBlock, kBlock}}) {
    EXPECT_EQ(std::ranges::count(written, range), 1) << "at " << range.offset;
  }
  EXPECT_EQ(written.size(), 8);
  for (const WrittenRange range : written) {
    for (std::size_t at = range.offset; at < range.offset + range.size; ++at) {
      ASSERT_EQ(out.data()[at], value_at(at));
    }
  }
}

TEST_F(Sampling, StillChecksBoundsAndLaunchRules) {
  copy(out, in, 1);
  EXPECT_EQ(expect_fault().memory.value_or(MemoryPosition()).offset, kBytes);
  EXPECT_EQ(try_launch(two_barriers, {kBytes / kBlock, kBlock}), hipErrorInvalidConfiguration);
}

TEST_F(Sampling, OnlyValidatesALaunchThatReadsASample) {
  copy(middle, in);
  copy(out, middle);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().at(1).coverage, Coverage::kValidatedOnly);
  EXPECT_EQ(launches().at(1).note,
            "only validated: it reads middle, which sampled work left incomplete");
  EXPECT_TRUE(written_ranges(out.data()).empty());
}

TEST_F(Sampling, OnlyValidatesALaunchWhoseOneBlockHasItAllToDo) {
  launch(copy_in_strides, {1, kBlock}, out.data(), in.data(), kBytes);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().at(0).note, "only validated: one block has too much to do");
  EXPECT_TRUE(written_ranges(out.data()).empty());
}

TEST_F(Sampling, KeepsWhatLongBlocksStoredAndStartsNoMore) {
  constexpr std::int64_t kBlocks = 1024;
  launch(copy_in_strides, {kBlocks, kBlock}, out.data(), in.data(), kBytes);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().at(0).coverage, Coverage::kSampled);
  std::size_t written = 0;
  for (const WrittenRange range : written_ranges(out.data())) written += range.size;
  // Two of the sample, and the one that stores the end.
  EXPECT_NEAR(written, 3.0 * kBytes / kBlocks, 3 * kBlock);
  EXPECT_EQ(out.data()[kBytes - 1], value_at(kBytes - 1));
}

TEST_F(Sampling, CountsAnEndAsFinalOnceNoBlockCanStoreIt) {
  const auto is_end_final = [&] {
    EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
    const std::vector<WrittenRange> written = written_ranges(out.data());
    return !written.empty() && written.back().offset + written.back().size == kBytes;
  };
  const dim3 grid(kBytes / kBlock / 2, 2);
  launch(copy_bytes, {grid, kBlock}, out.data(), in.data(), 0, static_cast<std::uint32_t>(kBytes));
  EXPECT_TRUE(is_end_final()) << "the count is cut";
  launch(copy_bytes, {65535, kBlock}, out.data(), in.data(), 0, kBytes);
  EXPECT_TRUE(is_end_final()) << "the grid is too small";
  EXPECT_EQ(out.data()[kBytes - 1], 0);
  // The block that stores the end is in the middle of this grid, and in no sample.
  launch(copy_bytes, {dim3(grid.x, 3), kBlock}, out.data(), in.data(), 0, kBytes);
  EXPECT_TRUE(is_end_final());
  EXPECT_EQ(out.data()[kBytes - 1], value_at(kBytes - 1));
  launch(copy_in_strides, {1, kBlock}, out.data(), in.data(), kBytes);
  launch(copy_bytes, {65535, kBlock}, out.data(), in.data(), 0, kBytes);
  EXPECT_FALSE(is_end_final()) << "the launch before was cut short, and might have stored it";
}

TEST_F(Sampling, TakesNoSumOfAtomicsForFinalAndTellsIfTheHostReadsOne) {
  const DeviceArray<unsigned> count(1);
  set_filler(count.data(), {});
  ASSERT_EQ(hipMemset(count.data(), 0, sizeof(unsigned)), hipSuccess);
  begin_call(nullptr);
  launch(count_threads, {1 << 22, kBlock}, count.data());
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_TRUE(written_ranges(count.data()).empty());
  EXPECT_FALSE(misled_host());
  unsigned seen = 0;
  ASSERT_EQ(hipMemcpy(&seen, count.data(), sizeof seen, hipMemcpyDeviceToHost), hipSuccess);
  end_call();
  EXPECT_TRUE(misled_host());
}

TEST_F(Sampling, RunsASmallLaunchInFull) {
  launch(copy_bytes, {12, 10}, out.data(), in.data(), 0, 115);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().at(0).coverage, Coverage::kFull);
  EXPECT_EQ(written_ranges(out.data()), (std::vector<WrittenRange>{{0, 115}}));
}

TEST_F(Sampling, CopiesOnlyTheEndsOfAHugeRange) {
  ASSERT_EQ(hipMemcpy(out.data(), in.data(), kBytes, hipMemcpyDeviceToDevice), hipSuccess);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(written_ranges(out.data()),
            (std::vector<WrittenRange>{{0, 65536}, {kBytes - 65536, 65536}}));
  EXPECT_EQ(out.data()[kBytes - 1], value_at(kBytes - 1));
}

}  // namespace
}  // namespace wavecheck::emulator::tests
