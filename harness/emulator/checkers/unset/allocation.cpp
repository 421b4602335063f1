#include "harness/emulator/checkers/unset/allocation.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace wavecheck::emulator {

using std::uint64_t;

UnsetAllocation::UnsetAllocation(const Allocation& allocation, bool fresh, Turn now)
    : allocation_(allocation),
      fresh_(fresh),
      born_(now),
      bytes_(allocation.size),
      pages_((allocation.size / kPageBytes) + 1) {
  using enum TensorView::Role;
  const std::optional<TensorView>& tensor = allocation.tensor;
  if (tensor && (tensor->role == kInput || tensor->role == kInPlace))
    set_elements_.emplace(*tensor);
}

uint64_t UnsetAllocation::length(uint64_t page) const {
  return std::min(kPageBytes, allocation_.size - (page * kPageBytes));
}

UnsetAllocation::Sums UnsetAllocation::sums(uint64_t page) const {
  // The last word may end past the allocation, but within its page, and is masked.
  const auto* bits = reinterpret_cast<const std::uint32_t*>(bytes_.bits(page * kPageBytes));
  const auto* words = reinterpret_cast<const std::uint32_t*>(allocation_.data + page * kPageBytes);
  const uint64_t count = (length(page) + sizeof *words - 1) / sizeof *words;
  Sums total;
  for (uint64_t i = 0; i < count; ++i) {
    total.bits += bits[i];
    total.contents += bits[i] & words[i];
  }
  return total;
}

void UnsetAllocation::lay_out(uint64_t page) {
  used_.push_back(page);
  if (!fresh_ || (allocation_.lazy && !allocation_.tensor)) return;
  std::array<std::uint8_t, kPageBytes> storage;  // NOLINT(*-member-init): filled below.
  const std::span bits(storage.data(), length(page));
  std::ranges::fill(bits, 0xff);
  if (set_elements_)
    set_elements_->clear_elements(static_cast<std::int64_t>(page * kPageBytes), bits);
  pages_[page].has_unset = std::memchr(bits.data(), 0xff, bits.size()) != nullptr;
  if (pages_[page].has_unset) std::ranges::copy(bits, bytes_.bits(page * kPageBytes));
}

void UnsetAllocation::set_page(uint64_t page) {
  if (pages_[page].has_unset) bytes_.set(page * kPageBytes, length(page));
  pages_[page].has_unset = false;
}

void UnsetAllocation::open_page(uint64_t page, Turn now) {
  Page& state = pages_[page];
  const bool first = state.opened == 0;
  state.opened = now;
  if (first) lay_out(page);
  if (!state.has_unset) return;
  bool intact = false;
  if (first && allocation_.is_large()) {
    // It starts as zeros, which the host is likely to write too. But a page that it wrote is
    // backed.
    intact = allocation_.resident_bytes(page * kPageBytes, length(page)) == 0;
    // One that is swapped out is not backed either.
    intact = intact && sums(page).contents == 0;
  } else {
    const Sums now_held = sums(page);
    static_assert(kUnsetByte == 0xff);
    if (first) state.seal = now_held.bits;
    intact = now_held.contents == state.seal && state.seal != 0;
  }
  if (intact) {
    unsealed_.push_back(page);
  } else {
    set_page(page);
  }
}

void UnsetAllocation::learn_poison(const UnsetAllocation* earlier) {
  const auto learn = [&](uint64_t page) {
    pages_[page].opened = born_;
    lay_out(page);
    unsealed_.push_back(page);
  };
  if (!allocation_.is_large()) {
    for (uint64_t page = 0; page * kPageBytes < allocation_.size; ++page) learn(page);
  } else if (earlier != nullptr) {
    std::ranges::for_each(earlier->used_, learn);
  }
  seal(born_);
}

void UnsetAllocation::expect_unset(uint64_t offset, uint64_t size) {
  for (auto page = offset / kPageBytes; page * kPageBytes < offset + size; ++page) {
    if (!pages_[page].has_unset) unsealed_.push_back(page);
    pages_[page].has_unset = true;
  }
}

void UnsetAllocation::set(uint64_t offset, uint64_t size, Turn now) {
  for (auto page = offset / kPageBytes; page * kPageBytes < offset + size; ++page) {
    const uint64_t begin = std::max(offset, page * kPageBytes);
    const uint64_t covered = std::min(offset + size, (page + 1) * kPageBytes) - begin;
    if (covered == length(page)) {
      if (std::exchange(pages_[page].opened, now) == 0) used_.push_back(page);
      set_page(page);
    } else if (open(begin, covered, now)) {
      bytes_.set(begin, covered);
    }
  }
  seal(now);
}

void UnsetAllocation::seal(Turn now) {
  for (const uint64_t page : unsealed_) {
    if (!pages_[page].has_unset || pages_[page].opened != now) continue;
    const Sums held = sums(page);
    pages_[page].seal = held.contents;
    pages_[page].has_unset = held.bits != 0;
  }
  unsealed_.clear();
}

}  // namespace wavecheck::emulator
