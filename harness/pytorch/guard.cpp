// Devices, streams and events, as c10 asks for them.
#include <array>
#include <mutex>
#include <utility>

#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

thread_local hipStream_t current = nullptr;

c10::Stream wrapped(void* stream) {
  return c10::Stream(c10::Stream::UNSAFE, the_device(), reinterpret_cast<c10::StreamId>(stream));
}

hipStream_t unwrapped(const c10::Stream& stream) {
  return reinterpret_cast<hipStream_t>(stream.id());  // NOLINT(*-int-to-ptr)
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  [[nodiscard]] c10::DeviceType type() const override { return c10::DeviceType::CUDA; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  [[nodiscard]] c10::Device getDevice() const override { return the_device(); }
  void setDevice(c10::Device device) const override { require_the_device(device); }
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  [[nodiscard]] c10::Device exchangeDevice(c10::Device device) const override {
    require_the_device(device);
    return the_device();
  }

  [[nodiscard]] c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return wrapped(current);
  }
  [[nodiscard]] c10::Stream getDefaultStream(c10::Device /*device*/) const override {
    return wrapped(nullptr);
  }
  [[nodiscard]] c10::Stream getNewStream(c10::Device device, int priority) const override {
    require_the_device(device);
    return wrapped(wavecheck_torch_pool_stream(priority));
  }
  [[nodiscard]] c10::Stream getStreamFromGlobalPool(c10::Device device,
                                                    bool is_urgent) const override {
    return getNewStream(device, is_urgent ? -1 : 0);
  }
  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return wrapped(std::exchange(current, unwrapped(stream)));
  }
  [[nodiscard]] bool queryStream(const c10::Stream& stream) const override {
    synchronizeStream(stream);
    return true;
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    require(hipStreamSynchronize(unwrapped(stream)));
  }
  void synchronizeDevice(c10::DeviceIndex /*index*/) const override {
    require(hipDeviceSynchronize());
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex /*index*/,
              c10::EventFlag flag) const override {
    const unsigned flags =
        flag == c10::EventFlag::PYTORCH_DEFAULT ? hipEventDisableTiming : hipEventDefault;
    if (*event == nullptr)
      require(hipEventCreateWithFlags(reinterpret_cast<hipEvent_t*>(event), flags));
    require(hipEventRecord(static_cast<hipEvent_t>(*event), unwrapped(stream)));
  }
  void block(void* event, const c10::Stream& stream) const override {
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

void require_the_device(c10::Device device) {
  if (device.index() > 0) require(hipErrorInvalidDevice);
}

hipStream_t current_stream() {
  return current;
}

const c10::impl::DeviceGuardImplInterface& device_guard() {
  static const auto* const guard = new Guard;  // NOLINT(*-owning-memory): tensors outlive statics.
  return *guard;
}

}  // namespace wavecheck::pytorch

void* wavecheck_torch_stream() {
  return wavecheck::pytorch::current;
}

void wavecheck_torch_set_stream(void* stream) {
  wavecheck::pytorch::current = static_cast<hipStream_t>(stream);
}

void* wavecheck_torch_pool_stream(int priority) {
  constexpr std::size_t kStreams = 32;  // As in each of PyTorch's pools.
  struct Pool {
    std::array<hipStream_t, kStreams> streams = {};
    std::size_t taken = 0;
  };
  static std::mutex mutex;
  static std::array<Pool, 2> pools;
  const std::scoped_lock lock(mutex);
  const bool is_urgent = priority < 0;
  Pool& pool = pools.at(is_urgent ? 1 : 0);
  hipStream_t& stream = pool.streams.at(pool.taken++ % kStreams);
  if (stream == nullptr) {
    wavecheck::pytorch::require(
        hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, is_urgent ? -1 : 0));
  }
  return stream;
}
