// The rotary embeddings. All five pair each channel with a partner, and differ only in the pairing
// and in where a channel's cosine C and sine S come from:
//
//   y[first]  = x[first] C[first]   - x[second] S[first]
//   y[second] = x[second] C[second] + x[first] S[second]
//
// The backward pass is the transpose, so it takes the partner's sine.
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/where.h>

#include <cmath>
#include <functional>

#include "harness/case/numeric.hpp"
#include "references/formula.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace references {
namespace {

/// A term is rounded as a product and again in the sum. A target that rounds each step to the
/// storage type has a third rounding, of the table, but its sum is the store that every bound
/// allows for.
constexpr double kSteps = 2;
/// HIP and CUDA both give sinf and cosf to 2 ulp, which is at most 4 unit roundoffs.
constexpr double kTrigRoundoffs = 4;
/// In curope's fp32 angle: 8 for a powf of 4 ulp, 3 for converting the position, the base and f0,
/// and 2 for the products. The rounding of powf's exponent is counted apart.
constexpr double kAngleRoundoffs = 13;

struct Turn {
  at::Tensor cos;
  at::Tensor sin;
  double trig_error = 0;        ///< Relative, of the cosine and the sine.
  at::Tensor angle_error = {};  ///< Absolute, in radians.
};

Turn turn_by(const at::Tensor& angle) {
  return {angle.cos(), angle.sin(), kTrigRoundoffs * unit_roundoff(DType::f32)};
}

struct Rotation {
  std::string input;
  at::Tensor channel;  ///< Counted from the first rotating channel of its group.
  std::int64_t pairs;  ///< In a group. Channels outside [0, 2 pairs) are copied.
  bool adjacent;       ///< Pairs are (2i, 2i + 1), not (i, i + pairs).
  std::function<Turn(const at::Tensor& channel)> turn;
  at::Tensor finite;  ///< Whether the table rows in use are finite. May be undefined.
};

/// `at::where`, which is slow, for a condition that is small and mostly holds everywhere.
at::Tensor choose(const at::Tensor& condition, const at::Tensor& usual, const at::Tensor& other) {
  return condition.all().item<bool>() ? usual : at::where(condition, usual, other);
}

Elements rotate(Arguments& arguments, Pass pass, const Coordinates& where,
                const Rotation& rotation) {
  const std::string input = pass == Pass::forward ? rotation.input : "grad";
  const at::Tensor own = arguments.at(input, where);
  if (rotation.pairs == 0) return {own};

  const at::Tensor channel = rotation.channel.clamp(0, 2 * rotation.pairs - 1);
  const at::Tensor rotates = channel == rotation.channel;
  const at::Tensor is_second =
      rotation.adjacent ? channel.remainder(2) == 1 : channel >= rotation.pairs;
  const at::Tensor direction = 1 - 2 * is_second.to(at::kLong);
  const at::Tensor to_partner = direction * rotates * (rotation.adjacent ? 1 : rotation.pairs);
  Coordinates partners = where;
  partners.back() = where.back() + to_partner;
  const at::Tensor partner = arguments.at(input, partners);

  const Turn turn = rotation.turn(channel);
  const at::Tensor sin = pass == Pass::forward
                             ? -direction * turn.sin
                             : direction * rotation.turn(channel + to_partner).sin;
  const at::Tensor value = choose(rotates, own * turn.cos + partner * sin, own);

  const at::Tensor own_size = own.detach().abs();
  const at::Tensor partner_size = partner.detach().abs();
  // The least factor that keeps its relative accuracy in the target's arithmetic.
  const double floor = smallest_normal(arguments.arithmetic());
  const at::Tensor magnitude =
      own_size * turn.cos.abs().clamp_min(floor) + partner_size * sin.abs().clamp_min(floor);
  at::Tensor slack = magnitude * turn.trig_error;
  if (turn.angle_error.defined())
    slack += (own_size + partner_size) * turn.angle_error.clamp_max(2);
  at::Tensor finite = arguments.finite_rows(input, {where.begin(), where.end() - 1});
  if (rotation.finite.defined()) finite = finite.logical_and(rotation.finite);
  return {value, choose(finite, magnitude, at::scalar_tensor(INFINITY, at::kDouble)),
          rotates * kSteps, slack};
}

/// The rotation of rope, rope_cached and rope_thd. `turn` reads column `column` of the tables.
Elements rotate_with_options(Arguments& arguments, Pass pass, const Coordinates& where,
                             const std::function<Turn(const at::Tensor& column)>& turn,
                             const at::Tensor& finite) {
  const Case& subject = arguments.subject();
  const std::int64_t pairs = subject.integer("pairs");
  const bool adjacent = subject.integer("style") == 1;
  const std::int64_t start = subject.integer("nope_first") == 1 ? subject.integer("rest") : 0;
  const auto turn_of_channel = [&](const at::Tensor& channel) {
    if (subject.integer("reuse_freqs") == 0) return turn(channel);
    return turn(adjacent ? channel.div(2, "trunc") : channel.remainder(pairs));
  };
  return rotate(arguments, pass, where,
                {"t", where.back() - start, pairs, adjacent, turn_of_channel, finite});
}

/// A row of a table whose rows run along `axis` of three leading axes.
Coordinates table_row(const at::Tensor& row, std::size_t axis) {
  Coordinates where(3, row.new_zeros({1}));
  where[axis] = row;
  return where;
}

at::Tensor table_at(Arguments& arguments, const std::string& name, Coordinates row,
                    const at::Tensor& column) {
  row.push_back(column);
  return arguments.at(name, row);
}

Elements rotate_by_freqs(Arguments& arguments, Pass pass, const Coordinates& where,
                         const at::Tensor& position) {
  const Coordinates row = table_row(position, 0);
  const auto turn = [&](const at::Tensor& column) {
    return turn_by(table_at(arguments, "freqs", row, column));
  };
  return rotate_with_options(arguments, pass, where, turn, arguments.finite_rows("freqs", row));
}

Elements rope(Arguments& arguments, Pass pass, const Coordinates& where) {
  return rotate_by_freqs(arguments, pass, where, where[0]);
}

Elements rope_thd(Arguments& arguments, Pass pass, const Coordinates& where) {
  // A token's sequence starts at the last offset that is not past it.
  const at::Tensor offsets = arguments.tensor("cu_seqlens");
  const at::Tensor start = (offsets * (offsets <= where[0].unsqueeze(-1))).amax(-1);
  return rotate_by_freqs(arguments, pass, where, where[0] - start);
}

Elements rope_cached(Arguments& arguments, Pass pass, const Coordinates& where) {
  const Coordinates row = table_row(where[0], 0);
  const auto turn = [&](const at::Tensor& column) {
    return Turn{table_at(arguments, "cos", row, column), table_at(arguments, "sin", row, column)};
  };
  const at::Tensor finite =
      arguments.finite_rows("cos", row).logical_and(arguments.finite_rows("sin", row));
  return rotate_with_options(arguments, pass, where, turn, finite);
}

/// The first half of a head turns with the token's image row, and the second with its column.
Elements rope_2d(Arguments& arguments, Pass pass, const Coordinates& where) {
  const std::int64_t pairs = arguments.subject().integer("quarter");
  const std::int64_t width = arguments.subject().integer("img_w");
  const Coordinates row = table_row(where[1].div(width, "trunc"), 1);
  const Coordinates column = table_row(where[1].remainder(width), 1);
  const at::Tensor in_first_half = where[3] < 2 * pairs;
  const auto turn = [&](const at::Tensor& channel) {
    const auto pick = [&](const std::string& table) {
      return at::where(in_first_half, table_at(arguments, table + "_h", row, channel),
                       table_at(arguments, table + "_w", column, channel));
    };
    return Turn{pick("cos"), pick("sin")};
  };
  const at::Tensor finite = arguments.finite_rows("cos_h", row)
                                .logical_and(arguments.finite_rows("sin_h", row))
                                .logical_and(arguments.finite_rows("cos_w", column))
                                .logical_and(arguments.finite_rows("sin_w", column));
  return rotate(arguments, pass, where,
                {"t", where[3].remainder(2 * pairs), pairs, false, turn, finite});
}

/// Pair i of half a turns by positions[a] f0 base^(-i / pairs).
Elements curope(Arguments& arguments, Pass pass, const Coordinates& where) {
  const Case& subject = arguments.subject();
  const std::int64_t pairs = subject.integer("quarter");
  const at::Tensor position =
      arguments.at("positions", {where[0], where[1], where[3].div(2 * pairs, "trunc")});
  const auto turn = [&](const at::Tensor& channel) {
    const at::Tensor exponent = channel.remainder(pairs).to(at::kDouble) *
                                (-std::log(subject.real("base")) / static_cast<double>(pairs));
    const at::Tensor angle = position * (exponent.exp() * subject.real("f0"));
    Turn result = turn_by(angle);
    result.angle_error =
        angle.abs() * ((kAngleRoundoffs + exponent.abs()) * unit_roundoff(DType::f32));
    return result;
  };
  return rotate(arguments, pass, where,
                {"tokens", where[3].remainder(2 * pairs), pairs, false, turn, {}});
}

}  // namespace
}  // namespace references

std::shared_ptr<const Oracle> rope_reference() {
  return references::pointwise_reference(references::rope);
}
std::shared_ptr<const Oracle> rope_cached_reference() {
  return references::pointwise_reference(references::rope_cached);
}
std::shared_ptr<const Oracle> rope_thd_reference() {
  return references::pointwise_reference(references::rope_thd);
}
std::shared_ptr<const Oracle> rope_2d_reference() {
  return references::pointwise_reference(references::rope_2d);
}
std::shared_ptr<const Oracle> curope_reference() {
  return references::pointwise_reference(references::curope);
}

}  // namespace wavecheck
