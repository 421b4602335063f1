// Along an axis of extent n, y[i] = x[(i - shift) mod n]. The gradient rolls the other way.
#include "references/elementwise.hpp"
#include "references/formula.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace references {
namespace {

/// Where the element at `index` comes from. One loop costs a fraction of libtorch's `remainder`.
at::Tensor source(const at::Tensor& index, std::int64_t shift, std::int64_t extent, Pass pass) {
  const std::int64_t reduced = shift % extent;  // So that negating it cannot overflow.
  const std::int64_t back = ((pass == Pass::forward ? reduced : -reduced) + extent) % extent;
  return mapped(index, [=](std::int64_t i) { return i - back + (i < back ? extent : 0); });
}

Elements roll(Arguments& arguments, Pass pass, const Coordinates& where) {
  const Integers& shape = arguments.subject().tensor("x").shape;
  const Integers& shifts = arguments.subject().list("shifts");
  const Integers& dims = arguments.subject().list("dims");
  const char* const input = pass == Pass::forward ? "x" : "grad";
  // With no axes, the tensor rolls as one row in row-major order.
  if (dims.empty() && !where.empty()) {
    at::Tensor index = where.front();
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
      index = where[axis].add(index, shape[axis]);
    return {arguments.at_flat(input, source(index, shifts.front(), element_count(shape), pass))};
  }
  Coordinates from = where;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const std::size_t axis = dims[i] < 0 ? dims[i] + shape.size() : dims[i];
    from[axis] = source(from[axis], shifts[i], shape[axis], pass);
  }
  return {arguments.at(input, from)};
}

}  // namespace
}  // namespace references

std::shared_ptr<const Oracle> roll_reference() {
  return references::pointwise_reference(references::roll);
}

}  // namespace wavecheck
