// A case: one concrete input of an operator, as plain data.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/case/dtype.hpp"
#include "harness/case/layout.hpp"

namespace wavecheck {

/// A dimension or an attribute. Flags are 0 or 1.
using Value = std::variant<std::int64_t, double, Integers, std::string>;
using Values = std::map<std::string, Value, std::less<>>;

enum class ValueMode : std::uint8_t {
  normal,     ///< Bell-shaped, with mean 0 and variance 1.
  integers,   ///< Small integers: sums are exact, so one wrong index shows in any dtype.
  wide,       ///< Every exponent of the dtype, subnormals included.
  nonfinite,  ///< Normal, with NaN, infinities and -0 in some rows.
  // Normal, but for a pattern in the rows of some inputs. No streamed case has one.
  masked,    ///< Entries and whole stretches of -infinity.
  zeros,     ///< Rows of zeros.
  constant,  ///< Rows of one value.
  offset,    ///< A large mean with a small spread.
  large,     ///< Magnitudes of 10 to 100.
  peaked,    ///< Rows in which one value stands out, as a chosen token's logit does.
  repeated,  ///< A short case's, with a period repeated along each long extent.
};

enum class Strength : std::uint8_t {
  ordinary,
  sparse,   ///< Few elements, huge strides.
  sampled,  ///< A huge shape, of which some blocks run.
  full,     ///< A huge shape, run and checked whole.
  timed,    ///< Large enough to fill a device, for its cost.
  model,    ///< Of a size that models have. It runs whole, and part of its result may be checked.
};

enum class Pass : std::uint8_t { forward, backward };

/// The spellings, in the order of the enumerators.
const std::vector<std::string>& value_mode_names();
const std::vector<std::string>& strength_names();
const std::vector<std::string>& enum_names(Pass pass);
const std::vector<std::string>& enum_names(DType dtype);
const std::string& name_of(ValueMode mode);
const std::string& name_of(Strength strength);
DType dtype_named(std::string_view name);

/// `dtype` and `shape` follow from the case's types and dimensions: see `settle`.
struct TensorSpec {
  std::string name;
  DType dtype = DType::f32;
  Integers shape;
  Layout layout;

  bool operator==(const TensorSpec&) const = default;
};

struct Case {
  std::string op;
  Values dims;
  Values attributes;
  std::map<std::string, DType, std::less<>> types;
  std::vector<TensorSpec> tensors;
  ValueMode values = ValueMode::normal;
  Strength strength = Strength::ordinary;
  std::uint32_t data_seed = 0;
  std::uint32_t schedule_seed = 0;
  /// What a timed case is compared with. If there is nothing here, its neighbours are derived.
  std::vector<Case> against = {};
  /// From an operator that brings its own cases: its arguments and tensors, in a form of its own.
  std::string literal = {};

  bool operator==(const Case&) const = default;

  /// The dimension or attribute `name`. These throw UsageError if it is missing or of another type.
  [[nodiscard]] const Value& value(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] const Integers& list(std::string_view name) const;

  [[nodiscard]] const TensorSpec& tensor(std::string_view name) const;

  /// Too large to hold on the host: inputs are made, and results checked, a piece at a time.
  [[nodiscard]] bool is_streamed() const { return is_large() && strength != Strength::model; }
  /// Too large for the properties that make many calls.
  [[nodiscard]] bool is_large() const { return strength >= Strength::sampled; }
  [[nodiscard]] bool has_row_patterns() const {
    return values >= ValueMode::masked && values <= ValueMode::peaked;
  }
  /// The element count of the largest tensor.
  [[nodiscard]] std::int64_t largest_count() const;
};

/// The most elements that a tensor may have unless its case is large. The references hold several
/// fp64 copies of it.
inline constexpr std::int64_t kLargestOrdinaryCount = std::int64_t{1} << 24;
/// The same for a case of a model's size, which a timed one becomes for its values.
inline constexpr std::int64_t kLargestModelCount = std::int64_t{1} << 29;

std::string value_text(const Value& value);

/// The case with every tensor dense.
Case with_dense_layouts(Case subject);

/// The case for people: a line for each tensor, then one of attributes.
std::vector<std::string> describe(const Case& subject);

}  // namespace wavecheck
