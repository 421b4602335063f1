// The functions that a kernel may call without defining them: LLVM's intrinsics, AMDGPU's, and the
// device libraries OCML and OCKL. These take and give scalars; memory is not their business.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/emulator/lowering/scalars.hpp"

namespace wavecheck::emulator {

struct LibraryCall {
  std::string_view name;  ///< Of an intrinsic, without its types: "llvm.fma".
  Scalars arguments;
  Scalar result;
  int wave_size = 0;
};

/// Gives nothing for a function that is not its own. No two have a function in common.
using LibraryLowering = std::optional<Typed>(Arithmetic& arithmetic, const LibraryCall& call);
LibraryLowering lower_math_call, lower_bit_call, lower_wave_call;

inline std::vector<LibraryLowering*>& library_lowerings() {
  static std::vector<LibraryLowering*> all = {lower_wave_call, lower_bit_call, lower_math_call};
  return all;
}

/// A file in instructions/ defines one at namespace scope.
struct LibraryRegistration {
  explicit LibraryRegistration(LibraryLowering* lower) { library_lowerings().push_back(lower); }
};

}  // namespace wavecheck::emulator
