#include "harness/emulator/lowering/bitcode_size.hpp"

#include <cstdint>
#include <cstring>

namespace wavecheck::emulator {

std::optional<std::size_t> bitcode_size(const std::byte* image) {
  // After its magic number a file is a series of blocks, of which the string table is the last.
  // Each starts with a word that gives its kind and a word that counts the words of its body.
  constexpr std::uint32_t kMagic = 0xdec04342;
  constexpr std::uint32_t kEnterBlock = 1;
  constexpr std::uint32_t kStringTable = 23;
  const auto word = [image](std::size_t index) {
    std::uint32_t value = 0;
    std::memcpy(&value, image + (index * sizeof value), sizeof value);
    return value;
  };
  if (image == nullptr || word(0) != kMagic) return std::nullopt;
  for (std::size_t at = 1; (word(at) & 3) == kEnterBlock;) {
    const std::uint32_t kind = (word(at) >> 2) & 0xff;
    at += 2 + std::size_t{word(at + 1)};
    if (kind == kStringTable) return at * sizeof(std::uint32_t);
  }
  return std::nullopt;
}

}  // namespace wavecheck::emulator
