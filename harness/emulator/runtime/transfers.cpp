// Copies and fills that the host asks for.
#include <cstring>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/capture.hpp"
#include "harness/emulator/runtime/api.hpp"
#include "harness/emulator/runtime/graphs.hpp"

namespace wavecheck::emulator {
namespace {

/// In a sampled run, a transfer on the device that is longer than this covers only its two ends.
constexpr std::size_t kMaxUnsampledBytes = std::size_t{64} << 20;
constexpr std::size_t kSampledEndBytes = std::size_t{64} << 10;

/// One side of a transfer.
class Side {
 public:
  Side(const Machine& device, const void* pointer)
      // NOLINTNEXTLINE(*-const-cast): a source is only read.
      : data_(static_cast<std::byte*>(const_cast<void*>(pointer))) {
    if (const Allocation* found = device.memory.find(pointer)) serial_ = found->serial;
  }

  [[nodiscard]] bool on_device() const { return serial_ != 0; }

  [[nodiscard]] bool holds(const Machine& device, std::size_t size) const {
    if (!on_device()) return data_ != nullptr;
    const Allocation* found = device.memory.find(data_);
    return found != nullptr && !found->freed && found->serial == serial_ &&
           found->contains(reinterpret_cast<std::uint64_t>(data_), size);
  }

  /// When the work runs, by which time another stream may have freed the memory.
  [[nodiscard]] Allocation* allocation(const Machine& device) const {
    if (!on_device()) return nullptr;
    if (holds(device, 0)) return device.memory.find(data_);
    throw Fault(
        {.kind = "use-after-free", .what = "a copy or fill ran after its memory was freed"});
  }

  [[nodiscard]] std::size_t offset_in(const Allocation& whole) const { return data_ - whole.data; }

  /// Readies a part for an access. `is_store` counts a write among the device's own stores.
  [[nodiscard]] std::byte* open(const Machine& device, AccessKind kind, std::size_t begin,
                                std::size_t size, bool is_store = false) const {
    if (Allocation* target = allocation(device)) {
      const std::size_t offset = offset_in(*target) + begin;
      for (Observer* observer : device.observers.all()) {
        observer->on_transfer(*target, kind, offset, size);
      }
      if (target->lazy) target->lazy->touch(offset, size);
      if (target->lazy && is_store) target->lazy->record_store(offset, size);
      if (kind == AccessKind::kWrite && size == target->size) target->incomplete = false;
    }
    return data_ + begin;
  }

  /// For a write of every byte. The host's work may name a vast range, and write little of it.
  [[nodiscard]] std::byte* overwrite(const Machine& device, std::size_t begin, std::size_t size,
                                     bool is_store) const {
    if (Allocation* target = allocation(device); target != nullptr && target->is_large()) {
      target->mapping.expect_dense(
          target->address - target->window_begin + offset_in(*target) + begin, size);
    }
    return open(device, AccessKind::kWrite, begin, size, is_store);
  }

