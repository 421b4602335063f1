// Picks a roll's kernel and launches it.
#include "kernels/roll/roll.hpp"

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/packet.hpp"
#include "kernels/roll/gather.hpp"
#include "kernels/roll/plan.hpp"
#include "kernels/roll/transpose.hpp"

namespace wavecheck::kernels {
namespace {

template <typename Unit, typename Offset>
hipError_t launch_gather(const Unit* in, Unit* out, const RollTiling& tiling, hipStream_t stream) {
  constexpr int kPerThread = roll_units_per_thread(sizeof(Unit));
  return launch_tiles(tiling.tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
    roll_kernel<Unit, Offset, kPerThread>
        <<<blocks, kBlockThreads, 0, stream>>>(in, out, tiling, first_tile);
  });
}

template <typename Unit>
hipError_t launch_transpose(const Unit* in, Unit* out, const RollTranspose& plan,
                            hipStream_t stream) {
  constexpr int kPerThread = roll_units_per_thread(sizeof(Unit));
  return launch_tiles(plan.tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
    roll_transpose_kernel<Unit, kPerThread>
        <<<blocks, kBlockThreads, 0, stream>>>(in, out, plan, first_tile);
  });
}

template <typename Unit>
hipError_t launch(const RollArguments& arguments, const RollWalk& walk, hipStream_t stream) {
  const auto* in = static_cast<const Unit*>(arguments.in);
  auto* out = static_cast<Unit*>(arguments.out);
  if (const auto plan = plan_roll_transpose(walk)) return launch_transpose(in, out, *plan, stream);

  const RollTiling tiling = plan_roll_tiling(walk);
  // Only the narrowest units are bound by their address arithmetic, and so worth a second kernel.
  if constexpr (sizeof(Unit) <= sizeof(std::uint16_t)) {
    if (has_short_offsets(walk)) return launch_gather<Unit, std::uint32_t>(in, out, tiling, stream);
  }
  return launch_gather<Unit, std::uint64_t>(in, out, tiling, stream);
}

}  // namespace

hipError_t roll(const RollArguments& arguments, Direction direction, hipStream_t stream) {
  const RollWalk walk = plan_roll_walk(arguments, direction);
  if (walk.size == 0) return hipSuccess;
  switch (walk.unit_bytes) {
    case sizeof(Words): return launch<Words>(arguments, walk, stream);
    case sizeof(std::uint64_t): return launch<std::uint64_t>(arguments, walk, stream);
    case sizeof(std::uint32_t): return launch<std::uint32_t>(arguments, walk, stream);
    case sizeof(std::uint16_t): return launch<std::uint16_t>(arguments, walk, stream);
    default: return launch<std::uint8_t>(arguments, walk, stream);
  }
}

}  // namespace wavecheck::kernels
