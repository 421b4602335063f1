// Device memory and pinned memory. Nothing is cached, so each tensor has bounds of its own.
#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "harness/emulator/capture.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/watch.hpp"
#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

std::optional<std::size_t> largest_allocation;

/// ATen's CPU kernels need room too, and a host that runs out ends the process with no word.
void require_room(std::size_t size) {
  constexpr std::size_t kWorthAsking = std::size_t{16} << 20U;
  if (!largest_allocation || size < kWorthAsking) return;
  if (size > *largest_allocation)
    wavecheck_torch_refuse("a tensor is too large for --max-elements");
  if (size > emulator::free_bytes() / 2)
    wavecheck_torch_refuse("a tensor would take over half of the host's free memory");
}

void* allocate_plainly(std::size_t size) {
  require_room(size);
  const emulator::OutsideCall outside;  // PyTorch's own allocator works during a capture.
  void* data = nullptr;
  const hipError_t status = hipMalloc(&data, size);
  if (status != hipSuccess) static_cast<void>(hipGetLastError());
  TORCH_CHECK_WITH(OutOfMemoryError, status == hipSuccess, "HIP out of memory. Tried to allocate ",
                   size, " bytes");
  return data;
}

void release_plainly(void* data) {
  const emulator::OutsideCall outside;  // PyTorch's own allocator would not wait.
  static_cast<void>(hipFree(data));
}

Harness harness = {allocate_plainly, release_plainly, [](const char*, std::size_t) {},
                   emulator::note_limit};

/// The live allocations of one kind.
class Ledger {
 public:
  void add(const void* data, std::size_t size) {
    const std::scoped_lock lock(mutex_);
    sizes_[static_cast<const std::byte*>(data)] = size;
    peak_ = std::max(peak_, total_ += size);
  }
  void remove(const void* data) {
    const std::scoped_lock lock(mutex_);
    if (const auto entry = sizes_.extract(static_cast<const std::byte*>(data)))
      total_ -= entry.mapped();
  }
  [[nodiscard]] bool holds(const void* data) const {
    const std::scoped_lock lock(mutex_);
    auto found = sizes_.upper_bound(static_cast<const std::byte*>(data));
    if (found == sizes_.begin()) return false;
    --found;
    return data < found->first + found->second;
  }
  [[nodiscard]] std::size_t bytes(bool at_peak) const {
    const std::scoped_lock lock(mutex_);
    return at_peak ? peak_ : total_;
  }
  void reset_peak() {
    const std::scoped_lock lock(mutex_);
    peak_ = total_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<const std::byte*, std::size_t> sizes_;
  std::size_t total_ = 0;
  std::size_t peak_ = 0;
};

/// What is allocated during a capture lasts as long as its tensor or the graph does.
class GraphMemory {
 public:
  void add(void* data, void (*release)(void*)) {
    const std::shared_ptr<void> block(data, release);
    emulator::keep_with_graph(current_stream(), block);
    const std::scoped_lock lock(mutex_);
    blocks_[data] = block;
  }
  /// Null for any other memory.
  std::shared_ptr<void> take(const void* data) {
    const std::scoped_lock lock(mutex_);
    const auto entry = blocks_.extract(data);
    return entry ? entry.mapped() : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<void>> blocks_;
};

// NOLINTBEGIN(*-owning-memory, cert-err58-cpp): tensors outlive statics.
auto& on_devices = *new std::array<Ledger, emulator::kDeviceCount>;
Ledger& pinned = *new Ledger;
GraphMemory& graph_memory = *new GraphMemory;
// NOLINTEND(*-owning-memory, cert-err58-cpp)

void* allocate_pinned(std::size_t size) {
  if (size == 0) return nullptr;
  void* data = nullptr;
  {
    const emulator::OutsideCall outside;
    require(hipHostMalloc(&data, size, 0));
  }
  pinned.add(data, size);
  if (emulator::is_capturing(current_stream())) graph_memory.add(data, release_plainly);
  return data;
}

void free_pinned(void* data) {
  pinned.remove(data);
  if (!graph_memory.take(data)) release_plainly(data);
}

class Allocator final : public c10::Allocator {
 public:
  Allocator(c10::DeviceType type, void* (*take)(std::size_t), c10::DeleterFnPtr give_back)
      : type_(type), take_(take), give_back_(give_back) {}

  c10::DataPtr allocate(std::size_t size) override {
    void* data = take_(size);
    return {data, data, give_back_, type_ == at::kCUDA ? cuda_device() : c10::Device(type_)};
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return give_back_; }
  void copy_data(void* to, const void* from, std::size_t size) const override {
    require(hipMemcpyWithStream(to, from, size, hipMemcpyDefault, current_stream()));
  }

 private:
  c10::DeviceType type_;
  void* (*take_)(std::size_t);
  c10::DeleterFnPtr give_back_;
};

}  // namespace

// NOLINTBEGIN(*-owning-memory)
c10::Allocator& device_allocator() {
  static auto* const allocator =
      new Allocator(at::kCUDA, wavecheck_torch_allocate, wavecheck_torch_free);
  return *allocator;
}

c10::Allocator& pinned_allocator() {
  static auto* const allocator = new Allocator(c10::DeviceType::CPU, allocate_pinned, free_pinned);
  return *allocator;
}
// NOLINTEND(*-owning-memory)

bool is_pinned(const void* data) {
  return pinned.holds(data);
}

void before_host_work(const char* op, std::size_t bytes) {
  harness.before_host_work(op, bytes);
}

}  // namespace wavecheck::pytorch

void wavecheck_torch_attach(const wavecheck::pytorch::Harness* harness) {
  wavecheck::pytorch::harness = *harness;
}

void wavecheck_torch_limit_allocations(std::size_t bytes) {
  wavecheck::pytorch::largest_allocation = bytes;
}

void* wavecheck_torch_allocator() {
  return &wavecheck::pytorch::device_allocator();
}

void* wavecheck_torch_allocate(std::size_t size) {
  if (size == 0) return nullptr;
  using namespace wavecheck;           // NOLINT(google-build-using-namespace)
  using namespace wavecheck::pytorch;  // NOLINT(google-build-using-namespace)
  void* data = harness.allocate(size);
  on_devices.at(emulator::current_ordinal()).add(data, size);
  if (emulator::is_capturing(current_stream())) graph_memory.add(data, harness.release);
  return data;
}

void wavecheck_torch_free(void* data) {
  if (data == nullptr) return;
  using namespace wavecheck::pytorch;  // NOLINT(google-build-using-namespace)
  for (Ledger& ledger : on_devices) ledger.remove(data);
  if (!graph_memory.take(data)) harness.release(data);
}

std::size_t wavecheck_torch_allocated_bytes(bool at_peak, int index) {
  return wavecheck::pytorch::on_devices.at(wavecheck::pytorch::checked_ordinal(index))
      .bytes(at_peak);
}

void wavecheck_torch_reset_peak(int index) {
  wavecheck::pytorch::on_devices.at(wavecheck::pytorch::checked_ordinal(index)).reset_peak();
}

void wavecheck_torch_refuse(const char* reason) {
  wavecheck::pytorch::harness.note_refusal(reason);
  TORCH_CHECK(false, reason);
}
