// A library that launches in each way that HIP offers.
#include <dlfcn.h>

#include <stdexcept>

#include "harness/tests/devices/stand_in_rocm.hpp"

hipError_t launch_through(std::string_view way, dim3 grid, dim3 block) {
  namespace stand_in = wavecheck::stand_in;
  const auto launch_function = [&](auto* launch, auto... more) {
    return launch(nullptr, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, nullptr, nullptr,
                  more...);
  };
  const void* kernel = nullptr;
  const wavecheck::devices::LaunchExtents extents{grid, block};
  hipLaunchParams parameters{nullptr, grid, block, nullptr, 0, nullptr};

  if (way == "chevrons") {
    const hipError_t status = __hipPushCallConfiguration(grid, block, 0, nullptr);
    return status != hipSuccess ? status : launch_through("kernel", grid, block);
  }
  if (way == "kernel") return hipLaunchKernel(kernel, grid, block, nullptr, 0, nullptr);
  if (way == "kernel_spt") return stand_in::launch_spt(kernel, grid, block, nullptr, 0, nullptr);
  if (way == "ext")
    return hipExtLaunchKernel(kernel, grid, block, nullptr, 0, nullptr, nullptr, nullptr, 0);
  if (way == "cooperative")
    return hipLaunchCooperativeKernel(kernel, grid, block, nullptr, 0, nullptr);
  if (way == "cooperative_spt")
    return stand_in::launch_cooperative_spt(kernel, grid, block, nullptr, 0, nullptr);
  if (way == "module") return launch_function(hipModuleLaunchKernel, nullptr);
  if (way == "module_by_dlsym") {  // As Triton does.
    void* function = dlsym(RTLD_DEFAULT, "hipModuleLaunchKernel");
    return launch_function(reinterpret_cast<decltype(&hipModuleLaunchKernel)>(function), nullptr);
  }
  if (way == "module_cooperative") return launch_function(stand_in::launch_cooperative_function);
  if (way == "ex") return stand_in::launch_ex(&extents, kernel, nullptr);
  if (way == "module_ex") return stand_in::launch_function_ex(&extents, nullptr, nullptr, nullptr);
  if (way == "many_devices") return hipLaunchCooperativeKernelMultiDevice(&parameters, 1, 0);
  if (way == "ext_many_devices") return hipExtLaunchMultiKernelMultiDevice(&parameters, 1, 0);
  if (way == "module_many_devices") {
    const wavecheck::devices::FunctionLaunch launch{.extents = extents};
    return stand_in::launch_functions(&launch, 1, 0);
  }
  if (way == "by_pointer") {
    const hipError_t status = hipConfigureCall(grid, block, 0, nullptr);
    return status != hipSuccess ? status : hipLaunchByPtr(kernel);
  }
  throw std::invalid_argument("there is no such way to launch");
}
