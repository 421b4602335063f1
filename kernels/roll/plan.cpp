#include "kernels/roll/plan.hpp"

#include <array>
#include <cstddef>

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
    append(walk, {layout.sizes[axis], stride_of(layout, axis) * bytes, starts[axis]});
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
    const RollAxis& axis = walk.axes[index];
    tiling.axes[tiling.rank++] = {Divider(axis.extent), static_cast<std::uint32_t>(axis.start),
                                  axis.stride};
  }
  return tiling;
}

}  // namespace wavecheck::kernels
