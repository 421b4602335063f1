#include "harness/devices/gpu/capture_watch.hpp"

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <mutex>
#include <utility>

namespace wavecheck::devices {
namespace {

std::mutex breach_mutex;
std::optional<emulator::CaptureBreach> first_breach;

/// `Tag` tells functions of one type apart.
template <int Tag, typename... Arguments>
struct Forbidden {
  static inline void* original = nullptr;
  static inline const char* symbol = nullptr;

  static hipError_t call(Arguments... arguments) {
    const hipError_t status = reinterpret_cast<decltype(&call)>(original)(arguments...);
    if (status == hipErrorStreamCaptureUnsupported || status == hipErrorStreamCaptureImplicit ||
        status == hipErrorCapturedEvent) {
      const std::scoped_lock lock(breach_mutex);
      if (!first_breach) first_breach = emulator::CaptureBreach::here(symbol);
    }
    return status;
  }

  static Redirection named(const char* name) {
    return {symbol = name, reinterpret_cast<void*>(&call), &original};
  }
};

}  // namespace

// On NVIDIA, HIP's names are macros for the runtime's own.
#define WAVECHECK_TEXT(name) #name
#define WAVECHECK_FORBIDDEN(name, ...) \
  Forbidden<__LINE__ __VA_OPT__(, ) __VA_ARGS__>::named(WAVECHECK_TEXT(name))

std::vector<Redirection> capture_functions() {
  return {
      WAVECHECK_FORBIDDEN(hipStreamSynchronize, hipStream_t),
      WAVECHECK_FORBIDDEN(hipStreamQuery, hipStream_t),
      WAVECHECK_FORBIDDEN(hipEventSynchronize, hipEvent_t),
      WAVECHECK_FORBIDDEN(hipDeviceSynchronize),
      WAVECHECK_FORBIDDEN(hipMemcpy, void*, const void*, std::size_t, hipMemcpyKind),
      WAVECHECK_FORBIDDEN(hipMalloc, void**, std::size_t),
      WAVECHECK_FORBIDDEN(hipFree, void*),
  };
}

#undef WAVECHECK_FORBIDDEN
#undef WAVECHECK_TEXT

std::optional<emulator::CaptureBreach> take_capture_breach() {
  const std::scoped_lock lock(breach_mutex);
  return std::exchange(first_breach, std::nullopt);
}

}  // namespace wavecheck::devices
