#include "harness/targets/module_target.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <sstream>

#include <cstring>
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/targets/module.hpp"

namespace wavecheck {
namespace {

std::vector<std::string> split_names(const char* list) {
  std::string text = list == nullptr ? "" : list;
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

Support support_of(const module::Binding& binding) {
  Support support{.options = split_names(binding.options),
                  .dtypes = std::nullopt,
                  .has_backward = binding.backward != nullptr,
                  .bit_exact = binding.bit_exact,
                  .rounds_each_step = binding.rounds_each_step,
                  .validates = binding.validates,
                  .default_stream = binding.default_stream,
                  .flushes_subnormals = binding.flushes_subnormals,
                  .rounds_once = binding.rounds_once,
                  .finite_inputs = binding.finite_inputs,
                  .propagates_nan = binding.propagates_nan,
                  .sees_updates = binding.sees_updates,
                  .current_device_only = true,
                  .capturable = binding.capturable,
                  .owes_gradient = binding.backward != nullptr};
  for (const std::string& entry : split_names(binding.layouts)) {
    const std::size_t sign = entry.find('=');
    const bool is_for_all = sign == std::string::npos;
    support.layouts[is_for_all ? "*" : entry.substr(0, sign)].push_back(
        static_cast<Demand>(index_of_name("layout demand", entry.substr(is_for_all ? 0 : sign + 1),
                                          enum_names(Demand{}))));
  }
  if (binding.dtypes != nullptr) {
    support.dtypes.emplace();
    for (const auto& name : split_names(binding.dtypes))
      support.dtypes->push_back(dtype_named(name));
  }
  for (const std::string& pair : split_names(binding.forms)) {
    const std::size_t sign = pair.find('=');
    if (sign == std::string::npos)
      throw UsageError("a binding's forms are RESULT=FORM, not " + printable(pair));
    support.forms[pair.substr(0, sign)] = pair.substr(sign + 1);
  }
  return support;
}

module::Tensor plain_view(const DeviceTensor& tensor) {
  module::Tensor view{tensor.data(), tensor.dtype, static_cast<int>(tensor.shape.size())};
  std::ranges::copy(tensor.shape, view.sizes.begin());
  std::ranges::copy(tensor.strides, view.strides.begin());
  return view;
}

class ModuleCall final : public module::Call {
 public:
  explicit ModuleCall(const Request& request) : request_(request) {}

  [[nodiscard]] bool has_input(const char* name) const override {
    return request_.inputs.contains(name);
  }
  [[nodiscard]] module::Tensor input(const char* name) const override {
    return plain_view(device_input(name));
  }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    return request_.subject.integer(name);
  }
  [[nodiscard]] double real(const char* name) const override { return request_.subject.real(name); }
  [[nodiscard]] module::Integers integers(const char* name) const override {
    const Integers& list = request_.subject.list(name);
    return {list.data(), list.size()};
  }

  module::Tensor output(const char* name, DType dtype, int rank, const std::int64_t* sizes,
                        const std::int64_t* strides) override {
    if (rank < 0 || rank > module::kMaxRank) {
      throw std::invalid_argument(fmt::format("the result '{}' has rank {}", name, rank));
    }
    const Integers shape(sizes, sizes + rank);
    const Integers steps =
        strides == nullptr ? dense_strides(shape) : Integers(strides, strides + rank);
    return plain_view(results_[name] = request_.allocator.allocate(name, dtype, shape, steps));
  }
  void output_in_place(const char* name, const char* input) override {
    results_[name] = device_input(input);
  }
  void* workspace(std::size_t bytes) override {
    return request_.allocator.allocate_workspace(bytes).data();
  }
  [[nodiscard]] void* stream() const override { return request_.stream; }

  DeviceTensors take_results() { return std::move(results_); }

 private:
  [[nodiscard]] const DeviceTensor& device_input(const char* name) const {
    const auto found = request_.inputs.find(name);
    if (found != request_.inputs.end()) return found->second;
    throw unknown_name("tensor", name, names_of(request_.subject.tensors));
  }

  const Request& request_;
  DeviceTensors results_;
};

class ModuleTarget final : public Target {
 public:
  explicit ModuleTarget(std::span<const module::Binding> bindings) {
    for (const module::Binding& binding : bindings) {
      if (binding.op == nullptr || binding.forward == nullptr) {
        throw UsageError("a binding of the target lacks its operator's name or a forward function");
      }
      if (!bindings_.emplace(binding.op, binding).second) {
        throw UsageError("the target has two bindings for " + printable(binding.op));
      }
      operators_[binding.op] = support_of(binding);
    }
  }

  [[nodiscard]] const std::map<std::string, Support>& operators() const override {
    return operators_;
  }

  Reply call(const Request& request) override {
    const module::Binding& binding = bindings_.at(request.subject.op);
    ModuleCall call(request);
    const int status = (request.pass == Pass::forward ? binding.forward : binding.backward)(call);
    return {call.take_results(), status};
  }

 private:
  std::map<std::string, module::Binding> bindings_;
  std::map<std::string, Support> operators_;
};

}  // namespace

std::unique_ptr<Target> load_module_target(const std::filesystem::path& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): a worker loads its target before it starts a thread.
    throw UsageError("cannot load the target: " + printable(dlerror()));
  }
  std::size_t count = 0;
  std::size_t size = offsetof(module::Binding, layouts);  // Where the first version's ends.
  const void* first = nullptr;
  if (void* list = dlsym(library, "wavecheck_bindings_v2")) {
    first = reinterpret_cast<decltype(&wavecheck_bindings_v2)>(list)(&count, &size);
  } else if (void* first_list = dlsym(library, "wavecheck_bindings_v1")) {
    first = reinterpret_cast<const module::Binding* (*)(std::size_t*)>(first_list)(&count);
  } else {
    throw UsageError(printable(file.string()) +
                     " is not a kernel module: see docs/reference/extending.md");
  }
  if (size > sizeof(module::Binding))
    throw UsageError(printable(file.string()) + " was built with a later release of wavecheck");
  std::vector<module::Binding> bindings(count);
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(static_cast<void*>(&bindings[i]), static_cast<const std::byte*>(first) + i * size,
                size);
  return std::make_unique<ModuleTarget>(bindings);
}

}  // namespace wavecheck
