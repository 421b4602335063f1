// What every device must do. Usage: device_contract_test DEVICE [GoogleTest options]
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <limits>

#include "harness/base/errors.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/tests/devices/load_probe.hpp"

namespace wavecheck::devices {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

constexpr int kSkipped = 77;  ///< The exit status that ctest shows as a skip.
constexpr int kInvalidValue = 1;
constexpr std::size_t kPast32Bits = (std::size_t{1} << 32) + 12345;
constexpr unsigned kThreads = 256;
/// With kThreads, one thread more than AMD allows on an axis.
constexpr unsigned kTooManyBlocks = 1U << 24;

DeviceName under_test;

/// On the CPU, a target's work is the host's own, and there is no launch to make or refuse.
bool has_kernels() {
  return under_test.backend != "cpu";
}

const Probe& probe() {
  return load_probe(under_test.flavor());
}

auto fails_with(const std::string& kind, const std::string& words = "") {
  return Throws<Failure>(
      AllOf(Property(&Failure::kind, kind), Property(&Failure::what, HasSubstr(words))));
}

std::byte pattern_at(std::size_t offset) {
  return static_cast<std::byte>(offset % 251);
}

void fill_with_pattern(std::size_t offset, std::span<std::byte> bytes) {
  for (std::byte& byte : bytes) byte = pattern_at(offset++);
}

int byte_at(const Buffer& buffer, std::size_t offset) {
  std::byte value{};
  buffer.read(offset, {&value, 1});
  return std::to_integer<int>(value);
}

void set_byte(Buffer& buffer, std::size_t offset, int value) {
  const auto byte = static_cast<std::byte>(value);
  buffer.write(offset, {&byte, 1});
}

class DeviceContract : public testing::Test {
 protected:
  /// Increments `count` bytes of the buffer, `step` apart.
  void launch(unsigned blocks, unsigned threads, const Buffer& buffer, std::uint64_t count,
              std::uint64_t step = 1) {
    if (has_kernels()) {
      probe().increment(device->stream(), blocks, threads, buffer.data(), buffer.data(), count,
                        step);
      return;
    }
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(count, std::uint64_t{blocks} * threads);
         ++i)
      ++reinterpret_cast<std::uint8_t*>(buffer.data())[i * step];
  }

  void finish() { device->finish(0); }

  void expect_working_device() {
    EXPECT_TRUE(device->healthy());
    const auto buffer = device->allocate(1, "x");
    set_byte(*buffer, 0, 6);
    device->begin({});
    launch(1, kThreads, *buffer, 1);
    const std::vector<LaunchShape> launches = device->finish(0);
    EXPECT_EQ(launches.size(), has_kernels() ? 1 : 0);
    EXPECT_THAT(launches, testing::Each(FieldsAre(1, kThreads, true)));
    EXPECT_EQ(byte_at(*buffer, 0), 7);
  }

  std::unique_ptr<Device> device = open_device(under_test, WAVECHECK_MODULES_DIR);
};

class LaunchContract : public DeviceContract {
 protected:
  void SetUp() override {
    if (!has_kernels()) GTEST_SKIP() << "this device launches nothing";
  }
};

TEST_F(DeviceContract, DescribesItself) {
  EXPECT_EQ(device->info().flavor, under_test.flavor());
  EXPECT_NE(device->info().product, "");
  EXPECT_GT(device->free_bytes(), 0U);
  EXPECT_EQ(device->stream() != nullptr, has_kernels());
  if (!has_kernels()) return;
  EXPECT_THAT(device->info().runtime, testing::MatchesRegex("(HIP|CUDA) [0-9]+\\.[0-9]+"));
  EXPECT_THAT(device->info().wave_size, testing::AnyOf(32, 64));
}

