#include <cstdint>
#include <memory>
#include <string>

#include "harness/tests/emulator/fixture.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Faults = Emulated;

TEST_F(Faults, AnOverrunOfOneByteIsPlacedExactly) {
  const DeviceArray<char> in(500);
  const DeviceArray<char> out(500);
  label_allocation(in.data(), "x");
  launch(copy_bytes, {2, 256}, out.data(), in.data(), 1, 500);
  const Diagnostic fault = expect_fault();
  EXPECT_EQ(fault.kind, "out-of-bounds");
  EXPECT_EQ(fault.message(),
            "read of 1 byte at offset 500 of x, which has 500 bytes, in copy_bytes at "
            "harness/tests/emulator/amd_kernels.hip:" +
                std::to_string(marked_line("copy")) + ", block (1,0,0) " +
                (wave_size() == 64 ? "wave 3 lane 51" : "wave 7 lane 19"));
}

TEST_F(Faults, AFaultInAHelperAlsoNamesTheKernelsLine) {
  const DeviceArray<int> pair(2);
  const DeviceArray<int> single(1);
  launch(read_in_helper, {}, pair.data(), single.data(), pair.data());
  const std::string file = "harness/tests/emulator/amd_kernels.hip:";
  EXPECT_EQ(expect_fault().message(),
            "read of 4 bytes at offset 4 of an unlabelled allocation, which has 4 bytes, in "
            "read_in_helper at " +
                file + std::to_string(marked_line("helper")) + " (called from " + file +
                std::to_string(marked_line("second call")) + "), block (0,0,0) wave 0 lane 0");
}

TEST_F(Faults, AStrayReadBlamesTheAllocationItCameFrom) {
  for (const std::size_t count : {4, 1 << 20}) {
    const DeviceArray<int> in(count);
    const DeviceArray<int> out(1);
    label_allocation(in.data(), "in");
    for (const std::int64_t index :
         {-1LL, 1LL << 28, 1LL << 32, -(1LL << 31), 1LL << 54, 1LL << 60}) {
      launch(read_at, {}, in.data(), index, out.data());
      const MemoryPosition position = expect_fault().memory.value_or(MemoryPosition());
      EXPECT_EQ(position.label, "in");
      EXPECT_EQ(position.offset, index * 4);
    }
  }
}

TEST_F(Faults, AnOverrunByAPowerOfTwoLandsInNoNeighbour) {
  std::vector<std::unique_ptr<DeviceArray<int>>> arrays(300);
  for (auto& array : arrays) array = std::make_unique<DeviceArray<int>>(4096);
  for (int shift = 26; shift <= 34; ++shift) {
    launch(read_at, {}, arrays[0]->data(), std::int64_t{1} << shift, arrays[1]->data());
    EXPECT_EQ(expect_fault().kind, "out-of-bounds");
  }
}

TEST_F(Faults, PointersThatAreNotTheDevices) {
  int on_host = 3;
  launch(set_value, {}, &on_host, 4);
  EXPECT_EQ(expect_fault().what, "write of 4 bytes outside all device memory");
  EXPECT_EQ(on_host, 3);
  launch(set_value, {}, nullptr, 4);
  EXPECT_EQ(expect_fault().what, "write of 4 bytes through a null pointer");
}

TEST_F(Faults, UseAfterFree) {
  for (const std::size_t count : {1, 1 << 20}) {
    int* stale = DeviceArray<int>(count).data();
    const DeviceArray<int> newer(count);
    launch(set_value, {}, stale, 1);
    EXPECT_EQ(expect_fault().kind, "use-after-free");
  }
}

TEST_F(Faults, AReadCountsThoughItsValueIsDropped) {
  const DeviceArray<int> in(3);
  launch(dropped_reads, {}, in.data());
  EXPECT_EQ(expect_fault().source.line, marked_line("dropped"));
  launch(dropped_local_reads, {}, 3, 2);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  launch(dropped_local_reads, {}, 4, 2);
  EXPECT_EQ(expect_fault().what, "read of 4 bytes at offset 16 of shared tile, which has 16 bytes");
  launch(dropped_local_reads, {}, 3, 3);
  EXPECT_EQ(expect_fault().memory.value_or(MemoryPosition()).offset, 12);
}

TEST_F(Faults, A32BitIndexOverflowsAsWritten) {
  const DeviceArray<float> out(std::size_t{1} << 32);
  launch(narrow_index, {}, out.data(), 32768, 65536);
  EXPECT_EQ(expect_fault().memory.value_or(MemoryPosition()).offset, -(std::int64_t{1} << 33));
}

