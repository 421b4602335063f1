// The shadow of a piece of memory: which of its bits are unset, and where those came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>
#include <vector>

#include "harness/emulator/memory/mapping.hpp"

namespace wavecheck::emulator {

/// Where an unset value entered a register. `Origins` makes and explains these.
struct Origin {
  static constexpr std::size_t kMaxSources = (std::size_t{1} << 20) - 1;

  std::uint64_t source : 20;  ///< 0 stands for none.
  std::uint64_t place : 44;   ///< An offset in memory, or a lane.
};

/// An array that starts as zeros. A long one has memory only where it is written.
template <typename T>
class SparseArray {
 public:
  explicit SparseArray(std::size_t count) {
    constexpr std::size_t kMaxHeapBytes = std::size_t{1} << 20;
    if (count * sizeof(T) <= kMaxHeapBytes) {
      heap_.resize(count);
      data_ = heap_.data();
      return;
    }
    mapping_ = Mapping(count * sizeof(T));
    if (!mapping_.open(0, mapping_.size())) throw std::bad_alloc();
    data_ = reinterpret_cast<T*>(mapping_.data());
  }

  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  std::vector<T> heap_;
  Mapping mapping_;
  T* data_ = nullptr;
};

/// The low `bytes` of a word, from 1 to 8.
constexpr std::uint64_t low_bytes(std::uint64_t bytes) {
  return ~std::uint64_t{0} >> (64 - (8 * bytes));
}

/// At first every bit is set.
class UnsetBytes {
 public:
  static constexpr std::uint64_t kWord = sizeof(std::uint64_t);

  /// A word more, so that the last bytes can be read as a word too.
  explicit UnsetBytes(std::uint64_t size) : size_(size), bits_(size + kWord) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// A one for each bit that is unset.
  [[nodiscard]] std::uint8_t* bits(std::uint64_t offset) const { return &bits_[offset]; }

  /// The unset bits of up to 8 bytes.
  [[nodiscard]] std::uint64_t read(std::uint64_t offset, std::uint64_t size) const {
    return word(offset) & low_bytes(size);
  }

  [[nodiscard]] bool any(std::uint64_t offset, std::uint64_t size) const {
    std::uint64_t found = 0;
    for (; size > kWord; size -= kWord, offset += kWord) found |= word(offset);
    return (found | read(offset, size)) != 0;
  }

  [[nodiscard]] bool has_origins() const { return origins_.has_value(); }
  /// Of a value that was stored there. None for memory that was never written.
  [[nodiscard]] Origin origin(std::uint64_t offset) const {
    return origins_ ? (*origins_)[offset / kGranule] : Origin();
  }

  /// Notes that up to 8 bytes now hold a value that has unset bits.
  void write(std::uint64_t offset, std::uint64_t size, std::uint64_t unset, Origin origin) {
    std::memcpy(bits(offset), &unset, size);
    if (!origins_) origins_.emplace((size_ / kGranule) + 1);
    for (std::uint64_t at = offset / kGranule; at * kGranule < offset + size; ++at) {
      (*origins_)[at] = origin;
    }
  }

  void set(std::uint64_t offset, std::uint64_t size) { std::memset(bits(offset), 0, size); }

  void unset_all() {
    std::memset(bits(0), ~0, size_);
    origins_.reset();
  }

 private:
  /// So many bytes share an origin.
  static constexpr std::uint64_t kGranule = 4;

  [[nodiscard]] std::uint64_t word(std::uint64_t offset) const {
    std::uint64_t value = 0;
    std::memcpy(&value, bits(offset), kWord);
    return value;
  }

  std::uint64_t size_;
  SparseArray<std::uint8_t> bits_;
  std::optional<SparseArray<Origin>> origins_;
};

}  // namespace wavecheck::emulator
