#include "kernels/rope/plan.hpp"

#include <algorithm>

namespace wavecheck::kernels {
namespace {

constexpr std::uint32_t kTileBits = ceil_log2(std::int64_t{kBlockThreads} * kSlotsPerThread);

/// 1024 rotations take 16 KiB of shared memory, which leaves room for four blocks in AMD's 64 KiB.
constexpr std::uint32_t kRotationBits = 10;

/// When heads lie closer together than channels, neighbouring lanes take neighbouring heads: 32 of
/// them if the output is like that too, else 8, so that each head still stores whole sectors.
constexpr std::uint32_t kHeadLaneBits = 5;
constexpr std::uint32_t kMixedHeadLaneBits = 3;

RopeStrides strides_of(const Tensor& tensor, const RopeJob& job, int width) {
  const Layout& layout = tensor.layout;
  RopeStrides strides;
  strides.token = stride_of(layout, job.token_axis);
  strides.batch = layout.rank == 4 ? stride_of(layout, 1 - job.token_axis) : 0;
  strides.head = stride_of(layout, layout.rank - 2);
  strides.channel = stride_of(layout, layout.rank - 1);
  strides.whole_packets = width > 1 && strides.channel == 1 &&
                          (strides.token | strides.batch | strides.head) % width == 0 &&
                          reinterpret_cast<std::uintptr_t>(tensor.data) % kWidestAccess == 0;
  return strides;
}

bool heads_are_closer(const RopeStrides& strides) {
  return strides.head != 0 && strides.head < strides.channel;
}

std::uint32_t head_lane_bits(const RopePlan& plan) {
  if (heads_are_closer(plan.in) && heads_are_closer(plan.out)) return kHeadLaneBits;
  return heads_are_closer(plan.in) || heads_are_closer(plan.out) ? kMixedHeadLaneBits : 0;
}

/// Gives the tile's bits to the innermost axes first, and to tokens last: a further token costs
/// further angles, while heads and batches reuse them.
void shape_tile(RopePlan& plan, bool angles_vary_with_batch) {
  std::uint32_t free_bits = kTileBits;
  std::uint32_t free_angle_bits = kRotationBits - ceil_log2(plan.width);
  const auto grow = [&](TileAxis& axis, std::uint32_t limit) {
    const std::uint32_t bits = std::min({ceil_log2(axis.extent) - axis.bits, free_bits, limit});
    axis.bits += bits;
    free_bits -= bits;
    return bits;
  };

  plan.head_low_bits = grow(plan.head, head_lane_bits(plan));
  free_angle_bits -= grow(plan.slot, free_angle_bits);
  grow(plan.head, kTileBits);
  if (angles_vary_with_batch) {
    plan.angle_batch_bits = grow(plan.batch, free_angle_bits);
    free_angle_bits -= plan.angle_batch_bits;
  } else {
    grow(plan.batch, kTileBits);
  }
  grow(plan.token, free_angle_bits);
  plan.angle_bits = plan.slot.bits + plan.angle_batch_bits + plan.token.bits;
}

void count_tiles(RopePlan& plan) {
  plan.tiles = 1;
  for (TileAxis* axis : {&plan.slot, &plan.head, &plan.batch, &plan.token}) {
    const std::int64_t tiles = ceil_div(axis->extent, std::int64_t{1} << axis->bits);
    plan.tiles = checked_tile_count(plan.tiles * tiles);
    axis->tiles = Divider(tiles);
  }
}

}  // namespace

RopePlan plan_rope(const RopeJob& job) {
  const Layout& layout = job.in.layout;
  const Pairing& pairing = job.pairing;
  const std::int64_t passed = layout.sizes[layout.rank - 1] - 2 * pairing.pairs;

  // A packet must not straddle two halves of a section, or rotating and copied channels.
  const auto widest = static_cast<int>(kWidestAccess / bytes_of(job.in.scalar));
  const int width = pairing.section_pairs % widest == 0 && passed % widest == 0 ? widest : 1;

  RopePlan plan;
  plan.width = width;
  plan.in = strides_of(job.in, job, width);
  plan.out = strides_of(job.out, job, width);
  plan.pairing = pairing;
  plan.pass = {pairing.first_channel == 0 ? 2 * pairing.pairs : 0, passed,
               ceil_div(passed / width, 2) * width};
  plan.transpose = job.direction == Direction::backward;

  plan.token.extent = layout.sizes[job.token_axis];
  plan.batch.extent = layout.rank == 4 ? layout.sizes[1 - job.token_axis] : 1;
  plan.head.extent = layout.sizes[layout.rank - 2];
  plan.slot.extent = (pairing.pairs + plan.pass.gap) / width;
  shape_tile(plan, job.angles.source == AngleSource::positions);
  count_tiles(plan);
  return plan;
}

}  // namespace wavecheck::kernels
