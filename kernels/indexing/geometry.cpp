#include "kernels/indexing/geometry.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "kernels/common/checks.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {
namespace {

/// One axis of dst[indices], with its stride in each tensor: 0 where that is broadcast.
struct Axis {
  std::int64_t extent = 1;
  std::int64_t dst = 0;
  std::int64_t values = 0;
  std::array<std::int64_t, kMaxRank> indices{};
  bool is_slice = false;
};
using Axes = std::vector<Axis>;

/// Returns the indexed axes, in order.
std::vector<int> check_tensors(const Checks& checks, const IndexPutArguments& arguments) {
  const Tensor& dst = arguments.dst;
  checks.require_tensor("dst", dst, dst.layout.rank);
  checks.require(
      dst.scalar == Scalar::f32 || dst.scalar == Scalar::f16 || dst.scalar == Scalar::bf16,
      "dst must be fp32, fp16 or bf16");
  checks.require_tensor("values", arguments.values, arguments.values.layout.rank);
  checks.require(arguments.values.scalar == dst.scalar, "values must have the dtype of dst");
  if (!is_empty(dst.layout)) {
    checks.require(arguments.values.data != dst.data || is_empty(arguments.values.layout),
                   "values must not be dst");
    for (int axis = 0; axis < dst.layout.rank; ++axis) {
      checks.require(dst.layout.sizes[axis] == 1 || dst.layout.strides[axis] > 0,
                     "dst overlaps itself: its stride is 0 on axis ", axis);
    }
  }

  std::vector<int> indexed;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (!arguments.indices[axis]) continue;
    const Tensor& index = *arguments.indices[axis];
    const std::string label = "the index of axis " + std::to_string(axis);
    const char* name = label.c_str();
    checks.require(axis < dst.layout.rank, name, " is given, but dst has rank ", dst.layout.rank);
    checks.require_tensor(name, index, index.layout.rank);
    checks.require(index.scalar == Scalar::i32 || index.scalar == Scalar::i64, name,
                   " must be int32 or int64");
    indexed.push_back(axis);
  }
  checks.require(!indexed.empty(), "at least one index tensor is needed");
  return indexed;
}

/// The indices' common shape, innermost axis first.
Axes broadcast_indices(const Checks& checks, const IndexPutArguments& arguments,
                       const std::vector<int>& indexed) {
  Axes axes;
  for (const int dst_axis : indexed) {
    const Layout& layout = arguments.indices[dst_axis]->layout;
    axes.resize(std::max<std::size_t>(axes.size(), layout.rank));
    for (int own = 0; own < layout.rank; ++own) {
      Axis& axis = axes[layout.rank - 1 - own];
      const std::int64_t size = layout.sizes[own];
      if (size == 1) continue;
      checks.require(axis.extent == 1 || axis.extent == size, "the index of axis ", dst_axis,
                     ", of shape ", layout, ", does not broadcast with those before it");
      axis.extent = size;
      axis.indices[dst_axis] = layout.strides[own];
    }
  }
  return axes;
}

/// The shape of dst[indices], innermost axis first.
Axes indexed_shape(const Checks& checks, const IndexPutArguments& arguments,
                   const std::vector<int>& indexed) {
  const Layout& dst = arguments.dst.layout;
  Axes axes;
  for (int axis = dst.rank - 1; axis >= 0; --axis) {
    if (!arguments.indices[axis]) axes.push_back({dst.sizes[axis], dst.strides[axis], 0, {}, true});
  }
  const bool adjacent = indexed.back() - indexed.front() + 1 == static_cast<int>(indexed.size());
  const Axes broadcast = broadcast_indices(checks, arguments, indexed);
  axes.insert(axes.end() - (adjacent ? indexed.front() : 0), broadcast.begin(), broadcast.end());
  return axes;
}

void broadcast_values(const Checks& checks, const Layout& values, Axes& axes) {
  std::string shape;
  for (const Axis& axis : axes) {
    shape.insert(0, std::to_string(axis.extent) + (shape.empty() ? "" : ","));
  }
  const auto require = [&](bool fits) {
    checks.require(fits, "values of shape ", values, " do not broadcast to [", shape.c_str(), "]");
  };
  require(values.rank <= static_cast<int>(axes.size()));
  for (int own = 0; own < values.rank; ++own) {
    Axis& axis = axes[values.rank - 1 - own];
    require(values.sizes[own] == 1 || values.sizes[own] == axis.extent);
    // The strides of an empty tensor have not been bounded.
    axis.values = is_empty(values) ? 0 : stride_of(values, own);
  }
}

bool continues(const Axis& inner, const Axis& outer) {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (outer.indices[axis] != inner.indices[axis] * inner.extent) return false;
  }
  return outer.dst == inner.dst * inner.extent && outer.values == inner.values * inner.extent;
}

