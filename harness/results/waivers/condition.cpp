#include "harness/results/waivers/condition.hpp"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

using Kind = Syntax::Kind;
/// Holds any int64 and any double exactly.
using Number = long double;
/// The first alternative means that the case cannot say.
using Term = std::variant<std::monostate, Number, Integers, std::string>;
using Truth = std::optional<bool>;

const TensorSpec* find_tensor(const Case& subject, const std::string& name) {
  const auto found = std::ranges::find(subject.tensors, name, &TensorSpec::name);
  return found == subject.tensors.end() ? nullptr : &*found;
}

const Value* find_value(const Case& subject, const std::string& name) {
  for (const Values* values : {&subject.dims, &subject.attributes}) {
    if (const auto found = values->find(name); found != values->end()) return &found->second;
  }
  return nullptr;
}

Term term_of(const Value& value) {
  if (const auto* list = std::get_if<Integers>(&value)) return *list;
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  if (const auto* real = std::get_if<double>(&value)) return static_cast<Number>(*real);
  return static_cast<Number>(std::get<std::int64_t>(value));
}

Term measure_of(const TensorSpec& tensor, const std::string& measure) {
  if (measure == "shape") return tensor.shape;
  if (measure == "strides") return strides_of(tensor.layout, tensor.shape);
  if (measure == "numel") return static_cast<Number>(element_count(tensor.shape));
  if (measure == "offset") return static_cast<Number>(tensor.layout.offset);
  return static_cast<Number>(tensor.shape.size());
}

Term entry_of(const Term& list, const Term& index) {
  const auto* entries = std::get_if<Integers>(&list);
  const auto* number = std::get_if<Number>(&index);
  if (entries == nullptr || number == nullptr) return {};
  const auto size = static_cast<Number>(entries->size());
  const Number place = *number < 0 ? *number + size : *number;
  if (place < 0 || place >= size || place != std::floor(place)) return {};
  return static_cast<Number>((*entries)[static_cast<std::size_t>(place)]);
}

Term calculate(char sign, const Term& left, const Term& right) {
  const auto* a = std::get_if<Number>(&left);
  const auto* b = std::get_if<Number>(&right);
  if (a == nullptr || b == nullptr) return {};
  if (sign == '+') return *a + *b;
  if (sign == '-') return *a - *b;
  if (sign == '*') return *a * *b;
  if (sign == '^') return std::pow(*a, *b);
  if (*b == 0) return {};
  const Number quotient = std::floor(*a / *b);
  return sign == '/' ? quotient : *a - quotient * *b;
}

Term evaluate(const Syntax& part, const Case& subject) {
  const auto operand = [&](std::size_t i) { return evaluate(part.parts[i], subject); };
  switch (part.kind) {
    case Kind::name: {
      const Value* value = find_value(subject, part.name);
      return value == nullptr ? Term{} : term_of(*value);
    }
    case Kind::measure: {
      const TensorSpec* tensor = find_tensor(subject, part.name);
      return tensor == nullptr ? Term{} : measure_of(*tensor, part.word);
    }
    case Kind::function: {
      const Term list = operand(0);
      const auto* entries = std::get_if<Integers>(&list);
      return entries == nullptr ? Term{} : static_cast<Number>(entries->size());
    }
    case Kind::entry: return entry_of(operand(0), operand(1));
    case Kind::arithmetic: return calculate(part.word.front(), operand(0), operand(1));
    default: return term_of(part.value);
  }
}

Truth compare(const std::string& sign, const Term& left, const Term& right) {
  if (left.index() == 0 || right.index() == 0) return {};
  if (sign == "==") return left == right;
  if (sign == "!=") return left != right;
  const auto* a = std::get_if<Number>(&left);
  const auto* b = std::get_if<Number>(&right);
  if (a == nullptr || b == nullptr) return {};
  return (sign.front() == '<' ? *a < *b : *a > *b) || (sign.back() == '=' && *a == *b);
}

Truth tensor_is(const Case& subject, const TensorSpec& tensor, const std::string& word) {
  if (word == "empty") return element_count(tensor.shape) == 0;
  if (word == "small") return !subject.is_large();
  if (word == name_of(tensor.dtype)) return true;
  if (contains(layout_words(tensor.layout, size_of(tensor.dtype)), word)) return true;
  return contains(tensor_words(), word) ? Truth(false) : std::nullopt;
}

