#include "kernels/roll/plan.hpp"

#include <array>
#include <cstddef>
#include <limits>
#include <numeric>

#include "kernels/common/checks.hpp"

namespace wavecheck::kernels {
namespace {

void check(const RollArguments& arguments) {
  const Checks checks("roll");
  checks.require(arguments.element_bytes > 0, "the element size must be positive, not ",
                 arguments.element_bytes);
  checks.require_view("the input", arguments.in, arguments.layout, arguments.element_bytes);
  checks.require(arguments.out != nullptr || is_empty(arguments.layout), "the output is null");
  checks.require(arguments.out != arguments.in || is_empty(arguments.layout),
                 "the output must not be the input");

  const std::size_t shifts = arguments.shifts.size();
  const std::size_t dims = arguments.dims.size();
  checks.require(shifts > 0, "at least one shift is needed");
  checks.require(shifts == dims || (shifts == 1 && dims == 0), "got ", shifts, " shifts for ", dims,
                 " axes");
  const int rank = arguments.layout.rank;
  for (const std::int64_t dim : arguments.dims) {
    checks.require(dim >= -rank && dim < rank, "axis ", dim, " is out of range for rank ", rank);
  }
}

/// The input coordinate that lands on output coordinate 0. The shift is reduced before it is
/// negated, because -2^63 has no negative.
std::int64_t start_of(std::int64_t shift, std::int64_t extent, Direction direction) {
  const std::int64_t reduced = shift % extent;
  return (extent + (direction == Direction::forward ? -reduced : reduced)) % extent;
}

/// Adds an axis outside the others. It merges with the last if that is dense in it and not rolled.
void append(RollWalk& walk, const RollAxis& axis) {
  walk.size *= axis.extent;
  if (axis.extent == 1) return;
  RollAxis& last = walk.axes[walk.rank - 1];
  if (last.start == 0 && axis.stride == last.extent * last.stride) {
    last.start = axis.start * last.extent;
    last.extent *= axis.extent;
  } else {
    walk.axes[walk.rank++] = axis;
  }
}

/// The first axis of the result always has a stride of one byte.
RollWalk walk_over_bytes(const RollArguments& arguments, Direction direction) {
  const Layout& layout = arguments.layout;
  const std::int64_t bytes = arguments.element_bytes;

  std::array<std::int64_t, kMaxRank> starts{};
  for (std::size_t k = 0; k < arguments.dims.size(); ++k) {
    const std::int64_t axis = (arguments.dims[k] + layout.rank) % layout.rank;
    const std::int64_t extent = layout.sizes[axis];
    starts[axis] = (starts[axis] + start_of(arguments.shifts[k], extent, direction)) % extent;
  }

  RollWalk walk;
  walk.rank = 1;
  walk.axes[0] = {bytes, 1, 0};
  walk.size = bytes;
  for (int axis = layout.rank - 1; axis >= 0; --axis) {
    // Rolling an expanded axis changes nothing, and would keep it from merging.
    const std::int64_t stride = stride_of(layout, axis) * bytes;
    append(walk, {layout.sizes[axis], stride, stride == 0 ? 0 : starts[axis]});
  }

  if (arguments.dims.empty()) {
    const std::int64_t start = start_of(arguments.shifts[0], walk.size / bytes, direction) * bytes;
    // A flat shift is no shift of any one axis, unless there is only one. But the output is dense,
    // so the input can be read in order and the writes shifted instead.
    if (walk.rank == 1) {
      walk.axes[0].start = start;
    } else {
      walk.out_start = (walk.size - start) % walk.size;
    }
  }
  return walk;
}

/// The largest power of two that divides every address at which a run of bytes starts or ends.
int widest_unit(const RollWalk& bytes, const RollArguments& arguments) {
  std::int64_t offsets = bytes.axes[0].extent | bytes.axes[0].start | bytes.out_start;
  for (int axis = 1; axis < bytes.rank; ++axis) offsets |= bytes.axes[axis].stride;
  const std::uintptr_t all = static_cast<std::uintptr_t>(offsets) |
                             reinterpret_cast<std::uintptr_t>(arguments.in) |
                             reinterpret_cast<std::uintptr_t>(arguments.out);
  int unit = kWidestAccess;
  while (all % unit != 0) unit /= 2;
  return unit;
}

RollWalk in_units(const RollWalk& bytes, int unit) {
  RollWalk walk;
  walk.unit_bytes = unit;
  walk.size = bytes.size / unit;
  walk.out_start = bytes.out_start / unit;
  const RollAxis& run = bytes.axes[0];
  if (run.extent > unit || bytes.rank == 1) {
    walk.axes[walk.rank++] = {run.extent / unit, 1, run.start / unit};
  }
  for (int axis = 1; axis < bytes.rank; ++axis) {
    const RollAxis& outer = bytes.axes[axis];
    walk.axes[walk.rank++] = {outer.extent, outer.stride / unit, outer.start};
  }
  return walk;
}

ShortRollAxis shortened(const RollAxis& axis) {
  return {Divider(axis.extent), static_cast<std::uint32_t>(axis.start), axis.stride};
}

/// Neighbouring lanes should cover this many neighbouring units, in the input and in the output:
/// that is a 64-byte line of half-precision elements.
constexpr std::uint32_t kRunBits = 5;
constexpr std::int64_t kRun = std::int64_t{1} << kRunBits;

using AxisOrder = std::array<int, kMaxRollAxes>;

/// The axes from the input's innermost to its outermost. Expanded ones come last.
AxisOrder input_order(const RollWalk& walk) {
  const auto key = [&](int axis) {
    return axis < walk.rank && walk.axes[axis].stride != 0
               ? walk.axes[axis].stride
               : std::numeric_limits<std::int64_t>::max();
  };
  AxisOrder order{};
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });
  return order;
}

