#pragma once

#include <cstddef>
#include <optional>

namespace wavecheck::emulator {

/// The length of the LLVM bitcode file at `image`, which the compiler embeds without one. Nothing
/// if it is not bitcode.
std::optional<std::size_t> bitcode_size(const std::byte* image);

}  // namespace wavecheck::emulator
