#include "harness/check/demands.hpp"

#include <algorithm>
#include "harness/base/names.hpp"
#include "harness/generate/generator.hpp"
#include "harness/generate/oversized.hpp"

namespace wavecheck {
namespace {

constexpr std::int64_t kVectorBytes = 16;

bool demands(const Support& support, const TensorSpec& tensor, Demand demand) {
  return std::ranges::any_of(support.layouts, [&](const auto& entry) {
    return (entry.first == "*" || entry.first == tensor.name) &&
           std::ranges::count(entry.second, demand) > 0;
  });
}

void align(const TensorSpec& tensor, Layout& layout) {
  const auto is_aligned = [&](std::int64_t elements) {
    return elements == 1 || elements * std::int64_t(size_of(tensor.dtype)) % kVectorBytes == 0;
  };
  layout.offset = (layout.offset + kVectorBytes - 1) / kVectorBytes * kVectorBytes;
  if (!std::ranges::all_of(strides_of(layout, tensor.shape), is_aligned))
    layout = {{}, {}, layout.offset};
}

/// A release's full cases must run, so the main tensor gets a dtype that the target has.
void take_narrowest_dtype(const Signature& signature, const Support& support, Case& subject) {
  for (const TypeVariable& variable : signature.types) {
    std::vector<DType> choices = choices_for(variable, subject);
    if (variable.name == signature.tensors.front().type)
      std::erase_if(choices, [&](DType dtype) { return !supports(support, dtype); });
    DType& dtype = subject.types[variable.name];
    if (!choices.empty() && !contains(choices, dtype))
      dtype = std::ranges::min(choices, {}, size_of);
  }
}

/// The layout nearest to the tensor's own that meets what the target demands of it.
Layout conforming_layout(const Support& support, const TensorSpec& tensor) {
  if (support.layouts.empty()) return tensor.layout;
  Layout layout = tensor.layout;
  if (demands(support, tensor, Demand::contiguous)) layout = {{}, {}, layout.offset};
  for (AxisLayout& axis : layout.axes) {
    if (demands(support, tensor, Demand::no_overlap)) axis.expanded = false;
    if (!demands(support, tensor, Demand::int32_offsets)) continue;
    axis.far_stride = 0;
    if (axis.unit_stride > INT32_MAX) axis.unit_stride = -1;
  }
  if (demands(support, tensor, Demand::unit_last_stride)) {
    if (!layout.axes.empty()) layout.axes.back() = {.pad = layout.axes.back().pad};
    if (std::erase(layout.order, std::ssize(tensor.shape) - 1) > 0)
      layout.order.push_back(std::ssize(tensor.shape) - 1);
  }
  if (demands(support, tensor, Demand::aligned)) align(tensor, layout);
  return layout;
}

/// Those of the main tensor's dtypes that the target takes, as a Narrowing holds them.
std::uint32_t taken_dtypes(const Signature& signature, const Support& support) {
  std::uint32_t dtypes = 0;
  for (const TypeVariable& variable : signature.types) {
    if (variable.name != signature.tensors.front().type) continue;
    for (const DType dtype : variable.choices) {
      if (supports(support, dtype)) dtypes |= Narrowing::bit_of(dtype);
    }
  }
  return dtypes;
}

}  // namespace

void check_declarations(const Operator& op, const Support& support) {
  const Signature& signature = op.signature;
  if (support.rounds_once && support.rounds_each_step)
    throw UsageError(signature.name + " cannot declare both rounds_once and rounds_each_step");
  if (support.capturable && support.default_stream) {
    throw UsageError(signature.name +
                     " declares both capturable and default_stream, which no graph can capture");
  }
  if (support.propagates_nan && !op.has_measured_bound) {
    throw UsageError("propagates_nan is for operators with the default error bound, and " +
                     signature.name + " has its own");
  }
  for (const std::string& option : support.options)
    find_named(signature.attributes, "option of " + signature.name, option);
  for (const auto& [tensor, demands] : support.layouts) {
    if (tensor != "*") find_named(signature.tensors, "tensor of " + signature.name, tensor);
  }
  for (const auto& [name, form] : support.forms) {
    const ResultParameter& result =
        find_named(signature.results, "result of " + signature.name, name);
    if (form != result.form) find_named(result.other_forms, "form of " + name, form);
  }
}

Case adapted_to(const Support& support, const Signature& signature, Case subject) {
  for (const Attribute& attribute : signature.attributes) {
    if (attribute.is_option && !contains(support.options, attribute.name)) {
      subject.attributes[attribute.name] = attribute.choices.front();
    }
  }
  if (support.finite_inputs && subject.values == ValueMode::masked)
    subject.values = ValueMode::normal;
  for (TensorSpec& tensor : subject.tensors) {
    tensor.layout = conforming_layout(support, tensor);
    if (!support.consumes_gradient || signature.tensor(tensor.name).gradient_of.empty()) continue;
    for (AxisLayout& axis : tensor.layout.axes) axis.expanded = false;
  }
  for (Case& neighbour : subject.against) neighbour = adapted_to(support, signature, neighbour);
  return settle(signature, std::move(subject));
}

bool supports(const Support& support, DType dtype) {
  return !support.dtypes || contains(*support.dtypes, dtype);
}

Case case_from(const Seed& seed, const Signature& signature, const Support* support,
               std::string literal) {
  Case subject = generate_case(signature, seed);
  subject.literal = std::move(literal);
  if (support == nullptr) return subject;
  if (seed.is_lean()) take_narrowest_dtype(signature, *support, subject);
  return adapted_to(*support, signature, std::move(subject));
}

bool fits_demands(const Support& support, const Case& subject) {
  return std::ranges::none_of(subject.tensors, [&](const TensorSpec& tensor) {
    return demands(support, tensor, Demand::int32_offsets) &&
           span_of(tensor.shape, strides_of(tensor.layout, tensor.shape)) > INT32_MAX;
  });
}

bool outgrows_its_limits(const Seed& seed, const Case& subject, const Signature& signature) {
  return seed.theme == Theme::none && !seed.narrowing.within_most && subject.is_streamed() &&
         subject.strength != Strength::timed && exceeds_most(signature, subject);
}

std::optional<Narrowing> stand_in_for(Seed seed, Case subject, const Signature& signature,
                                      const Support& support) {
  // The release list requires its full cases as they are, and an operator's own are not ours to
  // draw.
  const bool is_required = seed.is_lean() && !outgrows_its_limits(seed, subject, signature);
  if (seed.narrowing.is_set() || is_required || !subject.literal.empty()) return std::nullopt;
  // A limit is added only once a draw has broken it, since each takes something from the case.
  for (Narrowing& limits = seed.narrowing;; subject = case_from(seed, signature, &support)) {
    const Narrowing before = limits;
    if (outgrows_its_limits(seed, subject, signature)) {
      limits.within_most = true;
    } else if (has_outsize_result(signature, seed, subject)) {
      limits.small_results = true;
    } else if (!supports(support, subject.tensors.front().dtype)) {
      limits.dtypes = taken_dtypes(signature, support);
    } else if (!fits_demands(support, subject)) {
      limits.int32_offsets = true;
    } else if (support.flushes_subnormals && subject.values == ValueMode::wide) {
      limits.no_subnormals = true;
    } else {
      return limits.is_set() ? std::optional(limits) : std::nullopt;
    }
    if (limits == before) return std::nullopt;
  }
}

}  // namespace wavecheck
