// The back ends cuda and amd: a real GPU. vendor.hpp holds what differs between them.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "harness/devices/backend.hpp"
#include "harness/devices/gpu/busy_stream.hpp"
#include "harness/devices/gpu/capture_watch.hpp"
#include "harness/devices/gpu/launch_watch.hpp"
#include "harness/devices/gpu/pool.hpp"
#include "harness/devices/gpu/reservation.hpp"
#include "harness/devices/gpu/turn.hpp"
#include "harness/devices/gpu/vendor.hpp"
#include "harness/devices/hip/capture.hpp"
#include "harness/devices/hip/runtime.hpp"

namespace wavecheck::devices {
namespace {

/// Tens of microseconds even at several TB/s, where a launch takes a few.
constexpr int kFillingBits = 25;
/// As large as the largest last cache, MI300X's, so that filling it evicts a call's inputs.
constexpr std::size_t kScratchBytes = std::size_t{256} << 20;
/// Together a few hundred microseconds, in which the host can queue some dozens of launches.
constexpr int kScratchFills = 4;
/// Some milliseconds: enough for a call that goes through Python and autograd.
constexpr int kMostScratchFills = 64;
/// More than an ordinary case's tensors hold, and quick to copy.
constexpr std::size_t kMostWithheldBytes = std::size_t{4} << 20;

struct EventDeleter {
  void operator()(hipEvent_t event) const { static_cast<void>(hipEventDestroy(event)); }
};
using Event = std::unique_ptr<std::remove_pointer_t<hipEvent_t>, EventDeleter>;

Event make_event() {
  hipEvent_t event = nullptr;
  require(hipEventCreate(&event), "create an event");
  return Event(event);
}

int current_gpu() {
  int index = 0;
  static_cast<void>(hipGetDevice(&index));
  return index;
}

/// Makes a GPU current for as long as it lives.
class OnGpu {
 public:
  explicit OnGpu(int index) { static_cast<void>(hipSetDevice(index)); }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() { static_cast<void>(hipSetDevice(before_)); }

 private:
  int before_ = current_gpu();
};

/// While it lives the thread may allocate, and wait for other streams, in spite of a capture.
class BesideCapture {
 public:
  explicit BesideCapture(bool is_capturing) : is_capturing_(is_capturing) { exchange(); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { exchange(); }

 private:
  void exchange() {
    if (is_capturing_) static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_));
  }

  bool is_capturing_;
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

/// Whether the device still works. A fault in a kernel ends its use in this process, and shows in
/// whichever call next waits for it.
class Health {
 public:
  /// Waits for all work. Throws Failure if a kernel has faulted.
  void wait_for_kernels() {
    const hipError_t error = hipDeviceSynchronize();
    if (error == hipSuccess) return;
    faulted_ = true;
    throw Failure(
        "device-fault", hipGetErrorName(error),
        fmt::format("a kernel faulted ({}): {}", hipGetErrorName(error), hipGetErrorString(error)));
  }

  void give_up() { faulted_ = true; }

  /// Also notices a fault in a call that was never finished.
  [[nodiscard]] bool good() const { return !faulted_ && hipDeviceSynchronize() == hipSuccess; }

 private:
  bool faulted_ = false;
};

/// What a device and its buffers share.
struct Gpu {
  Health health;
  Pool pool;
  BusyStream stream;
  Conditions conditions;
  bool is_capturing = false;
};

/// Its memory is a pool's block or a reservation.
class GpuBuffer final : public HipBuffer {
 public:
  /// Its first `withheld` bytes come late, on the busy stream.
  GpuBuffer(std::shared_ptr<std::byte> memory, std::size_t size, std::size_t withheld, Gpu& gpu)
      : HipBuffer(size), memory_(std::move(memory)), withheld_(withheld), gpu_(gpu) {}
  GpuBuffer(const GpuBuffer&) = delete;
  GpuBuffer& operator=(const GpuBuffer&) = delete;
  ~GpuBuffer() override {
    if (stash_ != nullptr) gpu_.stream.drain();
  }

  [[nodiscard]] std::byte* data() const override { return memory_.get(); }

  void fill(std::size_t offset, std::size_t size, std::byte byte) override {
    if (gpu_.is_capturing) {
      HipBuffer::fill(offset, size, byte);
      return;
    }
    check(hipMemsetAsync(data() + offset, std::to_integer<int>(byte), size, gpu_.stream.get()),
          "fill memory");
    was_filled_ = true;
  }

  void copy_within(ByteRange from, std::size_t to) override {
    check(hipMemcpyAsync(data() + to, data() + from.offset, from.size, hipMemcpyDeviceToDevice,
                         gpu_.stream.get()),
          "copy within the device");
    was_filled_ = true;
  }