TEST_F(DeviceContract, LiveBuffersAreAlignedAndKeepTheirOwnBytes) {
  // The second round gets memory that the first gave back.
  for (int round = 0; round < 2; ++round) {
    std::vector<std::pair<std::unique_ptr<Buffer>, std::vector<std::byte>>> buffers;
    for (const std::size_t size : {1, 1, 255, 256, 257, 4097, 4097, 17 << 20}) {
      std::vector<std::byte> bytes(size);
      fill_with_pattern(buffers.size() + round, bytes);
      auto buffer = device->allocate(size, "x");
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer->data()) % 256, 0U);
      buffer->write(0, bytes);
      buffers.emplace_back(std::move(buffer), std::move(bytes));
    }
    for (const auto& [buffer, expected] : buffers) {
      std::vector<std::byte> actual(expected.size());
      buffer->read(0, actual);
      EXPECT_TRUE(actual == expected) << expected.size() << " bytes";
    }
  }
}

TEST_F(DeviceContract, TransfersHonourOffsetsAndStayInside) {
  const auto buffer = device->allocate(3, "x");
  buffer->write(0, std::vector<std::byte>(3));
  set_byte(*buffer, 1, 9);
  EXPECT_THAT((std::vector{byte_at(*buffer, 0), byte_at(*buffer, 1), byte_at(*buffer, 2)}),
              ElementsAre(0, 9, 0));
  EXPECT_THROW(set_byte(*buffer, 3, 0), std::out_of_range);
  EXPECT_THROW(byte_at(*buffer, std::numeric_limits<std::size_t>::max()), std::out_of_range);
}

TEST_F(DeviceContract, BuffersOfNoBytesAreNull) {
  for (const auto& buffer : {device->allocate(0, "x"), device->allocate_sparse(0, {}, "x"),
                             device->allocate_sampled(0, fill_with_pattern, "x")}) {
    EXPECT_EQ(buffer->data(), nullptr);
    EXPECT_NO_THROW(buffer->write(0, {}));
    EXPECT_NO_THROW(buffer->read(0, {}));
    EXPECT_TRUE(buffer->written().empty());
  }
}

TEST_F(DeviceContract, RunningOutOfMemoryIsNotAFinding) {
  device->begin({});
  for (const std::size_t size : {std::size_t{1} << 60, std::numeric_limits<std::size_t>::max()}) {
    EXPECT_THROW(device->allocate(size, "x"), Unavailable);
    EXPECT_THROW(device->allocate_sparse(size, {}, "x"), Unavailable);
    EXPECT_THROW(device->allocate_sampled(size, fill_with_pattern, "x"), Unavailable);
  }
  EXPECT_THROW(device->allocate(2 * device->free_bytes(), "x"), Unavailable);
  EXPECT_NO_THROW(finish());
  expect_working_device();
}

TEST_F(LaunchContract, ReportsTheLaunchesOfOneCall) {
  const auto buffer = device->allocate(1000, "x");
  buffer->write(0, std::vector<std::byte>(1000));
  device->begin({.limits = "", .runtime = "", .schedule_seed = 5});
  launch(4, kThreads, *buffer, 1000);
  launch(1, 64, *buffer, 1);
  EXPECT_THAT(device->finish(0), ElementsAre(FieldsAre(4, kThreads, true), FieldsAre(1, 64, true)));
  EXPECT_EQ(byte_at(*buffer, 0), 2);
  EXPECT_EQ(byte_at(*buffer, 999), 1);

  device->begin({});
  EXPECT_TRUE(device->finish(0).empty());
}

TEST_F(DeviceContract, SparseBuffersSpanMoreThanTheDeviceHas) {
  const std::size_t count = device->free_bytes() / kPast32Bits + 3;
  std::vector<ByteRange> used;
  for (std::size_t i = count; i-- > 0;) used.push_back({i * kPast32Bits, 1});
  const auto buffer = device->allocate_sparse(used.front().offset + 1, used, "x");
  for (std::size_t i = 0; i < count; ++i) set_byte(*buffer, i * kPast32Bits, static_cast<int>(i));

  device->begin({});
  launch(1, 1024, *buffer, count, kPast32Bits);
  finish();
  for (std::size_t i = 0; i < count; ++i) {
    EXPECT_EQ(byte_at(*buffer, i * kPast32Bits), static_cast<int>((i + 1) % 256));
  }
}

