#pragma once

#include <cstddef>
#include <utility>

namespace wavecheck::emulator {

/// A reserved range of host addresses, inaccessible until parts of it are opened.
class Mapping {
 public:
  Mapping() = default;
  /// Empty if the addresses cannot be had.
  explicit Mapping(std::size_t size);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Makes a range, which starts at a page, usable. Its pages get memory when they are touched.
  [[nodiscard]] bool open(std::size_t offset, std::size_t size);
  /// A range is about to be written whole, so what lies within it may have huge pages.
  void expect_dense(std::size_t offset, std::size_t size) const;
  /// Returns all its memory to the system and makes it inaccessible again.
  void close();
  /// The bytes of a range that have memory behind them.
  [[nodiscard]] std::size_t resident_bytes(std::size_t offset, std::size_t size) const;

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace wavecheck::emulator