Truth name_is(const Case& subject, const std::string& name, const std::string& word) {
  if (const TensorSpec* tensor = find_tensor(subject, name))
    return tensor_is(subject, *tensor, word);
  const Value* value = find_value(subject, name);
  if (value == nullptr) return {};
  if (const auto* list = std::get_if<Integers>(value); list != nullptr && word == "empty") {
    return list->empty();
  }
  if (const auto* flag = std::get_if<std::int64_t>(value)) {
    if (word == "true" || word == "false") return (*flag != 0) == (word == "true");
  }
  return value_text(*value) == word;
}

bool extents_below(const Case& subject, std::int64_t limit) {
  return std::ranges::all_of(subject.dims, [&](const auto& dim) {
    const auto below = [&](std::int64_t extent) { return extent < limit; };
    if (const auto* list = std::get_if<Integers>(&dim.second))
      return std::ranges::all_of(*list, below);
    const auto* extent = std::get_if<std::int64_t>(&dim.second);
    return extent == nullptr || below(*extent);
  });
}

Truth decide(const Syntax& part, const Case& subject) {
  switch (part.kind) {
    case Kind::comparison:
      return compare(part.word, evaluate(part.parts[0], subject), evaluate(part.parts[1], subject));
    case Kind::is: return name_is(subject, part.name, part.word);
    case Kind::values_are: return name_of(subject.values) == part.word;
    case Kind::strength_is: return name_of(subject.strength) == part.word;
    case Kind::extents_below: return extents_below(subject, std::get<std::int64_t>(part.value));
    case Kind::tensors_are:
      if (subject.tensors.empty()) return {};
      return std::ranges::all_of(subject.tensors, [&](const TensorSpec& tensor) {
        return tensor_is(subject, tensor, part.word) == true;
      });
    case Kind::negation: {
      const Truth inner = decide(part.parts[0], subject);
      return inner ? Truth(!*inner) : inner;
    }
    default: {
      const bool decisive = part.kind == Kind::any;
      Truth result = !decisive;
      for (const Syntax& each : part.parts) {
        const Truth truth = decide(each, subject);
        if (truth == decisive) return truth;
        if (!truth) result.reset();
      }
      return result;
    }
  }
}

struct Names {
  std::vector<std::string> tensors;
  std::vector<std::string> dims;
  std::vector<std::string> attributes;
};

void check(const Syntax& part, const Names& names) {
  for (const Syntax& each : part.parts) check(each, names);
  if (part.kind == Kind::measure) index_of_name("tensor", part.name, names.tensors);
  if (part.kind != Kind::name && part.kind != Kind::is) return;
  if (contains(names.attributes, part.name)) return;
  const bool is_tensor = contains(names.tensors, part.name);
  const bool is_dim = contains(names.dims, part.name);
  if (!is_tensor && !is_dim) {
    std::vector<std::string> all = names.tensors;
    all.insert(all.end(), names.dims.begin(), names.dims.end());
    all.insert(all.end(), names.attributes.begin(), names.attributes.end());
    throw unknown_name("name", part.name, all);
  }
  if (part.kind == Kind::name) {
    if (is_dim) return;
    throw UsageError(
        fmt::format("'{0}' is a tensor: compare {0}.numel or {0}.shape[0]", part.name));
  }
  if (is_tensor) {
    index_of_name("word for a tensor", part.word, tensor_words());
  } else if (part.word != "empty") {
    throw UsageError(
        fmt::format("'{}' is a dimension, and cannot be '{}'", part.name, printable(part.word)));
  }
}

}  // namespace

bool Condition::holds(const Case& subject) const {
  return decide(root, subject).value_or(false);
}

void Condition::check_names(const std::vector<Case>& examples) const {
  Names names;
  for (const Case& example : examples) {
    for (const TensorSpec& tensor : example.tensors) add_once(names.tensors, tensor.name);
    for (const auto& dim : example.dims) add_once(names.dims, dim.first);
    for (const auto& attribute : example.attributes) add_once(names.attributes, attribute.first);
  }
  if (!examples.empty()) check(root, names);
}

}  // namespace wavecheck
