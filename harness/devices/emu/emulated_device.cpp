// The back end emu: an AMD device that the emulator provides.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "harness/devices/backend.hpp"
#include "harness/devices/block_counting.hpp"
#include "harness/devices/emu/reach_observer.hpp"
#include "harness/devices/hip/capture.hpp"
#include "harness/devices/hip/runtime.hpp"
#include "harness/devices/read_tracking.hpp"
#include "harness/emulator/block_counter.hpp"
#include "harness/emulator/calls.hpp"
#include "harness/emulator/capture.hpp"
#include "harness/emulator/cost/cost_model.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/ordinals.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/emulator/unread_ends.hpp"
#include "harness/emulator/warning_log.hpp"

namespace wavecheck::devices {
namespace {

/// Asking how much memory is free reads several files, which a smaller allocation is not worth.
constexpr std::size_t kLargeAllocation = std::size_t{16} << 20;
/// Several waves for each that the largest profile holds at once, and still a fraction of a second.
constexpr int kFillingBits = 21;

Failure fault_failure(const emulator::Diagnostic& fault) {
  // One slip strays from the same buffer on the vector path and on the scalar one.
  if (fault.memory) return {fault.kind, fault.memory->label, fault.message()};
  const emulator::SourceLocation& source = fault.source;
  return {fault.kind,
          source.file.empty() ? fault.kernel : fmt::format("{}:{}", source.file, source.line),
          fault.message()};
}

/// The first fault of a call. A fault stops the emulator, and any wait can run into one: keeping it
/// here lets transfers go on and still has it reported when the call ends.
class FaultLog {
 public:
  /// Moves the emulator's fault here and revives the emulator. Returns whether there was one.
  bool collect() {
    std::optional<emulator::Diagnostic> fault = emulator::take_diagnostic();
    if (!fault) return false;
    if (!first_) first_ = std::move(fault);
    for (const emulator::LaunchRecord& launch : emulator::launches())
      launched_.insert(launch.kernel);
    emulator::reset();
    return true;
  }

  std::optional<emulator::Diagnostic> take() { return std::exchange(first_, std::nullopt); }
  /// The kernels of the launches that reviving the emulator has wiped from its list.
  std::set<std::string> take_launched() { return std::exchange(launched_, {}); }

 private:
  std::set<std::string> launched_;
  std::optional<emulator::Diagnostic> first_;
};

/// The emulator puts memory behind a page when it is first touched, so one kind of buffer serves.
class EmulatedBuffer final : public HipBuffer {
 public:
  EmulatedBuffer(std::size_t size, const std::string& label, hipStream_t stream, FaultLog& faults)
      : HipBuffer(size), stream_(stream), faults_(faults) {
    const emulator::OutsideCall outside;
    if (hipMalloc(&data_, size) != hipSuccess) {
      static_cast<void>(hipGetLastError());
      throw out_of_memory(size, label);
    }
    emulator::label_allocation(data_, label);
  }
  EmulatedBuffer(const EmulatedBuffer&) = delete;
  EmulatedBuffer& operator=(const EmulatedBuffer&) = delete;

  ~EmulatedBuffer() override {
    const emulator::OutsideCall outside;
    if (hipDeviceSynchronize() != hipSuccess) faults_.collect();
    static_cast<void>(hipFree(data_));
  }

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(data_); }

  void describe(const TensorView& tensor) override { emulator::describe_allocation(data_, tensor); }

  [[nodiscard]] std::vector<ByteRange> written() const override {
    std::vector<ByteRange> ranges;
    for (const emulator::WrittenRange& range : emulator::written_ranges(data_)) {
      ranges.push_back({range.offset, range.size});
    }
    return ranges;
  }

 private:
  void copy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) const override {
    const emulator::OutsideCall outside;
    hipError_t error = copy_and_wait(to, from, size, kind, stream_);
    if (error != hipSuccess && faults_.collect()) {
      error = copy_and_wait(to, from, size, kind, stream_);
    }
    require(error, "copy to or from the device");
  }

  void* data_ = nullptr;
  hipStream_t stream_;
  FaultLog& faults_;
};

