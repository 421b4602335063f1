// Some bytes of an allocation, at a cost that follows their number.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

class ByteSet {
 public:
  /// For a copy or a fill, which may be long. Only `first_in` sees these.
  void add(std::uint64_t begin, std::uint64_t end) { long_runs_.emplace_back(begin, end); }

  /// Adds the bytes of an access, with `bias` added to their addresses. True if any was there.
  bool add(const MemoryAccess& access, std::uint64_t bias) {
    std::uint64_t met = 0;
    const auto add_to = [&met](std::uint64_t& word, std::uint64_t bits) {
      met |= word & bits;
      word |= bits;
    };
    if (const auto number = only_page(access, bias)) {
      Page& lines = page(*number);
      access.for_each_line(bias, [&](auto line, auto bits) { add_to(lines[line % kLines], bits); });
    } else {
      access.for_each_line(
          bias, [&](auto line, auto bits) { add_to(page(line / kLines)[line % kLines], bits); });
    }
    return met != 0;
  }

  [[nodiscard]] bool meets(const MemoryAccess& access, std::uint64_t bias) const {
    if (tables_.empty()) return false;
    std::uint64_t met = 0;
    access.for_each_line(bias, [&](auto line, auto bits) { met |= word(line) & bits; });
    return met != 0;
  }

  [[nodiscard]] std::uint64_t word(std::uint64_t line) const {
    const Page* lines = find(line / kLines);
    return lines != nullptr ? (*lines)[line % kLines] : 0;
  }

  /// Calls `visit(line, bits)` for the lines that have any.
  template <typename Visit>
  void for_each_word(const Visit& visit) const {
    for_each_page([&](std::uint64_t number, const Page& lines) {
      for (std::uint64_t i = 0; i < kLines; ++i) {
        if (lines[i] != 0) visit((number * kLines) + i, lines[i]);
      }
    });
  }

  void add(const ByteSet& other) {
    other.for_each_page([&](std::uint64_t number, const Page& theirs) {
      Page& own = page(number);
      for (std::uint64_t i = 0; i < kLines; ++i) own[i] |= theirs[i];
    });
  }

  [[nodiscard]] bool meets(const ByteSet& other) const {
    if (tables_.empty()) return false;
    std::uint64_t met = 0;
    other.for_each_page([&](std::uint64_t number, const Page& theirs) {
      const Page* own = find(number);
      if (own == nullptr) return;
      for (std::uint64_t i = 0; i < kLines; ++i) met |= (*own)[i] & theirs[i];
    });
    return met != 0;
  }

  [[nodiscard]] std::optional<std::uint64_t> first_in(std::uint64_t begin,
                                                      std::uint64_t end) const {
    std::uint64_t first = end;
    for (const auto& [from, to] : long_runs_) {
      if (to > begin) first = std::min(first, std::max(from, begin));
    }
    for (std::uint64_t at = begin; at < first; at = (at | (kPageBytes - 1)) + 1) {
      if (find(at / kPageBytes) == nullptr) continue;
      const std::uint64_t stop = std::min(first, (at | (kPageBytes - 1)) + 1);
      for_each_line(at, stop, [&](std::uint64_t line, std::uint64_t bits) {
        bits &= word(line);
        if (bits != 0) first = std::min(first, (line * kLineBytes) + std::countr_zero(bits));
      });
    }
    return first < end ? std::optional(first) : std::nullopt;
  }

 private:
  static constexpr std::uint64_t kLines = 256;
  static constexpr std::uint64_t kPageBytes = kLines * kLineBytes;
  static constexpr std::uint64_t kPagesATable = 256;
  using Page = std::array<std::uint64_t, kLines>;
  using Table = std::array<std::unique_ptr<Page>, kPagesATable>;

  static std::optional<std::uint64_t> only_page(const MemoryAccess& access, std::uint64_t bias) {
    const std::uint64_t number = (access.lowest + bias) / kPageBytes;
    if ((access.highest + bias + access.size - 1) / kPageBytes != number) return std::nullopt;
    return number;
  }

  [[nodiscard]] Page* find(std::uint64_t number) const {
    const std::uint64_t table = number / kPagesATable;
    if (table >= tables_.size() || !tables_[table]) return nullptr;
    return (*tables_[table])[number % kPagesATable].get();
  }

  template <typename Visit>
  void for_each_page(const Visit& visit) const {
    for (std::uint64_t number = 0; number < tables_.size() * kPagesATable; ++number) {
      if (const Page* lines = find(number)) visit(number, *lines);
    }
  }

  Page& page(std::uint64_t number) {
    Page* found = find(number);
    return found != nullptr ? *found : add_page(number);
  }

  [[gnu::noinline]] Page& add_page(std::uint64_t number) {
    const std::uint64_t table = number / kPagesATable;
    if (table >= tables_.size()) tables_.resize(table + 1);
    if (!tables_[table]) tables_[table] = std::make_unique<Table>();
    return *((*tables_[table])[number % kPagesATable] = std::make_unique<Page>());
  }

  std::vector<std::unique_ptr<Table>> tables_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> long_runs_;
};

}  // namespace wavecheck::emulator
