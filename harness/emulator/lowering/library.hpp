// The functions that a kernel may call without defining them: LLVM's intrinsics, AMDGPU's, and the
// device libraries OCML and OCKL. These take and give scalars; memory is not their business.
#pragma once

#include <optional>
#include <string_view>

#include "harness/emulator/lowering/scalars.hpp"

namespace wavecheck::emulator {

struct LibraryCall {
  std::string_view name;  ///< Of an intrinsic, without its types: "llvm.fma".
  Scalars arguments;
  Scalar result;
  int wave_size = 0;
};

// Each gives nothing for a function that is not of its family.

std::optional<Typed> lower_math_call(Arithmetic& arithmetic, const LibraryCall& call);
std::optional<Typed> lower_bit_call(Arithmetic& arithmetic, const LibraryCall& call);
std::optional<Typed> lower_wave_call(Arithmetic& arithmetic, const LibraryCall& call);

}  // namespace wavecheck::emulator
