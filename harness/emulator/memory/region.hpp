#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "harness/emulator/tensor_view.hpp"

namespace wavecheck::emulator {

enum class Space : std::uint8_t { kGlobal, kShared, kPrivate, kArgument };

/// What memory and variables hold before they are set: a NaN in every floating type.
inline constexpr int kUnsetByte = 0xff;

/// An allocation or a variable. Around it lies a wide window of addresses that nothing else uses.
struct Region {
  Space space = Space::kGlobal;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::byte* data = nullptr;  ///< On the host. Of private memory, the first lane's copy.
  std::uint64_t window_begin = 0;
  std::uint64_t window_end = 0;
  std::uint64_t serial = 0;  ///< Tells apart global allocations that reuse an address.
  bool read_only = false;
  bool freed = false;
  std::string label;
  std::optional<TensorView> tensor = std::nullopt;  ///< If `describe_allocation` gave one.

  [[nodiscard]] bool in_window(std::uint64_t at) const {
    return at >= window_begin && at < window_end;
  }

  [[nodiscard]] bool contains(std::uint64_t at, std::uint64_t bytes) const {
    return bytes <= size && at - address <= size - bytes;
  }
};

// Shared, private and argument memory have addresses that no host pointer can have:
// the space in the top byte, then the variable's number, then a window with it in the middle.
inline constexpr int kLocalSpaceShift = 56;
inline constexpr int kLocalWindowBits = 40;
inline constexpr std::uint64_t kLocalHalfWindow = std::uint64_t{1} << (kLocalWindowBits - 1);

constexpr std::uint64_t local_address(Space space, std::uint64_t number) {
  return (static_cast<std::uint64_t>(space) << kLocalSpaceShift) + (number << kLocalWindowBits) +
         kLocalHalfWindow;
}

constexpr bool is_local_address(std::uint64_t address) {
  return (address >> kLocalSpaceShift) != 0;
}

constexpr bool is_private_address(std::uint64_t address) {
  return address >> kLocalSpaceShift == static_cast<std::uint64_t>(Space::kPrivate);
}

constexpr std::uint64_t local_number(std::uint64_t address) {
  return (address & ((std::uint64_t{1} << kLocalSpaceShift) - 1)) >> kLocalWindowBits;
}

}  // namespace wavecheck::emulator
