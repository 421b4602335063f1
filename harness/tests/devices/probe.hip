#include <hip/hip_runtime.h>

#include "harness/tests/devices/probe.hpp"

namespace wavecheck::devices {
namespace {

__global__ void increment_bytes(const std::uint8_t* from, std::uint8_t* to, std::uint64_t count,
                                std::uint64_t step) {
  const std::uint64_t i = static_cast<std::uint64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) to[i * step] = from[i * step] + 1;
}

void increment(void* stream, unsigned blocks, unsigned threads, const std::byte* from,
               std::byte* to, std::uint64_t count, std::uint64_t step) {
  increment_bytes<<<blocks, threads, 0, static_cast<hipStream_t>(stream)>>>(
      reinterpret_cast<const std::uint8_t*>(from), reinterpret_cast<std::uint8_t*>(to), count,
      step);
}

int get_last_error() {
  return hipGetLastError();
}

int peek_at_last_error() {
  return hipPeekAtLastError();
}

}  // namespace
}  // namespace wavecheck::devices

const wavecheck::devices::Probe* wavecheck_probe() {
  namespace devices = wavecheck::devices;
  static const devices::Probe probe{devices::increment, devices::get_last_error,
                                    devices::peek_at_last_error};
  return &probe;
}