TEST_F(LaunchContract, SampledBuffersCanBeTouchedAnywhere) {
  constexpr unsigned kBlocks = 1U << 22;
  constexpr std::uint64_t kCount = std::uint64_t{kBlocks} * kThreads;
  constexpr std::uint64_t kStep = 5;
  constexpr std::size_t kLast = (kCount - 1) * kStep;
  const auto buffer = device->allocate_sampled(kLast + 1, fill_with_pattern, "x");

  device->begin({.limits = "", .runtime = "", .sampled = true});
  launch(kBlocks, kThreads, *buffer, kCount, kStep);
  EXPECT_THAT(device->finish(0),
              ElementsAre(FieldsAre(kBlocks, kThreads, !device->info().runs_samples)));
  if (!device->info().runs_samples) return;

  const std::vector<ByteRange> written = buffer->written();
  ASSERT_FALSE(written.empty());
  EXPECT_LT(written.size(), kCount / 100);
  EXPECT_THAT(written.front(), FieldsAre(0, 1));
  EXPECT_THAT(written.back(), FieldsAre(kLast, 1));
  EXPECT_EQ(byte_at(*buffer, kLast), std::to_integer<int>(pattern_at(kLast)) + 1);
  EXPECT_EQ(byte_at(*buffer, kLast - 1), std::to_integer<int>(pattern_at(kLast - 1)));
}

TEST_F(DeviceContract, AnErrorStatusIsALaunchError) {
  device->begin({});
  EXPECT_THAT([&] { device->finish(kInvalidValue); },
              fails_with("launch-error", has_kernels() ? "InvalidValue" : "error 1"));
  expect_working_device();
}

TEST_F(LaunchContract, ARefusedLaunchIsALaunchErrorThoughNobodyReadIt) {
  const auto buffer = device->allocate(1, "x");
  for (const auto& [blocks, threads] : {std::pair{0U, kThreads}, {1U, 1025U}}) {
    device->begin({});
    launch(blocks, threads, *buffer, 1);
    EXPECT_THAT([&] { finish(); }, fails_with("launch-error"));
    expect_working_device();
  }
}

TEST_F(LaunchContract, AnUnreadOrLostRefusalSaysSo) {
  const auto buffer = device->allocate(1, "x");
  device->begin({});
  launch(1, 1025, *buffer, 1);
  EXPECT_THAT([&] { finish(); }, fails_with("launch-error", "never read the error"));
  if (under_test.backend != "emu") return;

  set_byte(*buffer, 0, 0);
  device->begin({.limits = "", .runtime = "rocm6"});
  launch(1, 1025, *buffer, 1);
  launch(1, 1, *buffer, 1);
  EXPECT_EQ(probe().peek_at_last_error(), 0);
  EXPECT_THAT([&] { finish(); }, Throws<Failure>(Property(
                                     &Failure::what, AllOf(HasSubstr("increment_bytes"),
                                                           HasSubstr("1025"), HasSubstr("lost")))));
}

TEST_F(LaunchContract, AWrappedGridIsReportedThoughEveryValueIsRight) {
  if (under_test.backend == "amd") GTEST_SKIP() << "its runtime is its own";
  const auto buffer = device->allocate(1, "x");
  set_byte(*buffer, 0, 0);
  device->begin({.limits = "gfx942", .runtime = "rocm7.1"});
  launch(kTooManyBlocks + 1, kThreads, *buffer, 1);
  EXPECT_EQ(probe().get_last_error(), 0);
  EXPECT_THAT([&] { finish(); }, fails_with("grid-wrapped", "wraps the count to 256"));
  EXPECT_EQ(byte_at(*buffer, 0), 1);
}

TEST_F(LaunchContract, OnAmdAnOversizedGridFailsWhateverTheRuntimeMakesOfIt) {
  if (under_test.backend == "cuda") GTEST_SKIP() << "NVIDIA runs such a grid";
  const auto buffer = device->allocate(1, "x");
  set_byte(*buffer, 0, 0);
  device->begin({});
  launch(kTooManyBlocks + 1, kThreads, *buffer, 1);
  const char* kind = probe().get_last_error() == 0 ? "grid-wrapped" : "launch-error";
  EXPECT_THAT([&] { finish(); }, fails_with(kind, "4294967552 threads"));
}

