#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "harness/emulator/calls.hpp"
#include "harness/tests/emulator/fixture.hpp"
#include "harness/tests/emulator/value_kernels.hpp"

namespace wavecheck::emulator::tests {
namespace {

using ValueCheckers = Emulated;
using Role = TensorView::Role;

constexpr std::string_view kValueFile = "harness/tests/emulator/value_kernels.hip:";
/// Words: a small allocation starts as 0xff bytes, and a large one as untouched pages.
constexpr std::size_t kLarge = std::size_t{1} << 20;

/// 0 if no line has the mark.
unsigned value_line(const std::string& mark) {
  const auto lines = marked_lines("value_kernels.hip", mark);
  return lines.empty() ? 0 : *lines.begin();
}

void describe(const DeviceArray<int>& array, const char* name, Role role,
              std::int64_t count = kValueWords, std::int64_t stride = 1) {
  label_allocation(array.data(), name);
  describe_allocation(array.data(), {role, 0, sizeof(int), {count}, {stride}});
}

struct ValueArrays {
  ValueArrays() {
    describe(in, "in", Role::kInput);
    describe(out, "out", Role::kOutput);
    label_allocation(scratch.data(), "scratch");
  }

  [[nodiscard]] Diagnostic run(ValueKernel kernel) const {
    launch(kernel, {1, kValueThreads}, in.data(), out.data(), scratch.data(), kValueCount);
    return outcome();
  }

