// Launches too large for one grid. Only their plans are made: no memory holds such tensors.
#include "kernels/common/grid.hpp"

#include <gtest/gtest.h>

#include <utility>

#include "kernels/roll/plan.hpp"
#include "kernels/rope/plan.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using Launches = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

Launches launches_for(std::uint32_t tiles) {
  Launches launches;
  require_success(launch_tiles(tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
    launches.emplace_back(first_tile, blocks);
  }));
  return launches;
}

TEST(Grid, SplitsOnlyWhereAmdWouldRefuse) {
  constexpr std::uint32_t kMost = 16777215;  // (2^32 - 1) / 256
  EXPECT_EQ(launches_for(kMost), (Launches{{0, kMost}}));
  EXPECT_EQ(launches_for(kMost + 1), (Launches{{0, kMost}, {kMost, 1}}));
  const auto [first_tile, blocks] = launches_for(kMaxTiles).back();
  EXPECT_EQ(first_tile + blocks, kMaxTiles);
}

TEST(Grid, RejectsMoreTilesThanCanBeNumbered) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 50;
  RollWalk walk;
  walk.rank = 1;
  walk.axes[0].extent = walk.size = kHuge;
  EXPECT_THAT([&] { plan_roll_tiling(walk); }, is_rejected_with("too large"));

  RopeJob job;
  job.in.layout = job.out.layout = dense({kHuge, 1, 1, 2});
  EXPECT_THAT([&] { plan_rope_scalars(job); }, is_rejected_with("too large"));
}

}  // namespace
}  // namespace wavecheck::kernels
