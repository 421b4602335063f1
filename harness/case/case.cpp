#include "harness/case/case.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

template <typename Type>
const Type& typed(const Value& value, std::string_view name, std::string_view wanted) {
  if (const Type* held = std::get_if<Type>(&value)) return *held;
  throw UsageError(fmt::format("'{}' must be {}, not {}", name, wanted, value_text(value)));
}

std::string layout_text(const TensorSpec& tensor) {
  const Layout& layout = tensor.layout;
  std::string text;
  if (!layout.order.empty() || !layout.axes.empty()) {
    text += fmt::format("strides {}  ", list_text(strides_of(layout, tensor.shape)));
  }
  if (layout.offset > 0) text += fmt::format("from element {}  ", layout.offset);
  return fmt::format("{}{}", text, fmt::join(layout_words(layout, size_of(tensor.dtype)), ", "));
}

}  // namespace

const std::vector<std::string>& value_mode_names() {
  static const std::vector<std::string> names{"normal", "integers", "wide",     "nonfinite",
                                              "masked", "zeros",    "constant", "offset",
                                              "large",  "peaked",   "repeated"};
  return names;
}

const std::vector<std::string>& strength_names() {
  static const std::vector<std::string> names{"ordinary", "sparse", "sampled",
                                              "full",     "timed",  "model"};
  return names;
}

const std::vector<std::string>& enum_names(Pass /*pass*/) {
  static const std::vector<std::string> names{"forward", "backward"};
  return names;
}

const std::string& name_of(ValueMode mode) {
  return value_mode_names()[static_cast<std::size_t>(mode)];
}

const std::string& name_of(Strength strength) {
  return strength_names()[static_cast<std::size_t>(strength)];
}

const std::vector<std::string>& enum_names(DType /*value*/) {
  static const std::vector<std::string> names = names_of(kDTypes);
  return names;
}

DType dtype_named(std::string_view name) {
  return find_named(kDTypes, "dtype", name).dtype;
}

const Value& Case::value(std::string_view name) const {
  if (const auto found = dims.find(name); found != dims.end()) return found->second;
  if (const auto found = attributes.find(name); found != attributes.end()) return found->second;
  throw UsageError(fmt::format("the {} case has no value for '{}'", op, name));
}

std::int64_t Case::integer(std::string_view name) const {
  return typed<std::int64_t>(value(name), name, "an integer");
}

double Case::real(std::string_view name) const {
  const Value& held = value(name);
  if (const auto* whole = std::get_if<std::int64_t>(&held)) return static_cast<double>(*whole);
  return typed<double>(held, name, "a number");
}

const Integers& Case::list(std::string_view name) const {
  return typed<Integers>(value(name), name, "a list of integers");
}

const TensorSpec& Case::tensor(std::string_view name) const {
  return find_named(tensors, "tensor", name);
}

std::int64_t Case::largest_count() const {
  std::int64_t largest = 0;
  for (const TensorSpec& spec : tensors) largest = std::max(largest, element_count(spec.shape));
  return largest;
}

std::string value_text(const Value& value) {
  if (const auto* list = std::get_if<Integers>(&value)) return list_text(*list);
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  return std::to_string(std::get<std::int64_t>(value));
}

Case with_dense_layouts(Case subject) {
  for (TensorSpec& tensor : subject.tensors) tensor.layout = {};
  if (subject.strength == Strength::sparse) subject.strength = Strength::ordinary;
  return subject;
}

std::vector<std::string> describe(const Case& subject) {
  std::size_t name_width = 5;
  std::size_t shape_width = 0;
  for (const TensorSpec& tensor : subject.tensors) {
    name_width = std::max(name_width, tensor.name.size());
    shape_width =
        std::max(shape_width, name_of(tensor.dtype).size() + list_text(tensor.shape).size());
  }
  std::vector<std::string> lines;
  for (const TensorSpec& tensor : subject.tensors) {
    const std::string type = fmt::format("{} {}", name_of(tensor.dtype), list_text(tensor.shape));
    lines.push_back(fmt::format("{:{}}  {:{}}  {}", tensor.name, name_width, type, shape_width + 1,
                                layout_text(tensor)));
  }
  std::vector<std::string> settings;
  const auto add = [&](const std::string& name, const Value& value) {
    settings.push_back(name + "=" + value_text(value));
  };
  for (const auto& [name, value] : subject.attributes) add(name, value);
  for (const auto& [name, value] : subject.dims) {
    // Other dimensions can be read off the shapes above; a list of lengths cannot.
    const auto* list = std::get_if<Integers>(&value);
    if (list != nullptr && !subject.tensors.empty() && *list != subject.tensors[0].shape) {
      add(name, value);
    }
  }
  settings.push_back("values=" + name_of(subject.values));
  if (subject.strength != Strength::ordinary && subject.strength < Strength::timed) {
    settings.push_back("oversized=" + name_of(subject.strength));
  }
  lines.push_back(joined(settings, "  "));
  for (const Case& neighbour : subject.against) {
    lines.emplace_back("timed against:");
    for (const std::string& line : describe(neighbour)) lines.push_back("  " + line);
  }
  return lines;
}

}  // namespace wavecheck
