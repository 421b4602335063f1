#include "harness/emulator/watch.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <optional>
#include <span>
#include <sstream>
#include <utility>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/runtime/api.hpp"
#include "harness/emulator/runtime/forgiving.hpp"
#include "harness/emulator/runtime/progress.hpp"

namespace wavecheck::emulator {
namespace {

struct News {
  const char* news;
  std::string kind = {};
  std::string site = {};
  std::string message = {};
};

// NOLINTBEGIN(*-owning-memory): tensors are freed after a thread's own objects are.
thread_local std::vector<News>* untold = nullptr;
/// What was allocated in the thread's call, if it is in one.
thread_local std::vector<const void*>* made_in_call = nullptr;

void add_news(News news) {
  if (untold == nullptr) untold = new std::vector<News>;
  untold->push_back(std::move(news));
}

void add_diagnostic(const char* news, const Diagnostic& fault) {
  const SourceLocation& source = fault.source;
  add_news({news, fault.kind,
            source.file.empty() ? fault.kernel : fmt::format("{}:{}", source.file, source.line),
            fault.message()});
}

class Watch final : public Observer {
 public:
  Watch(WavecheckListener told, const char* file) : listener(told), progress(file) {
    Machine& device = machine();
    for (std::size_t i = 0; i < device.other_checkers.size(); ++i) {
      std::unique_ptr<Observer>& checker = device.other_checkers[i];
      const std::string& name = device.checker_names[i];
      device.observers.remove(*checker);
      // Past the faults of these two, a launch would never end, or would leave its memory.
      if (name != "endless" && name != "index-overflow") {
        const auto make = std::ranges::find(checkers(), name, &CheckerEntry::name)->make;
        auto forgiving =
            std::make_unique<Forgiving>([make] { return make(machine().config); },
                                        [](const auto& fault) { add_diagnostic("fault", fault); });
        forgiving_.push_back(forgiving.get());
        if (name == "uninitialised") unset_ = forgiving.get();
        checker = std::move(forgiving);
      }
      device.observers.add(*checker);
    }
    device.observers.add(progress);
    device.observers.add(*this);
    start_afresh();
  }

  /// The whole program is one call, on a stream that it has waited for and cannot use. So no work
  /// is early or unjoined, and all of it is held against the work of other streams.
  void start_afresh() {
    Streams& streams = machine().streams;
    streams.begin_call(own_stream_, /*concurrent=*/false);
    streams.run(own_stream_);
  }

  hipError_t settle(hipError_t status) {
    Machine& device = machine();
    if (is_settling_ || (device.launches.empty() && !device.fault_kind && device.refusal.empty()))
      return status;
    is_settling_ = true;
    {
      const OutsideCall outside;
      device.streams.run_all();
    }
    is_settling_ = false;
    progress.end();
    for (const LaunchRecord& launch : std::exchange(device.launches, {})) {
      add_news({"launch", {}, launch.kernel});
      if (launch.wrapped)
        add_news({"fault", "grid-wrapped", launch.kernel, launch.kernel + ": " + launch.note});
      ++launches_;
    }
    if (const std::string refusal = std::exchange(device.refusal, {}); !refusal.empty()) {
      add_news({"fault", "launch-error", refusal.substr(0, refusal.find(": ")),
                "the device refused a launch: " + refusal});
    }
    // What the stream checker keeps grows until then.
    constexpr std::uint64_t kMostLaunchesKept = 1024;
    if (launches_ >= kMostLaunchesKept && !device.streams.is_outside_call()) {
      launches_ = 0;
      start_afresh();
    }
    if (!device.fault_kind) return status;
    status = fault_status(device);
    if (const std::optional<Diagnostic> fault = take_diagnostic()) {
      const bool is_ours = status == hipErrorNotSupported || status == hipErrorNoBinaryForGpu;
      add_diagnostic(is_ours ? "limit" : "stop", *fault);
    }
    device.fault_kind.reset();
    for (Forgiving* checker : forgiving_) checker->retire();
    return status;
  }

  void check_results(std::span<const void* const> made, std::span<const void* const> results) {
    for (const void* data : made) {
      Allocation* allocation = machine().allocation_at(data);
      if (allocation != nullptr && std::ranges::count(results, data) == 0)
        unset_->on_free(*allocation);  // Garbage is legal where it is no result.
    }
    unset_->on_call_end();
    for (const void* data : made) {
      if (Allocation* allocation = machine().allocation_at(data)) allocation->tensor.reset();
    }
  }

  void on_allocate(const Region& region) override {
    Allocation* allocation = machine().allocation_at(region.data);
    if (made_in_call == nullptr || allocation == nullptr || allocation->owner != Owner::kDevice)
      return;
    made_in_call->push_back(region.data);
    allocation->label = "a tensor that the call allocated";
    allocation->tensor = TensorView{.role = TensorView::Role::kOutput,
                                    .shape = {static_cast<std::int64_t>(region.size)},
                                    .strides = {1}};
  }

  void on_warning(const Diagnostic& warning) override { add_diagnostic("warning", warning); }

  WavecheckListener listener;
  Progress progress;

 private:
  Stream& own_stream_ = machine().streams.create(/*blocking=*/false);
  std::vector<Forgiving*> forgiving_;
  Forgiving* unset_ = nullptr;
  std::uint64_t launches_ = 0;
  bool is_settling_ = false;
};

Watch* watch = nullptr;

}  // namespace

hipError_t settle_if_watched(hipError_t status) {
  return watch == nullptr ? status : watch->settle(status);
}

Telling::~Telling() {
  if (untold == nullptr) return;
  const std::unique_ptr<std::vector<News>> all(std::exchange(untold, nullptr));
  for (const News& each : *all)
    watch->listener(each.news, each.kind.c_str(), each.site.c_str(), each.message.c_str());
}

void note_limit(const char* reason) {
  const Telling telling;
  if (watch != nullptr) add_news({"limit", {}, {}, reason});
}

extern "C" {

void wavecheck_watch_start(WavecheckListener listener, const char* runtime,
                           const char* racy_kernels, const char* progress) {
  const Locked device;
  Config config = device->config;
  config.runtime = runtime;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) config.threads = CPU_COUNT(&cores);
  config.keeps_abreast = true;
  std::istringstream globs(racy_kernels);
  for (std::string glob; std::getline(globs, glob);) config.racy_kernels.push_back(glob);
  configure(config);
  watch = new Watch(listener, progress);
}

void wavecheck_watch_name_caller(const char* words) {
  const Locked device;
  watch->progress.name_caller(words);
}

void wavecheck_watch_label(const void* data, const char* label) {
  const Locked device;
  if (Allocation* allocation = device->memory.find(data)) allocation->label = label;
}

void wavecheck_watch_begin_call() {
  if (made_in_call == nullptr) made_in_call = new std::vector<const void*>;
}

void wavecheck_watch_end_call(const void* const* results, std::size_t count) {
  const Telling telling;
  const Locked device;
  const std::unique_ptr<std::vector<const void*>> made(std::exchange(made_in_call, nullptr));
  if (made) watch->check_results(*made, {results, count});
  thread_errors = {};
}

void wavecheck_watch_start_afresh() {
  const Telling telling;
  const Locked device;
  watch->start_afresh();
  static_cast<void>(watch->settle(hipSuccess));
  thread_errors = {};
}
}
// NOLINTEND(*-owning-memory)

}  // namespace wavecheck::emulator
