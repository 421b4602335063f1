#include "harness/emulator/memory/lazy_contents.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace wavecheck::emulator {

LazyContents::LazyContents(std::span<std::byte> bytes, Filler fill)
    : bytes_(bytes),
      fill_(std::move(fill)),
      touched_(fill_ ? (bytes.size() / kPageBytes) + 1 : 0) {}

void LazyContents::touch(std::size_t offset, std::size_t size) {
  if (!fill_ || size == 0) return;
  for (std::size_t page = offset / kPageBytes; page * kPageBytes < offset + size; ++page) {
    if (touched_[page]) continue;
    const std::size_t begin = page * kPageBytes;
    fill_(begin, bytes_.subspan(begin, std::min(kPageBytes, bytes_.size() - begin)));
    touched_[page] = true;
  }
}

void LazyContents::record_store(std::size_t offset, std::size_t size) {
  if (size == 0) return;
  size = std::min(size, bytes_.size() - offset);  // A swapped word may enclose the last element.
  auto next = stores_.upper_bound(offset);
  const bool extends = next != stores_.begin() && std::prev(next)->second >= offset;
  const auto range = extends ? std::prev(next) : stores_.emplace_hint(next, offset, offset);
  range->second = std::max(range->second, offset + size);
  while (next != stores_.end() && next->first <= range->second) {
    range->second = std::max(range->second, next->second);
    next = stores_.erase(next);
  }
}

std::vector<WrittenRange> LazyContents::stores() const {
  std::vector<WrittenRange> ranges;
  ranges.reserve(stores_.size());
  for (const auto& [begin, end] : stores_) ranges.push_back({begin, end - begin});
  return ranges;
}

}  // namespace wavecheck::emulator
