#include "kernels/rope/plan.hpp"

#include <algorithm>
#include <array>

namespace wavecheck::kernels {
namespace {

constexpr std::uint32_t kPacketTileBits =
    ceil_log2(std::int64_t{kBlockThreads} * kPacketSlotsPerThread);
constexpr std::uint32_t kScalarTileBits =
    ceil_log2(std::int64_t{kBlockThreads} * kScalarSlotsPerThread);

/// 1024 rotations take 16 KiB of shared memory, so several blocks fit in AMD's 64 KiB.
constexpr std::uint32_t kRotationBits = 10;

/// Each pair of a tile needs a thread of its own.
constexpr std::uint32_t kPairBits = ceil_log2(kBlockThreads);

/// A transposed table is read four rows at a time or more, so as not to waste most of each sector.
constexpr std::uint32_t kTableRowBits = 2;

/// Eight heads make the cost of a sine small beside that of moving the channels that it turns.
constexpr std::uint32_t kSharingBits = 3;

/// Neighbouring lanes read at least a 64-byte line and write at least 16 channels, which fill a
/// sector in any dtype. Bits to spare go to runs as long as the widest wave.
constexpr std::int64_t kReadRunBytes = 64;
constexpr std::uint32_t kWriteRunBits = 4;
constexpr std::uint32_t kWaveBits = 6;

RopeStrides strides_of(const Tensor& tensor, const RopeJob& job) {
  const Layout& layout = tensor.layout;
  return {stride_of(layout, job.token_axis),
          layout.rank == 4 ? stride_of(layout, 1 - job.token_axis) : 0,
          stride_of(layout, layout.rank - 2), stride_of(layout, layout.rank - 1)};
}

std::int64_t heads_of(const RopeJob& job) {
  return job.in.layout.sizes[job.in.layout.rank - 2];
}

PassThrough pass_of(const RopeJob& job, int width) {
  const Pairing& pairing = job.pairing;
  const std::int64_t passed = job.in.layout.sizes[job.in.layout.rank - 1] - 2 * pairing.pairs;
  return {pairing.first_channel == 0 ? 2 * pairing.pairs : 0, passed,
          ceil_div(passed / width, 2) * width};
}

bool angles_vary_with_batch(const RopeJob& job) {
  return job.angles.source == AngleSource::positions;
}

bool is_transposed(const Table& table) {
  return table.row_stride != 0 && table.row_stride < table.column_stride;
}

/// All but the bits, which follow from the tile's shape.
RotationTile rotations_of(const RopeJob& job) {
  const Layout& layout = job.in.layout;
  RotationTile tile;
  tile.pairing = job.pairing;
  tile.tokens = layout.sizes[job.token_axis];
  tile.batches = layout.rank == 4 ? layout.sizes[1 - job.token_axis] : 1;
  tile.rows_first = is_transposed(job.angles.freqs) || is_transposed(job.angles.tables.cos) ||
                    is_transposed(job.angles.tables.sin);
  tile.transpose = job.direction == Direction::backward;
  return tile;
}

/// Arranges `threads` so that neighbours read neighbouring table entries.
void share_out(RotationTile& tile, std::uint32_t tile_pairs, std::uint32_t threads) {
  const std::uint32_t pairs = std::max(at_most(tile.pairing.pairs, tile_pairs), 1U);
  tile.row_lanes = std::min(1U << (tile.token_bits + tile.batch_bits), threads / pairs);
  tile.inner_lanes = Divider(tile.rows_first ? tile.row_lanes : pairs);
}

std::int64_t tiles_over(std::int64_t extent, std::uint32_t bits) {
  return ceil_div(extent, std::int64_t{1} << bits);
}

/// Gives the tile's bits to the innermost axes first, and to tokens last: a further token costs
/// further angles, while heads and batches reuse them.
void shape_tile(PacketPlan& plan, int width, bool batch_has_angles) {
  std::uint32_t free_bits = kPacketTileBits;
  std::uint32_t free_angle_bits = kRotationBits - ceil_log2(width);
  const auto grow = [&](TileAxis& axis, std::uint32_t limit) {
    const std::uint32_t bits = std::min({ceil_log2(axis.extent) - axis.bits, free_bits, limit});
    axis.bits += bits;
    free_bits -= bits;
    return bits;
  };

  RotationTile& rotations = plan.rotations;
  free_angle_bits -= grow(plan.slot, kPairBits - ceil_log2(width));
  if (rotations.rows_first) {
    free_angle_bits -= grow(plan.token, std::min(kTableRowBits, free_angle_bits));
  }
  grow(plan.head, kPacketTileBits);
  if (batch_has_angles) {
    rotations.batch_bits = grow(plan.batch, free_angle_bits);
    free_angle_bits -= rotations.batch_bits;
  } else {
    grow(plan.batch, kPacketTileBits);
  }
  grow(plan.token, free_angle_bits);

  rotations.token_bits = plan.token.bits;
  share_out(rotations, width << plan.slot.bits, kBlockThreads);
  // The odd pitch puts the pairs of a slot in different banks.
  plan.rotation_pitch = 1U << (plan.slot.bits + rotations.batch_bits + plan.token.bits) | 1;
}

using AxisOrder = std::array<int, kRopeAxes>;

/// From the innermost in memory to the outermost. Less 1, a stride of 0 wraps round and comes last.
AxisOrder order_of(const ScalarSide& side) {
  AxisOrder order{kSlotAxis, kHeadAxis, kBatchAxis, kTokenAxis};
  const auto key = [&](int axis) {
    return (axis == kSlotAxis ? side.channel_stride : side.strides[axis]) - 1;
  };
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });
  return order;
}

