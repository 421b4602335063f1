// Lets Python call a kernel module on memory of its own, with none of a run's poison and guards.
// wavecheck/bench/module.py has the same structs.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "harness/targets/module.hpp"

namespace wavecheck::bench {

/// A tensor, a number or a list. Results are given beforehand, as arguments are.
struct Named {
  const char* name;
  module::Tensor tensor;
  double number;
  module::Integers list;
};

struct Arguments {
  const Named* named;
  std::size_t count;
  std::byte* workspace;
  std::size_t workspace_bytes;
  void* stream;
};

namespace {

class GivenCall final : public module::Call {
 public:
  explicit GivenCall(const Arguments& arguments) : arguments_(arguments) {}

  [[nodiscard]] bool has_input(const char* name) const override { return find(name) != nullptr; }
  [[nodiscard]] module::Tensor input(const char* name) const override { return at(name).tensor; }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    return static_cast<std::int64_t>(at(name).number);
  }
  [[nodiscard]] double real(const char* name) const override { return at(name).number; }
  [[nodiscard]] module::Integers integers(const char* name) const override { return at(name).list; }
  [[nodiscard]] void* stream() const override { return arguments_.stream; }

  module::Tensor output(const char* name, DType dtype, int rank, const std::int64_t* sizes,
                        const std::int64_t* strides) override {
    const module::Tensor& given = at(name).tensor;
    if (strides != nullptr || given.dtype != dtype || given.rank != rank ||
        !std::equal(sizes, sizes + rank, given.sizes.begin()))
      throw std::invalid_argument(std::string("it wants another kind of tensor for ") + name);
    return given;
  }
  void output_in_place(const char* /*name*/, const char* /*input*/) override {}

  void* workspace(std::size_t bytes) override {
    constexpr std::size_t kAlignment = 256;
    const std::size_t start = (used_ + kAlignment - 1) / kAlignment * kAlignment;
    used_ = start + bytes;
    if (used_ > arguments_.workspace_bytes) throw std::length_error("it wants more workspace");
    return arguments_.workspace + start;
  }

 private:
  [[nodiscard]] const Named* find(std::string_view name) const {
    const std::span all(arguments_.named, arguments_.count);
    const auto found = std::ranges::find(all, name, &Named::name);
    return found == all.end() ? nullptr : &*found;
  }
  [[nodiscard]] const Named& at(const char* name) const {
    if (const Named* named = find(name)) return *named;
    throw std::invalid_argument(std::string("it wants the argument ") + name);
  }

  const Arguments& arguments_;
  std::size_t used_ = 0;
};

module::Entry entry_of(void* library, std::string_view op, bool backward) {
  auto* list =
      reinterpret_cast<decltype(&wavecheck_bindings_v1)>(dlsym(library, "wavecheck_bindings_v1"));
  std::size_t count = 0;
  const module::Binding* first = list == nullptr ? nullptr : list(&count);
  for (const module::Binding& binding : std::span(first, count)) {
    const module::Entry entry = backward ? binding.backward : binding.forward;
    if (binding.op == op && entry != nullptr) return entry;
  }
  throw std::invalid_argument("it has no such operator and pass");
}

}  // namespace

/// Returns the module's hipError_t, or -1 with what it threw in `error`.
extern "C" int wavecheck_bench_call(void* library, const char* op, bool backward,
                                    const Arguments* arguments, char* error, std::size_t room) {
  try {
    GivenCall call(*arguments);
    return entry_of(library, op, backward)(call);
  } catch (const std::exception& thrown) {
    std::snprintf(error, room, "%s", thrown.what());
    return -1;
  }
}

}  // namespace wavecheck::bench
