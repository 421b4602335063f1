// Lets the benchmarks call a kernel module on memory of their own, with none of a run's poison and
// guards. wavecheck/bench/module.py makes the requests.
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "harness/case/case_json.hpp"
#include "harness/targets/module_target.hpp"

namespace wavecheck {
namespace {

class Lent final : public Buffer {
 public:
  explicit Lent(std::uintptr_t address) : data_(reinterpret_cast<std::byte*>(address)) {}
  [[nodiscard]] std::byte* data() const override { return data_; }
  void write(std::size_t /*at*/, std::span<const std::byte> /*bytes*/) override { std::abort(); }
  void read(std::size_t /*at*/, std::span<std::byte> /*bytes*/) const override { std::abort(); }

 private:
  std::byte* data_;
};

/// Results are given beforehand, as arguments are, and so is a tensor named workspace.
struct Given final : Allocator {
  DeviceTensors tensors;

  DeviceTensor allocate(const std::string& name, DType dtype, const Integers& shape,
                        const Integers& strides) override {
    const auto given = tensors.find(name);
    if (given == tensors.end()) throw std::invalid_argument("it wants the argument " + name);
    if (given->second.dtype != dtype || given->second.shape != shape ||
        strides != dense_strides(shape))
      throw std::invalid_argument("it wants another kind of tensor for " + name);
    return given->second;
  }

  DeviceTensor allocate_workspace(std::size_t bytes) override {
    constexpr std::size_t kAlignment = 256;
    DeviceTensor& rest = tensors.at("workspace");
    const DeviceTensor part = rest;
    rest.byte_offset += (bytes + kAlignment - 1) / kAlignment * kAlignment;
    if (std::cmp_greater(rest.byte_offset, rest.shape.front()))
      throw std::length_error("it wants more workspace");
    return part;
  }
};

int call(const Json& request) {
  const std::unique_ptr<Target> target =
      load_module_target(request.at("library").get<std::string>());
  Case subject;
  subject.op = request.at("op");
  const Pass pass = request.at("backward") ? Pass::backward : Pass::forward;
  const auto support = target->operators().find(subject.op);
  if (support == target->operators().end() ||
      (pass == Pass::backward && !support->second.has_backward))
    throw std::invalid_argument("it has no such operator and pass");
  for (const auto& [name, value] : request.at("values").items())
    subject.attributes[name] = read_value(value);
  Given given;
  for (const auto& [name, each] : request.at("tensors").items()) {
    given.tensors[name] = {std::make_shared<Lent>(each.at(0)), 0,
                           dtype_named(each.at(1).get<std::string>()), each.at(2), each.at(3)};
  }
  auto* stream = reinterpret_cast<void*>(request.at("stream").get<std::uintptr_t>());
  return target->call({subject, pass, given.tensors, given, stream}).status;
}

}  // namespace

/// Returns what went wrong, or an empty text.
extern "C" const char* wavecheck_bench_call(const char* request) {
  static std::string trouble;
  try {
    const int status = call(parse_json(request));
    trouble = status == 0 ? "" : "it returned error " + std::to_string(status);
  } catch (const std::exception& thrown) {
    trouble = thrown.what();
  }
  return trouble.c_str();
}

}  // namespace wavecheck
