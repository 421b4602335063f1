// With the indexed axes moved to the front and flattened, dst is a matrix of rows, and
//
//   y[r] = dst[r] + the sum of values[i] over every i whose indices name row r.
//
// docs/internals/bounds.md derives the bound.
#include <ATen/ops/arange.h>
#include <ATen/ops/bincount.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "references/formula.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace references {
namespace {

std::string index_name(std::int64_t axis) {
  return "index" + std::to_string(axis);
}

Integers indexed_axes(const Case& subject) {
  Integers axes;
  for (std::int64_t axis = 0; axis < std::ssize(subject.tensor("dst").shape); ++axis) {
    if (std::ranges::count(subject.tensors, index_name(axis), &TensorSpec::name) > 0) {
      axes.push_back(axis);
    }
  }
  return axes;
}

/// The row that each position of the broadcast indices names.
at::Tensor named_rows(Arguments& arguments, const Integers& axes) {
  at::Tensor rows = at::zeros({}, at::kLong);
  for (const std::int64_t axis : axes) {
    const std::int64_t extent = arguments.tensor("dst").size(axis);
    const at::Tensor& index = arguments.tensor(index_name(axis));
    rows = rows * extent + index.where(index >= 0, index + extent);
  }
  return rows;
}

/// The values as a matrix, with a slice for each position of the indices. They broadcast to a shape
/// in which the indices' axes replace the indexed ones if those are adjacent, and else come first.
at::Tensor sent_slices(const at::Tensor& values, const Integers& axes, const at::Tensor& rows,
                       const Integers& slice) {
  const bool adjacent = axes.back() - axes.front() + 1 == std::ssize(axes);
  const std::int64_t place = adjacent ? axes.front() : 0;
  Integers shape = slice;
  shape.insert(shape.begin() + place, rows.sizes().begin(), rows.sizes().end());
  return values.expand(shape)
      .movedim(consecutive(place, rows.dim()), consecutive(0, rows.dim()))
      .reshape({rows.numel(), element_count(slice)});
}

Results index_put(Arguments& arguments, Pass /*pass*/) {
  const at::Tensor& dst = arguments.tensor("dst");
  if (dst.numel() == 0) return {{"y", {dst}}};
  const Integers axes = indexed_axes(arguments.subject());
  const Integers front = consecutive(0, std::ssize(axes));
  const at::Tensor moved = dst.movedim(axes, front);
  const Integers slice = moved.sizes().slice(axes.size()).vec();
  at::Tensor old = moved.reshape({-1, element_count(slice)});

  const at::Tensor rows = named_rows(arguments, axes);
  at::Tensor sent = sent_slices(arguments.tensor("values"), axes, rows, slice);
  at::Tensor places;
  if (const std::int64_t height = std::max(old.size(0), sent.size(0));
      arguments.accepts_parts() && height * old.size(1) > kEnoughElements) {
    const at::Tensor columns = arguments.some_of(old.size(1), kEnoughElements / height);
    places = at::arange(dst.numel(), at::kLong).view(dst.sizes()).movedim(axes, front);
    places = places.reshape(old.sizes()).index_select(1, columns);
    old = old.index_select(1, columns);
    sent = sent.index_select(1, columns);
  }
  const at::Tensor row_list = rows.flatten();
  const at::Tensor run = at::bincount(row_list, {}, old.size(0)).unsqueeze(1);
  const at::Tensor magnitude = old.abs().index_add(0, row_list, sent.abs());
  const at::Tensor finite = magnitude.amax(1, true).isfinite();

  const auto like_dst = [&](const at::Tensor& matrix) {
    if (places.defined()) return matrix;
    return matrix.expand_as(old).reshape(moved.sizes()).movedim(front, axes);
  };
  return {{"y",
           {like_dst(old.index_add(0, row_list, sent)),
            like_dst(magnitude.where(finite, INFINITY).where(run > 0, 0)),
            like_dst(run),
            {},
            places}}};
}

}  // namespace
}  // namespace references

std::shared_ptr<const Oracle> index_put_reference() {
  return references::whole_reference(references::index_put);
}

}  // namespace wavecheck
