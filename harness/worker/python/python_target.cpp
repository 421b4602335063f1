#include "harness/worker/python/python_target.hpp"

#include <ATen/ops/from_blob.h>
#include <fmt/format.h>

#include "harness/base/errors.hpp"
#include "harness/case/records.hpp"
#include "harness/worker/python/bridge.hpp"
#include "harness/worker/python/declared_operator.hpp"
#include "harness/worker/python/tensor_memory.hpp"
#include "references/conversions.hpp"

namespace wavecheck::python {
namespace {

/// A tensor over the view's own memory, with the storage offset that its layout asks for.
at::Tensor lend(const DeviceTensor& view, std::int64_t offset, at::Device device) {
  std::byte* storage = view.data() - offset * size_of(view.dtype);
  at::Tensor lent =
      at::for_blob(storage, view.shape)
          .strides(view.strides)
          .storage_offset(offset)
          .deleter([buffer = view.buffer](void* /*data*/) {})  // A target may keep the tensor.
          .options(at::TensorOptions(device).dtype(references::scalar_type(view.dtype)))
          .target_device(device)
          .make_tensor();
  // PyTorch 2.6 counts the offset as bytes, and then refuses views of the tensor.
  if (lent.numel() > 0)
    lent.storage().set_nbytes((offset + span_of(view.shape, view.strides)) * size_of(view.dtype));
  return lent;
}

std::optional<TensorPlace> place_among(const DeviceTensors& inputs, const void* address) {
  for (const auto& [name, input] : inputs) {
    const std::ptrdiff_t offset = static_cast<const std::byte*>(address) - input.data();
    const auto size = static_cast<std::ptrdiff_t>(size_of(input.dtype));
    if (offset >= 0 && offset < span_of(input.shape, input.strides) * size)
      return TensorPlace{input.buffer, input.byte_offset + offset};
  }
  return std::nullopt;
}

class PythonTarget final : public Target {
 public:
  PythonTarget(Device& device, const DeviceName& name)
      : device_(device),
        // PyTorch for ROCm calls its devices cuda too.
        torch_device_(name.backend == "cpu"
                          ? at::Device(at::kCPU)
                          : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(name.index))) {}

  void load(const Json& fields) {
    Json loaded;
    // Tables that it makes as it is imported may go to kernels later.
    track(device_, {std::byte{0xff}, Strength::timed}, {},
          [&] { loaded = ask("load", fields).fields; });
    compiles_ = loaded.at("compiles");
    for (const Json& declaration : loaded.at("declared"))
      register_operator(declared_operator(declaration));
    for (const auto& [name, support] : loaded.at("supported").items())
      operators_[name] = declared_support(support);
  }

  [[nodiscard]] const std::map<std::string, Support>& operators() const override {
    return operators_;
  }

  [[nodiscard]] bool compiles() const override { return compiles_; }

  Reply call(const Request& request) override {
    Device& device = request.second_device != nullptr ? *request.second_device : device_;
    at::Device place = torch_device_;
    if (&device != &device_) place.set_index(static_cast<at::DeviceIndex>(device.info().ordinal));
    TorchTensors inputs;
    for (const auto& [name, view] : request.inputs)
      inputs[name] = lend(view, request.subject.tensor(name).layout.offset, place);
    Json fields = pass_fields(*request.signature, request.subject, request.pass);
    fields["stream"] = reinterpret_cast<std::uintptr_t>(request.stream);
    fields["schedule_seed"] = request.subject.schedule_seed;
    fields["against_fakes"] = request.against_fakes;
    if (&device != &device_) fields["index"] = device.info().ordinal;

    Reply reply;
    Answer<TorchTensors> answer;  // The results must be alive when the allocations close.
    const Allocations allocations = track(
        device, {request.poison, request.subject.strength, request.is_held}, reply.results, [&] {
          answer =
              ask_torch(&device == &device_ ? "call" : "call elsewhere", std::move(fields), inputs);
          reply.met_fakes = answer.fields.value("met_fakes", false);
          for (const auto& [name, tensor] : answer.tensors)
            reply.results[name] = take(name, tensor, request.inputs, place);
        });
    reply.verify = [allocations] { allocations.verify(); };
    return reply;
  }

 private:
  /// `work` fills in `results`.
  static Allocations track(Device& device, Allocations::Terms terms, const DeviceTensors& results,
                           const std::function<void()>& work) {
    Allocations allocations(device, terms);
    std::exception_ptr error;
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
    allocations.close(results);
    // A refusal of ours is no fault of the target's, whatever it made of the exception.
    if (!allocations.refusal().empty()) throw Unavailable(allocations.refusal());
    try {
      if (error) std::rethrow_exception(error);
    } catch (const UsageError& mistake) {
      throw WrongTarget(mistake.what());
    }
    return allocations;
  }

