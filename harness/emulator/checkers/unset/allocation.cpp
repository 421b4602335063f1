#include "harness/emulator/checkers/unset/allocation.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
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
  using Word = std::uint32_t;
  constexpr uint64_t kWholeLine = kLineBytes / sizeof(Word) * std::numeric_limits<Word>::max();
  Sums total;
  const auto add_whole_lines = [&](uint64_t begin, uint64_t count) {
    const auto* words = reinterpret_cast<const Word*>(allocation_.data + begin);
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count * kLineBytes / sizeof(Word); ++i) sum += words[i];
    total = {total.bits + (count * kWholeLine), total.contents + sum};
  };
  const uint64_t start = page * kPageBytes;
  const std::span lines = lines_of(page);
  uint64_t any = 0;
  uint64_t all = bytes_.has_origins() ? 0 : ~uint64_t{0};
  for (const uint64_t line : lines) {
    any |= line;
    all &= line;
  }
  if (~all == 0) add_whole_lines(start, lines.size());
  if (any == 0 || ~all == 0) return total;
  for (uint64_t i = 0; i < lines.size(); ++i) {
    const uint64_t begin = start + (i * kLineBytes);
    if (lines[i] == 0) continue;
    if (~lines[i] == 0 && !bytes_.has_origins()) {
      add_whole_lines(begin, 1);
      continue;
    }
    // The last word may end past the allocation, but within its page, and is masked.
    const auto* words = reinterpret_cast<const uint64_t*>(allocation_.data + begin);
    for (uint64_t word = 0; word < kLineBytes / sizeof *words; ++word) {
      const uint64_t bits = bytes_.has_origins()
                                ? bytes_.read(begin + (word * sizeof *words), sizeof *words)
                                : spread_to_bytes(lines[i] >> (word * sizeof *words));
      const auto halves = [](uint64_t pair) { return (pair >> 32) + static_cast<Word>(pair); };
      total = {total.bits + halves(bits), total.contents + halves(bits & words[word])};
    }
  }
  return total;
}

std::span<uint64_t> UnsetAllocation::lines_of(uint64_t page) const {
  return {&bytes_.line(page * kPageBytes / kLineBytes),
          (length(page) + kLineBytes - 1) / kLineBytes};
}

void UnsetAllocation::list(std::vector<uint64_t>& pages, uint64_t page) {
  const std::scoped_lock lock(listing_);
  pages.push_back(page);
}

void UnsetAllocation::lay_out(uint64_t page) {
  list(used_, page);
  if (!fresh_ || (allocation_.lazy && !allocation_.tensor)) return;
  const auto start = static_cast<std::int64_t>(page * kPageBytes);
  const auto end = static_cast<std::int64_t>(start + length(page));
  if (set_elements_ && !set_elements_->first_stray(start, end)) return;
  const std::span lines = lines_of(page);
  std::ranges::fill(lines, ~uint64_t{0});
  lines.back() >>= -length(page) % kLineBytes;
  if (set_elements_) set_elements_->clear_elements(start, lines);
  pages_[page].has_unset = true;
}

Span UnsetAllocation::set_span() const {
  if (!set_elements_ || set_elements_->has_gaps() || bytes_.has_origins()) return {};
  Span span = {static_cast<uint64_t>(set_elements_->begin()),
               static_cast<uint64_t>(set_elements_->end())};
  // What the rest of a page is taken for depends on when the page is first opened.
  if (allocation_.is_large()) {
    span.begin += -span.begin % kPageBytes;
    if (span.end != allocation_.size) span.end -= span.end % kPageBytes;
  }
  return {allocation_.address + span.begin, allocation_.address + span.end};
}

void UnsetAllocation::set_page(uint64_t page) {
  if (pages_[page].has_unset) bytes_.set(page * kPageBytes, length(page));
  pages_[page].has_unset = false;
}

void UnsetAllocation::back(uint64_t page) const {
  // A read would map the system's page of zeros. The store that as a rule follows would then fault
  // again, and interrupt every other thread to flush its TLB.
  unsigned char zero = 0;
  std::atomic_ref(*reinterpret_cast<unsigned char*>(allocation_.data + (page * kPageBytes)))
      .compare_exchange_strong(zero, 0);
}

[[gnu::noinline]] void UnsetAllocation::open_page(uint64_t page, Turn now) {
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
    if (intact) back(page);
    intact = intact && sums(page).contents == 0;
  } else {
    const Sums now_held = sums(page);
    static_assert(kUnsetByte == 0xff);
    if (first) state.seal = now_held.bits;
    intact = now_held.contents == state.seal && state.seal != 0;
  }
  if (intact) {
    list(unsealed_, page);
  } else {
    set_page(page);
  }
}

void UnsetAllocation::learn_poison(const UnsetAllocation* earlier) {
  has_own_poison_ = true;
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

void UnsetAllocation::poison(uint64_t page) {
  constexpr uint64_t kWord = UnsetBytes::kWord;
  const uint64_t start = page * kPageBytes;
  // The last word may end past the allocation, but within its page, and has no unset bit there.
  auto* words = reinterpret_cast<uint64_t*>(allocation_.data + start);
  for (uint64_t i = 0; i * kWord < length(page); ++i)
    words[i] |= bytes_.read(start + (i * kWord), kWord);
}

void UnsetAllocation::seal(Turn now) {
  // An unset value that was stored must stay as it is.
  const bool may_poison =
      allocation_.is_large() && !allocation_.lazy && !has_own_poison_ && !bytes_.has_origins();
  for (const uint64_t page : unsealed_) {
    if (!pages_[page].has_unset || pages_[page].opened != now) continue;
    Sums held = sums(page);
    // A large allocation starts as zeros, which make no seal: the host is likely to write them too.
    if (held.bits != 0 && held.contents == 0 && may_poison) {
      poison(page);
      held.contents = held.bits;
    }
    pages_[page].seal = held.contents;
    pages_[page].has_unset = held.bits != 0;
  }
  unsealed_.clear();
}

}  // namespace wavecheck::emulator
