#include "harness/case/signature.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/case/case_json.hpp"

namespace wavecheck {
namespace {

void require(bool holds, const std::string& complaint) {
  if (!holds) throw UsageError(complaint);
}

template <typename Map, typename Declared>
void require_declared(const Map& given, const Declared& declared, std::string_view what) {
  for (const auto& entry : given) find_named(declared, what, entry.first);
}

void check_dimension(const Dimension& dim, const Case& subject) {
  const Integers extents =
      dim.entries ? subject.list(dim.name) : Integers{subject.integer(dim.name)};
  if (dim.entries) {
    require(std::ssize(extents) >= dim.entries->least,
            fmt::format("'{}' needs at least {} entries", dim.name, dim.entries->least));
  }
  if (!dim.beside.empty()) {
    require(extents.size() == subject.list(dim.beside).size(),
            fmt::format("'{}' needs as many entries as '{}'", dim.name, dim.beside));
  }
  for (const std::int64_t extent : extents) {
    require(extent >= dim.least,
            fmt::format("'{}' must be at least {}, not {}", dim.name, dim.least, extent));
  }
}

/// 1 and 1.0 are one number in JSON, so the attribute says which is meant.
Value as_declared(const Attribute& attribute, const Value& given) {
  if (contains(attribute.choices, given)) return given;
  if (const auto* real = std::get_if<double>(&given)) {
    const std::optional<std::int64_t> whole = whole_number(*real);
    return whole && attribute.kind != Attribute::Kind::real ? Value(*whole) : given;
  }
  const auto* whole = std::get_if<std::int64_t>(&given);
  const Value real = whole == nullptr ? given : static_cast<double>(*whole);
  return contains(attribute.choices, real) ? real : given;
}

void check_attribute(const Attribute& attribute, Case& subject) {
  const std::string& name = attribute.name;
  if (const auto given = subject.attributes.find(name); given != subject.attributes.end())
    given->second = as_declared(attribute, given->second);
  if (attribute.is_option || attribute.kind == Attribute::Kind::integer)
    subject.attributes.try_emplace(name, attribute.choices.front());
  switch (attribute.kind) {
    case Attribute::Kind::choice:
      require(contains(attribute.choices, subject.value(name)),
              fmt::format("'{}' cannot be {}", name, value_text(subject.value(name))));
      break;
    case Attribute::Kind::real: {
      const Value real = subject.real(name);
      const auto [least, most] = std::ranges::minmax(attribute.choices);
      require(least <= real && real <= most, fmt::format("'{}' must lie between {} and {}", name,
                                                         value_text(least), value_text(most)));
      subject.attributes[name] = real;
      break;
    }
    case Attribute::Kind::axes: {
      const std::int64_t rank = std::ssize(subject.list(attribute.of));
      for (const std::int64_t axis : subject.list(name)) {
        require(axis >= -rank && axis < rank,
                fmt::format("'{}' names axis {} of a tensor of rank {}", name, axis, rank));
      }
      break;
    }
    case Attribute::Kind::integer: {
      const auto least = std::get<std::int64_t>(std::ranges::min(attribute.choices));
      require(least <= subject.integer(name) && subject.integer(name) <= attribute.magnitude,
              fmt::format("'{}' must lie between {} and {}", name, least, attribute.magnitude));
      break;
    }
    case Attribute::Kind::axis_set: {
      const Integers& axes = subject.list(name);
      const std::int64_t rank = std::ssize(subject.list(attribute.of));
      require(!axes.empty() && axes.front() >= 0 && axes.back() < rank &&
                  std::ranges::adjacent_find(axes, std::greater_equal{}) == axes.end(),
              fmt::format("'{}' must list some axes from 0 to {}, ascending", name, rank - 1));
      break;
    }
    case Attribute::Kind::formula: {
      const Value value = Expression(attribute.of.c_str()).evaluate(subject);
      require(subject.attributes.try_emplace(name, value).first->second == value,
              fmt::format("'{}' must be {}, or be left out", name, attribute.of));
      break;
    }
    case Attribute::Kind::per_axis: {
      const std::size_t wanted = std::max<std::size_t>(subject.list(attribute.of).size(), 1);
      require(subject.list(name).size() == wanted,
              fmt::format("'{}' needs {} entries to match '{}'", name, wanted, attribute.of));
      break;
    }
  }
}

std::int64_t most_held(const Case& subject) {
  return subject.strength == Strength::model ? kLargestModelCount : kLargestOrdinaryCount;
}

void check_tensor(const Signature& signature, const TensorSpec& tensor, const Case& subject) {
  constexpr std::size_t kLargestRank = 8;
  require(tensor.shape.size() <= kLargestRank,
          fmt::format("'{}' has more than {} axes", tensor.name, kLargestRank));
  strides_of(tensor.layout, tensor.shape);  // It refuses a layout that does not fit.
  const bool expanded = std::ranges::any_of(tensor.layout.axes, &AxisLayout::expanded);
  require(!expanded || signature.may_expand(signature.tensor(tensor.name)),
          fmt::format("'{}' cannot be expanded", tensor.name));
  require(span_of(tensor.shape, dense_strides(tensor.shape)) <= most_held(subject) ||
              subject.is_streamed(),
          fmt::format("'{}' has more than {} elements{}", tensor.name, most_held(subject),
                      signature.streams ? ", so the strength must be sampled or full" : ""));
}

}  // namespace

const std::vector<std::string>& enum_names(Attribute::Kind /*value*/) {
  static const std::vector<std::string> names{"choice",  "real",     "axes",   "per_axis",
                                              "integer", "axis_set", "formula"};
  return names;
}

const std::vector<std::string>& enum_names(Fill /*value*/) {
  static const std::vector<std::string> names{"data",     "angle",    "unit",  "position",
                                              "offsets",  "computed", "range", "nonnegative",
                                              "positive", "between",  "scale"};
  return names;
}

const std::vector<std::string>& enum_names(Expands /*value*/) {
  static const std::vector<std::string> names{"unless_written", "never", "always"};
  return names;
}

Attribute flag_option(std::string name) {
  return {
      .name = std::move(name), .choices = {std::int64_t{0}, std::int64_t{1}}, .is_option = true};
}

const TensorParameter& Signature::tensor(std::string_view name) const {
  return find_named(tensors, "tensor", name);
}

const TensorParameter& Signature::main_tensor() const {
  const TensorParameter& first = tensors.front();
  // How many axes vary and how many may be long, each counted up to the two that make rows.
  const auto merit = [&](const TensorParameter& tensor) {
    constexpr std::int64_t kShort = 256;
    if (tensor.when || tensor.shape_from || !tensor.gradient_of.empty()) return std::pair(0, 0);
    int varying = 0;
    int lengthy = 0;
    for (const Expression& extent : tensor.shape) {
      int axes = 0;
      bool is_long = false;
      for (const Dimension& dim : dims) {
        if (!extent.mentions(dim.name)) continue;
        axes = dim.entries && extent.text() == dim.name ? 2 : 1;
        is_long |= dim.usual_most > kShort;
      }
      varying += axes;
      lengthy += is_long ? axes : 0;
    }
    if (tensor.shape.size() < first.shape.size()) lengthy = 0;  // Such as a table of its pages.
    return std::pair(std::min(varying, 2), std::min(lengthy, 2));
  };
  if (first.when || first.shape_from || merit(first) == std::pair(2, 2)) return first;
  return *std::ranges::max_element(tensors, {}, merit);
}

bool Signature::has_choices() const {
  return std::ranges::any_of(results, &ResultParameter::is_choice);
}

bool Signature::overwrites(std::string_view tensor) const {
  return std::ranges::find(results, tensor, &ResultParameter::of) != results.end();
}

bool Signature::may_expand(const TensorParameter& tensor) const {
  if (tensor.expands != Expands::unless_written) return tensor.expands == Expands::always;
  return tensor.fill != Fill::offsets && !overwrites(tensor.name);
}

Integers evaluate(const Shape& shape, const Case& subject) {
  Integers extents;
  for (const Expression& extent : shape) {
    const auto dim = subject.dims.find(extent.text());
    const auto* list = dim == subject.dims.end() ? nullptr : std::get_if<Integers>(&dim->second);
    if (list != nullptr) {
      extents.insert(extents.end(), list->begin(), list->end());
    } else {
      extents.push_back(extent.evaluate(subject));
    }
  }
  return extents;
}

std::optional<Integers> shape_of(const TensorParameter& tensor, const Case& subject) {
  if (tensor.when && tensor.when->evaluate(subject) <= 0) return std::nullopt;
  return tensor.shape_from ? tensor.shape_from(subject) : evaluate(tensor.shape, subject);
}

std::int64_t work_of(const Signature& signature, const Case& subject) {
  if (signature.work) return signature.work(subject);
  return element_count(evaluate(signature.main_tensor().shape, subject));
}

std::int64_t largest_result(const Signature& signature, const Case& subject) {
  std::int64_t most = 0;
  for (const ResultParameter& result : signature.results) {
    if (result.is_in(subject))
      most = std::max(most, element_count(evaluate(result.shape, subject)));
  }
  return most;
}

DType dtype_of(const std::string& type, const Case& subject) {
  const auto variable = subject.types.find(type);
  return variable == subject.types.end() ? dtype_named(type) : variable->second;
}

std::vector<DType> choices_for(const TypeVariable& variable, const Case& subject) {
  std::vector<DType> choices = variable.choices;
  if (!variable.or_same_as.empty()) choices.push_back(dtype_of(variable.or_same_as, subject));
  return choices;
}

bool within_limits(const Signature& signature, const Case& subject) {
  return std::ranges::all_of(signature.limits, [&](const Limit& limit) {
    return limit.formula.evaluate(subject) <= limit.most;
  });
}

bool has_backward(const Signature& signature, const Case& subject) {
  const auto is_there = [&](const ResultParameter& gradient) { return gradient.is_in(subject); };
  const auto first = std::ranges::find_if(signature.gradients, is_there);
  if (first == signature.gradients.end()) return false;
  const DType dtype = dtype_of(first->type, subject);
  return is_floating(dtype) && !is_fp8(dtype);
}

Case settle(const Signature& signature, Case subject) {
  for (const TypeVariable& variable : signature.types) {
    const std::vector<DType> choices = choices_for(variable, subject);
    DType& dtype = subject.types[variable.name];
    if (!contains(choices, dtype)) dtype = choices.back();
  }
  for (const Attribute& attribute : signature.attributes) {
    if (attribute.kind != Attribute::Kind::formula) continue;
    subject.attributes[attribute.name] = Expression(attribute.of.c_str()).evaluate(subject);
  }
  std::vector<TensorSpec> tensors;
  bool sparse = false;
  for (const TensorParameter& parameter : signature.tensors) {
    if (!parameter.gradient_of.empty() && !has_backward(signature, subject)) continue;
    std::optional<Integers> shape = shape_of(parameter, subject);
    if (!shape) continue;
    TensorSpec& tensor = tensors.emplace_back();
    tensor.name = parameter.name;
    tensor.dtype = dtype_of(parameter.type, subject);
    tensor.shape = std::move(*shape);
    const auto before = std::ranges::find(subject.tensors, parameter.name, &TensorSpec::name);
    try {
      if (before != subject.tensors.end()) tensor.layout = canonical(before->layout, tensor.shape);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("in '{}', {}", tensor.name, error.what()));
    }
    sparse |= std::ranges::any_of(tensor.layout.axes, &AxisLayout::far_stride);
  }
  subject.tensors = std::move(tensors);
  if (!subject.is_large()) subject.strength = sparse ? Strength::sparse : Strength::ordinary;
  return subject;
}

