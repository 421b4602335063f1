// Declares an operator of your own in a shared library, which then is a target. Header-only: the
// declaration crosses over as text, and the functions as operators of PyTorch's dispatcher.
//
//   at::Tensor reference(const at::Tensor& x, double factor) { return x * factor; }
//   at::Tensor forward(const at::Tensor& x, double factor);
//   at::Tensor backward(const at::Tensor& grad, const at::Tensor& x, double factor);
//
//   const wavecheck::library::Registration kScale(
//       {.name = "scale", .signature = "x[n] -> y[n]", .attributes = {{"factor", {1.0, -0.5}}}},
//       reference, forward, backward);
//
// The fields mean what their namesakes in Python do: see docs/reference/operators.md and
// docs/reference/python.md.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "wavecheck/literal.hpp"

namespace wavecheck::library {

/// A dimension that needs more than its name in the signature.
struct Dimension {
  const char* name = "";
  std::int64_t least = 0;
  std::optional<std::int64_t> most = std::nullopt;
  bool grows = true;
  int zero_percent = 0;
  std::optional<std::pair<int, int>> entries = std::nullopt;
  std::optional<std::pair<int, int>> typical = std::nullopt;
};

/// An argument that is no tensor: an int64_t, double, bool, std::string or at::IntArrayRef.
struct Attribute {
  const char* name = "";
  std::vector<Literal> choices = {};  ///< Cases shrink to the first.
  const char* kind = "choice";
  const char* of = "";
  std::int64_t magnitude = 0;
};

template <typename Value>
using Named = std::vector<std::pair<const char*, Value>>;
using Words = std::vector<const char*>;

struct Declaration {
  const char* name = "";
  const char* signature = "";  ///< As in "x[rows, n], weight[n] -> y[rows, n]".
  const char* summary = "";
  std::vector<Dimension> dims = {};
  std::vector<Attribute> attributes = {};
  Words dtypes = {"fp32", "fp16", "bf16"};
  Named<Words> types = {};
  Named<std::int64_t> limits = {};
  const char* work = nullptr;
  const char* batch = nullptr;
  bool linear = false;
  bool moves_data = false;
  bool channels_last = false;

  // What the implementation needs and promises.
  Named<Words> layouts = {};  ///< As in {{"x", {"contiguous"}}}. "*" is every tensor.
  bool rounds_each_step = false;
  bool bit_exact = false;
  bool rounds_once = false;
  bool finite_inputs = false;
  bool propagates_nan = false;
  bool sees_updates = false;
  bool validates = false;
  bool default_stream = false;
  bool flushes_subnormals = false;
  bool consumes_gradient = false;
  bool current_device_only = false;
  bool capturable = false;

