// A device that is plain host memory with no bounds checks, like a GPU, and a target that answers
// from the reference. A test spoils its answers in one way, and sees which property notices.
#pragma once

#include <cstring>
#include <functional>

#include "harness/case/numeric.hpp"
#include "harness/trial/execution.hpp"
#include "harness/trial/expected.hpp"

namespace wavecheck {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(std::size_t size) : bytes_(std::make_unique<std::byte[]>(size)) {}
  [[nodiscard]] std::byte* data() const override { return bytes_.get(); }
  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    std::memcpy(data() + offset, bytes.data(), bytes.size());
  }
  void read(std::size_t offset, std::span<std::byte> bytes) const override {
    std::memcpy(bytes.data(), data() + offset, bytes.size());
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

class HostDevice final : public Device {
 public:
  std::size_t free = std::size_t{1} << 30U;

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::size_t free_bytes() const override { return free; }
  std::unique_ptr<Buffer> allocate(std::size_t size, const std::string&) override {
    return std::make_unique<HostBuffer>(size);
  }
  std::unique_ptr<Buffer> allocate_sparse(std::size_t size, std::span<const ByteRange>,
                                          const std::string& label) override {
    return allocate(size, label);
  }
  std::unique_ptr<Buffer> allocate_sampled(std::size_t size, Filler,
                                           const std::string& label) override {
    return allocate(size, label);
  }
  [[nodiscard]] void* stream() const override { return nullptr; }
  void begin(const Conditions&) override {}
  std::vector<LaunchShape> finish(int) override { return {}; }
  [[nodiscard]] bool healthy() const override { return true; }

 private:
  DeviceInfo info_;
};

/// A result before it is stored.
struct Answer {
  DType dtype;
  Integers shape;
  Integers strides;
  std::vector<double> values;
};

class ReferenceTarget final : public Target {
 public:
  Support support{{"style", "transpose_output_memory"}, std::nullopt, true, true};
  std::function<void(const Request&, Answer&)> spoil_answer = [](const Request&, Answer&) {};
  std::function<void(const Request&, const DeviceTensor&)> spoil_memory =
      [](const Request&, const DeviceTensor&) {};

  [[nodiscard]] const std::map<std::string, Support>& operators() const override {
    for (const Operator& op : wavecheck::operators()) operators_[op.signature.name] = support;
    return operators_;
  }

  Reply call(const Request& request) override {
    const Operator& op = operator_named(request.subject.op);
    const ResultParameter& parameter = op.signature.results_of(request.pass).front();
    HostTensors inputs;
    for (const auto& [name, tensor] : request.inputs) inputs[name] = download(tensor);
    Estimate estimate =
        op.oracle->estimate({op.signature, request.subject, request.pass, DType::f32}, inputs)
            .front();
    Answer answer{dtype_of(parameter.type, request.subject), estimate.shape,
                  dense_strides(estimate.shape),
                  estimate.bits ? estimate.bits->widened() : estimate.value};
    spoil_answer(request, answer);

    const DeviceTensor result =
        request.allocator.allocate(parameter.name, answer.dtype, answer.shape, answer.strides);
    const HostTensor values(answer.dtype, answer.shape, answer.values);
    const Contents contents = contents_of(values, answer.strides);
    for (const ByteRange& range : occupied_ranges(result)) {
      walk(result, contents.weights, range, [&](const ElementRun& run) {
        contents.store(run,
                       result.buffer->data() + range.offset + run.offset * size_of(answer.dtype));
      });
    }
    spoil_memory(request, result);
    return {{{parameter.name, result}}};
  }

 private:
  mutable std::map<std::string, Support> operators_;
};

}  // namespace wavecheck
