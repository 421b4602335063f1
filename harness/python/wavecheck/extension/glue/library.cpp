// The library that takes the place of libc10_hip, libtorch_hip and libamdhip64, as one unit.
#include <wavecheck_features.h>

#include <ATen/hip/wavecheck_aten.cpp>
#include <c10/hip/wavecheck_c10.cpp>

#include "harness/emulator/runtime/api_device.cpp"

// Until PyTorch 2.11, hipify gives ATen and extensions a second set of names.
#if WAVECHECK_MASQUERADES
namespace c10::hip::HIPCachingAllocatorMasqueradingAsCUDA {
using Declared = decltype(get());
Declared get() {
  return HIPCachingAllocator::get();
}
void recordStreamMasqueradingAsCUDA(const DataPtr& /*data*/,
                                    HIPStreamMasqueradingAsCUDA /*stream*/) {}
}  // namespace c10::hip::HIPCachingAllocatorMasqueradingAsCUDA
#endif
