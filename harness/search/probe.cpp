#include "harness/search/probe.hpp"

#include <deque>

#include "harness/case/data.hpp"

namespace wavecheck {
namespace {

/// The tensors of one probe.
class ProbeTensors final : public Allocator {
 public:
  ProbeTensors(const Bench& bench, const Signature& signature, const Case& subject, Depth depth)
      : device_(bench.device) {
    if (depth == Depth::whole || signature.prepare) values_ = make_inputs(signature, subject);
    // Python may compute on the host what it would leave to a library on a GPU.
    const bool is_read = depth != Depth::none || bench.target.compiles();
    for (const TensorSpec& tensor : subject.tensors) {
      // Host code may well follow offsets and indices.
      if (!values_.contains(tensor.name) && !is_floating(tensor.dtype))
        values_[tensor.name] = make_input(signature, subject, tensor.name);
      inputs_[tensor.name] =
          values_.contains(tensor.name) ? filled(tensor) : blank(tensor, is_read);
    }
  }

  [[nodiscard]] DeviceTensors inputs(const Signature& signature, Pass pass) const {
    DeviceTensors given = inputs_;
    std::erase_if(given, [&](const auto& input) { return !signature.is_given(input.first, pass); });
    return given;
  }

  DeviceTensor allocate(const std::string& name, DType dtype, const Integers& shape,
                        const Integers& strides) override {
    const std::size_t bytes = span_of(shape, strides) * size_of(dtype);
    return {held_.emplace_back(device_.allocate(bytes, name)), 0, dtype, shape, strides};
  }

  DeviceTensor allocate_workspace(std::size_t bytes) override {
    return allocate("workspace", DType::u8, {static_cast<std::int64_t>(bytes)}, {1});
  }

 private:
  DeviceTensor filled(const TensorSpec& tensor) {
    const Placement::Plan plan{.name = tensor.name,
                               .dtype = tensor.dtype,
                               .shape = tensor.shape,
                               .strides = strides_of(tensor.layout, tensor.shape),
                               .offset = tensor.layout.offset,
                               .watched = false};
    return placements_
        .emplace_back(device_, plan, contents_of(values_.at(tensor.name), plan.strides))
        .tensor();
  }

  DeviceTensor blank(const TensorSpec& tensor, bool is_read) {
    const Integers strides = strides_of(tensor.layout, tensor.shape);
    const std::size_t offset = tensor.layout.offset * size_of(tensor.dtype);
    const std::size_t bytes = offset + span_of(tensor.shape, strides) * size_of(tensor.dtype);
    const std::shared_ptr<Buffer> buffer = device_.allocate(bytes, tensor.name);
    if (is_read && bytes > 0) buffer->fill(0, bytes, std::byte{0});
    return {buffer, offset, tensor.dtype, tensor.shape, strides};
  }

  Device& device_;
  HostTensors values_;
  std::deque<Placement> placements_;
  DeviceTensors inputs_;
  std::vector<std::shared_ptr<Buffer>> held_;  ///< Until the work that was queued has ended.
};

template <typename Call>
Footprint::Ending ending_of(const Call& call) {
  try {
    call();
    return Footprint::Ending::returned;
  } catch (const WrongTarget&) {
    throw;
  } catch (const Unavailable&) {
    return Footprint::Ending::declined;
  } catch (const std::exception&) {
    return Footprint::Ending::failed;
  }
}

}  // namespace

Footprint probe_target(const Bench& bench, const Signature& signature, Case subject, Depth depth) {
  // As in a timed case, what a Python target allocates for a large one is not poisoned.
  constexpr std::int64_t kMostPoisoned = 1 << 12;
  Device& device = bench.device;
  auto& recording = dynamic_cast<LaunchRecording&>(device);
  const Support& support = bench.target.operators().at(subject.op);
  const Conditions conditions{.limits = bench.setup.limits,
                              .runtime = bench.setup.runtime,
                              .schedule_seed = subject.schedule_seed,
                              .scrutiny = Scrutiny::light};
  Footprint footprint;
  device.begin(conditions);
  std::optional<ProbeTensors> tensors;
  try {
    tensors.emplace(bench, signature, subject, depth);
  } catch (const Unavailable&) {
    footprint.add({}, Pass::forward, Footprint::Ending::declined);
    return footprint;
  }
  const bool has_both = support.has_backward && has_backward(signature, subject);
  if (subject.largest_count() > kMostPoisoned) subject.strength = Strength::timed;
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    if (pass == Pass::backward && (!has_both || footprint.ending != Footprint::Ending::returned))
      break;
    const DeviceTensors inputs = tensors->inputs(signature, pass);
    if (support.default_stream) device.synchronize();
    recording.start_recording(depth);
    device.begin(conditions);
    Reply reply;
    const Footprint::Ending called = ending_of([&] {
      void* stream = support.default_stream ? nullptr : device.stream();
      reply = bench.target.call(
          {subject, pass, inputs, *tensors, stream, &signature, result_poison(Round::first)});
    });
    const Footprint::Ending finished = ending_of([&] { device.finish(reply.status); });
    footprint.add(recording.stop_recording(), pass, std::max(called, finished));
  }
  return footprint;
}

}  // namespace wavecheck