ScalarSide side_of(const Tensor& tensor, const RopeJob& job) {
  const RopeStrides strides = strides_of(tensor, job);
  ScalarSide side;
  side.channel_stride = strides.channel;
  side.strides[kSlotAxis] = strides.channel * (job.pairing.interleaved ? 2 : 1);
  side.strides[kHeadAxis] = strides.head;
  side.strides[kBatchAxis] = strides.batch;
  side.strides[kTokenAxis] = strides.token;
  return side;
}

/// In the order of their channels, so that consecutive blocks move through memory.
Array<Segment, 2> segments_of(const RopeJob& job) {
  const Pairing& pairing = job.pairing;
  const std::int64_t pairs = pairing.section_pairs;
  const Segment first{
      pairing.first_channel, pairing.interleaved ? 1 : pairs, pairs, pairs, 0, true};
  if (pairing.pairs > pairs) return {{first, {2 * pairs, pairs, pairs, pairs, pairs, true}}};
  // Copied channels pair up in the style of the rotating ones, so that one slot stride serves both.
  const PassThrough pass = pass_of(job, 1);
  const std::int64_t gap = pairing.interleaved ? 1 : pass.gap;
  const Segment copied{pass.first_channel, gap, pass.gap, pass.channels / 2, 0, false};
  if (pairing.first_channel != 0) return {{copied, first}};
  return {{first, copied}};
}

/// Along one axis, for tiles with a side of 2^bits.
std::int64_t tiles_along(const ScalarPlan& plan, int axis, std::uint32_t bits) {
  if (axis != kSlotAxis) return tiles_over(plan.axes[axis].extent, bits);
  return tiles_over(plan.segments[0].slots, bits) + tiles_over(plan.segments[1].slots, bits);
}

/// Hands out a scalar tile's bits, one at a time.
class ScalarShaper {
 public:
  /// How many idle lanes a longer side may bring.
  enum class Waste : std::uint8_t { little, any };

  ScalarShaper(ScalarPlan& plan, bool batch_has_angles)
      : plan_(plan), batch_has_angles_(batch_has_angles) {}

  void grow(int axis, std::uint32_t target_bits, Waste waste) {
    if (axis == kSlotAxis) target_bits = std::min(target_bits, kPairBits);
    std::uint32_t& bits = plan_.axes[axis].bits;
    const bool has_angles = axis != kHeadAxis && (axis != kBatchAxis || batch_has_angles_);
    while (bits < target_bits && free_bits_ > 0 && !covers(axis) &&
           (!has_angles || free_angle_bits_ > 0)) {
      // Doubling a side should about halve the tiles: to 5/9 leaves a further tenth of lanes idle.
      if (waste == Waste::little &&
          9 * tiles_along(plan_, axis, bits + 1) > 5 * tiles_along(plan_, axis, bits)) {
        return;
      }
      ++bits;
      --free_bits_;
      if (has_angles) --free_angle_bits_;
    }
  }

