// Along an axis of extent n, y[i] = x[(i - shift) mod n]. The gradient rolls the other way.
#include "references/pointwise.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace references {
namespace {

/// Where the element at `index` comes from.
at::Tensor source(const at::Tensor& index, std::int64_t shift, std::int64_t extent, Pass pass) {
  const std::int64_t reduced = shift % extent;  // So that negating it cannot overflow.
  return (pass == Pass::forward ? index - reduced : index + reduced).remainder(extent);
}

/// With no axes, the tensor rolls as one row in row-major order.
Coordinates flat_source(Coordinates where, const Integers& shape, std::int64_t shift, Pass pass) {
  if (where.empty()) return where;
  at::Tensor index = where.front();
  for (std::size_t axis = 1; axis < shape.size(); ++axis) index = index * shape[axis] + where[axis];
  index = source(index, shift, element_count(shape), pass);
  for (std::size_t axis = shape.size(); --axis > 0;) {
    const at::Tensor outer = index.div(shape[axis], "trunc");
    where[axis] = index.sub_(outer, shape[axis]);
    index = outer;
  }
  where.front() = index;
  return where;
}

Elements roll(Arguments& arguments, Pass pass, const Coordinates& where) {
  const Integers& shape = arguments.subject().tensor("x").shape;
  const Integers& shifts = arguments.subject().list("shifts");
  const Integers& dims = arguments.subject().list("dims");
  Coordinates from = dims.empty() ? flat_source(where, shape, shifts.front(), pass) : where;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::size_t axis = dims[i] < 0 ? dims[i] + shape.size() : dims[i];
    from[axis] = source(from[axis], shifts[i], shape[axis], pass);
  }
  return {arguments.at(pass == Pass::forward ? "x" : "grad", from)};
}

}  // namespace
}  // namespace references

std::shared_ptr<const Oracle> roll_reference() {
  return references::pointwise_reference(references::roll);
}

}  // namespace wavecheck