  DeviceTensor take(const std::string& name, at::Tensor tensor, const DeviceTensors& inputs,
                    at::Device home) {
    const std::optional<DType> dtype = references::dtype_for(tensor.scalar_type());
    if (!dtype)
      throw Failure("dtype", name,
                    fmt::format("{} is {}", name, c10::toString(tensor.scalar_type())));
    if (tensor.device() != home) {
      throw Failure("device", name,
                    fmt::format("{} is on {}, and the inputs are on {}", name,
                                tensor.device().str(), home.str()));
    }
    std::optional<TensorPlace> place = tensor.numel() == 0
                                           ? TensorPlace{device_.allocate(0, name)}
                                           : place_among(inputs, tensor.const_data_ptr());
    if (!place) place = find_tensor(tensor.const_data_ptr());
    if (!place) {  // Such as a NumPy array's memory.
      tensor = tensor.clone();
      place = find_tensor(tensor.const_data_ptr());
    }
    if (!place) throw Unavailable("PyTorch did not allocate " + name + " through the device");
    return {place->buffer, place->offset, *dtype, tensor.sizes().vec(), tensor.strides().vec()};
  }

  Device& device_;
  at::Device torch_device_;
  std::map<std::string, Support> operators_;
  bool compiles_ = true;
};

}  // namespace

void register_package_operators(const std::vector<std::string>& wanted) {
  const Json answer = ask("catalog", {{"wanted", wanted}}).fields;
  for (const Json& declaration : answer.at("declared"))
    register_operator(declared_operator(declaration));
}

std::unique_ptr<Target> load_python_target(const std::string& target, Device& device,
                                           const DeviceName& name,
                                           const std::filesystem::path& modules,
                                           const std::vector<std::string>& wanted,
                                           const std::function<void()>& announce) {
  // A process whose first target was refused may be offered another.
  static bool is_open = false;
  if (!is_open) {
    serve_tensors_from(device, name.backend);
    ask("open", {{"backend", name.backend},
                 {"architecture", name.target},
                 {"index", name.index},
                 {"wave_size", device.info().wave_size},
                 {"build", modules.parent_path().string()}});
    // Only now: importing OpInfo's table starts CUDA, after which its allocator cannot be swapped.
    register_package_operators(wanted);
    is_open = true;
  }
  announce();
  auto loaded = std::make_unique<PythonTarget>(device, name);
  loaded->load({{"target", target}, {"stream", reinterpret_cast<std::uintptr_t>(device.stream())}});
  return loaded;
}

Build python_build() {
  return Records::parse<Build>(ask("provenance", Json::object()).fields);
}

bool limit_variants(bool forgets, bool keeps_to_known) {
  return ask("variants", {{"forgets", forgets}, {"keeps_to_known", keeps_to_known}})
      .fields.at("needed_variant");
}

std::string tuned_configs() {
  return ask("configs", Json::object()).fields.at("configs");
}

std::string python_script(Trial& trial, const Verdict& verdict) {
  const Case& subject = trial.subject();
  Json fields = pass_fields(trial.signature(), subject, verdict.pass);
  fields["property"] = verdict.property;
  fields["kind"] = verdict.kind;
  fields["message"] = verdict.message;
  for (const ResultParameter& result : trial.signature().results_of(verdict.pass))
    fields["dtypes"][result.name] = name_of(dtype_of(result.type, subject));
  for (const TensorSpec& tensor : subject.tensors) {
    if (!trial.signature().is_given(tensor.name, verdict.pass)) continue;
    fields["layouts"][tensor.name] = {{"dtype", name_of(tensor.dtype)},
                                      {"shape", tensor.shape},
                                      {"strides", strides_of(tensor.layout, tensor.shape)},
                                      {"offset", tensor.layout.offset}};
  }
  HostTensors tensors = trial.inputs();
  try {
    for (const ResultParameter& result : trial.signature().results_of(verdict.pass)) {
      // What an operator with choices expects follows from a call, which may be what fails.
      if (subject.is_streamed() || trial.signature().has_choices()) break;
      if (!result.is_in(subject)) continue;
      const Expected& expected = trial.expected(verdict.pass, result);
      if (expected.places) break;
      const Integers& shape = expected.shape;
      tensors["expected." + result.name] =
          expected.bits ? *expected.bits : HostTensor(DType::f64, shape, expected.value);
      tensors["bound." + result.name] = expected.bits
                                            ? HostTensor(DType::f64, {})
                                            : HostTensor(DType::f64, shape, expected.tolerance);
    }
  } catch (const Unsupported&) {
    tensors = trial.inputs();  // With no reference, the script only makes the call.
  }
  return ask("emit", std::move(fields), tensors).fields.at("script");
}

}  // namespace wavecheck::python