class EmulatedDevice final : public Device,
                             public BlockCounting,
                             public LaunchRecording,
                             public ReadTracking {
 public:
  /// Of the current device. Both keep their faults in the first's log, since either may meet one.
  explicit EmulatedDevice(const emulator::Profile& profile, FaultLog* first_log = nullptr)
      : profile_(profile),
        target_(profile.name),
        info_{.product = fmt::format("{} (emulated)", profile.product),
              .flavor = "emu-" + target_,
              .runtime = fmt::format("HIP {}.{}", HIP_VERSION_MAJOR, HIP_VERSION_MINOR),
              .wave_size = profile.wave_size,
              .checks_bounds = true,
              .runs_samples = true,
              .models_cost = true,
              .filling_bits = kFillingBits,
              .shares_host_memory = true,
              .ordinal = emulator::current_ordinal(),
              .captures = true},
        faults_(first_log != nullptr ? *first_log : own_log_) {
    // The second may be asked for in the middle of a call.
    if (first_log == nullptr) begin({});
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::size_t free_bytes() const override { return emulator::free_bytes(); }
  [[nodiscard]] void* stream() const override {
    return (conditions_.concurrent ? second_stream_ : stream_).get();
  }
  [[nodiscard]] bool misled_host() const override { return emulator::misled_host(); }
  [[nodiscard]] const std::byte* with_last_unread(const std::string& input) const override {
    const auto found = unread_.find(input);
    return found != unread_.end() ? found->second : nullptr;
  }
  [[nodiscard]] bool healthy() const override { return true; }

  std::unique_ptr<Buffer> allocate(std::size_t size, const std::string& label) override {
    if (size >= kLargeAllocation && size > free_bytes()) throw out_of_memory(size, label);
    std::unique_ptr<Buffer> buffer = reserve(size, label);
    // A sampled case's small results are checked where they were stored, like its large ones.
    if (conditions_.sampled) emulator::set_filler(buffer->data(), {});
    return buffer;
  }

  std::unique_ptr<Buffer> allocate_sparse(std::size_t size, std::span<const ByteRange> used,
                                          const std::string& label) override {
    for (const ByteRange& range : used) require_within(range, size);
    return reserve(size, label);
  }

  std::unique_ptr<Buffer> allocate_sampled(std::size_t size, Filler fill,
                                           const std::string& label) override {
    std::unique_ptr<Buffer> buffer = reserve(size, label);
    emulator::set_filler(buffer->data(), std::move(fill));
    return buffer;
  }

  void begin(const Conditions& conditions) override {
    make_current();
    emulator::reset();
    faults_.take();
    emulator::Config config{.target = target_,
                            .runtime = conditions.runtime,
                            .schedule_seed = conditions.schedule_seed,
                            .sampled = conditions.sampled,
                            .only_bounds = conditions.scrutiny != Scrutiny::full,
                            .racy_kernels = conditions.racy_kernels};
    // Anyone notices a hang. The checker only saves the wait.
    if (conditions.scrutiny == Scrutiny::none) config.kept_checkers = {"endless"};
    config.sampled |= depth_ == Depth::sample;
    config.skips_launches = depth_ == Depth::none;
    // The other checkers have seen the case on the first device.
    if (info_.ordinal != 0) {
      config.only_bounds = true;
      config.kept_checkers = {"endless", "stream"};
    }
    emulator::configure(config);
    conditions_ = conditions;
    unread_.clear();
    // It must last from the placing of the inputs to the call, and each has a `begin`.
    if (!conditions.sampled || config.skips_launches) {
      unread_ends_.reset();
    } else if (!unread_ends_) {
      unread_ends_.emplace();
    }
    emulator::begin_call(stream(), conditions.concurrent);
  }

  void drain() override {
    const emulator::OutsideCall outside;
    // A caller may have no stream but the null one.
    for (hipStream_t each : {hipStream_t{}, static_cast<hipStream_t>(stream())}) {
      if (hipStreamSynchronize(each) != hipSuccess) faults_.collect();
    }
  }

  void synchronize() override { static_cast<void>(hipDeviceSynchronize()); }

  std::vector<LaunchShape> finish(int status) override {
    // Before waiting: under ROCm 6's rules a successful call clears the error.
    const hipError_t unread = hipGetLastError();
    emulator::end_call();
    // Before waiting too: a fault clears these, and a launch that went wrong may be its cause.
    const std::string refusal = emulator::last_refusal();
    const std::vector<emulator::LaunchRecord> accepted = emulator::launches();
    note(accepted);
    const hipError_t waited = hipDeviceSynchronize();
    faults_.collect();
    const auto wrapped = std::ranges::find_if(accepted, &emulator::LaunchRecord::wrapped);
    const bool watchful = conditions_.scrutiny != Scrutiny::none;
    if (watchful && wrapped != accepted.end()) {
      throw wrapped_grid_failure(wrapped->kernel + ": " + wrapped->note);
    }
    const std::optional<emulator::Diagnostic> fault = faults_.take();
    // A module built for another chip is the caller's slip, and says nothing about its kernels.
    if (fault && fault->kind == "wrong-target") throw Unavailable(fault->what);
    // What a refused launch left undone makes later ones go wrong.
    if (fault && (refusal.empty() || !watchful)) throw fault_failure(*fault);

    if (status != 0) {
      throw launch_failure(hipGetErrorName(static_cast<hipError_t>(status)), refusal);
    }
    if (unread != hipSuccess) throw unread_launch_failure(hipGetErrorName(unread), refusal);
    if (waited != hipSuccess && !fault) throw launch_failure(hipGetErrorName(waited), refusal);
    if (watchful && !refusal.empty()) {
      throw Failure("launch-error", "unreported",
                    fmt::format("the device refused a launch (unreported): {}; the host code lost "
                                "or dropped the error",
                                refusal));
    }

    if (unread_ends_ && !fault) unread_ = unread_ends_->inputs();
    std::vector<LaunchShape> shapes;
    for (const emulator::LaunchRecord& launch : emulator::launches()) {
      shapes.push_back({launch.grid.volume(), launch.block.volume(),
                        launch.coverage == emulator::Coverage::kFull});
    }
    return shapes;
  }

  std::vector<Failure> take_warnings() override {
    std::vector<Failure> warnings;
    for (const emulator::Diagnostic& warning : warnings_.take())
      warnings.emplace_back(warning.kind, warning.cause(), warning.message());
    return warnings;
  }

  Cost measure(const std::function<int()>& call) override {
    emulator::CostModel model(profile_);
    const emulator::Attachment attachment(model);
    finish(call());
    return {model.estimate().seconds(), model.estimate().summary()};
  }

  Device* second_device() override {
    if (!second_) {
      const emulator::OnDevice on(1);
      second_ = std::make_unique<EmulatedDevice>(profile_, &faults_);
    }
    return second_.get();
  }
  void make_current() override { emulator::current_ordinal() = info_.ordinal; }
  [[nodiscard]] bool is_current() const override {
    return emulator::current_ordinal() == info_.ordinal;
  }

  Graph capture(const std::function<int()>& call) override {
    const Raised capturing(is_capturing_);
    return capture_stream(static_cast<hipStream_t>(stream()), call, emulator::take_capture_breach);
  }
  [[nodiscard]] bool is_capturing() const override { return is_capturing_; }

  [[nodiscard]] bool has_kernels() const override { return emulator::has_device_code(); }
  void start_counting() override { counter_.emplace(); }
  void forget_reached() override { counter_.value().forget(); }
  BlockNews take_news() override { return counter_.value().take_news(); }

  [[nodiscard]] bool is_emulated() const override { return true; }

  void start_recording(Depth depth) override {
    depth_ = depth;
    reach_.emplace();
  }

  LaunchLog stop_recording() override {
    LaunchLog log{std::exchange(recorded_, {}), reach_.value().take()};
    reach_.reset();
    depth_ = Depth::whole;
    return log;
  }

  std::set<std::string> take_loaded_kernels() override {
    const std::vector<std::string> names = emulator::take_registered_kernels();
    return {names.begin(), names.end()};
  }

  std::set<std::string> take_launched_kernels() override {
    launched_.merge(faults_.take_launched());
    return std::exchange(launched_, {});
  }

 private:
  void note(const std::vector<emulator::LaunchRecord>& launches) {
    for (const emulator::LaunchRecord& launch : launches) {
      launched_.insert(launch.kernel);
      if (reach_) recorded_.push_back({launch.kernel, launch.block, launch.shared_bytes});
    }
  }

  std::unique_ptr<Buffer> reserve(std::size_t size, const std::string& label) {
    const emulator::OnDevice on(info_.ordinal);
    return std::make_unique<EmulatedBuffer>(size, label, stream_.get(), faults_);
  }

  emulator::Profile profile_;
  std::string target_;
  DeviceInfo info_;
  FaultLog own_log_;
  FaultLog& faults_;
  emulator::WarningLog warnings_;
  Conditions conditions_;
  std::optional<emulator::BlockCounter> counter_;
  std::set<std::string> launched_;
  std::optional<emulator::UnreadEnds> unread_ends_;
  std::map<std::string, const std::byte*> unread_;  ///< As the latest call ended.
  // While a call is recorded.
  Depth depth_ = Depth::whole;
  std::optional<ReachObserver> reach_;
  std::vector<RecordedLaunch> recorded_;
  Stream stream_ = make_stream();
  Stream second_stream_ = make_stream();
  bool is_capturing_ = false;
  std::unique_ptr<EmulatedDevice> second_;
};

}  // namespace
}  // namespace wavecheck::devices

wavecheck::Device* wavecheck_open_device(const char* target, int /*index*/) {
  const wavecheck::emulator::Profile* profile = wavecheck::emulator::find_profile(target);
  if (profile == nullptr) throw wavecheck::Unavailable("the emulator has no such target");
  return new wavecheck::devices::EmulatedDevice(*profile);
}
