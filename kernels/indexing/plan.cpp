#include "kernels/indexing/plan.hpp"

#include <algorithm>

namespace wavecheck::kernels::indexing {
namespace {

/// Enough to fill the largest device. Beyond it threads loop, and reuse their columns' offsets.
constexpr std::int64_t kSumThreads = std::int64_t{1} << 20;
/// A slice gets this many lanes before a lane gets a second column, so that accesses coalesce.
constexpr std::int64_t kCoalescedLanes = 32;
/// Where rows lie closer in dst than columns do, a wave takes this many lanes of several rows. That
/// shares cache lines in both dst and the values.
constexpr std::int64_t kNarrowBandLanes = 8;
/// A packing tile reads at least this many neighbouring positions: a cache line of fp16.
constexpr std::int64_t kPackPositions = 64;

SortPlan plan_sort(const Indices& indices) {
  SortPlan sort;
  sort.entries = indices.walk.size;
  if (sort.entries == 1 || indices.key_bits == 0) return sort;
  sort.passes = ceil_div(indices.key_bits, kMaxDigitBits);
  sort.digit_bits = ceil_div(indices.key_bits, sort.passes);
  sort.span = sort.entries <= kMaxOneBlockSort
                  ? sort.entries
                  : kMinSortSpan * ceil_div(sort.entries, kMinSortSpan * kMaxSortBlocks);
  sort.blocks = ceil_div(sort.entries, sort.span);
  sort.groups = sort.blocks == 1 ? 0 : ceil_div(sort.blocks, kSortGroupBlocks);
  return sort;
}

std::int64_t least_stride(const Walk& walk, const Strides& strides) {
  return *std::min_element(strides.items, strides.items + walk.rank);
}

/// The sums read one slice at a time, which wastes most of each cache line if neighbours in memory
/// belong to different slices. Broadcast values are left alone, since a copy would expand them.
bool needs_packing(const Geometry& geometry) {
  if (geometry.pieces.size() != 1) return false;
  const Indices& indices = geometry.indices;
  const Piece& slice = geometry.pieces.front();
  const std::int64_t between_slices = least_stride(indices.walk, indices.value_strides);
  return std::int64_t{indices.walk.size} * slice.walk.size >= kMinPackedValues &&
         between_slices > 0 && between_slices < least_stride(slice.walk, slice.value_strides);
}

Strides dense_strides(const Walk& walk, std::int64_t stride) {
  Strides strides{};
  for (int axis = 0; axis < walk.rank; ++axis) {
    strides[axis] = stride;
    stride *= walk.extents[axis].divisor();
  }
  return strides;
}

/// Also points `geometry` at the packed copy.
PackPlan plan_pack(Geometry& geometry) {
  Indices& indices = geometry.indices;
  Piece& slice = geometry.pieces.front();
  const std::int64_t count = indices.walk.size;
  const std::int64_t width = slice.walk.size;
  const std::int64_t positions = std::min<std::int64_t>(
      {count, kBlockThreads, std::max(kPackPositions, kPackTileSize / width)});
  const std::int64_t columns =
      std::min<std::int64_t>({width, kBlockThreads, kPackTileSize / positions});
  const std::int64_t column_tiles = ceil_div(width, columns);

  const PackPlan pack{indices.walk,
                      indices.value_strides,
                      slice.walk,
                      slice.value_strides,
                      Divider(positions),
                      Divider(columns),
                      Divider(column_tiles),
                      checked_tile_count(ceil_div(count, positions) * column_tiles)};
  indices.value_strides = dense_strides(indices.walk, width);
  slice.value_strides = dense_strides(slice.walk, 1);
  return pack;
}

WorkspacePlan plan_workspace(const Plan& plan, std::size_t element_bytes) {
  std::size_t used = 0;
  const auto take = [&](std::size_t bytes) {
    const std::size_t start = used;
    used += ceil_div(bytes, WorkspacePlan::kAlignment) * WorkspacePlan::kAlignment;
    return start;
  };
  const SortPlan& sort = plan.sort;
  constexpr std::size_t kCountBytes = kDigits * sizeof(std::uint32_t);
  std::size_t width = 0;
  for (const Piece& piece : plan.geometry.pieces) {
    width = std::max<std::size_t>(width, piece.walk.size);
  }

  WorkspacePlan workspace;
  workspace.status = take(sizeof(Status));
  workspace.group_counts = take(kCountBytes * sort.passes * sort.groups);
  workspace.zeroed_bytes = used;
  workspace.block_counts = take(kCountBytes * sort.blocks);
  workspace.entries[0] = take(sizeof(Entry) * sort.entries);
  workspace.entries[1] = take(sort.passes > 0 ? sizeof(Entry) * sort.entries : 0);
  for (int level = 0; level < plan.levels; ++level) {
    workspace.chunks[level] = take(sizeof(Chunk) * most_chunks(sort.entries, level));
    if (level + 1 == plan.levels) break;
    // first_partial() says why they number twice the full chunks.
    const std::size_t partials = (std::size_t{2} * sort.entries) >> ((level + 1) * kChunkBits);
    workspace.partials[level] = take(sizeof(float) * partials * width);
  }
  workspace.packed = take(plan.pack ? element_bytes * sort.entries * width : 0);
  workspace.bytes = used + WorkspacePlan::kAlignment;
  return workspace;
}

/// Whether every lane's columns are adjacent and aligned, in both dst and the values.
bool moves_whole(const Indices& indices, const Piece& piece, const Tensor& dst,
                 const void* values) {
  if (piece.dst_strides[0] != 1 || piece.value_strides[0] != 1) return false;
  const std::int64_t bytes = bytes_of(dst.scalar);
  std::uint64_t offsets = reinterpret_cast<std::uintptr_t>(dst.data) / bytes |
                          reinterpret_cast<std::uintptr_t>(values) / bytes |
                          piece.walk.extents[0].divisor() | piece.dst_start | piece.value_start;
  for (int axis = 1; axis < piece.walk.rank; ++axis) {
    offsets |= piece.dst_strides[axis] | piece.value_strides[axis];
  }
  for (int axis = 0; axis < indices.walk.rank; ++axis) offsets |= indices.value_strides[axis];
  for (int index = 0; index < indices.axis_count; ++index) {
    offsets |= indices.axes[index].dst_stride;
  }
  return offsets % kThreadColumns == 0;
}

bool rows_are_innermost(const Indices& indices, const Piece& piece) {
  for (int index = 0; index < indices.axis_count; ++index) {
    const IndexedAxis& axis = indices.axes[index];
    if (axis.extent > 1 && axis.dst_stride < piece.dst_strides[0]) return true;
  }
  return false;
}

}  // namespace

Plan plan_index_put(const IndexPutArguments& arguments) {
  Plan plan;
  plan.geometry = plan_geometry(arguments);
  const Indices& indices = plan.geometry.indices;
  if (indices.walk.size == 0) return plan;
  if (!plan.geometry.pieces.empty()) {
    if (needs_packing(plan.geometry)) plan.pack = plan_pack(plan.geometry);
    plan.sort = plan_sort(indices);
    plan.levels = std::max<int>(1, ceil_div(ceil_log2(indices.walk.size), kChunkBits));
  }
  plan.workspace = plan_workspace(plan, bytes_of(arguments.dst.scalar));
  return plan;
}

SumGrid plan_sum(const Indices& indices, const Piece& piece, const Tensor& dst, const void* values,
                 int level) {
  SumGrid grid;
  grid.whole = level == 0 && moves_whole(indices, piece, dst, values);
  const std::int64_t width = piece.walk.size;
  const std::int64_t columns =
      grid.whole ? kThreadColumns
                 : std::min<std::int64_t>(kThreadColumns, ceil_div(width, kCoalescedLanes));
  const std::int64_t lanes = ceil_div(width, columns);
  const std::int64_t bands =
      rows_are_innermost(indices, piece) ? ceil_div(lanes, kNarrowBandLanes) : 1;
  const std::int64_t band_lanes = ceil_div(lanes, bands);
  const std::int64_t teams =
      std::min<std::int64_t>(most_chunks(indices.walk.size, level), ceil_div(kSumThreads, lanes));
  grid.lanes = lanes;
  grid.band_lanes = Divider(band_lanes);
  grid.teams = Divider(teams);
  grid.blocks = ceil_div(bands * teams * band_lanes, kBlockThreads);
  return grid;
}

}  // namespace wavecheck::kernels::indexing
