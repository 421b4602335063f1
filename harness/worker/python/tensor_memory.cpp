#include "harness/worker/python/tensor_memory.hpp"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "harness/base/configured.hpp"
#include "harness/base/errors.hpp"
#include "harness/check/placement.hpp"
#include "harness/pytorch/api.hpp"

namespace wavecheck::python {
namespace {

/// On each side, where the device checks no bounds. It keeps the allocation's alignment.
constexpr std::size_t kGuardBytes = 256;
/// More than an ordinary case needs. A larger tensor is not poisoned, since it may be a sparse
/// view's whole span, of which little is ever touched.
constexpr std::size_t kMostPoisonedBytes = std::size_t{64} << 20U;
/// Freed tensors wait up to this total for the end of the call, so that reading their guards does
/// not make the target wait for its stream.
constexpr std::size_t kMostHeldBytes = std::size_t{128} << 20U;
constexpr const char* kLabel = "a tensor that the target allocated";

}  // namespace

struct GuardedBlock {
  std::shared_ptr<Buffer> buffer;
  std::size_t size = 0;
  std::size_t guard = 0;
  std::byte poison{};
  bool described = false;

  void describe(TensorView::Role role) {
    buffer->describe({.role = role, .shape = {static_cast<std::int64_t>(size)}, .strides = {1}});
    described = true;
  }

  [[nodiscard]] bool is_among(const DeviceTensors& tensors) const {
    return std::ranges::any_of(tensors, [&](const auto& named) {
      const DeviceTensor& tensor = named.second;
      const std::int64_t count = element_count(tensor.shape);
      return tensor.buffer == buffer && count == span_of(tensor.shape, tensor.strides) &&
             static_cast<std::size_t>(count) * size_of(tensor.dtype) == size;
    });
  }

  /// What is wrong with its guards, if anything.
  [[nodiscard]] std::string damage() const {
    std::array<std::byte, kGuardBytes> bytes{};
    for (const std::size_t offset : {guard + size, std::size_t{0}}) {
      if (guard == 0) break;
      buffer->read(offset, bytes);
      if (std::ranges::count(bytes, poison) == std::ssize(bytes)) continue;
      return fmt::format("memory {} {}, of {} bytes, was written",
                         offset == 0 ? "before the start of" : "after the end of", kLabel, size);
    }
    return {};
  }
};

struct Allocations::Record {
  Device* device = nullptr;
  std::byte poison{};
  Strength strength = Strength::ordinary;
  bool is_held = false;
  std::map<const void*, GuardedBlock> guarded = {};  ///< Live, or freed and held.
  std::size_t held_bytes = 0;
  std::string refusal = {};
  std::string damage = {};
  std::vector<std::shared_ptr<Buffer>> in_graph = {};  ///< What a capture may have used.
};

namespace {

struct State {
  std::recursive_mutex mutex;
  Device* device = nullptr;
  std::map<const std::byte*, GuardedBlock> live;  ///< By the tensor's first byte.
  std::shared_ptr<Allocations::Record> record;
};

/// Never destroyed: Python holds tensors to the end.
State& state() {
  static State& shared = *new State;
  return shared;
}

thread_local bool tracking = false;

GuardedBlock make_block(Device& device, std::size_t size, const Allocations::Record* record) {
  if (record == nullptr || record->device != &device || record->strength == Strength::timed)
    return {device.allocate(size, kLabel), size};
  const std::byte poison = record->poison;
  if (record->strength == Strength::sampled && !record->is_held && size > kOnDemandBytes) {
    const auto fill = [poison](std::size_t /*offset*/, std::span<std::byte> bytes) {
      std::ranges::fill(bytes, poison);
    };
    return {device.allocate_sampled(size, fill, kLabel), size};
  }
  if (size > kMostPoisonedBytes && !record->is_held) return {device.allocate(size, kLabel), size};
  const std::size_t guard = device.info().checks_bounds ? 0 : kGuardBytes;
  GuardedBlock block{device.allocate(size + 2 * guard, kLabel), size, guard, poison};
  block.buffer->fill(0, size + 2 * guard, poison);
  // Any tensor may turn out to be a result.
  if (device.info().checks_bounds) block.describe(TensorView::Role::kOutput);
  return block;
}

/// PyTorch and Python turn an exception into one that looks like the target's own.
void note_refusal(const char* reason) {
  const std::scoped_lock lock(state().mutex);
  if (state().record) state().record->refusal = reason;
}

/// In a sampled case only the device can fill a huge tensor, so the host may not touch one.
void before_host_work(const char* op, std::size_t bytes) {
  const std::scoped_lock lock(state().mutex);
  const Allocations::Record* record = state().record.get();
  if (record == nullptr || record->strength != Strength::sampled || bytes <= kOnDemandBytes) return;
  const std::string reason =
      fmt::format("the target passes a sampled tensor to {}, which runs on the host", op);
  note_refusal(reason.c_str());
  throw Unavailable(reason);
}

/// PyTorch makes a tensor's device current before it allocates.
Device& current_device() {
  Device& first = *state().device;
  if (first.is_current()) return first;
  Device* second = first.second_device();
  if (!second->is_current()) throw Unavailable("the target allocates on a third device");
  return *second;
}

/// Returns whether a capture is under way.
bool keep_for_graph(const GuardedBlock& block) {
  Allocations::Record* record = state().record.get();
  if (record == nullptr || !record->device->is_capturing()) return false;
  record->in_graph.push_back(block.buffer);
  return true;
}

void* allocate(std::size_t size) {
  if (size == 0) return nullptr;
  State& shared = state();
  const std::scoped_lock lock(shared.mutex);
  try {
    const GuardedBlock block = make_block(current_device(), size, shared.record.get());
    keep_for_graph(block);
    std::byte* data = block.buffer->data() + block.guard;
    shared.live.emplace(data, block);
    if (block.guard > 0) shared.record->guarded.emplace(data, block);
    return data;
  } catch (const Unavailable& reason) {
    note_refusal(reason.what());
    throw;
  }
}

/// Returns false for memory that is not ours.
bool release(void* data) {
  State& shared = state();
  const std::scoped_lock lock(shared.mutex);
  const auto freed = shared.live.extract(static_cast<const std::byte*>(data));
  if (!freed) return false;
  if (keep_for_graph(freed.mapped())) return true;
  Allocations::Record* record = shared.record.get();
  if (record == nullptr || !record->guarded.contains(data)) return true;
  record->held_bytes += freed.mapped().size;
  if (record->held_bytes <= kMostHeldBytes) return true;
  try {
    if (record->damage.empty()) record->damage = freed.mapped().damage();
  } catch (const std::exception& error) {
    record->damage = error.what();  // A destructor is calling. The device reports its own fault.
  }
  record->guarded.erase(data);
  return true;
}

class HostAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t size) override {
    void* data = tracking ? python::allocate(size) : c10::alloc_cpu(size);
    return {data, data, tracking ? &free_memory : &c10::free_cpu,
            c10::Device(c10::DeviceType::CPU)};
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return &free_memory; }
  void copy_data(void* to, const void* from, std::size_t count) const override {
    default_copy_data(to, from, count);
  }

