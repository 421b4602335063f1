// Device memory and pinned memory. Nothing is cached, so each tensor has bounds of its own.
#include <algorithm>
#include <map>
#include <mutex>

#include "harness/emulator/calls.hpp"
#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

void* allocate_plainly(std::size_t size) {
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
                   [](const char*) {}};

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

// NOLINTBEGIN(*-owning-memory, cert-err58-cpp): tensors outlive statics.
Ledger& on_device = *new Ledger;
Ledger& pinned = *new Ledger;
// NOLINTEND(*-owning-memory, cert-err58-cpp)

void* allocate_pinned(std::size_t size) {
  void* data = nullptr;
  require(hipHostMalloc(&data, size, 0));
  if (data != nullptr) pinned.add(data, size);
  return data;
}

void free_pinned(void* data) {
  pinned.remove(data);
  release_plainly(data);
}

class Allocator final : public c10::Allocator {
 public:
  Allocator(c10::Device device, void* (*take)(std::size_t), c10::DeleterFnPtr give_back)
      : device_(device), take_(take), give_back_(give_back) {}

  c10::DataPtr allocate(std::size_t size) override {
    void* data = take_(size);
    return {data, data, give_back_, device_};
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return give_back_; }
  void copy_data(void* to, const void* from, std::size_t size) const override {
    require(hipMemcpyWithStream(to, from, size, hipMemcpyDefault, current_stream()));
  }

 private:
  c10::Device device_;
  void* (*take_)(std::size_t);
  c10::DeleterFnPtr give_back_;
};

}  // namespace

// NOLINTBEGIN(*-owning-memory)
c10::Allocator& device_allocator() {
  static auto* const allocator =
      new Allocator(the_device(), wavecheck_torch_allocate, wavecheck_torch_free);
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

void* wavecheck_torch_allocator() {
  return &wavecheck::pytorch::device_allocator();
}

void* wavecheck_torch_allocate(std::size_t size) {
  if (size == 0) return nullptr;
  void* data = wavecheck::pytorch::harness.allocate(size);
  wavecheck::pytorch::on_device.add(data, size);
  return data;
}

void wavecheck_torch_free(void* data) {
  if (data == nullptr) return;
  wavecheck::pytorch::on_device.remove(data);
  wavecheck::pytorch::harness.release(data);
}

std::size_t wavecheck_torch_allocated_bytes(bool at_peak) {
  return wavecheck::pytorch::on_device.bytes(at_peak);
}

void wavecheck_torch_reset_peak() {
  wavecheck::pytorch::on_device.reset_peak();
}

void wavecheck_torch_refuse(const char* reason) {
  wavecheck::pytorch::harness.note_refusal(reason);
  TORCH_CHECK(false, reason);
}