TEST_F(LaunchContract, OnlyWorkOnTheDevicesStreamGivesRightValues) {
  expect_working_device();  // Loading a kernel may wait for the whole device.
  const auto is_right_on = [&](void* stream) {
    device->begin({});
    const auto x = device->allocate(1, "x");
    set_byte(*x, 0, 6);
    x->describe({TensorView::Role::kInput, 0, 1, {1}, {1}});
    // As a result is, it is placed while the stream is busy.
    const auto y = device->allocate(1, "y");
    set_byte(*y, 0, 0xfe);
    y->describe({TensorView::Role::kOutput, 0, 1, {1}, {1}});
    probe().increment(stream, 1, 1, x->data(), y->data(), 1, 1);
    try {
      finish();
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.kind(), "wrong-stream");
      EXPECT_EQ(failure.site(), "x");
      return false;
    }
    EXPECT_EQ(byte_at(*x, 0), 6);
    return byte_at(*y, 0) == 7;
  };
  // A GPU's stream is busy only for a while, which a host under load can miss.
  constexpr int kTries = 10;
  int wrong = 0;
  for (int i = 0; i < kTries; ++i) {
    EXPECT_TRUE(is_right_on(device->stream()));
    wrong += is_right_on(nullptr) ? 0 : 1;
  }
  EXPECT_GE(wrong, under_test.backend == "emu" ? kTries : 1);
}

TEST_F(DeviceContract, BeginForgetsAnUnfinishedCall) {
  const auto buffer = device->allocate(1, "x");
  device->begin({});
  launch(0, kThreads, *buffer, 1);
  expect_working_device();
}

TEST_F(LaunchContract, AmdLimitsRefuseTooManyThreadsOnAnAxis) {
  const Conditions limited{.limits = "gfx942", .runtime = "", .sampled = true};
  const auto buffer = device->allocate(1, "x");
  set_byte(*buffer, 0, 0);

  device->begin(limited);
  launch(kTooManyBlocks, kThreads, *buffer, 1);
  const int status = probe().get_last_error();
  EXPECT_NE(status, 0);
  EXPECT_THAT([&] { device->finish(status); }, fails_with("launch-error", "4294967296 threads"));
  EXPECT_EQ(byte_at(*buffer, 0), 0);

  device->begin(limited);
  launch(kTooManyBlocks - 1, kThreads, *buffer, 1);
  EXPECT_NO_THROW(finish());
  EXPECT_EQ(byte_at(*buffer, 0), 1);

  if (under_test.backend != "cuda") return;
  device->begin({});
  launch(kTooManyBlocks, kThreads, *buffer, 1);
  EXPECT_NO_THROW(finish());
  EXPECT_EQ(byte_at(*buffer, 0), 2);
}

TEST_F(LaunchContract, BoundsChecksNameTheBufferAndTheLine) {
  if (!device->info().checks_bounds) GTEST_SKIP() << "this device does not check bounds";
  const auto buffer = device->allocate(10, "short_one");
  device->begin({});
  launch(1, kThreads, *buffer, 11);
  // A transfer meets the fault first, and must not swallow it.
  set_byte(*buffer, 0, 1);
  EXPECT_THAT([&] { finish(); }, fails_with("out-of-bounds", "short_one"));
  expect_working_device();

  device->begin({});
  launch(1, kThreads, *buffer, 11);
  EXPECT_THAT([&] { finish(); }, fails_with("out-of-bounds", "harness/tests/devices/probe.hip:"));
  device->begin({});
  launch(1, kThreads, *buffer, 11);
  EXPECT_THAT([&] { finish(); }, Throws<Failure>(Property(&Failure::site, "short_one")));
}

