// Devices, streams and events, as c10 asks for them.
#include <c10/core/Event.h>

#include <array>
#include <mutex>
#include <utility>

#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

using emulator::kDeviceCount;
using emulator::OnDevice;

thread_local std::array<hipStream_t, kDeviceCount> current = {};

c10::Stream wrapped(void* stream, c10::Device device) {
  return c10::Stream(c10::Stream::UNSAFE, cuda_device(checked_ordinal(device.index())),
                     reinterpret_cast<c10::StreamId>(stream));
}

hipStream_t unwrapped(const c10::Stream& stream) {
  return reinterpret_cast<hipStream_t>(stream.id());  // NOLINT(*-int-to-ptr)
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  [[nodiscard]] c10::DeviceType type() const override { return c10::DeviceType::CUDA; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return kDeviceCount; }
  [[nodiscard]] c10::Device getDevice() const override { return cuda_device(); }
  void setDevice(c10::Device device) const override {
    emulator::current_ordinal() = checked_ordinal(device.index());
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    wavecheck_torch_exchange_device(device.index());
  }
  [[nodiscard]] c10::Device exchangeDevice(c10::Device device) const override {
    return cuda_device(wavecheck_torch_exchange_device(checked_ordinal(device.index())));
  }

  [[nodiscard]] c10::Stream getStream(c10::Device device) const noexcept override {
    return wrapped(wavecheck_torch_stream(device.index()), device);
  }
  [[nodiscard]] c10::Stream getDefaultStream(c10::Device device) const override {
    return wrapped(nullptr, device);
  }
  [[nodiscard]] c10::Stream getNewStream(c10::Device device, int priority) const override {
    return wrapped(wavecheck_torch_pool_stream(priority, device.index()), device);
  }
  [[nodiscard]] c10::Stream getStreamFromGlobalPool(c10::Device device,
                                                    bool is_urgent) const override {
    return getNewStream(device, is_urgent ? -1 : 0);
  }
  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return wrapped(std::exchange(current.at(stream.device_index()), unwrapped(stream)),
                   stream.device());
  }
  [[nodiscard]] bool queryStream(const c10::Stream& stream) const override {
    synchronizeStream(stream);
    return true;
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    const OnDevice on(stream.device_index());
    require(hipStreamSynchronize(unwrapped(stream)));
  }
  void synchronizeDevice(c10::DeviceIndex /*index*/) const override {
    require(hipDeviceSynchronize());
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex /*index*/,
              c10::EventFlag flag) const override {
    const unsigned flags =
        flag == c10::EventFlag::PYTORCH_DEFAULT ? hipEventDisableTiming : hipEventDefault;
    const OnDevice on(stream.device_index());
    if (*event == nullptr)
      require(hipEventCreateWithFlags(reinterpret_cast<hipEvent_t*>(event), flags));
    require(hipEventRecord(static_cast<hipEvent_t>(*event), unwrapped(stream)));
  }
  void block(void* event, const c10::Stream& stream) const override {
    const OnDevice on(stream.device_index());
    if (event != nullptr)
      require(hipStreamWaitEvent(unwrapped(stream), static_cast<hipEvent_t>(event), 0));
  }
  bool queryEvent(void* event) const override {
    synchronizeEvent(event);
    return true;
  }
  void synchronizeEvent(void* event) const override {
    if (event != nullptr) require(hipEventSynchronize(static_cast<hipEvent_t>(event)));
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    float milliseconds = 0;
    require(hipEventElapsedTime(&milliseconds, static_cast<hipEvent_t>(start),
                                static_cast<hipEvent_t>(end)));
    return milliseconds;
  }
  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    if (event != nullptr) static_cast<void>(hipEventDestroy(static_cast<hipEvent_t>(event)));
  }
};

}  // namespace

void require(hipError_t status) {
  if (status == hipSuccess) return;
  static_cast<void>(hipGetLastError());
  TORCH_CHECK(false, "HIP error: ", hipGetErrorString(status));
}

int checked_ordinal(int index) {
  if (index >= kDeviceCount) require(hipErrorInvalidDevice);
  return index < 0 ? emulator::current_ordinal() : index;
}

hipStream_t current_stream() {
  return current.at(emulator::current_ordinal());
}

void wait_for_device(int waiting, int awaited) {
  const auto& guard = device_guard();
  c10::Event event(at::kCUDA);
  event.record(guard.getStream(cuda_device(awaited)));
  event.block(guard.getStream(cuda_device(waiting)));
}

const c10::impl::DeviceGuardImplInterface& device_guard() {
  static const auto* const guard = new Guard;  // NOLINT(*-owning-memory): tensors outlive statics.
  return *guard;
}

}  // namespace wavecheck::pytorch

int wavecheck_torch_exchange_device(int index) {
  int& current = wavecheck::emulator::current_ordinal();
  if (index >= wavecheck::emulator::kDeviceCount) return -1;
  return index < 0 ? current : std::exchange(current, index);
}

void* wavecheck_torch_stream(int index) {
  return wavecheck::pytorch::current.at(wavecheck::pytorch::checked_ordinal(index));
}

void wavecheck_torch_set_stream(void* stream, int index) {
  wavecheck::pytorch::current.at(wavecheck::pytorch::checked_ordinal(index)) =
      static_cast<hipStream_t>(stream);
}

void* wavecheck_torch_pool_stream(int priority, int index) {
  const int ordinal = wavecheck::pytorch::checked_ordinal(index);
  const wavecheck::emulator::OnDevice on(ordinal);
  constexpr std::size_t kStreams = 32;  // As in each of PyTorch's pools.
  struct Pool {
    std::array<hipStream_t, kStreams> streams = {};
    std::size_t taken = 0;
  };
  static std::mutex mutex;
  static std::array<std::array<Pool, 2>, wavecheck::emulator::kDeviceCount> pools;
  const std::scoped_lock lock(mutex);
  const bool is_urgent = priority < 0;
  Pool& pool = pools.at(ordinal).at(is_urgent ? 1 : 0);
  hipStream_t& stream = pool.streams.at(pool.taken++ % kStreams);
  if (stream == nullptr) {
    wavecheck::pytorch::require(
        hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, is_urgent ? -1 : 0));
  }
  return stream;
}
