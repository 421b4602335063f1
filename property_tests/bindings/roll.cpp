// Offers the roll kernel to the harness.
#include "kernels/roll/roll.hpp"

#include <cstdint>
#include <vector>

#include "property_tests/bindings/convert.hpp"

namespace wavecheck::bindings {
namespace {

std::vector<std::int64_t> list_of(const module::Call& call, const char* name) {
  const module::Integers list = call.integers(name);
  return {list.data, list.data + list.size};
}

hipError_t run_roll(module::Call& call, kernels::Direction direction) {
  const module::Tensor in = source_of(call, "x", direction);
  kernels::RollArguments arguments;
  arguments.in = in.data;
  arguments.layout = layout_of(in);
  arguments.element_bytes = static_cast<std::int64_t>(size_of(in.dtype));
  arguments.out = allocate_result(call, in, direction).data;
  arguments.shifts = list_of(call, "shifts");
  arguments.dims = list_of(call, "dims");
  return kernels::roll(arguments, direction, stream_of(call));
}

const module::Registration kRoll(bind<run_roll>("roll", "", nullptr));

}  // namespace
}  // namespace wavecheck::bindings