Case admit(const Signature& signature, Case subject) {
  require_declared(subject.dims, signature.dims, "dimension");
  require_declared(subject.types, signature.types, "type variable");
  require_declared(subject.attributes, signature.attributes, "attribute");
  for (const Dimension& dim : signature.dims) check_dimension(dim, subject);
  for (const TypeVariable& variable : signature.types) {
    const DType dtype = subject.types.try_emplace(variable.name, variable.choices[0]).first->second;
    require(contains(choices_for(variable, subject), dtype),
            fmt::format("{} cannot be {} in {}", variable.name, name_of(dtype), signature.name));
  }
  for (const Attribute& attribute : signature.attributes) check_attribute(attribute, subject);
  for (const Limit& limit : signature.limits) {
    require(limit.formula.evaluate(subject) <= limit.most,
            fmt::format("{} must be at most {}", limit.formula.text(), limit.most));
  }
  const bool repeats = subject.values == ValueMode::repeated && signature.has_sampled_cases;
  require(
      signature.streams || repeats || !subject.is_streamed() || subject.strength == Strength::timed,
      fmt::format("{} has no {} cases{}", signature.name, name_of(subject.strength),
                  signature.has_sampled_cases ? " but those with repeated values" : ""));
  require(subject.values != ValueMode::repeated || subject.strength != Strength::timed,
          "a timed case cannot have repeated values");
  require(!subject.is_streamed() || !subject.has_row_patterns(),
          fmt::format("a {} case cannot have {} values", name_of(subject.strength),
                      name_of(subject.values)));
  require(subject.is_streamed() || work_of(signature, subject) <= most_held(subject),
          signature.streams
              ? "the case is too large to hold, so the strength must be sampled or full"
              : "the case is too large to check");
  for (Case& neighbour : subject.against) {
    require(subject.strength == Strength::timed && neighbour.strength == Strength::timed &&
                neighbour.op == subject.op,
            "\"against\" is for timed cases of one operator");
    neighbour = admit(signature, neighbour);
    Case alone = settle(signature, subject);
    alone.against.clear();
    require(neighbour != alone, "\"against\" holds the case itself");
  }
  Case settled = settle(signature, subject);
  for (const TensorSpec& given : subject.tensors) {
    const TensorSpec& tensor = settled.tensor(given.name);
    // A shape is there for the reader, and may be left out. One that was edited must not be
    // ignored.
    require(given.shape.empty() || (given.shape == tensor.shape && given.dtype == tensor.dtype),
            fmt::format("'{}' is given as {} {}, but \"types\" and \"dims\" make it {} {}",
                        given.name, name_of(given.dtype), list_text(given.shape),
                        name_of(tensor.dtype), list_text(tensor.shape)));
  }
  for (const TensorSpec& tensor : settled.tensors) {
    check_tensor(signature, tensor, settled);
  }
  return settled;
}

}  // namespace wavecheck
