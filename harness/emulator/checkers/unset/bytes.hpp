// The shadow of a piece of memory: which of its bits are unset, and where those came from.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "harness/emulator/memory/sparse_array.hpp"
#include "harness/emulator/pattern.hpp"

namespace wavecheck::emulator {

/// Where an unset value entered a register. `Origins` makes and explains these.
struct Origin {
  static constexpr std::size_t kMaxSources = (std::size_t{1} << 20) - 1;

  std::uint64_t source : 20;  ///< 0 stands for none.
  std::uint64_t place : 44;   ///< An offset in memory, or a lane.
};

/// The low `bytes` of a word, from 1 to 8.
constexpr std::uint64_t low_bytes(std::uint64_t bytes) {
  return ~std::uint64_t{0} >> (64 - (8 * bytes));
}

/// All ones in each byte whose bit is among the low 8 of `bits`.
constexpr std::uint64_t spread_to_bytes(std::uint64_t bits) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const std::uint64_t picked = ((bits & 0xff) * kOnes) & 0x8040201008040201;
  return (((picked + (0x7f * kOnes)) >> 7) & kOnes) * 0xff;
}

/// At first every bit is set. It takes one bit for each byte, until an unset value is stored.
class UnsetBytes {
 public:
  static constexpr std::uint64_t kWord = sizeof(std::uint64_t);

  /// A line more, so that the last bytes can be read as a word too.
  explicit UnsetBytes(std::uint64_t size) : size_(size), lines_((size / kLineBytes) + 2) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// A one for each byte that has an unset bit. Ones may be put only where nothing was written.
  [[nodiscard]] std::uint64_t& line(std::uint64_t number) const { return lines_[number]; }

  static constexpr std::uint64_t kFlagsAtOnce = 56;
  /// The bits of the lines for at least so many bytes.
  [[nodiscard]] std::uint64_t flags_from(std::uint64_t offset) const {
    std::uint64_t flags = 0;
    std::memcpy(&flags, reinterpret_cast<const std::byte*>(&lines_[0]) + (offset / 8), kWord);
    return flags >> (offset % 8);
  }

  /// The unset bits of up to 8 bytes.
  [[nodiscard]] std::uint64_t read(std::uint64_t offset, std::uint64_t size) const {
    const std::uint64_t bytes = spread_to_bytes(flags_from(offset)) & low_bytes(size);
    if (bytes == 0 || !stored_) return bytes;
    std::uint64_t set_bits = 0;
    std::memcpy(&set_bits, &stored_->set_bits[offset], kWord);
    return bytes & ~set_bits;
  }

  [[nodiscard]] bool any(std::uint64_t offset, std::uint64_t size) const {
    std::uint64_t found = 0;
    for_each_line(offset, offset + size, [&](auto at, auto bits) { found |= lines_[at] & bits; });
    return found != 0;
  }

  [[nodiscard]] bool has_origins() const { return stored_.has_value(); }
  /// Of a value that was stored there. None for memory that was never written.
  [[nodiscard]] Origin origin(std::uint64_t offset) const {
    return stored_ ? stored_->origins[offset / kGranule] : Origin();
  }

  /// Notes that up to 8 bytes now hold a value that has unset bits.
  void write(std::uint64_t offset, std::uint64_t size, std::uint64_t unset, Origin origin) {
    if (!stored_) stored_.emplace(size_);
    for (std::uint64_t at = offset; at < offset + size; ++at, unset >>= 8) {
      const std::uint64_t bit = std::uint64_t{1} << (at % kLineBytes);
      std::uint64_t& flags = lines_[at / kLineBytes];
      flags = (unset & 0xff) != 0 ? flags | bit : flags & ~bit;
      stored_->set_bits[at] = ~unset;
      stored_->origins[at / kGranule] = origin;
    }
  }

  void set(std::uint64_t offset, std::uint64_t size) {
    for_each_line(offset, offset + size, [&](auto at, auto bits) { lines_[at] &= ~bits; });
  }

  void unset_all() {
    std::fill_n(&lines_[0], size_ / kLineBytes, ~std::uint64_t{0});
    lines_[size_ / kLineBytes] = ~(~std::uint64_t{0} << (size_ % kLineBytes));
    stored_.reset();
  }

 private:
  /// So many bytes share an origin.
  static constexpr std::uint64_t kGranule = 4;

  struct Stored {
    explicit Stored(std::uint64_t size) : set_bits(size + kWord), origins((size / kGranule) + 1) {}

    SparseArray<std::uint8_t> set_bits;  ///< Of the bytes that have an unset one.
    SparseArray<Origin> origins;
  };

  std::uint64_t size_;
  SparseArray<std::uint64_t> lines_;
  std::optional<Stored> stored_;
};

}  // namespace wavecheck::emulator