  bool random = false;  ///< Part of the contract.
};

/// The same needs and promises, of a TORCH_LIBRARY operator that is named like one of wavecheck's.
struct Support {
  const char* op = "";
  std::optional<Words> dtypes = std::nullopt;
  Named<const char*> forms = {};
  Named<Words> layouts = {};
  bool rounds_each_step = false;
  bool bit_exact = false;
  bool rounds_once = false;
  bool finite_inputs = false;
  bool propagates_nan = false;
  bool sees_updates = false;
  bool validates = false;
  bool default_stream = false;
  bool flushes_subnormals = false;
  bool consumes_gradient = false;
  bool current_device_only = false;
  bool capturable = false;
};

namespace detail {

/// `fields`, and those that a Declaration and a Support have in common.
template <typename Declared>
Literal with_support(const Declared& op, Named<Literal> fields) {
  fields.insert(fields.end(), {{"layouts", op.layouts},
                               {"rounds_each_step", op.rounds_each_step},
                               {"bit_exact", op.bit_exact},
                               {"rounds_once", op.rounds_once},
                               {"finite_inputs", op.finite_inputs},
                               {"propagates_nan", op.propagates_nan},
                               {"sees_updates", op.sees_updates},
                               {"validates", op.validates},
                               {"default_stream", op.default_stream},
                               {"flushes_subnormals", op.flushes_subnormals},
                               {"consumes_gradient", op.consumes_gradient},
                               {"current_device_only", op.current_device_only},
                               {"capturable", op.capturable}});
  return fields;
}

inline Literal literal_of(const Declaration& op) {
  std::vector<Literal> dims;
  dims.reserve(op.dims.size());
  for (const Dimension& dim : op.dims) {
    dims.push_back(Literal::list(dim.name, dim.least, dim.most, dim.grows, dim.zero_percent,
                                 dim.entries, dim.typical));
  }
  std::vector<Literal> attributes;
  attributes.reserve(op.attributes.size());
  for (const Attribute& each : op.attributes)
    attributes.push_back(
        Literal::list(each.name, each.choices, each.kind, each.of, each.magnitude));
  return with_support(op, {{"name", op.name},
                           {"signature", op.signature},
                           {"summary", op.summary},
                           {"dims", dims},
                           {"attributes", attributes},
                           {"dtypes", op.dtypes},
                           {"types", op.types},
                           {"limits", op.limits},
                           {"work", op.work},
                           {"batch", op.batch},
                           {"random", op.random},
                           {"linear", op.linear},
                           {"moves_data", op.moves_data},
                           {"channels_last", op.channels_last}});
}

/// Defines an operator's functions as overloads of the given name, and returns its declaration.
using Definer = std::function<Literal(torch::Library&, const std::string&)>;

__attribute__((visibility("hidden"))) inline std::vector<Definer>& definers() {
  static std::vector<Definer> list;
  return list;
}

}  // namespace detail

/// Define one at namespace scope for each operator.
///
/// `reference` and `forward` take the signature's tensors and then the attributes, in order, and
/// return its results: a tensor, or a std::tuple. `reference` gets dense fp64 tensors on the CPU,
/// and is made of ATen calls, so that autograd gives its gradients.
///
/// `backward` takes the gradient of each floating result and then the same arguments. It returns
/// the gradient of each floating tensor that is not `const`. Without it, gradients are not checked.
///
/// An optional tensor is a std::optional<at::Tensor>, and a list a std::vector<at::Tensor>.
///
/// Where results are `any`, `valid` takes the arguments and then every result. It returns what is
/// wrong with them, or an empty string. `reference` then takes those results last, and returns the
/// others; it is nullptr if there are none.
struct __attribute__((visibility("hidden"))) Registration {
  template <typename Reference, typename Forward, typename Backward = std::nullptr_t,
            typename Valid = std::nullptr_t>
  Registration(const Declaration& declaration, Reference reference, Forward forward,
               Backward backward = nullptr, Valid valid = nullptr) {
    detail::definers().emplace_back([=](torch::Library& library, const std::string& name) {
      if constexpr (!std::is_null_pointer_v<Reference>)
        library.def((name + ".reference").c_str(), Reference(reference));
      if constexpr (!std::is_null_pointer_v<Valid>)
        library.def((name + ".valid").c_str(), Valid(valid));
      library.def((name + ".forward").c_str(), Forward(forward));
      if constexpr (!std::is_null_pointer_v<Backward>)
        library.def((name + ".backward").c_str(), Backward(backward));
      return detail::literal_of(declaration);
    });
  }

  explicit Registration(const Support& op) {
    detail::definers().emplace_back([=](torch::Library& /*library*/, const std::string& /*name*/) {
      return detail::with_support(op, {{"op", op.op}, {"dtypes", op.dtypes}, {"forms", op.forms}});
    });
  }
};

}  // namespace wavecheck::library

/// The one symbol that the harness looks up. It defines the N-th operator as
/// wavecheck_declared::opN and returns the declarations, as JSON. A changed interface gets a new
/// number.
extern "C" __attribute__((visibility("default"), used)) inline const char*
wavecheck_declarations_v1() {
  using wavecheck::library::Literal;
  static torch::Library library(torch::Library::FRAGMENT, "wavecheck_declared", std::nullopt,
                                __FILE__, __LINE__);
  static const Literal declarations = [] {
    std::vector<Literal> all;
    for (const auto& define : wavecheck::library::detail::definers())
      all.push_back(define(library, "op" + std::to_string(all.size())));
    return Literal(all);
  }();
  return declarations.json().c_str();
}
