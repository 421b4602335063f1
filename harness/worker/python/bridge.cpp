#include "harness/worker/python/bridge.hpp"

#include <ATen/core/dispatch/Dispatcher.h>

#include "harness/base/errors.hpp"
#include "references/conversions.hpp"

namespace wavecheck::python {
namespace {

[[noreturn]] void throw_error(const Json& fields) {
  const std::string error = fields.at("error");
  const std::string message = fields.at("message");
  if (error == "UsageError") throw UsageError(message);
  if (error == "Unsupported") throw Unsupported(message);
  if (error == "Unavailable") throw Unavailable(message);
  if (error == "Failure") throw Failure(fields.at("kind"), fields.at("site"), message);
  throw std::runtime_error(message);
}

/// An ordered object copies all that it holds whenever it grows.
Json roomy_object() {
  constexpr std::size_t kRoom = 16;
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(kRoom);
  return json;
}

}  // namespace

Answer<TorchTensors> ask_torch(std::string_view what, Json fields, const TorchTensors& tensors) {
  start_interpreter();
  static const c10::OperatorHandle handler =
      c10::Dispatcher::singleton().findSchemaOrThrow("wavecheck::ask", "");
  Json& names = fields["names"] = Json::array();
  c10::List<at::Tensor> list;
  for (const auto& [name, tensor] : tensors) {
    names.push_back(name);
    list.push_back(tensor);
  }
  torch::jit::Stack stack{std::string(what), json_text(fields), std::move(list)};
  handler.callBoxed(stack);

  Answer<TorchTensors> answer{parse_json(stack.at(0).toStringRef()), {}};
  if (answer.fields.contains("error")) throw_error(answer.fields);
  for (const at::Tensor& tensor : stack.at(1).toTensorVector()) {
    const std::string name = answer.fields.at("names").at(answer.tensors.size());
    answer.tensors.emplace(name, tensor);
  }
  return answer;
}

Answer<HostTensors> ask(std::string_view what, Json fields, const HostTensors& tensors) {
  TorchTensors given;
  for (const auto& [name, tensor] : tensors) given[name] = references::torch_copy(tensor);
  Answer<TorchTensors> answer = ask_torch(what, std::move(fields), given);
  HostTensors returned;
  for (const auto& [name, tensor] : answer.tensors) returned[name] = references::host_copy(tensor);
  return {std::move(answer.fields), std::move(returned)};
}

Json pass_fields(const Signature& signature, const Case& subject, Pass pass) {
  Json values = roomy_object();
  for (const Values* group : {&subject.dims, &subject.attributes}) {
    for (const auto& [name, value] : *group)
      values[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  Json results = Json::object();
  for (const ResultParameter& result : signature.results) {
    if (result.is_in(subject)) results[result.name] = result.of;
  }
  Json fields = roomy_object();
  fields["op"] = subject.op;
  fields["literal"] = subject.literal;
  fields["seed"] = subject.data_seed;
  fields["values"] = std::move(values);
  fields["results"] = std::move(results);
  if (pass == Pass::forward) return fields;
  for (const ResultParameter& gradient : signature.gradients) {
    if (gradient.is_in(subject)) fields["gradients"][gradient.name] = gradient.of;
  }
  for (const TensorParameter& tensor : signature.tensors) {
    if (!tensor.gradient_of.empty() && fields["results"].contains(tensor.gradient_of))
      fields["upstream"][tensor.gradient_of] = tensor.name;
  }
  return fields;
}

}  // namespace wavecheck::python