 private:
  static void free_memory(void* data) {
    if (!release(data)) c10::free_cpu(data);
  }
};

void load_emulated_device() {
  const std::string file =
      std::string(kConfigured.build_folder) + "/lib/libwavecheck_torch_device.so";
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw Unavailable(dlerror());  // NOLINT(concurrency-mt-unsafe)
  static constexpr pytorch::Harness kHarness = {allocate, [](void* data) { release(data); },
                                                before_host_work, note_refusal};
  reinterpret_cast<decltype(&wavecheck_torch_attach)>(dlsym(library, "wavecheck_torch_attach"))(
      &kHarness);
}

}  // namespace

void serve_tensors_from(Device& device, std::string_view backend) {
  state().device = &device;
  static HostAllocator allocator;
  if (backend == "cpu") c10::SetCPUAllocator(&allocator, UINT8_MAX);
  if (backend == "emu") load_emulated_device();
}

std::optional<TensorPlace> find_tensor(const void* address) {
  State& shared = state();
  const std::scoped_lock lock(shared.mutex);
  const auto* byte = static_cast<const std::byte*>(address);
  auto found = shared.live.upper_bound(byte);
  if (found == shared.live.begin()) return std::nullopt;
  const auto& [start, block] = *--found;
  const auto offset = static_cast<std::size_t>(byte - start);
  if (offset >= block.size) return std::nullopt;
  return TensorPlace{block.buffer, block.guard + offset};
}

Allocations::Allocations(Device& device, Terms terms)
    : record_(
          std::make_shared<Record>(Record{&device, terms.poison, terms.strength, terms.is_held})) {
  const std::scoped_lock lock(state().mutex);
  state().record = record_;
  tracking = true;
}

void Allocations::close(const DeviceTensors& results) {
  const std::scoped_lock lock(state().mutex);
  for (auto& [data, block] : state().live) {
    if (!block.described || block.is_among(results)) continue;
    record_->device->drain();
    block.describe(TensorView::Role::kInPlace);  // All that it holds now counts as set.
  }
  if (state().record == record_) state().record.reset();
  tracking = false;
}

const std::string& Allocations::refusal() const {
  return record_->refusal;
}

void Allocations::verify() const {
  for (const auto& [data, block] : record_->guarded) {
    if (record_->damage.empty()) record_->damage = block.damage();
  }
  if (!record_->damage.empty()) throw Failure("stray-write", kLabel, record_->damage);
}

}  // namespace wavecheck::python

// The signatures that torch.cuda.memory.CUDAPluggableAllocator asks for.
extern "C" {

void* wavecheck_tensor_allocate(std::size_t size, int /*device*/, void* stream) {
  void* data = wavecheck::python::allocate(size);
  // The null stream does not wait for the poison, which is queued on the device's. A read does.
  if (const auto place = stream == nullptr ? wavecheck::python::find_tensor(data) : std::nullopt) {
    std::array<std::byte, 1> first{};
    place->buffer->read(place->offset, first);
  }
  return data;
}

void wavecheck_tensor_free(void* data, std::size_t /*size*/, int /*device*/, void* /*stream*/) {
  wavecheck::python::release(data);
}
}
