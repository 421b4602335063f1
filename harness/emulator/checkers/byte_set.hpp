// Some bytes of an allocation, at a cost that follows their number.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace wavecheck::emulator {

class ByteSet {
 public:
  ByteSet() = default;
  ByteSet(const ByteSet&) = delete;
  ByteSet& operator=(const ByteSet&) = delete;

  void add(std::uint64_t begin, std::uint64_t end) {
    if (end - begin > kPageBytes) [[unlikely]] {
      long_runs_.emplace_back(begin, end);
      return;
    }
    for (; begin < end; begin = next_word(begin)) {
      page(begin / kPageBytes)[begin % kPageBytes / kWordBits] |= bits(begin, end);
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> first_in(std::uint64_t begin,
                                                      std::uint64_t end) const {
    std::uint64_t first = end;
    for (const auto& [from, to] : long_runs_) {
      if (to > begin) first = std::min(first, std::max(from, begin));
    }
    for (auto each = pages_.lower_bound(begin / kPageBytes);
         each != pages_.end() && each->first * kPageBytes < first; ++each) {
      const std::uint64_t start = each->first * kPageBytes;
      const std::uint64_t stop = std::min(first, start + kPageBytes);
      for (std::uint64_t at = std::max(begin, start); at < stop; at = next_word(at)) {
        const std::uint64_t found = each->second[at % kPageBytes / kWordBits] & bits(at, stop);
        if (found != 0) return at - (at % kWordBits) + std::countr_zero(found);
      }
    }
    return first < end ? std::optional(first) : std::nullopt;
  }

 private:
  static constexpr std::uint64_t kWordBits = 64;
  /// Its bits take 4 KiB, as does the least that the host maps for a byte that is touched.
  static constexpr std::uint64_t kPageBytes = std::uint64_t{32} << 10;
  using Page = std::array<std::uint64_t, kPageBytes / kWordBits>;

  struct Recent {
    std::uint64_t number = std::numeric_limits<std::uint64_t>::max();
    Page* page = nullptr;
  };

  static std::uint64_t next_word(std::uint64_t at) { return (at | (kWordBits - 1)) + 1; }

  /// Those of the bytes that lie in the word of the first.
  static std::uint64_t bits(std::uint64_t begin, std::uint64_t end) {
    return ~std::uint64_t{0} >> (kWordBits - std::min(end - begin, kWordBits))
                                    << (begin % kWordBits);
  }

  Page& page(std::uint64_t number) {
    Recent& recent = recent_[number % recent_.size()];
    if (recent.number != number) [[unlikely]]
      recent = {number, &pages_[number]};
    return *recent.page;
  }

  std::map<std::uint64_t, Page> pages_;  ///< By their numbers.
  std::array<Recent, 64> recent_ = {};
  std::vector<std::pair<std::uint64_t, std::uint64_t>> long_runs_;  ///< Of copies and fills.
};

}  // namespace wavecheck::emulator
