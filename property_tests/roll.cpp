#include "harness/base/names.hpp"
#include "harness/check/properties/batch.hpp"
#include "harness/check/properties/laws.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace {

Signature signature() {
  using enum DType;
  return {
      .name = "roll",
      .summary = "roll(x, shifts, dims): rotates x along axes, or as one row if there are none.",
      .dims = {{.name = "n",
                .grows = true,
                .entries = Interval{0, 5},
                .typical = Interval{8, 8192},
                .typical_entries = Interval{2, 4}}},
      // One dtype of each element size, besides the three that have arithmetic.
      .types = {{"T", {f32, f16, bf16, f64, u8, i64, c128}}},
      .attributes = {{.name = "dims", .kind = Attribute::Kind::axes, .of = "n"},
                     {.name = "shifts",
                      .kind = Attribute::Kind::per_axis,
                      .of = "dims",
                      .magnitude = std::int64_t{1} << 40}},
      .tensors = {{"x", "T", {"n"}},
                  {.name = "grad", .type = "T", .shape = {"n"}, .gradient_of = "y"}},
      .results = {{"y", "T", {"n"}}},
      .gradients = {{"dx", "T", {"n"}, "x"}},
      .moves_data = true,
  };
}

void roll_back(Case& subject) {
  // Every extent divides the element count, and the remainder can always be negated.
  const std::int64_t period = element_count(subject.list("n"));
  for (std::int64_t& shift : std::get<Integers>(subject.attributes["shifts"]))
    shift = -(shift % period);
}

/// An axis that does not roll is a batch.
std::optional<std::size_t> still_axis(const Case& subject) {
  const Integers& dims = subject.list("dims");
  const std::int64_t rank = std::ssize(subject.list("n"));
  for (std::int64_t axis = 0; axis < rank && !dims.empty(); ++axis) {
    if (!contains(dims, axis) && !contains(dims, axis - rank)) return axis;
  }
  return std::nullopt;
}

const OperatorRegistration kRoll({signature(),
                                  roll_reference(),
                                  {inverse_law(roll_back), adjoint_law()},
                                  batch_along("n", still_axis)});

}  // namespace
}  // namespace wavecheck
