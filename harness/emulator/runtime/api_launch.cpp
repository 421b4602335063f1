// Registering modules and launching their kernels.
#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/emulator/launch_rules.hpp"
#include "harness/emulator/runtime/api.hpp"
#include "harness/emulator/runtime/graphs.hpp"

namespace wavecheck::emulator {
namespace {

/// What clang hands to __hipRegisterFatBinary.
struct FatBinaryWrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const std::byte* image;
};

/// What stands between the chevrons. A stack, because an argument may itself launch a kernel.
thread_local std::vector<std::tuple<dim3, dim3, std::size_t, hipStream_t>> call_configurations;

DeviceModule& module_of(void** handle) {
  return *reinterpret_cast<DeviceModule*>(handle);
}

/// A newer chip of a generation may stand in for an older one, whose code an older clang can build.
void require_same_generation(Registry::Symbol& kernel, const Profile& device) {
  const Profile& built_for = *find_profile(kernel.module->target());
  if (built_for.generation == device.generation) return;
  throw ModuleError(kernel.program()->name + " was built for " + std::string(built_for.name) +
                    ", and the device is " + std::string(device.name));
}

hipError_t launch(Machine& device, Stream& stream, const void* function, Dim3 grid, Dim3 block,
                  void** arguments, std::size_t shared_bytes);

/// The same launch again, with the values that its arguments had.
GraphNode launch_node(const void* function, Dim3 grid, const Dispatch& dispatch) {
  return [=, values = dispatch.arguments](Stream& stream) mutable {
    std::vector<void*> arguments;
    for (const auto& parameter : dispatch.program->parameters)
      arguments.push_back(values.data() + parameter.offset);
    return launch(machine(), stream, function, grid, dispatch.block, arguments.data(),
                  dispatch.dynamic_shared_bytes);
  };
}

hipError_t launch(Machine& device, Stream& stream, const void* function, Dim3 grid, Dim3 block,
                  void** arguments, std::size_t shared_bytes) {
  Registry::Symbol* kernel = device.registry.find(function);
  if (kernel == nullptr) return hipErrorInvalidDeviceFunction;
  const Program& program = *kernel->program();
  require_same_generation(*kernel, device.profile());
  if (arguments == nullptr && !program.parameters.empty()) return hipErrorInvalidValue;

  LaunchVerdict verdict =
      check_launch({grid, block, shared_bytes, program.shared_bytes, program.launch_bound},
                   device.profile(), *device.runtime);
  if (!verdict.accepted()) {
    device.refusal = program.name + ": " + verdict.explanation;
    return static_cast<hipError_t>(verdict.error);
  }

  Dispatch dispatch{.program = kernel->program(),
                    .grid = verdict.grid,
                    .block = block,
                    .threads = verdict.threads,
                    .dynamic_shared_bytes = shared_bytes,
                    .arguments = {},
                    .schedule_seed = device.config.schedule_seed,
                    .is_plain = device.config.plain,
                    .keeps_abreast = device.config.keeps_abreast};
  pack_arguments(dispatch, arguments);
  if (is_captured(stream)) return add_to_graph(stream, launch_node(function, grid, dispatch));
  const std::size_t number = device.launches.size();
  // Only a wrap leaves an accepted launch something to explain.
  const bool wrapped = !verdict.explanation.empty();
  device.launches.push_back({program.name, grid, block, Coverage::kPending,
                             std::move(verdict.explanation), wrapped, shared_bytes});
  constexpr std::size_t kMostSkipped = 1000;
  if (device.config.skips_launches && number < kMostSkipped) return hipSuccess;
  device.submit(
      stream, "a launch",
      [&device, number, sampled = device.config.sampled, dispatch = std::move(dispatch)]() mutable {
        device.run_launch(dispatch, sampled, device.launches[number]);
      });
  return hipSuccess;
}

/// As `api_call`, for a body that takes a kernel's program too.
template <typename Body>
hipError_t kernel_call(const void* function, const Body& body) {
  return api_call([&](Machine& device) {
    Registry::Symbol* kernel = device.registry.find(function);
    return kernel == nullptr ? hipErrorInvalidDeviceFunction : body(device, *kernel->program());
  });
}

/// On one multiprocessor, as threads and shared memory limit it. There are no registers to run out.
int resident_blocks(const Profile& device, const Program& program, int threads,
                    std::size_t shared_bytes) {
  const std::size_t shared = std::max<std::size_t>(program.shared_bytes + shared_bytes, 1);
  return static_cast<int>(
      std::min<std::size_t>(kMaxThreadsPerMultiprocessor / threads, device.shared_bytes / shared));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): clang calls these.
extern "C" {

void** __hipRegisterFatBinary(const void* wrapper) {
  const Locked device;
  const std::byte* image = static_cast<const FatBinaryWrapper*>(wrapper)->image;
  return reinterpret_cast<void**>(&device->registry.add_module(image, device->memory));
}

void __hipUnregisterFatBinary(void** module) {
  Locked()->registry.remove_module(&module_of(module));
}

void __hipRegisterFunction(void** module, const void* host_function, char* /*device_function*/,
                           const char* name, unsigned /*thread_limit*/, void* /*thread_id*/,
                           void* /*block_id*/, void* /*block*/, void* /*grid*/,
                           int* /*wave_size*/) {
  Locked()->registry.add_kernel(host_function, module_of(module), name);
}

void __hipRegisterVar(void** module, void* host_variable, char* /*host_name*/, char* name,
                      int /*external*/, std::size_t /*size*/, int /*constant*/, int /*global*/) {
  Locked()->registry.add_symbol(host_variable, module_of(module), name);
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                      hipStream_t stream) {
  call_configurations.emplace_back(grid, block, shared_bytes, stream);
  return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                     hipStream_t* stream) {
  if (call_configurations.empty()) return hipErrorMissingConfiguration;
  std::tie(*grid, *block, *shared_bytes, *stream) = call_configurations.back();
  call_configurations.pop_back();
  return hipSuccess;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

hipError_t hipLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, hipStream_t stream) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    return launch(device, queue, function, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                  arguments, shared_bytes);
  });
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* function) {
  return kernel_call(function, [&](Machine& device, const Program& program) {
    const std::size_t limit = device.profile().shared_bytes;
    hipFuncAttributes found{};
    found.maxThreadsPerBlock = static_cast<int>(program.launch_bound);
    found.sharedSizeBytes = program.shared_bytes;
    found.localSizeBytes = program.frame_bytes;
    found.maxDynamicSharedSizeBytes =
        static_cast<int>(limit - std::min(limit, program.shared_bytes));
    return answer(attributes, found);
  });
}

