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
  bool approximates = false;  ///< The call has LLVM's `afn`, as under -ffast-math.
};

/// Gives nothing for a function that is not its own.
using LibraryLowering = std::optional<Typed>(Arithmetic& arithmetic, const LibraryCall& call);
LibraryLowering lower_math_call, lower_bit_call, lower_wave_call, lower_lane_call;
/// Comes before `lower_math_call`, which would compute its functions exactly.
LibraryLowering lower_fast_math_call;

inline std::vector<LibraryLowering*>& library_lowerings() {
  static std::vector<LibraryLowering*> all = {lower_wave_call, lower_lane_call, lower_bit_call,
                                              lower_fast_math_call, lower_math_call};
  return all;
}

/// A call that does not treat the elements of its vectors one by one, or that has no result.
struct PackedCall {
  std::string_view name;
  Scalars arguments;  ///< The scalars of all of them.
  std::vector<Scalar> results;
};

using PackedLowering = std::optional<Scalars>(Arithmetic& arithmetic, const PackedCall& call);
PackedLowering lower_lane_swap, lower_state_call, lower_packed_conversion, lower_dot_call;

/// Each gives nothing for a function that the emulator lacks.
std::optional<Typed> lower_scalar_call(Arithmetic& arithmetic, const LibraryCall& call);
std::optional<Scalars> lower_packed_call(Arithmetic& arithmetic, const PackedCall& call);

/// The name that OCML has for a math function, with no prefix or type. Empty for any other.
std::string_view plain_math_name(std::string_view name);

/// Whether the emulator's own version is to replace that of a linked OCML, being faster.
bool computes_itself(std::string_view ocml_function);

/// The value of an argument that the instruction holds in its encoding.
std::uint64_t immediate_of(Arithmetic& arithmetic, Typed argument);

/// A file in instructions/ defines one at namespace scope.
struct LibraryRegistration {
  explicit LibraryRegistration(LibraryLowering* lower) { library_lowerings().push_back(lower); }
};

}  // namespace wavecheck::emulator