  /// A run of neighbours in memory goes on to the next axis only if it covers the one before.
  void grow_run(const AxisOrder& order, std::uint32_t run_bits, Waste waste) {
    for (const int axis : order) {
      grow(axis, run_bits, waste);
      if (!covers(axis) || plan_.axes[axis].bits >= run_bits) return;
      run_bits -= plan_.axes[axis].bits;
    }
  }

  void grow_sharing(Waste waste) {
    const std::uint32_t batch_bits = batch_has_angles_ ? 0 : plan_.axes[kBatchAxis].bits;
    grow(kHeadAxis, kSharingBits - std::min(kSharingBits, batch_bits), waste);
    if (batch_has_angles_) return;
    grow(kBatchAxis, kSharingBits - std::min(kSharingBits, plan_.axes[kHeadAxis].bits), waste);
  }

  /// Every slot number must stand for a slot of its own, so spare bits go to heads past the last.
  void finish() { plan_.axes[kHeadAxis].bits += free_bits_; }

 private:
  [[nodiscard]] bool covers(int axis) const {
    return plan_.axes[axis].bits >= ceil_log2(plan_.axes[axis].extent);
  }

  ScalarPlan& plan_;
  bool batch_has_angles_;
  std::uint32_t free_bits_ = kScalarTileBits;
  std::uint32_t free_angle_bits_ = kRotationBits;
};

/// Coalescing comes first, then the sharing of rotations, then longer runs.
void shape_tile(ScalarPlan& plan, const RopeJob& job) {
  using Waste = ScalarShaper::Waste;
  const AxisOrder in = order_of(plan.in);
  const AxisOrder out = order_of(plan.out);
  ScalarShaper shaper(plan, angles_vary_with_batch(job));
  // With whole heads in a tile, count_threads() can leave out the lanes past their ends.
  if (in[0] == kSlotAxis && out[0] == kSlotAxis) shaper.grow(kSlotAxis, kPairBits, Waste::any);
  shaper.grow_run(out, kWriteRunBits, Waste::any);
  shaper.grow_run(in, ceil_log2(kReadRunBytes / bytes_of(job.in.scalar)), Waste::any);
  shaper.grow_sharing(Waste::any);
  if (plan.rotations.rows_first) shaper.grow(kTokenAxis, kTableRowBits, Waste::any);
  shaper.grow_run(out, kWaveBits, Waste::little);
  shaper.grow_run(in, kWaveBits, Waste::little);
  for (const Waste waste : {Waste::little, Waste::any}) {
    for (const int axis : {kHeadAxis, kBatchAxis, kSlotAxis, kTokenAxis}) {
      shaper.grow(axis, kScalarTileBits, waste);
    }
  }
  shaper.finish();
}

/// Orders each side's lanes as its memory is ordered. If a wave would take the same slots either
/// way, both take the output's order and nothing is staged.
void number_slots(ScalarPlan& plan) {
  for (ScalarSide* side : {&plan.in, &plan.out}) {
    std::uint32_t shift = 0;
    for (const int axis : order_of(*side)) {
      side->shifts[axis] = shift;
      shift += plan.axes[axis].bits;
    }
  }
  std::uint32_t field_shift = 0;
  for (int axis = 0; axis < kRopeAxes; ++axis) {
    const std::uint32_t bits = plan.axes[axis].bits;
    const std::uint32_t in = std::min(plan.in.shifts[axis], kWriteRunBits);
    const std::uint32_t out = std::min(plan.out.shifts[axis], kWriteRunBits);
    if (bits > 0 && in != out) plan.staged_entries = skewed(1U << kScalarTileBits);
    plan.field_shifts[axis] = field_shift;
    plan.guards |= 1U << (field_shift + bits);
    field_shift += bits + 1;
  }
  if (plan.staged_entries == 0) plan.in.shifts = plan.out.shifts;
}

/// Threads can skip slot numbers only if those count through a head first, on both sides.
void count_threads(ScalarPlan& plan) {
  const std::uint32_t bits = plan.axes[kSlotAxis].bits;
  const bool skips = plan.in.shifts[kSlotAxis] == 0 && plan.out.shifts[kSlotAxis] == 0;
  std::uint32_t most = 1;
  for (Segment& segment : plan.segments.items) {
    const std::uint32_t side = 1U << bits;
    segment.lanes = Divider(skips ? std::max(at_most(segment.slots, side), 1U) : side);
    most = std::max(most, segment.lanes.divisor());
  }
  if (!skips) return;
  // Whole waves at either wave size.
  plan.threads = tiles_over(most * (kBlockThreads >> bits), kWaveBits) << kWaveBits;
}

