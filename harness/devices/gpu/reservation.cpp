#include "harness/devices/gpu/reservation.hpp"

#include <algorithm>

#include "harness/devices/hip/runtime.hpp"

namespace wavecheck::devices {
namespace {

/// The memory behind an aliased reservation: 128 mappings cover 2^32 four-byte elements.
constexpr std::size_t kAliasedMemory = std::size_t{128} << 20;

/// No GPU has more addresses, and sizes up to this round up without overflow.
constexpr std::size_t kMaxReservation = std::size_t{1} << 48;

std::size_t round_up(std::size_t size, std::size_t multiple) {
  if (size > kMaxReservation) throw out_of_memory(size, "a reservation");
  return (size + multiple - 1) / multiple * multiple;
}

}  // namespace

std::vector<ByteRange> covering_granules(std::span<const ByteRange> ranges, std::size_t granule) {
  std::vector<ByteRange> sorted(ranges.begin(), ranges.end());
  std::ranges::sort(sorted, {}, &ByteRange::offset);
  std::vector<ByteRange> runs;
  for (const ByteRange& range : sorted) {
    if (range.size == 0) continue;
    const std::size_t first = range.offset / granule * granule;
    const std::size_t end = round_up(range.offset + range.size, granule);
    if (runs.empty() || first > runs.back().offset + runs.back().size) runs.push_back({first, 0});
    runs.back().size = std::max(runs.back().size, end - runs.back().offset);
  }
  return runs;
}

std::vector<ByteRange> equal_pieces(std::span<const ByteRange> runs) {
  if (runs.empty()) return {};
  for (std::size_t size = std::ranges::max(runs, {}, &ByteRange::size).size;; size *= 2) {
    std::vector<ByteRange> pieces;
    const bool cuts_none = std::ranges::all_of(runs, [&](const ByteRange& run) {
      if (pieces.empty() || run.offset >= pieces.back().offset + size) {
        pieces.push_back({run.offset, size});
      }
      return run.offset + run.size <= pieces.back().offset + size;
    });
    if (cuts_none) return pieces;
  }
}

std::unique_ptr<Reservation> Reservation::sparse(std::size_t size, std::span<const ByteRange> used,
                                                 int device) {
  const std::size_t granule = vendor::granularity(device);
  // ROCm 7's hipMemSetAccess takes only a size that the reservation's first few mappings add up
  // to, and ROCm 6's hipMemset takes only a range within one mapping.
  const std::vector<ByteRange> pieces = equal_pieces(covering_granules(used, granule));
  if (!pieces.empty()) size = std::max(size, pieces.back().offset + pieces.back().size);
  std::unique_ptr<Reservation> reservation(new Reservation(round_up(size, granule), device));
  for (const ByteRange& piece : pieces) {
    reservation->map(piece, reservation->create_memory(piece.size));
  }
  return reservation;
}

std::unique_ptr<Reservation> Reservation::aliased(std::size_t size, int device) {
  const std::size_t piece = round_up(std::min(size, kAliasedMemory), vendor::granularity(device));
  std::unique_ptr<Reservation> reservation(new Reservation(round_up(size, piece), device));
  const vendor::MemoryHandle memory = reservation->create_memory(piece);
  for (std::size_t offset = 0; offset < size; offset += piece) {
    reservation->map({offset, piece}, memory);
  }
  return reservation;
}

Reservation::Reservation(std::size_t size, int device)
    : base_(vendor::reserve_addresses(size)), size_(size), device_(device) {}

Reservation::~Reservation() {
  // Unlike hipFree, unmapping does not wait for kernels.
  static_cast<void>(hipDeviceSynchronize());
  for (const ByteRange& mapping : mappings_) vendor::unmap(base_ + mapping.offset, mapping.size);
  for (const vendor::MemoryHandle memory : memories_) vendor::release_memory(memory);
  vendor::free_addresses(base_, size_);
}

vendor::MemoryHandle Reservation::create_memory(std::size_t size) {
  return memories_.emplace_back(vendor::create_memory(size, device_));
}

void Reservation::map(ByteRange range, vendor::MemoryHandle memory) {
  vendor::map(base_ + range.offset, range.size, memory);
  mappings_.push_back(range);
  vendor::allow_access(base_ + range.offset, range.size, device_);
}

}  // namespace wavecheck::devices