/// AMD's devices need no opting in to their shared memory, so there is nothing to set.
hipError_t hipFuncSetAttribute(const void* function, hipFuncAttribute attribute, int value) {
  return kernel_call(function, [&](Machine& device, const Program& program) {
    const bool too_much =
        attribute == hipFuncAttributeMaxDynamicSharedMemorySize &&
        (value < 0 || program.shared_bytes + value > device.profile().shared_bytes);
    return too_much ? hipErrorInvalidValue : hipSuccess;
  });
}

hipError_t hipFuncSetCacheConfig(const void* function, hipFuncCache_t /*preference*/) {
  return kernel_call(function, [](Machine&, const Program&) { return hipSuccess; });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                        int block_size, std::size_t shared_bytes) {
  return kernel_call(function, [&](Machine& device, const Program& program) {
    if (block_size <= 0) return hipErrorInvalidValue;
    return answer(blocks, resident_blocks(device.profile(), program, block_size, shared_bytes));
  });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function,
                                                                 int block_size,
                                                                 std::size_t shared_bytes,
                                                                 unsigned /*flags*/) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_size, shared_bytes);
}

/// The largest block that the kernel may have, and as many of those as fill the device.
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, const void* function,
                                             std::size_t shared_bytes, int limit) {
  return kernel_call(function, [&](Machine& device, const Program& program) {
    if (grid_size == nullptr || limit < 0) return hipErrorInvalidValue;
    const int bound = static_cast<int>(program.launch_bound);
    const int threads = limit == 0 ? bound : std::min(limit, bound);
    *grid_size = resident_blocks(device.profile(), program, threads, shared_bytes) *
                 device.profile().multiprocessors;
    return answer(block_size, threads);
  });
}

}  // extern "C"

}  // namespace wavecheck::emulator
