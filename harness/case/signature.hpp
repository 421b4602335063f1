// An operator's signature, as data. One generator, one shrinker and one validator read it.
// The fields that each part lists are those that an operator declared in Python has.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/case/case.hpp"
#include "harness/case/expression.hpp"
#include "harness/case/host_tensor.hpp"

namespace wavecheck {

/// Both ends are included.
struct Interval {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// A free extent. Any value from `least` up is inside the contract.
struct Dimension {
  std::string name;
  std::int64_t least = 0;
  /// Cases are drawn up to this, or as far as their size allows.
  std::int64_t usual_most = std::numeric_limits<std::int64_t>::max();
  bool grows = false;  ///< Oversized cases may reach their size along it.
  /// For a dimension whose 0 is an everyday value and not an empty tensor, such as spare rows.
  int zero_percent = 0;
  /// Makes it a list of extents, with this many entries.
  std::optional<Interval> entries = std::nullopt;
  /// An earlier list dimension that this one runs beside, entry for entry, and often equals.
  std::string beside = {};
  /// Extents past any budget at which implementations are known to change course.
  Integers landmarks = {};
  /// The powers of two that it takes in production, and so in timed cases. If absent, it stays
  /// plain.
  std::optional<Interval> typical = std::nullopt;
  std::optional<Interval> typical_entries = std::nullopt;
  /// Takes the place of `usual_most` in cases of a model's size.
  std::optional<std::int64_t> model_most = std::nullopt;
  /// Takes the place of `grows` and `usual_most` in cases of the classes `count` and `axis`.
  std::optional<std::int64_t> oversized_most = std::nullopt;
  WAVECHECK_FIELDS(name, least, usual_most, grows, zero_percent, entries, typical)
};

/// A dtype that several tensors share. The first choice is the one that cases shrink to.
struct TypeVariable {
  std::string name;
  std::vector<DType> choices;
  std::string or_same_as = {};  ///< An earlier variable whose value is a choice too.
  WAVECHECK_FIELDS(name, choices)
};

struct Attribute {
  enum class Kind : std::uint8_t {
    choice,    ///< One of `choices`. The first is the default.
    real,      ///< A number between the least and the largest of `choices`, favouring those.
    axes,      ///< A list of axes of the list dimension `of`: negative, repeated or none.
    per_axis,  ///< An integer for each entry of the axes `of`, or one when that list is empty.
    integer,   ///< From the least of `choices` to `magnitude`, favouring `choices`.
    axis_set,  ///< Axes of the list dimension `of`: at least one, ascending, none twice.
    formula,   ///< The value of the formula `of`.
  };
  /// What timed cases do with it.
  enum class Timed : std::uint8_t {
    drawn,
    plain,   ///< It keeps its default.
    varied,  ///< No choice should cost much more than another, so each makes a neighbour.
  };

  std::string name;
  Kind kind = Kind::choice;
  std::vector<Value> choices = {};
  std::string of = {};
  std::int64_t magnitude = 0;  ///< How far from 0 a `per_axis` integer is drawn.
  /// A keyword argument: a target that lacks it gets only the default.
  bool is_option = false;
  Timed timed = Timed::drawn;
  WAVECHECK_FIELDS(name, kind, choices, of, magnitude)
};

/// An option that is off by default.
Attribute flag_option(std::string name);

/// What a tensor's elements stand for, which decides how a value mode fills it.
enum class Fill : std::uint8_t {
  data,
  angle,     ///< Radians.
  unit,      ///< A sine or cosine: at most 1 in size, except in the small-integer mode.
  position,  ///< Any integer.
  offsets,   ///< 0, then the running sums of the list dimension `of`.
  computed,  ///< Integers that the parameter's `elements` gives.
  range,     ///< Integers as the parameter's `range` says.
  nonnegative,
  positive,
  between,  ///< From the parameter's `least` to its `most`.
  scale,    ///< Positive, and of the sizes that quantisation's scales have.
};

/// What an index tensor holds. A row runs along its last axis.
struct IndexRange {
  Expression start;
  Expression stop;  ///< It is left out.
  bool is_sorted = false;
  bool is_unique = false;
  bool is_unique_in_rows = false;
  /// Some entries hold this in place of an index. In a sorted row they come last.
  std::optional<std::int64_t> padding = std::nullopt;
  WAVECHECK_FIELDS(start, stop, is_sorted, is_unique, is_unique_in_rows, padding)
};

/// Whether axes of a tensor may have stride 0.
enum class Expands : std::uint8_t { unless_written, never, always };

/// Formulas for the extents. A list dimension's bare name stands for all its entries.
using Shape = std::vector<Expression>;

struct TensorParameter {
  std::string name;
  std::string type;  ///< A type variable, or a dtype such as "fp32".
  Shape shape;
  Fill fill = Fill::data;
  std::string of = {};
  /// Makes it the upstream gradient of that result, which only the backward pass is given.
  std::string gradient_of = {};

  // Hooks, for what data cannot say.
  /// Replaces `shape`. Nothing means that the case has no such tensor.
  std::function<std::optional<Integers>(const Case&)> shape_from = {};
  /// Makes the function that gives an element from its row-major index.
  std::function<std::function<std::int64_t(std::uint64_t)>(const Case&)> elements = {};