/// Columns take as many axes as they can, short of those that the input needs for a run.
int column_rank_of(const RollWalk& walk, const AxisOrder& order) {
  int column_rank = walk.rank;
  std::int64_t run = 1;
  for (int position = 0; order[position] != 0 && run < kRun; ++position) {
    column_rank = std::min(column_rank, order[position]);
    run *= walk.axes[order[position]].extent;
  }
  return column_rank;
}

/// As square as the matrix allows. `lead_rows` lie closer together than two columns do.
void shape_tile(RollTranspose& plan, int unit_bytes, std::int64_t lead_rows) {
  const int per_thread = roll_units_per_thread(unit_bytes);
  const std::uint32_t tile_bits = ceil_log2(std::int64_t{kBlockThreads} * per_thread);
  const auto padded = [&](std::uint32_t bits) {
    return ceil_div(plan.columns, std::int64_t{1} << bits) << bits;
  };
  // Twice the columns, unless that leaves a further eighth of the lanes idle.
  const bool wider = 8 * padded(kRunBits + 1) <= 9 * padded(kRunBits);
  const std::uint32_t row_bits =
      std::min(tile_bits - kRunBits - (wider ? 1 : 0), ceil_log2(plan.rows));
  plan.column_bits = std::min(tile_bits - row_bits, kMaxTransposeColumnBits);
  plan.row_bits = tile_bits - plan.column_bits;
  plan.lead_bits = std::min(plan.row_bits, ceil_log2(lead_rows));

  // Each lead row starts past the banks that a wave reaches in the row before.
  constexpr std::uint32_t kBanks = 32;
  constexpr std::uint32_t kBankBytes = 4;
  const std::uint32_t columns = 1U << plan.column_bits;
  const std::uint32_t pad = std::max({kBanks >> plan.lead_bits, kBankBytes / unit_bytes, 1U});
  plan.pitch = columns + std::min(pad, columns / kColumnsPerPad);

  const auto step = [&](std::uint32_t lead_bits, int k) {
    const Cell cell = cell_of(plan, lead_bits, k * kBlockThreads);
    return TransposeStep{cell, cell.row * plan.pitch + cell.column};
  };
  for (int k = 0; k < per_thread; ++k) {
    plan.reads[k] = step(plan.lead_bits, k);
    plan.writes[k] = step(0, k);
  }
}

}  // namespace

