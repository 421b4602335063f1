// A device that is plain host memory with no bounds checks, like a GPU, and a target that answers
// from the reference. A test spoils its answers in one way, and sees which property notices.
#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <functional>

#include "harness/case/numeric.hpp"
#include "harness/check/execution.hpp"
#include "harness/check/properties/property.hpp"
#include "harness/check/trial.hpp"
#include "harness/tests/support/cases.hpp"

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
  double cost = 1;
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
  /// What a test has set, once the call has run.
  Cost measure(const std::function<int()>& call) override {
    call();
    return {cost};
  }
  [[nodiscard]] bool healthy() const override { return true; }

 private:
  DeviceInfo info_{.product = "host", .flavor = "", .runtime = "", .filling_bits = 10};
};

/// A result before it is stored.
struct Answer {
  std::string name;
  DType dtype;
  Integers shape;
  Integers strides;
  std::vector<double> values;
  std::string over;  ///< The input that it overwrites, if any.
};

class ReferenceTarget final : public Target {
 public:
  Support support{{"style", "transpose_output_memory"}, std::nullopt, true, true};
  std::function<void(const Request&, HostTensors&)> inspect = [](const Request&, HostTensors&) {};
  std::function<void(const Request&, Answer&)> spoil_answer = [](const Request&, Answer&) {};
  std::function<void(const Request&, const DeviceTensor&)> spoil_memory =
      [](const Request&, const DeviceTensor&) {};

  [[nodiscard]] const std::map<std::string, Support>& operators() const override {
    for (const Operator& op : wavecheck::operators()) operators_[op.signature.name] = support;
    return operators_;
  }

  Reply call(const Request& request) override {
    const Operator& op = operator_named(request.subject.op);
    HostTensors inputs;
    for (const auto& [name, tensor] : request.inputs) inputs[name] = download(tensor);
    inspect(request, inputs);
    Reply reply;
    for (const Estimate& estimate :
         op.oracle->estimate({op.signature, request.subject, request.pass, DType::f32}, inputs)) {
      const ResultParameter& parameter =
          op.signature.results_of(request.pass)[reply.results.size()];
      Answer answer{parameter.name,
                    dtype_of(parameter.type, request.subject),
                    estimate.shape,
                    dense_strides(estimate.shape),
                    estimate.bits ? estimate.bits->widened() : estimate.value,
                    request.pass == Pass::forward ? parameter.of : ""};
      spoil_answer(request, answer);
      spoil_memory(request, reply.results[parameter.name] = store(request, answer));
    }
    return reply;
  }

 private:
  static DeviceTensor store(const Request& request, const Answer& answer) {
    DeviceTensor result =
        answer.over.empty()
            ? request.allocator.allocate(answer.name, answer.dtype, answer.shape, answer.strides)
            : request.inputs.at(answer.over);
    const HostTensor values(answer.dtype, answer.shape, answer.values);
    const Contents contents = contents_of(values, result.strides);
    for (const ByteRange& range : occupied_ranges(result)) {
      walk(result, contents.weights, range, [&](const ElementRun& run) {
        contents.store(run,
                       result.buffer->data() + range.offset + run.offset * size_of(answer.dtype));
      });
    }
    return result;
  }

  mutable std::map<std::string, Support> operators_;
};

class Properties : public testing::Test {
 protected:
  static Case rope(const std::string& keys = R"("data_seed":0)") {
    return case_of("rope_cached",
                   R"("dims":{"s":3,"b":2,"h":2,"pairs":4,"rest":2,"spare":1},)" + keys);
  }
  static Case stepped_rope() { return rope(R"("tensors":{"t":{"axes":[{},{},{},{"step":2}]}})"); }
  static Case roll(const std::string& keys) {
    return case_of("roll", R"("attributes":{"dims":[0,1],"shifts":[1,-2]},)" + keys);
  }

  Verdict check(const Case& subject, const std::vector<std::string>& selected = {}) {
    return check_case({device, target, {}}, operator_named(subject.op), subject, selected,
                      [](const std::string&, Pass) {});
  }
  /// "property/kind", or "none".
  std::string failure(const Case& subject, const std::vector<std::string>& selected = {}) {
    last = check(subject, selected);
    return last.outcome == Outcome::failed ? last.property + "/" + last.kind : "none";
  }
  void spoil(Pass pass, const std::function<void(Answer&)>& change) {
    target.spoil_answer = [=](const Request& request, Answer& answer) {
      if (request.pass == pass) change(answer);
    };
  }
  /// Overwrites the fp32 element at `offset` from the first of an input, or else of the result.
  void poke(const std::string& input, std::int64_t offset) {
    target.spoil_memory = [=](const Request& request, const DeviceTensor& result) {
      std::memset((input.empty() ? result : request.inputs.at(input)).data() + 4 * offset, 0, 4);
    };
  }

  HostDevice device;
  ReferenceTarget target;
  Verdict last;
};

}  // namespace wavecheck