  Expands expands = Expands::unless_written;
  /// A case has it only if this is above 0, as for an optional tensor or a member of a list.
  std::optional<Expression> when = std::nullopt;
  std::optional<IndexRange> range = std::nullopt;
  double least = 0;
  double most = 0;
  WAVECHECK_FIELDS(name, type, shape, fill, of, gradient_of, expands, when, range, least, most)
};

/// Another arrangement of a result, which a target may declare that it returns.
struct ResultForm {
  std::string name;
  Shape shape;
  /// For each element of the usual form, its row-major index in this one. The rest is padding.
  std::function<Integers(const Case&)> places;
};

struct ResultParameter {
  std::string name;
  std::string type;
  Shape shape;
  /// Of a forward result: the argument that it overwrites, if any. Of a backward result: the
  /// argument whose gradient it is.
  std::string of = {};
  /// Strides that the result has while the flag `strides_when` is set. Otherwise they are free.
  std::string strides_when = {};
  Shape strides = {};
  bool may_be_new = false;  ///< The target need not overwrite `of`, and may return a new tensor.
  std::string form = {};    ///< What `shape` is called, if there are `other_forms`.
  std::vector<ResultForm> other_forms = {};
  bool is_optional = false;                       ///< A target need not return it.
  bool may_be_view = false;                       ///< It may lie in an input's memory.
  std::optional<Expression> when = std::nullopt;  ///< As for a tensor.
  /// If the data decides its extents, they lie from these to those of `shape`.
  std::optional<Shape> least_shape = std::nullopt;
  /// It has several right values, and the operator judges the one that the target chose.
  bool is_choice = false;
  WAVECHECK_FIELDS(name, type, shape, of, when, least_shape, is_choice)

  [[nodiscard]] bool is_in(const Case& subject) const {
    return !when || when->evaluate(subject) > 0;
  }
};

/// A formula that the contract keeps at or below `most`.
struct Limit {
  Expression formula;
  std::int64_t most;
  WAVECHECK_FIELDS(formula, most)
};

/// Of the results of a case with `repeated` values.
enum class Checkable : std::uint8_t {
  nothing,   ///< Such values are outside the contract.
  launches,  ///< The case can run, but its values are not known.
  some,
  all,
};

struct Signature {
  std::string name;
  std::string summary;
  std::vector<Dimension> dims;
  std::vector<TypeVariable> types;
  std::vector<Attribute> attributes = {};
  std::vector<TensorParameter> tensors = {};  ///< The first has the dtype that a target declares.
  std::vector<ResultParameter> results = {};
  std::vector<ResultParameter> gradients = {};
  std::vector<Limit> limits = {};
  /// Results are copies of input elements, and are compared bit for bit.
  bool moves_data = false;
  /// Its reference can check a piece of a huge result. If not, only cases with `repeated` values
  /// are sampled, and the other oversized ones are sparse.
  bool streams = true;
  /// What a case costs, counted like elements. If absent, the main tensor's element count.
  std::function<std::int64_t(const Case&)> work = {};
  /// Its tensors of rank 4 and 5 are images, which often have their second axis innermost.
  bool channels_last = false;
  /// Brings generated inputs inside the contract, or computes some from others.
  std::function<void(const Signature&, const Case&, HostTensors&)> prepare = {};
  /// A dimension whose items are independent. If it is set, sampled and full cases grow along it
  /// alone, unless their values are `repeated`.
  std::string streams_along = {};
  bool has_sampled_cases = true;
  /// Asks the reference, so that an extent is grown along which values can be checked. It is set
  /// when the operator is registered.
  std::function<Checkable(const Signature&, const Case&)> checkable = {};
  /// It draws random numbers, so its choices follow from the attribute `seed` and must repeat.
  bool is_random = false;

  [[nodiscard]] const TensorParameter& tensor(std::string_view name) const;
  /// The input that sizes a case and has its rows. It is the first, unless that is a scale, a
  /// weight or a small table, and a later one has more axes that may be long.
  [[nodiscard]] const TensorParameter& main_tensor() const;
  [[nodiscard]] const std::vector<ResultParameter>& results_of(Pass pass) const {
    return pass == Pass::forward ? results : gradients;
  }
  /// An upstream gradient is given only to the backward pass.
  [[nodiscard]] bool is_given(std::string_view name, Pass pass) const {
    return pass == Pass::backward || tensor(name).gradient_of.empty();
  }
  [[nodiscard]] bool has_choices() const;
  [[nodiscard]] bool overwrites(std::string_view tensor) const;
  /// Whether axes of the tensor may have stride 0.
  [[nodiscard]] bool may_expand(const TensorParameter& tensor) const;
  WAVECHECK_FIELDS(name, summary, dims, types, attributes, tensors, results, gradients, limits,
                   moves_data, streams, has_sampled_cases, channels_last, is_random)
};

const std::vector<std::string>& enum_names(Attribute::Kind kind);
const std::vector<std::string>& enum_names(Fill fill);
const std::vector<std::string>& enum_names(Expands expands);

Integers evaluate(const Shape& shape, const Case& subject);
/// Nothing if the case has no such tensor.
std::optional<Integers> shape_of(const TensorParameter& tensor, const Case& subject);
/// 0 for an empty case.
std::int64_t work_of(const Signature& signature, const Case& subject);
/// The element count of the largest forward result of a settled case.
std::int64_t largest_result(const Signature& signature, const Case& subject);
/// `type` is a type variable of the case, or the name of a dtype.
DType dtype_of(const std::string& type, const Case& subject);
std::vector<DType> choices_for(const TypeVariable& variable, const Case& subject);
bool within_limits(const Signature& signature, const Case& subject);
/// Whether the case has a backward pass: the operator has gradients, in a floating dtype.
bool has_backward(const Signature& signature, const Case& subject);

/// Recomputes what follows from the dimensions, types and attributes: the list of tensors, their
/// dtypes and shapes, canonical layouts, and whether the case is sparse. Call it after any edit.
Case settle(const Signature& signature, Case subject);

/// Settles a case that came from outside, with omitted options at their defaults. Throws UsageError
/// if it is outside the contract.
Case admit(const Signature& signature, Case subject);

}  // namespace wavecheck
