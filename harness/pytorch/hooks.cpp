// What ATen asks of its GPU library.
#include <ATen/detail/CUDAHooksInterface.h>
#include <fmt/format.h>

#include <memory>
#include <string>

#include "harness/emulator/emulator.hpp"
#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

// Which of these are virtual differs between releases of PyTorch.
// NOLINTBEGIN(modernize-use-override, readability-identifier-naming, *-static, *-nodiscard)
struct Hooks final : at::CUDAHooksInterface {
  void init() const {}
  bool isBuilt() const { return true; }
  bool isAvailable() const { return true; }
  bool hasCUDA() const { return true; }
  bool hasROCM() const { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const { return true; }
  std::string showConfig() const { return "  - wavecheck's emulated ROCm device\n"; }

  int getNumGPUs() const { return emulator::kDeviceCount; }
  c10::DeviceIndex deviceCount() const { return emulator::kDeviceCount; }
  c10::DeviceIndex current_device() const { return cuda_device().index(); }
  c10::DeviceIndex getCurrentDevice() const { return cuda_device().index(); }
  void setCurrentDevice(c10::DeviceIndex index) const { exchangeDevice(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const {
    return device_guard().exchangeDevice({at::kCUDA, index}).index();
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const {
    return exchangeDevice(index);
  }
  void deviceSynchronize(c10::DeviceIndex /*index*/) const { require(hipDeviceSynchronize()); }

  c10::Device getDeviceFromPtr(void* data) const { return cuda_device(emulator::ordinal_of(data)); }
  bool isPinnedPtr(const void* data) const { return is_pinned(data); }
  c10::Allocator* getPinnedMemoryAllocator() const { return &pinned_allocator(); }
  c10::Allocator* getCUDADeviceAllocator() const { return &device_allocator(); }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const {
    return default_generator(checked_ordinal(index));
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const {
    return new_generator(checked_ordinal(index));
  }
};
// NOLINTEND(modernize-use-override, readability-identifier-naming, *-static, *-nodiscard)

/// Preferred, since a GPU build of PyTorch has hooks of its own.
[[gnu::constructor]] void register_hooks() {
  at::CUDAHooksRegistry()->SetTerminate(false);
  at::CUDAHooksRegistry()->Register(
      "CUDAHooks", [](at::CUDAHooksArgs /*arguments*/) { return std::make_unique<Hooks>(); },
      c10::REGISTRY_PREFERRED);
}

}  // namespace
}  // namespace wavecheck::pytorch

const char* wavecheck_torch_install(const char* target) {
  using namespace wavecheck;           // NOLINT(google-build-using-namespace)
  using namespace wavecheck::pytorch;  // NOLINT(google-build-using-namespace)
  if (dynamic_cast<const Hooks*>(&at::detail::getCUDAHooks()) == nullptr)
    return "PyTorch was in use before the emulated device was loaded";
  try {
    if (target != nullptr) emulator::configure({.target = target});
    const c10::impl::DeviceGuardImplRegistrar registrar(at::kCUDA, &device_guard());
    c10::SetAllocator(at::kCUDA, &device_allocator(), UINT8_MAX);
    register_kernels();
    return nullptr;
  } catch (const std::exception& error) {
    static std::string reason;
    return (reason = error.what()).c_str();
  }
}

const char* wavecheck_torch_properties() {
  hipDeviceProp_t found{};
  static_cast<void>(hipGetDeviceProperties(&found, 0));
  static const std::string kText = fmt::format(
      R"({{"name": "{}", "gcnArchName": "{}", "major": {}, "minor": {}, "total_memory": {},
           "multi_processor_count": {}, "warp_size": {}, "max_threads_per_multi_processor": {},
           "max_threads_per_block": {}, "regs_per_multiprocessor": {}, "L2_cache_size": {},
           "shared_memory_per_block": {}, "shared_memory_per_multiprocessor": {},
           "clock_rate": {}, "is_integrated": 0, "is_multi_gpu_board": 0}})",
      std::data(found.name), std::data(found.gcnArchName), found.major, found.minor,
      found.totalGlobalMem, found.multiProcessorCount, found.warpSize,
      found.maxThreadsPerMultiProcessor, found.maxThreadsPerBlock, found.regsPerBlock,
      found.l2CacheSize, found.sharedMemPerBlock, found.maxSharedMemoryPerMultiProcessor,
      found.clockRate);
  return kText.c_str();
}