TEST_F(DeviceContract, MeasuringRunsTheCallOnceAndGivesItsCost) {
  constexpr unsigned kBlocks = 1024;
  constexpr std::size_t kBytes = std::size_t{kBlocks} * kThreads;
  const auto buffer = device->allocate(kBytes, "x");
  set_byte(*buffer, 0, 0);
  const auto cost_of = [&](unsigned blocks) {
    device->begin({});
    return device->measure([&] {
      launch(blocks, kThreads, *buffer, kBytes);
      return 0;
    });
  };
  const Cost small = cost_of(1);
  const Cost large = cost_of(kBlocks);
  EXPECT_EQ(byte_at(*buffer, 0), 2);
  EXPECT_GT(small.seconds, 0);
  EXPECT_GT(device->info().filling_bits, 0);
  EXPECT_EQ(large.counts.empty(), !device->info().models_cost);
  if (!device->info().models_cost) return;
  EXPECT_GE(large.seconds, small.seconds);
  EXPECT_EQ(cost_of(kBlocks).seconds, large.seconds);
  device->begin({});
  const Cost twice = device->measure([&] {
    launch(kBlocks, kThreads, *buffer, kBytes);
    launch(kBlocks, kThreads, *buffer, kBytes);
    return 0;
  });
  EXPECT_DOUBLE_EQ(twice.seconds, 2 * large.seconds);
}

TEST_F(DeviceContract, MeasuringReportsWhatFinishingDoes) {
  const auto buffer = device->allocate(1, "x");
  device->begin({});
  EXPECT_THAT([&] { device->measure([] { return kInvalidValue; }); }, fails_with("launch-error"));
  if (!has_kernels()) return;
  device->begin({});
  const auto refused = [&] {
    launch(0, kThreads, *buffer, 1);
    return 0;
  };
  EXPECT_THAT([&] { device->measure(refused); }, fails_with("launch-error"));
  expect_working_device();
}

TEST_F(DeviceContract, ATurnRunsItsWorkAndEndsEvenIfThatThrows) {
  EXPECT_THROW(device->take_turn([] { throw Unavailable("no room"); }), Unavailable);
  int runs = 0;
  device->take_turn([&] { ++runs; });
  EXPECT_EQ(runs, 1);
}

/// Exits with 0 if a wild access is a Failure, and `healthy` then tells the truth.
[[noreturn]] void access_unmapped_memory() {
  const auto device = open_device(under_test, WAVECHECK_MODULES_DIR);
  const auto buffer = device->allocate(1, "x");
  const auto succeeds = [&](std::byte* address) {
    try {
      device->begin({});
      probe().increment(device->stream(), 1, 1, address, address, 1, 1);
      device->finish(0);
      return true;
    } catch (const Failure& failure) {
      std::cerr << failure.kind() << ": " << failure.what() << '\n';
      return false;
    }
  };
  if (succeeds(nullptr)) std::_Exit(1);
  const bool healthy = device->healthy();
  std::_Exit(healthy == succeeds(buffer->data()) ? 0 : 1);
}

TEST(DeviceContractDeathTest, AFaultIsReportedAndHealthIsKnownAfterwards) {
  if (!has_kernels()) GTEST_SKIP() << "a fault on the host ends the process";
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  // ROCm 6 aborts the process, which the supervisor then reports.
  const auto ended_well = [](int status) {
    return testing::ExitedWithCode(0)(status) ||
           (under_test.backend == "amd" && testing::KilledBySignal(SIGABRT)(status));
  };
  EXPECT_EXIT(access_unmapped_memory(), ended_well, "fault|out-of-bounds");
}

}  // namespace
}  // namespace wavecheck::devices

int main(int argc, char** argv) {
  namespace devices = wavecheck::devices;
  testing::InitGoogleMock(&argc, argv);
  if (argc != 2) {
    std::cerr << "usage: device_contract_test DEVICE [GoogleTest options]\n";
    return 2;
  }
  devices::under_test = wavecheck::parse_device(argv[1]);
  if (const auto reason = wavecheck::why_absent(devices::under_test)) {
    std::cout << *reason << '\n';
    return devices::kSkipped;
  }
  return RUN_ALL_TESTS();
}
