// The back end amd, over a stand-in for ROCm's runtime.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/base/errors.hpp"
#include "harness/devices/backend.hpp"
#include "harness/devices/launch_recording.hpp"
#include "harness/tests/devices/stand_in_rocm.hpp"

namespace wavecheck::devices {
namespace {

using stand_in::Oversized;
using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

constexpr unsigned kThreads = 256;
/// With kThreads, one block more than 2^32 threads.
constexpr unsigned kTooManyBlocks = (1U << 24) + 1;

auto fails_with(const std::string& kind, const std::string& words) {
  return Throws<Failure>(
      AllOf(Property(&Failure::kind, kind), Property(&Failure::what, HasSubstr(words))));
}

auto* load_launchers(const char* file) {
  return reinterpret_cast<decltype(&launch_through)>(
      dlsym(dlopen(file, RTLD_NOW | RTLD_LOCAL), "launch_through"));
}

class RocmLaunch : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    stand_in::set_oversized(Oversized::wraps);
    stand_in::take_launches();
    device->begin({});
  }

  void finish() { device->finish(0); }

  /// Bound to the runtime before the device is opened, as PyTorch's libraries are.
  decltype(&launch_through) launch = load_launchers(EARLY_LAUNCHERS);
  std::unique_ptr<Device> device{wavecheck_open_device("", 0)};
};

TEST_P(RocmLaunch, AGridThatTheRuntimeWrapsIsAFinding) {
  for (const auto& [grid, block, axis] :
       {std::tuple{dim3(kTooManyBlocks), dim3(kThreads), "x"},
        {dim3(1, kTooManyBlocks), dim3(1, kThreads), "y"},
        {dim3(1, 1, kTooManyBlocks), dim3(1, 1, kThreads), "z"}}) {
    device->begin({.limits = "", .runtime = "", .sampled = true, .scrutiny = Scrutiny::light});
    EXPECT_EQ(launch(GetParam(), grid, block), hipSuccess);
    EXPECT_THAT([&] { finish(); },
                fails_with("grid-wrapped", std::string("4294967552 threads on axis ") + axis));
  }
}

TEST_P(RocmLaunch, SoItIsFromALibraryThatIsLoadedDuringTheCall) {
  EXPECT_EQ(load_launchers(LATE_LAUNCHERS)(GetParam(), kTooManyBlocks, kThreads), hipSuccess);
  EXPECT_THAT([&] { finish(); }, fails_with("grid-wrapped", "wraps the count to 256"));
}

TEST_P(RocmLaunch, ARefusedGridIsALaunchErrorThoughTheErrorIsLost) {
  stand_in::set_oversized(Oversized::refused);
  EXPECT_EQ(launch(GetParam(), kTooManyBlocks, kThreads), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(GetParam(), 1, kThreads), hipSuccess);
  EXPECT_THAT([&] { finish(); }, fails_with("launch-error", "4294967552 threads"));
}

TEST_P(RocmLaunch, TheLargestGridPassesAndIsLaunchedOnce) {
  constexpr unsigned kBlocks = UINT32_MAX / 255;
  EXPECT_EQ(launch(GetParam(), {kBlocks, 2}, 255), hipSuccess);
  EXPECT_THAT(device->finish(0), ElementsAre(FieldsAre(2 * kBlocks, 255, true)));
  EXPECT_EQ(stand_in::take_launches(), 1);
}

TEST_P(RocmLaunch, ItsBlockIsRecordedOnce) {
  auto& recording = dynamic_cast<LaunchRecording&>(*device);
  recording.start_recording(Depth::whole);
  EXPECT_EQ(launch(GetParam(), 5, {32, 4}), hipSuccess);
  finish();
  EXPECT_THAT(recording.stop_recording().launches,
              ElementsAre(FieldsAre(testing::_, emulator::Dim3{32, 4, 1}, 0)));
}

INSTANTIATE_TEST_SUITE_P(EachWay, RocmLaunch,
                         testing::Values("chevrons", "kernel", "kernel_spt", "ext", "cooperative",
                                         "cooperative_spt", "module", "module_by_dlsym",
                                         "module_cooperative", "ex", "module_ex", "many_devices",
                                         "ext_many_devices", "module_many_devices", "by_pointer"),
                         [](const auto& way) { return std::string(way.param); });

TEST(RocmMemory, EveryPartOfASparseBufferCanBeFilled) {
  constexpr std::size_t kFar = std::size_t{1} << 32;
  constexpr std::size_t kPage = 4096;
  const std::unique_ptr<Device> device(wavecheck_open_device("", 0));
  for (const std::vector<ByteRange>& used : std::vector<std::vector<ByteRange>>{
           {{kPage - 1, 2}, {kFar, 2}},
           {{0, 3 * kPage}, {kFar, 1}, {kFar + 2 * kPage, 2 * kPage}, {2 * kFar, 1}},
           {{0, (2 << 20) + 1}, {kFar, 1}, {2 * kFar - 1, 2}}}) {
    const auto buffer = device->allocate_sparse(used.back().offset + used.back().size, used, "x");
    for (const ByteRange& range : used) EXPECT_NO_THROW(buffer->fill(range.offset, range.size, {}));
    EXPECT_THROW(buffer->fill(kFar / 2, 1, {}), Unavailable);
  }
}

}  // namespace
}  // namespace wavecheck::devices