TEST_F(Faults, SharedVariablesHaveTheirOwnBounds) {
  const DeviceArray<int> out(1);
  launch(shared_overrun, {}, out.data(), 4);
  EXPECT_EQ(expect_fault().what,
            "write of 4 bytes at offset 16 of shared first, which has 16 bytes");
  launch(dynamic_shared_overrun, {1, 3, 11}, out.data());
  EXPECT_EQ(expect_fault().what,
            "read of 4 bytes at offset 8 of shared staged, which has 11 bytes");
}

TEST_F(Faults, PrivateVariablesAndArgumentsHaveTheirOwnBounds) {
  const DeviceArray<std::int64_t> out(1);
  auto* as_int = reinterpret_cast<int*>(out.data());
  launch(private_overrun, {1, 2}, as_int, 3);
  EXPECT_EQ(expect_fault().what,
            "write of 4 bytes at offset 12 of a local variable, which has 12 bytes");
  launch(constant_private_overrun, {}, as_int);
  EXPECT_EQ(expect_fault().what,
            "read of 4 bytes at offset 12 of a local variable, which has 12 bytes");
  launch(argument_overrun, {}, {}, 4, out.data());
  EXPECT_EQ(expect_fault().what, "read of 8 bytes at offset 32 of argument 1, which has 32 bytes");
}

TEST_F(Faults, AWriteToAConstant) {
  launch(write_constant, {}, 1);
  EXPECT_EQ(expect_fault().what, "write of 4 bytes at offset 4 of kTable, which is read-only");
}

TEST_F(Faults, TheLineIsTheAuthorsAndTheNameIsShort) {
  const DeviceArray<float> out(1);
  launch(atomic_overrun, {1, 2}, out.data());
  EXPECT_EQ(expect_fault().source.line, marked_line("atomic"));
  EXPECT_EQ(launch_template(out.data()), hipSuccess);
  EXPECT_EQ(expect_fault().kernel, "store_one<float, Tag>");
}

TEST_F(Faults, AssertionsAndTraps) {
  launch(failed_assertion, {1, 8}, 8);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  launch(failed_assertion, {1, 8}, 5);
  const Diagnostic fault = expect_fault(hipErrorLaunchFailure);
  EXPECT_EQ(fault.kind, "trap");
  EXPECT_EQ(fault.what, "assert(t < limit) failed");
  EXPECT_EQ(fault.source.line, marked_line("assertion"));
  EXPECT_EQ(fault.thread.value_or(ThreadPosition()).lane, 5);
  launch(unsupported, {}, nullptr, 4);
  EXPECT_EQ(expect_fault(hipErrorLaunchFailure).source.line, marked_line("trap"));
}

TEST_F(Faults, WhatCannotBeExecutedIsRefusedByNameWhenItIsReached) {
  const DeviceArray out(Ints{3});
  launch(unsupported, {}, out.data(), 0);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  const auto expect_refusal = [&](int which, const std::string& name, const char* mark) {
    launch(unsupported, {}, out.data(), which);
    const Diagnostic fault = expect_fault(hipErrorNotSupported);
    EXPECT_EQ(fault.kind, "unsupported-instruction");
    EXPECT_EQ(fault.what, "the emulator cannot execute " + name);
    EXPECT_EQ(fault.source.line, marked_line(mark));
  };
  expect_refusal(1, "the inline assembly \"s_branch 0\"", "assembly");
  expect_refusal(2, "a call of __ockl_no_such_function", "unknown");
  expect_refusal(3, "a recursive call of factorial", "recursion");
  if (wave_size() == 32) {
    expect_refusal(5, "a call of llvm.amdgcn.mfma.f32.16x16x4f32, which gfx1100 does not have",
                   "mfma");
  }
}

TEST_F(Faults, AKernelBuiltForAnotherGenerationIsRefused) {
  Config config;
  config.target = "gfx1201";
  configure(config);
  EXPECT_EQ(try_launch(two_barriers, {}), hipErrorNoBinaryForGpu);
  EXPECT_EQ(expect_fault(hipErrorNoBinaryForGpu).kind, "wrong-target");
}

TEST_F(Faults, StopTheDeviceUntilItIsReset) {
  const DeviceArray out(Ints{1});
  launch(set_value, {}, out.data() + 1, 2);
  launch(set_value, {}, out.data(), 3);
  EXPECT_EQ(hipDeviceSynchronize(), hipErrorIllegalAddress);
  EXPECT_EQ(hipGetLastError(), hipErrorIllegalAddress);
  EXPECT_EQ(hipGetLastError(), hipErrorIllegalAddress);
  EXPECT_EQ(launches().back().coverage, Coverage::kPending);
  reset();
  EXPECT_EQ(out.read(), Ints{1});
  launch(set_value, {}, out.data(), 4);
  EXPECT_EQ(out.read(), Ints{4});
  EXPECT_FALSE(take_diagnostic());
}

}  // namespace
}  // namespace wavecheck::emulator::tests