RollWalk plan_roll_walk(const RollArguments& arguments, Direction direction) {
  check(arguments);
  if (is_empty(arguments.layout)) return {};
  const RollWalk bytes = walk_over_bytes(arguments, direction);
  return in_units(bytes, widest_unit(bytes, arguments));
}

RollTiling plan_roll_tiling(const RollWalk& walk) {
  const std::int64_t capacity =
      std::int64_t{kBlockThreads} * roll_units_per_thread(walk.unit_bytes);
  int cut = 0;
  std::int64_t inner_size = 1;
  while (cut + 1 < walk.rank && inner_size * walk.axes[cut].extent <= capacity) {
    inner_size *= walk.axes[cut++].extent;
  }

  RollTiling tiling;
  tiling.inner_rank = cut;
  tiling.inner_size = static_cast<std::uint32_t>(inner_size);
  tiling.cut = walk.axes[cut];
  tiling.chunk_length = static_cast<std::uint32_t>(capacity / inner_size);
  const std::int64_t chunks = ceil_div(tiling.cut.extent, tiling.chunk_length);
  tiling.tiles = checked_tile_count(walk.size / (inner_size * tiling.cut.extent) * chunks);
  tiling.chunks = Divider(chunks);
  tiling.size = walk.size;
  tiling.out_start = walk.out_start;
  for (int index = 0; index < walk.rank; ++index) {
    if (index == cut) continue;
    tiling.axes[tiling.rank++] = shortened(walk.axes[index]);
  }
  return tiling;
}

bool has_short_offsets(const RollWalk& walk) {
  std::int64_t last = 0;
  for (int axis = 0; axis < walk.rank; ++axis) {
    last += (walk.axes[axis].extent - 1) * walk.axes[axis].stride;
  }
  return last <= std::numeric_limits<std::uint32_t>::max();
}

std::optional<RollTranspose> plan_roll_transpose(const RollWalk& walk) {
  const AxisOrder order = input_order(walk);
  if (order[0] == 0 || walk.axes[0].stride == 0) return std::nullopt;

  RollTranspose plan;
  plan.column_rank = column_rank_of(walk, order);
  std::array<std::int64_t, kMaxRollAxes + 1> out_strides{1};
  for (int axis = 0; axis < walk.rank; ++axis) {
    out_strides[axis + 1] = out_strides[axis] * walk.axes[axis].extent;
  }
  const std::int64_t columns = out_strides[plan.column_rank];
  const std::int64_t rows = walk.size / columns;
  // With few columns, most lanes would idle here, while a gather's wave spans several rows. With
  // two rows, a gather wastes only half of what it reads.
  if (columns < kRun / 2 || rows <= 2) return std::nullopt;
  if (std::max(rows, columns) > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  plan.rows = static_cast<std::uint32_t>(rows);
  plan.columns = static_cast<std::uint32_t>(columns);

  while (plan.rank < plan.column_rank) {
    plan.axes[plan.rank] = shortened(walk.axes[plan.rank]);
    ++plan.rank;
  }
  std::int64_t lead_rows = 1;
  for (const int index : order) {
    if (index < plan.column_rank || index >= walk.rank) continue;
    const RollAxis& axis = walk.axes[index];
    if (axis.stride != 0 && axis.stride < walk.axes[0].stride) lead_rows *= axis.extent;
    plan.out_strides[plan.rank] = out_strides[index];
    plan.axes[plan.rank++] = shortened(axis);
  }
  shape_tile(plan, walk.unit_bytes, lead_rows);

  const std::int64_t column_tiles = ceil_div(columns, std::int64_t{1} << plan.column_bits);
  plan.tiles = checked_tile_count(column_tiles * ceil_div(rows, std::int64_t{1} << plan.row_bits));
  plan.column_tiles = Divider(column_tiles);
  plan.size = walk.size;
  plan.out_start = walk.out_start;
  return plan;
}

}  // namespace wavecheck::kernels