 private:
  std::byte* data_;
  std::uint64_t serial_ = 0;
};

void mark_incomplete(Allocation& allocation) {
  allocation.incomplete = true;
  if (allocation.lazy) allocation.lazy->forget_stores();
}

/// A launch that was refused before is a fault whatever the host then reads.
void note_host_read(Machine& device, const Allocation* allocation) {
  device.misled_host |= allocation != nullptr && allocation->incomplete && device.refusal.empty();
}

/// Calls `write(begin, size)` for all of a transfer to `target`, or for a sample of it.
template <typename Write>
void write_parts(Allocation* target, std::size_t size, bool sampled, const Write& write) {
  if (!sampled || target == nullptr || size <= kMaxUnsampledBytes) {
    write(0, size);
    return;
  }
  mark_incomplete(*target);
  write(0, kSampledEndBytes);
  write(size - kSampledEndBytes, kSampledEndBytes);
}

void run_copy(const Machine& device, Side to, Side from, std::size_t size, bool sampled) {
  const Allocation* source = from.allocation(device);
  Allocation* target = to.allocation(device);
  if (source != nullptr && source->incomplete && target != nullptr) {
    mark_incomplete(*target);
    return;
  }
  write_parts(target, size, sampled && source != nullptr,
              [&](std::size_t begin, std::size_t bytes) {
                const std::byte* in = from.open(device, AccessKind::kRead, begin, bytes);
                std::memmove(to.overwrite(device, begin, bytes, source != nullptr), in, bytes);
                if (source == nullptr || target == nullptr) return;
                for (Observer* observer : device.observers.all()) {
                  observer->on_copied(*target, to.offset_in(*target) + begin, *source,
                                      from.offset_in(*source) + begin, bytes);
                }
              });
}

/// Shows the checkers what the host is about to do.
void show_access(Machine& device, const Side& side, const HostAccess& access) {
  if (side.allocation(device) == nullptr || !side.holds(device, access.size)) return;
  if (device.config.sampled) note_host_read(device, side.allocation(device));
  const AccessKind kind = access.writes ? AccessKind::kWrite : AccessKind::kRead;
  static_cast<void>(side.open(device, kind, 0, access.size));
}

struct HostWork {
  std::string_view name;
  std::vector<std::pair<Side, HostAccess>> accesses;
  std::function<void()> run;
};

hipError_t submit_host_work(Stream& stream, const std::shared_ptr<const HostWork>& work) {
  if (is_captured(stream))
    return add_to_graph(stream, [work](Stream& later) { return submit_host_work(later, work); });
  machine().submit(stream, work->name, [work] {
    for (const auto& [side, access] : work->accesses) show_access(machine(), side, access);
    try {
      work->run();
    } catch (const std::exception& error) {
      const std::string text = error.what();
      throw Fault({.kind = "trap",
                   .what = text.substr(0, text.find('\n')),
                   .kernel = std::string(work->name)});
    }
  });
  return hipSuccess;
}

}  // namespace

hipError_t submit_copy(Machine& device, Stream& stream, void* to, const void* from,
                       std::size_t size, bool will_wait, std::string_view name) {
  if (const hipError_t refusal =
          will_wait ? check_capture("hipMemcpy", CaptureRule::kNeverImplicit) : hipSuccess)
    return refusal;
  if (size == 0) return hipSuccess;
  const Side target(device, to);
  const Side source(device, from);
  if (!target.holds(device, size) || !source.holds(device, size)) return hipErrorInvalidValue;
  if (is_captured(stream)) {
    return add_to_graph(stream, [=, &device](Stream& later) {
      return submit_copy(device, later, to, from, size, /*will_wait=*/false, name);
    });
  }

  if (!source.on_device() && target.on_device() && !will_wait) {
    const auto* bytes = static_cast<const std::byte*>(from);
    device.submit(stream, name, [&device, target, staged = std::vector(bytes, bytes + size)] {
      run_copy(device, target, Side(device, staged.data()), staged.size(), false);
    });
    return hipSuccess;
  }
  const bool sampled = device.config.sampled;
  const bool informs_library = sampled && device.streams.in_call();
  device.submit(stream, name, [&device, target, source, size, sampled, informs_library] {
    const Allocation* to_allocation = target.allocation(device);
    if (informs_library && (to_allocation == nullptr || to_allocation->host_can_read))
      note_host_read(device, source.allocation(device));
    run_copy(device, target, source, size, sampled);
  });
  // As in ROCm, even hipMemcpy returns at once if the host can see neither side.
  const auto is_hidden = [&](const void* side) {
    const Allocation* found = device.memory.find(side);
    return found != nullptr && !found->host_can_read;
  };
  if (will_wait ? is_hidden(to) && is_hidden(from) : target.on_device()) return hipSuccess;
  device.streams.run(stream);
  return fault_status(device);
}

int submit_named_copy(void* stream, std::string_view name, void* to, const void* from,
                      std::size_t size) {
  return stream_call(static_cast<hipStream_t>(stream), [&](Machine& device, Stream& queue) {
    return submit_copy(device, queue, to, from, size, /*will_wait=*/false, name);
  });
}

int begin_host_work(void* stream, std::string_view name, std::span<const HostAccess> accesses) {
  const Telling telling;
  const Locked locked;
  Machine& device = machine();
  Stream* queue = find_stream(device, static_cast<hipStream_t>(stream));
  if (queue == nullptr) return hipErrorContextIsDestroyed;
  device.submit(*queue, name, [&] {
    for (const HostAccess& access : accesses) show_access(device, {device, access.data}, access);
  });
  const OutsideCall outside;
  device.streams.run(queue->end());
  return settle_if_watched(fault_status(device));
}

int capture_host_work(void* stream, std::string_view name, std::span<const HostAccess> accesses,
                      std::function<void()> work) {
  return stream_call(static_cast<hipStream_t>(stream), [&](Machine& device, Stream& queue) {
    HostWork held{name, {}, std::move(work)};
    for (const HostAccess& access : accesses)
      held.accesses.emplace_back(Side(device, access.data), access);
    return submit_host_work(queue, std::make_shared<const HostWork>(std::move(held)));
  });
}

hipError_t submit_fill(Machine& device, Stream& stream, void* to, std::uint32_t value,
                       std::size_t element_size, std::size_t count) {
  if (count == 0) return hipSuccess;
  const Side target(device, to);
  std::size_t size = 0;
  if (__builtin_mul_overflow(count, element_size, &size) || !target.on_device() ||
      !target.holds(device, size)) {
    return hipErrorInvalidValue;
  }
  if (is_captured(stream)) {
    return add_to_graph(stream, [=, &device](Stream& later) {
      return submit_fill(device, later, to, value, element_size, count);
    });
  }
  device.submit(stream, "a fill", [=, &device, sampled = device.config.sampled] {
    write_parts(target.allocation(device), size, sampled,
                [&](std::size_t begin, std::size_t bytes) {
                  std::byte* out = target.overwrite(device, begin, bytes, true);
                  if (element_size == 1) {
                    std::memset(out, static_cast<int>(value), bytes);
                    return;
                  }
                  for (std::size_t at = 0; at < bytes; at += element_size) {
                    std::memcpy(out + at, &value, element_size);
                  }
                });
  });
  return hipSuccess;
}

}  // namespace wavecheck::emulator
