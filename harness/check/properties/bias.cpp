// Errors that each fit their bound, but lean one way: truncation where there should be rounding. It
// costs little in one call, and several percent over a model's depth.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

/// Fewer values in an input, and the rounding of a single one could tilt a whole result.
constexpr std::int64_t kLeastElements = 128;
/// By Hoeffding's inequality, independent fair signs get this far with a chance of 2 exp(-25).
constexpr double kLeastSquaredScore = 50;
/// The errors' sum is at least this share of the sum of their sizes: three quarters lie on one
/// side.
constexpr double kLeastLean = 0.5;
/// The mean error is at least this share of the bound. Less than that is harmless, whatever its
/// sign.
constexpr double kLeastMean = 0.05;
/// A fair rounding falls the same way so many more times with a chance of one in 16 million.
constexpr int kConfirmingDraws = 24;

/// Errors as shares of their bounds.
struct Lean {
  double sum = 0;
  double sizes = 0;
  double squares = 0;
  double count = 0;
  double row = 0;          ///< The sum along the last axis, so far.
  double row_squares = 0;  ///< Of each finished row's sum.

  void end_row() { row_squares += std::pow(std::exchange(row, 0), 2); }
  /// Even if each row's errors had one cause.
  [[nodiscard]] bool spans_rows() const { return sum * sum >= kLeastSquaredScore * row_squares; }

  void add(double error) {
    row += error;
    sum += error;
    sizes += std::abs(error);
    squares += error * error;
    ++count;
  }
  [[nodiscard]] bool is_biased() const {
    return sum != 0 && sum * sum >= kLeastSquaredScore * squares &&
           std::abs(sum) >= kLeastLean * sizes && std::abs(sum) >= kLeastMean * count;
  }
};

struct Leans {
  Lean upward;
  Lean outward;
};

Leans leans_of(Trial& trial, Pass pass, const ResultParameter& result) {
  const HostTensor& tensor = trial.run(pass).values(result);
  const Expected& expected = trial.expected(pass, result);
  // Indices are not rounded, and an fp8 code is held to the nearest one.
  if (expected.bits || !is_floating(tensor.dtype) || is_fp8(tensor.dtype) || result.is_choice ||
      tensor.shape != expected.shape)
    return {};
  const std::vector<double> actual = tensor.widened();
  // Against the correctly rounded value, since even that leans where a result barely moves.
  const std::vector<double> best = HostTensor(tensor.dtype, tensor.shape, expected.value).widened();
  Leans leans;
  const auto end_row = [&] {
    leans.upward.end_row();
    leans.outward.end_row();
  };
  const std::size_t width = tensor.shape.empty() ? 1 : tensor.shape.back();
  for (std::size_t i = 0, row_end = width; i < actual.size(); ++i) {
    if (i == row_end) {
      end_row();
      row_end += width;
    }
    const double tolerance = expected.tolerance[i];
    if (tolerance == 0 || std::isinf(tolerance) || !std::isfinite(actual[i] - best[i])) continue;
    // What should be 0 may be the reference's own rounding error, which an exact 0 always
    // undercuts.
    if (actual[i] == 0 && best[i] != 0 && std::abs(best[i]) < tolerance) continue;
    const double error = std::clamp((actual[i] - best[i]) / tolerance, -1.0, 1.0);
    leans.upward.add(error);
    leans.outward.add(expected.value[i] < 0 ? -error : error);
  }
  end_row();
  return leans;
}

/// A target that stores steps in a half type may round one value, fairly, that a whole row then
/// shares: an attention weight, say. Where rows are few, only other data tell that from a bias.
bool persists(Trial& trial, Pass pass, const ResultParameter& result, Lean Leans::* way,
              const Lean& lean) {
  if (!(trial.support().rounds_each_step || trial.question(pass).stores_halves) ||
      lean.spans_rows())
    return true;
  Case again = trial.subject();
  for (int draw = 0; draw < kConfirmingDraws; ++draw) {
    ++again.data_seed;
    Trial other(trial.bench(), trial.op(), again);
    if ((leans_of(other, pass, result).*way).sum * lean.sum <= 0) return false;
  }
  return true;
}

Outcome check_result(Trial& trial, Pass pass, const ResultParameter& result) {
  const Leans leans = leans_of(trial, pass, result);
  const auto require_fair = [&](Lean Leans::* way, const char* positive, const char* negative) {
    const Lean& lean = leans.*way;
    if (!lean.is_biased() || !persists(trial, pass, result, way, lean)) return;
    throw Failure("bias", result.name,
                  fmt::format("the errors of {} lean {}: {:.0f}% of their total over {} elements, "
                              "by {:.0f}% of the bound on average",
                              result.name, lean.sum > 0 ? positive : negative,
                              50 + 50 * std::abs(lean.sum) / lean.sizes, lean.count,
                              100 * std::abs(lean.sum) / lean.count));
  };
  require_fair(&Leans::outward, "away from zero", "towards zero");
  require_fair(&Leans::upward, "upwards", "downwards");
  return leans.upward.count >= kLeastElements ? Outcome::passed : Outcome::skipped;
}

Outcome check_results(Trial& trial, Pass pass) {
  Outcome outcome = Outcome::skipped;
  for (const ResultParameter& result : trial.results(pass)) {
    outcome = std::max(outcome, check_result(trial, pass, result));
  }
  return outcome;
}

Outcome check_bias(Trial& trial, Pass pass) {
  // Errors are independent only on varied data: normal values, and no expanded axis.
  Case varied = trial.subject();
  varied.values = ValueMode::normal;
  for (TensorSpec& tensor : varied.tensors) {
    if (!is_floating(tensor.dtype)) continue;
    if (element_count(tensor.shape) < kLeastElements) return Outcome::skipped;
    if (std::ranges::any_of(tensor.layout.axes, &AxisLayout::expanded)) tensor.layout = {};
  }
  if (varied == trial.subject()) return check_results(trial, pass);
  varied = settle(trial.signature(), std::move(varied));
  // Other properties need its runs and references too.
  if (varied == trial.smoothed_subject()) return check_results(trial.smoothed(), pass);
  Trial other(trial.bench(), trial.op(), std::move(varied));
  return check_results(other, pass);
}

const PropertyRegistration kBias({
    .name = "bias",
    .summary = "Rounding errors do not lean one way.",
    .rank = 65,
    .check = check_bias,
    .suits = [](const Operator& op) { return !op.signature.moves_data; },
});

}  // namespace
}  // namespace wavecheck