  DeviceArray<int> in{iota(kValueWords)};
  DeviceArray<int> out{kValueWords};
  DeviceArray<int> scratch{kValueWords};
};

/// Copies some words to an output.
Diagnostic output_of(const int* from, unsigned count = kValueThreads) {
  const DeviceArray<int> out(count);
  describe(out, "out", Role::kOutput, count);
  launch(copy_words, {1, count}, out.data(), from);
  return outcome();
}

TEST_F(ValueCheckers, NameTheUseAndTheCause) {
  for (const FaultyValues& faulty : faulty_values()) {
    const Diagnostic fault = ValueArrays().run(faulty.kernel);
    SCOPED_TRACE(faulty.name + ": " + fault.message());
    EXPECT_EQ(fault.kind, faulty.kind);
    EXPECT_EQ(fault.source.line, value_line(faulty.name));
    EXPECT_NE(fault.message().find(faulty.phrase), std::string::npos);
    if (const unsigned cause = value_line("from " + faulty.name); cause != 0) {
      EXPECT_NE(fault.what.find(std::string(kValueFile) + std::to_string(cause) + ","),
                std::string::npos);
    }
  }
}

TEST_F(ValueCheckers, PassLegalKernelsAfterAnyFault) {
  for (const LegalValues& legal : legal_values()) {
    for (const FaultyValues& faulty : faulty_values()) {
      SCOPED_TRACE(legal.name + " after " + faulty.name);
      ASSERT_EQ(ValueArrays().run(faulty.kernel).kind, faulty.kind);
      const ValueArrays arrays;
      ASSERT_EQ(arrays.run(legal.kernel).message(), "");
      ASSERT_EQ(arrays.out.read().front(), legal.result);
    }
  }
}

TEST_F(ValueCheckers, AnOutputMayHoldGarbageUntilItsCallEnds) {
  for (const unsigned mended : {kValueThreads, kValueThreads - 1}) {
    const ValueArrays arrays;
    begin_call(nullptr);
    launch(copy_words, {1, kValueThreads}, arrays.out.data(), arrays.scratch.data());
    launch(copy_words, {1, mended}, arrays.out.data(), arrays.in.data());
    end_call();
    const Diagnostic fault = outcome();
    EXPECT_EQ(fault.kind, mended == kValueThreads ? "" : "uninitialised");
    EXPECT_EQ(fault.what.ends_with("an output, at offset 252 of out"), mended != kValueThreads);
  }

  const ValueArrays arrays;
  begin_call(nullptr);
  launch(copy_words, {}, arrays.out.data(), arrays.scratch.data());
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  *arrays.out.data() = 1;
  end_call();
  EXPECT_EQ(outcome().message(), "");
}

TEST_F(ValueCheckers, ASwapMayEncloseAnElementIfItLeavesTheRest) {
  // Three elements, of which number `at` is added to.
  const auto add = [](std::size_t room, std::int64_t stride, int at, unsigned spilled = 0,
                      Role role = Role::kInPlace) {
    const DeviceArray data(std::vector<std::uint16_t>(room, 5));
    describe_allocation(data.data(), {role, 0, 2, {3}, {stride}});
    launch(add_to_half_word, {1, 3}, data.data() + (at * stride), spilled);
    std::string kind = outcome().kind;
    if (kind.empty()) {
      std::vector<std::uint16_t> expected(room, 5);
      expected.at(at * stride) += 3;
      EXPECT_EQ(data.read(), expected);
    }
    return kind;
  };
  EXPECT_EQ(add(3, 1, 2), "");
  EXPECT_EQ(add(8, 1, 2), "");
  EXPECT_EQ(add(8, 3, 0), "");
  EXPECT_EQ(add(8, 3, 1), "");
  EXPECT_EQ(add(3, 1, 2, 0x10000), "out-of-bounds");
  EXPECT_EQ(add(8, 3, 1, 1), "stray-write");
  EXPECT_EQ(add(8, 1, 4), "out-of-bounds");
  EXPECT_EQ(add(8, 1, 2, 0, Role::kInput), "input-modified");
}

TEST_F(ValueCheckers, APlainNameIsNotDemangled) {
  launch(overrun_dynamic_shared, {1, 2, sizeof(float)});
  EXPECT_NE(outcome().message().find("of shared d,"), std::string::npos);
}

TEST_F(ValueCheckers, TransfersSetExactlyWhatTheyCover) {
  for (const std::size_t words : {std::size_t{kValueWords}, kLarge}) {
    const DeviceArray<int> data(words);
    ASSERT_EQ(hipMemset(data.data(), 0xff, words * sizeof(int)), hipSuccess);
    EXPECT_EQ(output_of(data.data()).message(), "");
    describe(data, "data", Role::kScratch);
    ASSERT_EQ(hipMemset(data.data(), 0xff, 41), hipSuccess);
    EXPECT_EQ(output_of(data.data(), 10).message(), "");
    for (int again = 0; again < 2; ++again) {
      const MemoryPosition position = output_of(data.data()).memory.value_or(MemoryPosition());
      EXPECT_EQ(position.offset, 41);
      EXPECT_EQ(position.element, "data[10]");
    }
  }
}

TEST_F(ValueCheckers, CopiesOnTheDeviceCarryWhatIsUnset) {
  const DeviceArray<int> first(kValueWords);
  const DeviceArray second(iota(kValueWords));
  const DeviceArray third(iota(kValueWords));
  label_allocation(first.data(), "first");
  launch(copy_words, {1, 1}, second.data() + 2, first.data() + 7);
  ASSERT_EQ(hipMemcpy(third.data() + 10, second.data(), 16, hipMemcpyDeviceToDevice), hipSuccess);
  EXPECT_EQ(output_of(third.data(), 12).message(), "");
  const Diagnostic fault = output_of(third.data());
  EXPECT_TRUE(fault.what.starts_with("unset memory at offset 28 of first")) << fault.what;
  EXPECT_EQ(fault.thread.value_or(ThreadPosition()).lane, 12);
}

TEST_F(ValueCheckers, TheHostsOwnWritesSetMemory) {
  for (const std::size_t words : {std::size_t{kValueWords}, kLarge}) {
    EXPECT_EQ(output_of(DeviceArray<int>(words).data()).kind, "uninitialised");
    // Some of these values' bytes, or all, are what the memory held anyway.
    for (const int value : {0, 255}) {
      const DeviceArray<int> fresh(words);
      std::fill_n(fresh.data(), kValueThreads, value);
      EXPECT_EQ(output_of(fresh.data()).message(), "");

      const DeviceArray<int> seen(words);
      EXPECT_EQ(output_of(seen.data()).kind, "uninitialised");
      std::fill_n(seen.data(), kValueThreads, value);
      EXPECT_EQ(output_of(seen.data()).message(), "");
    }
  }
}

TEST_F(ValueCheckers, WhatALaunchLeavesOfAPageStaysUnset) {
  const DeviceArray in(iota(kValueWords));
  for (const std::size_t words : {std::size_t{kValueWords}, kLarge}) {
    const DeviceArray<int> data(words);
    launch(copy_words, {1, 10}, data.data(), in.data());
    EXPECT_EQ(output_of(data.data(), 10).message(), "");
    EXPECT_EQ(output_of(data.data(), 11).kind, "uninitialised");
    std::fill_n(data.data(), kValueThreads, 0);
    EXPECT_EQ(output_of(data.data()).message(), "");
  }
}

TEST_F(ValueCheckers, TheGapsOfAnInputAreUnset) {
  const DeviceArray x(Ints(4096, 7));
  describe(x, "x", Role::kInput, 1024, 3);
  EXPECT_EQ(output_of(x.data() + 3000, 1).message(), "");
  const Diagnostic fault = output_of(x.data() + 3001, 1);
  EXPECT_EQ(fault.kind, "uninitialised");
  EXPECT_EQ(fault.memory.value_or(MemoryPosition()).offset, 4 * 3001);
}

TEST_F(ValueCheckers, WhatWasNotWatchedIsSet) {
  const DeviceArray<int> lazy(kLarge);
  set_filler(lazy.data(), [](std::size_t, std::span<std::byte> bytes) { bytes[0] = std::byte{1}; });
  EXPECT_EQ(output_of(lazy.data()).message(), "");

  Config config;
  config.only_bounds = true;
  configure(config);
  const DeviceArray<int> unseen(kValueWords);
  configure({});
  EXPECT_EQ(output_of(unseen.data()).message(), "");
}

TEST_F(ValueCheckers, ASampledLaunchIsCheckedAndWhatItSkipsIsSet) {
  constexpr unsigned kBlocks = 100;
  const DeviceArray in(iota(kBlocks * kValueThreads));
  const DeviceArray<int> scratch(kBlocks * kValueThreads);
  const DeviceArray<int> out(kBlocks * kValueThreads);
  Config config;
  config.sampled = true;
  configure(config);
  describe(out, "out", Role::kOutput, kBlocks * kValueThreads);
  launch(copy_words, {kBlocks, kValueThreads}, out.data(), scratch.data());
  EXPECT_EQ(outcome().kind, "uninitialised");

  describe(scratch, "scratch", Role::kScratch, kBlocks * kValueThreads);
  launch(copy_words, {kBlocks, kValueThreads}, scratch.data(), in.data());
  EXPECT_EQ(outcome().message(), "");
  EXPECT_EQ(output_of(scratch.data(), 1024).message(), "");
}

TEST_F(ValueCheckers, AWrapIntoAGapOfAHugeTensorCostsLittleMemory) {
  const auto peak_kibibytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  constexpr unsigned kPitch = (1U << 30) + 1;
  const DeviceArray<char> out(1);
  launch(read_row, {}, out.data(), 0, 0, out.data());
  ASSERT_EQ(outcome().message(), "");

  const auto before = peak_kibibytes();
  const DeviceArray<char> x(std::size_t{64} << 30);
  describe_allocation(x.data(), {Role::kInput, 0, 1, {63}, {kPitch}});
  launch(read_row, {}, x.data(), 3, kPitch, out.data());
  EXPECT_EQ(outcome().message(), "");
  launch(read_row, {}, x.data(), 4, kPitch, out.data());
  const Diagnostic fault = outcome();
  EXPECT_EQ(fault.kind, "index-overflow");
  EXPECT_EQ(fault.memory.value_or(MemoryPosition()).offset, 4);
  EXPECT_LT(peak_kibibytes() - before, 16 << 10);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
