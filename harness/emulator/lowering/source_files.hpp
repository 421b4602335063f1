// Tells a kernel's author's files from those that it includes.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>

namespace wavecheck::emulator {

/// Whether a file is the compiler's, HIP's, Triton's or the standard library's, or has PyTorch's
/// scalar types, and so is not the author's.
inline bool is_system_header(llvm::StringRef file) {
  static constexpr std::array kMarkers = {
      "/hip/amd_detail/",      "include/hip/",       "/lib/clang/",        "/include/c++/",
      "/usr/include/",         "/c10/util/",         "/torch/headeronly/", "/triton/language/",
      "/triton/experimental/", "/_inductor/runtime/"};
  return std::ranges::any_of(kMarkers, [&](const char* marker) { return file.contains(marker); });
}

/// Whether it is PyTorch's, or one of ROCm's libraries'.
inline bool is_library_header(llvm::StringRef file) {
  static constexpr std::array kMarkers = {"include/ATen/",  "include/c10/",
                                          "include/torch/", "/opt/rocm",
                                          "rocm/include/",  "wavecheck/extension/glue/"};
  return std::ranges::any_of(kMarkers, [&](const char* marker) { return file.contains(marker); });
}

}  // namespace wavecheck::emulator
