// Stream capture, and the second device.
#include <map>

#include "harness/emulator/capture.hpp"
#include "harness/emulator/ordinals.hpp"
#include "harness/tests/emulator/fixture.hpp"
#include "harness/tests/emulator/portable_kernels.hpp"

namespace wavecheck::emulator::tests {
namespace {

hipStream_t new_stream() {
  hipStream_t stream = nullptr;
  EXPECT_EQ(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
  return stream;
}

hipError_t order(hipStream_t first, hipStream_t then) {
  hipEvent_t event = nullptr;
  EXPECT_EQ(hipEventCreate(&event), hipSuccess);
  hipError_t status = hipEventRecord(event, first);
  if (status == hipSuccess) status = hipStreamWaitEvent(then, event, 0);
  EXPECT_EQ(hipEventDestroy(event), hipSuccess);
  return status;
}

class Graphs : public Emulated {
 protected:
  void begin(hipStreamCaptureMode mode = hipStreamCaptureModeGlobal) const {
    ASSERT_EQ(hipStreamBeginCapture(stream, mode), hipSuccess);
  }
  hipError_t end() { return hipStreamEndCapture(stream, &graph); }
  /// Gives what the wait for it does.
  hipError_t replay() const {
    hipGraphExec_t executable = nullptr;
    EXPECT_EQ(hipGraphInstantiateWithFlags(&executable, graph, 0), hipSuccess);
    EXPECT_EQ(hipGraphLaunch(executable, stream), hipSuccess);
    EXPECT_EQ(hipGraphExecDestroy(executable), hipSuccess);
    return hipStreamSynchronize(stream);
  }

  hipStream_t stream = new_stream();
  hipGraph_t graph = nullptr;
  DeviceArray<float> x{Floats{1, 2}};
  DeviceArray<float> y{Floats{0, 0}};
};

TEST_F(Graphs, NothingRunsUntilALaunchAndEachSeesTheMemoryOfItsTime) {
  begin();
  launch_scaled_copy(y.data(), x.data(), 3, 2, stream);
  EXPECT_EQ(hipMemcpyAsync(x.data(), y.data(), 8, hipMemcpyDefault, stream), hipSuccess);
  EXPECT_EQ(hipMemsetAsync(y.data(), 0, 4, stream), hipSuccess);
  ASSERT_EQ(end(), hipSuccess);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(x.read(), (Floats{1, 2}));
  EXPECT_EQ(replay(), hipSuccess);
  EXPECT_EQ(replay(), hipSuccess);
  EXPECT_EQ(x.read(), (Floats{9, 18}));
  EXPECT_EQ(y.read(), (Floats{0, 18}));
}

TEST_F(Graphs, AWaitOrAnAllocationInvalidatesTheCaptureAndIsNamed) {
  float on_host = 0;
  void* pointer = nullptr;
  const std::map<std::string, std::function<hipError_t()>> calls{
      {"hipStreamSynchronize", [&] { return hipStreamSynchronize(stream); }},
      {"hipStreamQuery", [&] { return hipStreamQuery(nullptr); }},
      {"hipDeviceSynchronize", hipDeviceSynchronize},
      {"hipMemcpy", [&] { return hipMemcpy(&on_host, x.data(), 4, hipMemcpyDeviceToHost); }},
      {"hipMemset", [&] { return hipMemset(x.data(), 0, 4); }},
      {"hipMalloc", [&] { return hipMalloc(&pointer, 4); }},
      {"hipFree", [&] { return hipFree(x.data()); }}};
  for (const auto& [name, call] : calls) {
    begin();
    EXPECT_NE(call(), hipSuccess) << name;
    EXPECT_EQ(hipMemsetAsync(y.data(), 0, 4, stream), hipErrorStreamCaptureInvalidated);
    EXPECT_EQ(end(), hipErrorStreamCaptureInvalidated);
    EXPECT_EQ(take_capture_breach().value_or(CaptureBreach()).function, name);
  }
}

TEST_F(Graphs, ARelaxedCaptureMayAllocateButNotWait) {
  begin(hipStreamCaptureModeRelaxed);
  static_cast<void>(DeviceArray<int>(1));
  EXPECT_EQ(hipStreamSynchronize(stream), hipErrorStreamCaptureUnsupported);
  EXPECT_EQ(end(), hipErrorStreamCaptureInvalidated);
  take_capture_breach();
}

TEST_F(Graphs, AStreamThatIsForkedMustBeJoined) {
  hipStream_t side = new_stream();
  for (const bool joins : {false, true}) {
    begin();
    EXPECT_EQ(order(stream, side), hipSuccess);
    launch_scaled_copy(y.data(), x.data(), 2, 2, side);
    EXPECT_EQ(joins ? order(side, stream) : hipSuccess, hipSuccess);
    EXPECT_EQ(end(), joins ? hipSuccess : hipErrorStreamCaptureUnjoined);
  }
  EXPECT_EQ(y.read(), (Floats{0, 0}));
  EXPECT_EQ(replay(), hipSuccess);
  EXPECT_EQ(y.read(), (Floats{2, 4}));
}

TEST_F(Graphs, MemoryOfTheStreamsOrderLastsAsLongAsTheGraph) {
  begin();
  float* between = nullptr;
  ASSERT_EQ(hipMallocAsync(reinterpret_cast<void**>(&between), 8, stream), hipSuccess);
  launch_scaled_copy(between, x.data(), 2, 2, stream);
  launch_scaled_copy(y.data(), between, 2, 2, stream);
  EXPECT_EQ(hipFreeAsync(between, stream), hipSuccess);
  ASSERT_EQ(end(), hipSuccess);
  EXPECT_EQ(replay(), hipSuccess);
  EXPECT_EQ(y.read(), (Floats{4, 8}));
  EXPECT_EQ(hipGraphDestroy(graph), hipSuccess);
  EXPECT_EQ(hipFree(between), hipErrorInvalidValue);
}

using SecondDevice = Graphs;

TEST_F(SecondDevice, AKernelRunsOnItsStreamsDeviceAndReachesNoOthersMemory) {
  const OnDevice on(1);
  const DeviceArray<float> there(Floats{5, 6});
  launch_scaled_copy(there.data(), there.data(), 2, 2, nullptr);
  EXPECT_EQ(there.read(), (Floats{10, 12}));
  launch_scaled_copy(y.data(), x.data(), 2, 2, stream);
  EXPECT_EQ(outcome().kind, "");
  launch_scaled_copy(there.data(), x.data(), 2, 2, nullptr);
  EXPECT_EQ(expect_fault().kind, "wrong-device");
  launch_scaled_copy(there.data(), x.data(), 2, 2, stream);
  EXPECT_EQ(expect_fault().kind, "wrong-device");
}

TEST_F(SecondDevice, AnEventIsRecordedOnItsOwnDeviceAndAwaitedOnAny) {
  const OnDevice on(1);
  EXPECT_EQ(order(nullptr, stream), hipSuccess);
  EXPECT_EQ(order(stream, nullptr), hipErrorInvalidHandle);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
