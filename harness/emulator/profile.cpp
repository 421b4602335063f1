#include "harness/emulator/profile.hpp"

#include <algorithm>
#include <array>

namespace wavecheck::emulator {
namespace {

using enum MatrixCore;

constexpr std::size_t kKiB = 1024;
constexpr std::string_view kEcc = ":sramecc+:xnack-";

constexpr InstructionSet kCdna2Set = {.has_wave_dpp = true, .has_packed_fp32 = true};
constexpr InstructionSet kCdna3Set = {
    .has_wave_dpp = true, .has_packed_fp32 = true, .float8 = Float8Family::kFnuz};
constexpr InstructionSet kCdna4Set = {.has_wave_dpp = true,
                                      .has_lane_swaps = true,
                                      .has_packed_fp32 = true,
                                      .has_packed_rounding = true,
                                      .float8 = Float8Family::kOcp};
constexpr InstructionSet kRdna3Set = {.has_permlanes = true, .selects_buffer_range = true};
constexpr InstructionSet kRdna4Set = {
    .has_permlanes = true, .selects_buffer_range = true, .float8 = Float8Family::kOcp};

// From ROCm's table of GPU hardware specifications and the runtime's source. Clocks and
// bandwidths are nominal peaks.
// clang-format off
constexpr std::array kProfiles = {
    // name, product, wave, generation, minor, multiprocessors, shared bytes,
    // matrix core, instructions, short grid y and z, compute units, SIMDs, their lanes, GHz, GB/s,
    // MiB of L2, target features
    Profile{"gfx90a", "MI250X", 64, 9, 0, 110, 64 * kKiB,
            kCdna2, kCdna2Set, false, 110, 4, 16, 1.7, 1600, 8, kEcc},
    Profile{"gfx942", "MI300X", 64, 9, 4, 304, 64 * kKiB,
            kCdna3, kCdna3Set, false, 304, 4, 16, 2.1, 5300, 4, kEcc},
    Profile{"gfx950", "MI355X", 64, 9, 5, 256, 160 * kKiB,
            kCdna4, kCdna4Set, false, 256, 4, 16, 2.4, 8000, 4, kEcc},
    Profile{"gfx1100", "RX 7900 XTX", 32, 11, 0, 48, 64 * kKiB,
            kRdna3, kRdna3Set, false, 96, 2, 32, 2.5, 960, 6},
    Profile{"gfx1151", "Radeon 8060S", 32, 11, 5, 20, 64 * kKiB,
            kRdna3, kRdna3Set, false, 40, 2, 32, 2.9, 256, 2},
    Profile{"gfx1201", "RX 9070 XT", 32, 12, 0, 32, 64 * kKiB,
            kRdna4, kRdna4Set, true, 64, 2, 32, 3.0, 640, 8},
};
// clang-format on

constexpr std::array kRuntimeProfiles = {
    RuntimeProfile{.name = "rocm7", .limits_grid_yz = true},
    RuntimeProfile{.name = "rocm7.1", .wraps_oversized_grids = true, .limits_grid_yz = true},
    RuntimeProfile{
        .name = "rocm6", .large_block_is_invalid_value = true, .success_clears_error = true},
};

template <typename T>
const T* find_named(std::span<const T> all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &T::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

std::span<const Profile> profiles() {
  return kProfiles;
}

const Profile& default_profile() {
  return *find_profile("gfx942");
}

std::span<const RuntimeProfile> runtime_profiles() {
  return kRuntimeProfiles;
}

const Profile* find_profile(std::string_view name) {
  return find_named(profiles(), name);
}

const RuntimeProfile* find_runtime_profile(std::string_view name) {
  return name.empty() ? &kRuntimeProfiles.front() : find_named(runtime_profiles(), name);
}

}  // namespace wavecheck::emulator
