#include "harness/emulator/memory/global_memory.hpp"

#include <cstring>
#include <utility>

namespace wavecheck::emulator {
namespace {

constexpr std::size_t kKiB = std::size_t{1} << 10;
constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr std::size_t kGiB = std::size_t{1} << 30;
constexpr std::size_t kAlignment = 256;

/// A slot keeps its pages when it is freed, so that reuse needs no system call. This bounds what
/// the slots hold on to.
constexpr std::size_t kMaxSmallBytes = 256 * kKiB;
constexpr std::size_t kSlotCount = 8192;

/// How many later frees a freed allocation stays known for.
constexpr std::size_t kRememberedSmall = 256;
constexpr std::size_t kRememberedLarge = 32;

/// On each side of a large allocation: more than 2^32 elements of 16 bytes. The host's 128 TiB of
/// addresses hold only so many of these, and later allocations get the narrow margin.
constexpr std::size_t kWideMargin = 65 * kGiB;
constexpr std::size_t kMaxWideWindows = 256;
constexpr std::size_t kNarrowMargin = 64 * kMiB;
constexpr std::size_t kMaxLargeBytes = std::size_t{1} << 45;

/// Where a slot's memory starts within it. Slots are a power of two apart, so without a skew an
/// overrun by 2^32 elements would land at the same place in another slot. The period is prime.
std::size_t skew(std::size_t slot) {
  constexpr std::size_t kPeriod = 127;
  return (256 * kMiB) + (slot % kPeriod * 4 * kMiB);
}

}  // namespace

GlobalMemory::GlobalMemory()
    : arena_(kSlotCount << kSlotBits),
      arena_address_(reinterpret_cast<std::uint64_t>(arena_.data())) {}

Allocation* GlobalMemory::allocate(std::size_t size, Owner owner) {
  Allocation* allocation = size <= kMaxSmallBytes ? allocate_small(size) : nullptr;
  if (allocation == nullptr) allocation = allocate_large(size);
  if (allocation == nullptr) return nullptr;
  allocation->address = reinterpret_cast<std::uint64_t>(allocation->data);
  allocation->size = size;
  allocation->serial = ++serial_;
  allocation->owner = owner;
  return allocation;
}

Allocation* GlobalMemory::allocate_small(std::size_t size) {
  std::size_t slot = slots_.size();
  if (freed_slots_.size() > kRememberedSmall) {
    slot = freed_slots_.front();
    freed_slots_.pop_front();
    *slots_[slot] = Allocation();
  } else if (slot < kSlotCount &&
             arena_.open((slot << kSlotBits) + skew(slot), kMaxSmallBytes + kAlignment)) {
    slots_.push_back(std::make_unique<Allocation>());
  } else {
    return nullptr;
  }
  Allocation& allocation = *slots_[slot];
  // Aligned as HIP promises and no better, so that code which assumes more shows.
  allocation.data = arena_.data() + (slot << kSlotBits) + skew(slot) + kAlignment;
  allocation.window_begin = arena_address_ + (slot << kSlotBits);
  allocation.window_end = allocation.window_begin + (std::uint64_t{1} << kSlotBits);
  // What the slot held before must not reach a result: a case has to replay on its own.
  std::memset(allocation.data, kUnsetByte, size);
  return &allocation;
}

Allocation* GlobalMemory::allocate_large(std::size_t size) {
  if (size > kMaxLargeBytes) return nullptr;
  for (const std::size_t margin : {kWideMargin, kNarrowMargin}) {
    if (margin == kWideMargin && large_.size() >= kMaxWideWindows) continue;
    Mapping mapping(size + (2 * margin));
    if (!mapping.open(margin, size)) continue;
    auto allocation = std::make_unique<Allocation>();
    allocation->data = mapping.data() + margin;
    allocation->window_begin = reinterpret_cast<std::uint64_t>(mapping.data());
    allocation->window_end = allocation->window_begin + mapping.size();
    allocation->mapping = std::move(mapping);
    const std::uint64_t key = allocation->window_end;
    return large_.emplace(key, std::move(allocation)).first->second.get();
  }
  return nullptr;
}

void GlobalMemory::free(Allocation& allocation) {
  allocation.freed = true;
  if (allocation.lazy) --lazy_count_;
  allocation.lazy.reset();
  if (!allocation.is_large()) {
    freed_slots_.push_back((allocation.address - arena_address_) >> kSlotBits);
    return;
  }
  allocation.mapping.close();
  freed_large_.push_back(allocation.window_end);
  if (freed_large_.size() > kRememberedLarge) {
    large_.erase(freed_large_.front());
    freed_large_.pop_front();
  }
}

void GlobalMemory::make_lazy(Allocation& allocation, Filler fill) {
  if (!allocation.lazy) ++lazy_count_;
  allocation.lazy =
      std::make_unique<LazyContents>(std::span(allocation.data, allocation.size), std::move(fill));
}

Allocation* GlobalMemory::find_large(std::uint64_t address) const {
  const auto found = large_.upper_bound(address);
  return found != large_.end() && found->second->in_window(address) ? found->second.get() : nullptr;
}

std::vector<Allocation*> GlobalMemory::live() const {
  std::vector<Allocation*> all;
  for (const auto& allocation : slots_) {
    if (!allocation->freed) all.push_back(allocation.get());
  }
  for (const auto& [end, allocation] : large_) {
    if (!allocation->freed) all.push_back(allocation.get());
  }
  return all;
}

std::size_t GlobalMemory::resident_bytes() const {
  std::size_t total = 0;
  for (const Allocation* each : live()) total += each->resident_bytes(0, each->size);
  return total;
}

}  // namespace wavecheck::emulator