void place_rotations(ScalarPlan& plan, bool batch_has_angles) {
  RotationTile& tile = plan.rotations;
  const std::uint32_t side = 1U << plan.axes[kSlotAxis].bits;
  tile.batch_bits = batch_has_angles ? plan.axes[kBatchAxis].bits : 0;
  tile.token_bits = plan.axes[kTokenAxis].bits;
  share_out(tile, at_most(tile.pairing.section_pairs, side), plan.threads);
  // The odd pitch puts neighbouring rows in different banks.
  plan.rotation_pitch = side | 1;
  plan.rotation_strides[kSlotAxis] = 1;
  plan.rotation_strides[kBatchAxis] = batch_has_angles ? plan.rotation_pitch : 0;
  plan.rotation_strides[kTokenAxis] = plan.rotation_pitch << tile.batch_bits;
  plan.rotation_entries = plan.rotation_strides[kTokenAxis] << tile.token_bits;
}

}  // namespace

std::optional<PacketPlan> plan_rope_packets(const RopeJob& job) {
  const auto width = static_cast<int>(kWidestAccess / bytes_of(job.in.scalar));
  const auto is_aligned = [&](const Tensor& tensor, const RopeStrides& strides) {
    return strides.channel == 1 && (strides.token | strides.batch | strides.head) % width == 0 &&
           reinterpret_cast<std::uintptr_t>(tensor.data) % kWidestAccess == 0;
  };
  PacketPlan plan;
  plan.in = strides_of(job.in, job);
  plan.out = strides_of(job.out, job);
  plan.pass = pass_of(job, width);
  // A packet must not straddle two halves of a section, or rotating and copied channels.
  if (job.pairing.section_pairs % width != 0 || plan.pass.channels % width != 0 ||
      !is_aligned(job.out, plan.out) || !(plan.in.channel == 0 || is_aligned(job.in, plan.in))) {
    return std::nullopt;
  }

  plan.rotations = rotations_of(job);
  plan.token.extent = plan.rotations.tokens;
  plan.batch.extent = plan.rotations.batches;
  plan.head.extent = heads_of(job);
  plan.slot.extent = (job.pairing.pairs + plan.pass.gap) / width;
  shape_tile(plan, width, angles_vary_with_batch(job));
  plan.tiles = 1;
  for (TileAxis* axis : {&plan.slot, &plan.head, &plan.batch, &plan.token}) {
    const std::int64_t tiles = tiles_over(axis->extent, axis->bits);
    plan.tiles = checked_tile_count(plan.tiles * tiles);
    axis->tiles = Divider(tiles);
  }
  return plan;
}

ScalarPlan plan_rope_scalars(const RopeJob& job) {
  ScalarPlan plan;
  plan.in = side_of(job.in, job);
  plan.out = side_of(job.out, job);
  plan.segments = segments_of(job);
  plan.rotations = rotations_of(job);
  plan.axes[kSlotAxis].extent = std::max(plan.segments[0].slots, plan.segments[1].slots);
  plan.axes[kHeadAxis].extent = heads_of(job);
  plan.axes[kBatchAxis].extent = plan.rotations.batches;
  plan.axes[kTokenAxis].extent = plan.rotations.tokens;
  shape_tile(plan, job);
  number_slots(plan);
  count_threads(plan);
  place_rotations(plan, angles_vary_with_batch(job));

  plan.tiles = 1;
  for (int axis = 0; axis < kRopeAxes; ++axis) {
    const std::int64_t tiles = tiles_along(plan, axis, plan.axes[axis].bits);
    plan.tiles = checked_tile_count(plan.tiles * tiles);
    plan.axes[axis].tiles = Divider(tiles);
  }
  plan.first_segment_tiles = tiles_over(plan.segments[0].slots, plan.axes[kSlotAxis].bits);
  for (ScalarSide* side : {&plan.in, &plan.out}) {
    for (int k = 0; k < kScalarSlotsPerThread; ++k) {
      side->steps[k] = step_of(plan, *side, k * kBlockThreads);
    }
  }
  return plan;
}

}  // namespace wavecheck::kernels