  void describe(const TensorView& /*tensor*/) override {
    // Once for a case is enough, so its second round is spared the cost.
    if (gpu_.conditions.scrutiny != Scrutiny::full || gpu_.conditions.concurrent) return;
    if (stash_ != nullptr) gpu_.stream.drain();
    stash_ = gpu_.pool.take(withheld_);
    if (stash_ == nullptr) return;
    check(gpu_.stream.withhold(data(), stash_.get(), withheld_), "keep the stream busy");
  }

 private:
  void copy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) const override {
    BusyStream& stream = gpu_.stream;
    const BesideCapture beside(gpu_.is_capturing);
    if (stash_ != nullptr || was_filled_) stream.drain();
    check(copy_and_wait(
              to, from, size, kind,
              stream.is_withholding() || gpu_.is_capturing ? stream.bypass() : stream.get()),
          "copy to or from the device");
  }

  void check(hipError_t error, std::string_view action) const {
    if (error != hipSuccess && !gpu_.is_capturing) gpu_.health.wait_for_kernels();
    require(error, action);
  }

  std::shared_ptr<std::byte> memory_;
  std::size_t withheld_;
  Gpu& gpu_;
  Pool::Block stash_;
  bool was_filled_ = false;
};

DeviceInfo select_gpu(int index) {
  require(hipSetDevice(index), "start the GPU's runtime");
  hipDeviceProp_t properties{};
  require(hipGetDeviceProperties(&properties, index), "read the GPU's properties");
  return {.product = properties.name,
          .flavor = vendor::flavor(),
          .runtime = vendor::runtime_name(),
          .wave_size = properties.warpSize,
          .filling_bits = kFillingBits,
          .bus_address = fmt::format("{:04x}:{:02x}:{:02x}", properties.pciDomainID,
                                     properties.pciBusID, properties.pciDeviceID),
          .ordinal = index,
          .captures = true};
}

class GpuDevice final : public Device, public LaunchRecording {
 public:
  explicit GpuDevice(int index) : index_(index), info_(select_gpu(index)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] void* stream() const override { return gpu_.stream.get(); }
  [[nodiscard]] bool healthy() const override {
    const OnGpu on(index_);
    return gpu_.health.good() && (!second_ || second_->healthy());
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    require(hipMemGetInfo(&free, &total), "read the free memory");
    return free + gpu_.pool.idle_bytes();
  }

  std::unique_ptr<Buffer> allocate(std::size_t size, const std::string& label) override {
    const BesideCapture beside(gpu_.is_capturing);
    Pool::Block block = gpu_.pool.take(size);
    if (block == nullptr && size > 0) {
      if (!gpu_.is_capturing) gpu_.health.wait_for_kernels();
      throw out_of_memory(size, label);
    }
    return std::make_unique<GpuBuffer>(std::move(block), size, std::min(size, kMostWithheldBytes),
                                       gpu_);
  }

  std::unique_ptr<Buffer> allocate_sparse(std::size_t size, std::span<const ByteRange> used,
                                          const std::string& label) override {
    for (const ByteRange& range : used) require_within(range, size);
    return reserve(size, label, [&] { return Reservation::sparse(size, used, index_); });
  }

  std::unique_ptr<Buffer> allocate_sampled(std::size_t size, Filler /*fill*/,
                                           const std::string& label) override {
    return reserve(size, label, [&] { return Reservation::aliased(size, index_); });
  }

  void begin(const Conditions& conditions) override {
    make_current();
    watch_launches(conditions);
    gpu_.conditions = conditions;
    static_cast<void>(hipGetLastError());
  }

  void synchronize() override { static_cast<void>(hipDeviceSynchronize()); }

  std::vector<LaunchShape> finish(int status) override {
    // Before waiting: on ROCm 6 a successful call clears the error.
    const hipError_t unread = hipGetLastError();
    gpu_.stream.drain();
    gpu_.health.wait_for_kernels();

    WatchedLaunches launches = watched_launches();
    if (!launches.refusal.empty()) throw launch_failure(launches.error_name, launches.refusal);
    if (!launches.wrap.empty() && gpu_.conditions.scrutiny != Scrutiny::none) {
      throw wrapped_grid_failure(launches.wrap);
    }
    if (status != 0) throw launch_failure(hipGetErrorName(static_cast<hipError_t>(status)), "");
    if (unread != hipSuccess) throw unread_launch_failure(hipGetErrorName(unread), "");
    return std::move(launches.accepted);
  }

