// The AMD devices and ROCm releases that can be emulated, as plain data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "harness/emulator/element_type.hpp"

namespace wavecheck::emulator {

/// Every AMD target allows this many threads in a block, and on each axis of it.
inline constexpr std::uint32_t kMaxThreadsPerBlock = 1024;

/// The threads that the runtime says a multiprocessor can hold at once.
inline constexpr std::uint32_t kMaxThreadsPerMultiprocessor = 2048;

/// The generations of matrix unit. CDNA's have the instructions MFMA, and RDNA's have WMMA.
enum class MatrixCore : std::uint8_t { kNone, kCdna2, kCdna3, kCdna4, kRdna3, kRdna4 };

/// The instructions that not every target has, other than those for matrices.
struct InstructionSet {
  bool has_wave_dpp = false;     ///< DPP's shifts of a whole wave and broadcasts to the next rows.
  bool has_permlanes = false;    ///< The permlanes within and across rows, DPP8 and `row_xmask`.
  bool has_lane_swaps = false;   ///< The permlanes that swap parts of two registers.
  bool has_packed_fp32 = false;  ///< Arithmetic on pairs of floats.
  bool has_packed_rounding = false;  ///< Conversions of two floats to the nearest fp16 or bf16.
  /// The fourth word of a buffer descriptor has one format, and chooses the check of the range.
  bool selects_buffer_range = false;
  Float8Family float8 = Float8Family::kNone;
};

/// One AMD target. Code asks for a feature, and never for a name. What instructions do follows the
/// target that a kernel was built for, and limits follow the device, which may be a newer chip.
struct Profile {
  std::string_view name;     ///< As `--offload-arch` spells it: "gfx942".
  std::string_view product;  ///< A card that has this chip: "MI300X".
  int wave_size = 0;
  int generation = 0;            ///< The major version: 9 for gfx942, 12 for gfx1201.
  int minor_version = 0;         ///< 4 for gfx942.
  int multiprocessors = 0;       ///< As the runtime reports it: RDNA counts pairs of compute units.
  std::size_t shared_bytes = 0;  ///< The most shared memory (LDS) that a block may use.
  MatrixCore matrix_core = MatrixCore::kNone;
  InstructionSet instructions = {};
  bool has_short_grid_yz = false;  ///< It packs a block's y and z into 16 bits each.

  // For the cost model.
  int compute_units = 0;
  int simds = 0;       ///< In a compute unit.
  int simd_lanes = 0;  ///< The lanes that a SIMD works on in one cycle.
  double gigahertz = 0;
  double gigabytes_per_second = 0;

  // Only for queries.
  int l2_mebibytes = 0;
  std::string_view target_features = {};  ///< As they follow the name in a target id.
};

/// How one ROCm release differs from the others.
struct RuntimeProfile {
  std::string_view name;
  /// The thread count of an axis is taken modulo 2^32, so an oversized launch reports success and
  /// runs a part of its grid. Otherwise such a launch is refused.
  bool wraps_oversized_grids = false;
  /// A grid's y and z may not pass 65536 on a target that `has_short_grid_yz`.
  bool limits_grid_yz = false;
  /// A block of too many threads gives hipErrorInvalidValue, not hipErrorInvalidConfiguration.
  bool large_block_is_invalid_value = false;
  /// A successful call clears the error that hipGetLastError would have returned.
  bool success_clears_error = false;
};

std::span<const Profile> profiles();

/// The device that a process has before anything says which it is.
const Profile& default_profile();

/// The first is the default.
std::span<const RuntimeProfile> runtime_profiles();

/// Null for an unknown name.
const Profile* find_profile(std::string_view name);

/// Null for an unknown name. The empty name gives the default.
const RuntimeProfile* find_runtime_profile(std::string_view name);

}  // namespace wavecheck::emulator