/// The same elements in the same order, on as few axes as possible but at least one.
Axes merged(const Axes& axes) {
  Axes fewer;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    if (!fewer.empty() && continues(fewer.back(), axis)) {
      fewer.back().extent *= axis.extent;
    } else {
      fewer.push_back(axis);
    }
  }
  if (fewer.empty()) fewer.emplace_back();
  return fewer;
}

Walk walk_over(const Axes& axes) {
  Walk walk;
  walk.rank = static_cast<int>(axes.size());
  for (int axis = 0; axis < walk.rank; ++axis) {
    walk.extents[axis] = Divider(axes[axis].extent);
    walk.size *= walk.extents[axis].divisor();
  }
  return walk;
}

template <typename Get>
Strides strides_over(const Axes& axes, const Get& get) {
  Strides strides{};
  std::transform(axes.begin(), axes.end(), strides.items, get);
  return strides;
}

Indices plan_indices(const Checks& checks, const IndexPutArguments& arguments,
                     std::vector<int> indexed, const Axes& broadcast) {
  std::int64_t count = 1;
  for (const Axis& axis : broadcast) {
    checks.require(axis.extent <= kMaxIndices / count, "there are 2^31 indices or more");
    count *= axis.extent;
  }
  const Axes axes = merged(broadcast);
  const Layout& dst = arguments.dst.layout;
  std::sort(indexed.begin(), indexed.end(),
            [&](int a, int b) { return stride_of(dst, a) < stride_of(dst, b); });

  Indices indices;
  indices.walk = walk_over(axes);
  indices.value_strides = strides_over(axes, [](const Axis& axis) { return axis.values; });
  for (const int dst_axis : indexed) {
    const Tensor& tensor = *arguments.indices[dst_axis];
    // An empty dst may have any extents, and needs no keys.
    const std::uint32_t bits = is_empty(dst) ? 0 : ceil_log2(dst.sizes[dst_axis]);
    IndexedAxis& index = indices.axes[indices.axis_count++];
    index.data = tensor.data;
    index.is_int64 = tensor.scalar == Scalar::i64;
    index.strides = strides_over(axes, [&](const Axis& axis) { return axis.indices[dst_axis]; });
    index.axis = dst_axis;
    index.extent = dst.sizes[dst_axis];
    index.dst_stride = stride_of(dst, dst_axis);
    index.key_shift = indices.key_bits;
    index.key_mask = (std::uint64_t{1} << bits) - 1;
    indices.key_bits += bits;
  }
  checks.require(indices.key_bits < std::numeric_limits<std::uint64_t>::digits,
                 "dst has too many rows: their coordinates need 64 bits or more");
  return indices;
}

/// Splits the outermost axis until the pieces are small enough.
void cut_slice(const Axes& slice, std::int64_t dst_start, std::int64_t value_start,
               std::vector<Piece>& pieces) {
  Axes axes = merged(slice);
  std::int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.extent;
  if (size <= kMaxPieceSize) {
    pieces.push_back({walk_over(axes), dst_start, value_start,
                      strides_over(axes, [](const Axis& axis) { return axis.dst; }),
                      strides_over(axes, [](const Axis& axis) { return axis.values; })});
    return;
  }
  Axis& outer = axes.back();
  const std::int64_t extent = outer.extent;
  // An even split of an aligned axis would often leave both halves misaligned.
  const std::int64_t half = std::int64_t{1} << (ceil_log2(extent) - 1);
  outer.extent = half;
  cut_slice(axes, dst_start, value_start, pieces);
  outer.extent = extent - half;
  cut_slice(axes, dst_start + half * outer.dst, value_start + half * outer.values, pieces);
}

}  // namespace

Geometry plan_geometry(const IndexPutArguments& arguments) {
  const Checks checks("index_put_accumulate");
  const std::vector<int> indexed = check_tensors(checks, arguments);
  Axes shape = indexed_shape(checks, arguments, indexed);
  broadcast_values(checks, arguments.values.layout, shape);

  Axes slice;
  Axes broadcast;
  for (const Axis& axis : shape) (axis.is_slice ? slice : broadcast).push_back(axis);

  Geometry geometry;
  const auto has_none = [](const Axis& axis) { return axis.extent == 0; };
  if (std::any_of(broadcast.begin(), broadcast.end(), has_none)) {
    geometry.indices.walk.size = 0;
    return geometry;
  }
  geometry.indices = plan_indices(checks, arguments, indexed, broadcast);
  if (is_empty(arguments.dst.layout)) return geometry;
  std::sort(slice.begin(), slice.end(), [](const Axis& a, const Axis& b) { return a.dst < b.dst; });
  cut_slice(slice, 0, 0, geometry.pieces);
  return geometry;
}

}  // namespace wavecheck::kernels::indexing