  Cost measure(const std::function<int()>& call) override {
    const std::unique_ptr<Buffer> scratch = allocate(kScratchBytes, "the timer's scratch buffer");
    const Event start = make_event();
    const Event stop = make_event();
    // While the GPU is busy with these the host gets ahead, so its launch latency is not timed.
    for (int fill = 0; fill < fills_; ++fill) {
      require(hipMemsetAsync(scratch->data(), 0, kScratchBytes, gpu_.stream.get()),
              "clear the caches");
    }
    require(hipEventRecord(start.get(), gpu_.stream.get()), "record an event");
    const int status = call();
    // Before recording: on ROCm 6 a successful call clears the error.
    const hipError_t unread = hipGetLastError();
    const hipError_t recorded = hipEventRecord(stop.get(), gpu_.stream.get());
    // If the GPU got here first, it has been waiting for the host.
    if (hipEventQuery(start.get()) == hipSuccess) fills_ = std::min(2 * fills_, kMostScratchFills);
    (void)hipGetLastError();  // "Not ready" is no error.
    finish(status != 0 ? status : static_cast<int>(unread));
    require(recorded, "record an event");

    float milliseconds = 0;
    require(hipEventElapsedTime(&milliseconds, start.get(), stop.get()), "read the events' times");
    return {.seconds = milliseconds / 1e3};
  }

  void take_turn(const std::function<void()>& work) override {
    const Turn turn(info_.bus_address);
    const Pool::Hoard hoard(gpu_.pool);
    work();
  }

  [[nodiscard]] bool is_emulated() const override { return false; }
  void start_recording(Depth /*depth*/) override {}
  LaunchLog stop_recording() override { return {recorded_launches()}; }

  Device* second_device() override {
    if (!second_ && why_alone_.empty()) open_second_device();
    if (!second_) throw Unsupported(why_alone_);
    return second_.get();
  }
  void make_current() override { static_cast<void>(hipSetDevice(index_)); }
  [[nodiscard]] bool is_current() const override { return current_gpu() == index_; }

  Graph capture(const std::function<int()>& call) override {
    gpu_.stream.drain();
    gpu_.health.wait_for_kernels();
    const Pool::Hoard hoard(gpu_.pool);  // A hipFree would end the capture.
    const Raised capturing(gpu_.is_capturing);
    try {
      return capture_stream(gpu_.stream.get(), call, take_capture_breach);
    } catch (...) {
      // ROCm 6 leaves a stream invalidated after such a capture has ended.
      hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
      static_cast<void>(hipStreamIsCapturing(gpu_.stream.get(), &status));
      if (status != hipStreamCaptureStatusNone) gpu_.health.give_up();
      throw;
    }
  }
  [[nodiscard]] bool is_capturing() const override { return gpu_.is_capturing; }

 private:
  /// The next one that is the same product, since a target may have code for no other.
  void open_second_device() {
    int count = 0;
    static_cast<void>(hipGetDeviceCount(&count));
    why_alone_ = count < 2 ? "only one GPU is visible" : "no other GPU is of the same kind";
    for (int step = 1; step < count && !second_; ++step) {
      const int other = (index_ + step) % count;
      hipDeviceProp_t properties{};
      if (hipGetDeviceProperties(&properties, other) != hipSuccess ||
          info_.product != std::data(properties.name))
        continue;
      try {
        const OnGpu on(other);
        second_ = std::make_unique<GpuDevice>(other);
      } catch (const Unavailable& cause) {
        why_alone_ = fmt::format("on the second GPU: {}", cause.what());
      }
    }
  }

  template <typename MakeReservation>
  std::unique_ptr<Buffer> reserve(std::size_t size, const std::string& label,
                                  MakeReservation make) {
    if (size == 0) return allocate(0, label);
    try {
      const std::shared_ptr<Reservation> reservation = make();
      return std::make_unique<GpuBuffer>(
          std::shared_ptr<std::byte>(reservation, reservation->data()), size, 0, gpu_);
    } catch (const Unavailable& cause) {
      gpu_.health.wait_for_kernels();
      throw Unavailable(fmt::format("for the {} bytes of {}: {}", size, label, cause.what()));
    }
  }

  int index_;
  DeviceInfo info_;
  int fills_ = kScratchFills;
  Gpu gpu_;
  std::unique_ptr<GpuDevice> second_;
  std::string why_alone_;
};

}  // namespace
}  // namespace wavecheck::devices

wavecheck::Device* wavecheck_open_device(const char* /*target*/, int index) {
  auto device = std::make_unique<wavecheck::devices::GpuDevice>(index);
  wavecheck::devices::watch_launches({});
  return device.release();
}
