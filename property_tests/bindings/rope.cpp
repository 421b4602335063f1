// Offers the five RoPE kernels to the harness.
#include "kernels/rope/rope.hpp"

#include <array>
#include <cstdint>

#include "property_tests/bindings/convert.hpp"

namespace wavecheck::bindings {
namespace {

using kernels::Direction;

kernels::Tensor argument(const module::Call& call, const char* name) {
  return tensor_of(call.input(name));
}

kernels::RopeOptions options_of(const module::Call& call) {
  return {call.integer("style") == 0 ? kernels::RopeStyle::neox : kernels::RopeStyle::gptj,
          call.integer("reuse_freqs") != 0, call.integer("nope_first") != 0};
}

/// The kernels write through any strides, so transpose_output_memory only changes the allocation.
kernels::Tensor allocate_sbhd(module::Call& call, const module::Tensor& in, Direction direction) {
  const std::int64_t s = in.sizes[0];
  const std::int64_t h = in.sizes[2];
  const std::int64_t d = in.sizes[3];
  const std::array<std::int64_t, 4> batch_major{h * d, s * h * d, d, 1};
  const bool transpose = call.integer("transpose_output_memory") != 0;
  return tensor_of(allocate_result(call, in, direction, transpose ? batch_major.data() : nullptr));
}

hipError_t run_rope(module::Call& call, Direction direction) {
  const module::Tensor in = source_of(call, "t", direction);
  const kernels::Tensor out = allocate_sbhd(call, in, direction);
  return kernels::rope(tensor_of(in), argument(call, "freqs"), out, options_of(call), direction,
                       stream_of(call));
}

hipError_t run_rope_cached(module::Call& call, Direction direction) {
  const module::Tensor in = source_of(call, "t", direction);
  const kernels::Tensor out = allocate_sbhd(call, in, direction);
  return kernels::rope_cached(tensor_of(in), {argument(call, "cos"), argument(call, "sin")}, out,
                              options_of(call), direction, stream_of(call));
}

hipError_t run_rope_thd(module::Call& call, Direction direction) {
  const module::Tensor in = source_of(call, "t", direction);
  const kernels::Tensor out = tensor_of(allocate_result(call, in, direction));
  return kernels::rope_thd(tensor_of(in), argument(call, "cu_seqlens"), argument(call, "freqs"),
                           out, options_of(call), direction, stream_of(call));
}

hipError_t run_rope_2d(module::Call& call, Direction direction) {
  const module::Tensor in = source_of(call, "t", direction);
  const kernels::Tensor out = tensor_of(allocate_result(call, in, direction));
  const kernels::RopeImage image{call.integer("img_h"),
                                 call.integer("img_w"),
                                 {argument(call, "cos_h"), argument(call, "sin_h")},
                                 {argument(call, "cos_w"), argument(call, "sin_w")}};
  return kernels::rope_2d(tensor_of(in), image, out, direction, stream_of(call));
}

/// Only the forward call is in place: a gradient may be expanded, and is not ours to overwrite.
hipError_t run_curope(module::Call& call, Direction direction) {
  const module::Tensor in = source_of(call, "tokens", direction);
  module::Tensor out = in;
  if (direction == Direction::forward) {
    call.output_in_place("y", "tokens");
  } else {
    out = allocate_result(call, in, direction);
  }
  return kernels::curope(tensor_of(in), argument(call, "positions"),
                         {call.real("base"), call.real("f0")}, tensor_of(out), direction,
                         stream_of(call));
}

constexpr const char* kDtypes = "fp32,fp16,bf16";
constexpr const char* kThdOptions = "style,reuse_freqs,nope_first";
constexpr const char* kSbhdOptions = "style,reuse_freqs,nope_first,transpose_output_memory";

const module::Registration kRope(bind<run_rope>("rope", kSbhdOptions, kDtypes));
const module::Registration kCached(bind<run_rope_cached>("rope_cached", kSbhdOptions, kDtypes));
const module::Registration kThd(bind<run_rope_thd>("rope_thd", kThdOptions, kDtypes));
const module::Registration kImage(bind<run_rope_2d>("rope_2d", "", kDtypes));
const module::Registration kCurope(bind<run_curope>("curope", "", kDtypes));

}  // namespace
}  // namespace wavecheck::bindings
