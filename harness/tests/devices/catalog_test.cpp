#include "harness/devices/catalog.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "harness/base/errors.hpp"
#include "harness/devices/gpu_census.hpp"

namespace wavecheck {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

TEST(DeviceNames, KnownOnesReadBack) {
  ASSERT_EQ(known_devices().size(), 9U);
  for (const DeviceName& name : known_devices()) EXPECT_EQ(parse_device(name.text()), name);
}

TEST(DeviceNames, HaveAFlavorAndAnIndex) {
  EXPECT_EQ(parse_device("emu:gfx1100").flavor(), "emu-gfx1100");
  EXPECT_EQ(parse_device("cuda").text(), "cuda:0");
  EXPECT_THAT(parse_device("amd:12"), FieldsAre("amd", "", 12));
  EXPECT_EQ(parse_device("amd:12").flavor(), "amd");
}

TEST(DeviceNames, WrongOnesAreUsageErrors) {
  for (const char* text : {"", "emu", "emu:", "cuda:", "cuda:-1", "cuda:1x", "amd:99999999999"}) {
    EXPECT_THROW(parse_device(text), UsageError) << text;
  }
  EXPECT_THAT([] { parse_device("emu:gfx943"); },
              ThrowsMessage<UsageError>(HasSubstr("did you mean 'emu:gfx942'")));
}

TEST(DeviceCatalog, WhatCannotBeOpenedIsUnavailable) {
  for (const char* text : {"cuda:999", "amd:999", "emu:gfx942"}) {
    EXPECT_THAT([&] { open_device(parse_device(text), "no-such-folder"); },
                ThrowsMessage<Unavailable>(StartsWith(std::string(text) + " is not available: ")));
  }
}

TEST(DeviceCatalog, TheDefaultIsTheFirstGpuOrElseBothWaveSizes) {
  for (const DeviceName& gpu : {parse_device("amd"), parse_device("cuda")}) {
    if (why_absent(gpu)) continue;
    EXPECT_THAT(default_devices(), ElementsAre(gpu));
    return;
  }
  EXPECT_THAT(default_devices(),
              ElementsAre(parse_device("emu:gfx942"), parse_device("emu:gfx1100")));
}

// NOLINTBEGIN(concurrency-mt-unsafe): the tests have one thread.

/// A made-up machine with two GPUs of each vendor.
class Census : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
      unsetenv(name);
    }
    for (const char* node : {"nvidia0", "nvidia5", "nvidiactl", "nvidia-uvm", "kfd",
                             "dri/renderD128", "dri/renderD136"}) {
      write(std::string("dev/") + node, "");
    }
    write("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\n");
    write("sys/class/kfd/kfd/topology/nodes/1/properties",
          "simd_count 1216\ndrm_render_minor 128\n");
    write("sys/class/kfd/kfd/topology/nodes/2/properties",
          "simd_count 1216\ndrm_render_minor 136\n");
  }

  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  std::filesystem::path root = testing::TempDir() + "wavecheck-census-" + std::to_string(getpid());
};

TEST_F(Census, CountsOnlyGpus) {
  EXPECT_THAT(count_nvidia_gpus(root), FieldsAre(2, 2, ""));
  EXPECT_THAT(count_amd_gpus(root), FieldsAre(2, 2, ""));
  EXPECT_THAT(count_nvidia_gpus(root / "empty"), FieldsAre(0, 0, ""));
  std::filesystem::remove(root / "dev/kfd");
  EXPECT_THAT(count_amd_gpus(root), FieldsAre(0, 0, ""));
}

TEST_F(Census, LeavesOutAnAmdGpuWhoseRenderNodeIsMissing) {
  std::filesystem::remove(root / "dev/dri/renderD128");
  EXPECT_THAT(count_amd_gpus(root), FieldsAre(1, 1, ""));
}

TEST_F(Census, CountsAnAmdGpuWhoseRenderNodeFailsInAnotherWay) {
  std::filesystem::remove(root / "dev/dri/renderD128");
  std::filesystem::create_directory(root / "dev/dri/renderD128");
  EXPECT_THAT(count_amd_gpus(root), FieldsAre(2, 2, ""));
}

TEST_F(Census, AVisibilityListEndsAtItsFirstInvalidEntry) {
  for (const auto& [list, visible] :
       {std::pair{"", 0}, {"-1", 0}, {"1", 1}, {"1, 0", 2}, {"0,7,1", 1}, {"GPU-5f1c", 1}}) {
    setenv("CUDA_VISIBLE_DEVICES", list, 1);
    EXPECT_EQ(count_nvidia_gpus(root).visible, visible) << list;
  }
}

TEST_F(Census, HipIndicesCountWithinWhatRocrLeaves) {
  setenv("ROCR_VISIBLE_DEVICES", "1", 1);
  EXPECT_THAT(count_amd_gpus(root), FieldsAre(2, 1, "ROCR_VISIBLE_DEVICES"));
  setenv("CUDA_VISIBLE_DEVICES", "0", 1);
  setenv("HIP_VISIBLE_DEVICES", "1", 1);
  EXPECT_THAT(count_amd_gpus(root), FieldsAre(2, 0, "HIP_VISIBLE_DEVICES"));
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace wavecheck
