// The rotary embeddings. All five pair each channel with a partner, and differ only in the pairing
// and in where a channel's cosine C and sine S come from:
//
//   y[first]  = x[first] C[first]   - x[second] S[first]
//   y[second] = x[second] C[second] + x[first] S[second]
//
// The backward pass is the transpose, so it takes the partner's sine.
#include <ATen/ops/where.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/case/numeric.hpp"
#include "references/elementwise.hpp"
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

/// The rows of a tensor that the elements use.
struct Rows {
  std::string tensor;
  Coordinates where;
};

struct Rotation {
  std::string input;
  at::Tensor channel;  ///< Counted from the first rotating channel of its group.
  std::int64_t pairs;  ///< In a group. Channels outside [0, 2 pairs) are copied.
  bool adjacent;       ///< Pairs are (2i, 2i + 1), not (i, i + pairs).
  std::function<Turn(const at::Tensor& channel)> turn;
  std::vector<Rows> tables;  ///< An element is unconstrained unless these are finite.

  [[nodiscard]] std::int64_t nearest(std::int64_t c) const {
    return std::clamp<std::int64_t>(c, 0, 2 * pairs - 1);
  }
  [[nodiscard]] bool rotates(std::int64_t c) const { return c == nearest(c); }
  /// 1 for the first of a pair, and -1 for the second.
  [[nodiscard]] std::int64_t direction(std::int64_t c) const {
    return (adjacent ? nearest(c) % 2 == 1 : nearest(c) >= pairs) ? -1 : 1;
  }
  [[nodiscard]] std::int64_t to_partner(std::int64_t c) const {
    return rotates(c) ? direction(c) * (adjacent ? 1 : pairs) : 0;
  }
};

Elements rotate(Arguments& arguments, Pass pass, const Coordinates& where, Rotation rotation) {
  const bool is_forward = pass == Pass::forward;
  const std::string input = is_forward ? rotation.input : "grad";
  const at::Tensor own = arguments.at(input, where);
  if (rotation.pairs == 0) return {own};

  const auto by_channel = [&](auto function) { return mapped(rotation.channel, function); };
  Coordinates partners = where;
  partners.back() = where.back() + by_channel([&](auto c) { return rotation.to_partner(c); });
  const at::Tensor partner = arguments.at(input, partners);

  const Turn turn = rotation.turn(by_channel([&](auto c) { return rotation.nearest(c); }));
  const auto across = [&](auto c) { return rotation.nearest(c) + rotation.to_partner(c); };
  const at::Tensor sign = by_channel([&](auto c) {
    return (is_forward ? -1.0 : 1.0) * static_cast<double>(rotation.direction(c));
  });
  const at::Tensor sin = sign * (is_forward ? turn.sin : rotation.turn(by_channel(across)).sin);
  const at::Tensor rotates = by_channel([&](auto c) { return rotation.rotates(c); });
  at::Tensor value = own * turn.cos + partner * sin;
  if (!rotates.all().item<bool>()) value = at::where(rotates, value, own);  // It is slow.
  if (value.requires_grad()) return {value};  // The backward formula gives the bound.

  // The least factor that keeps its relative accuracy in the target's arithmetic.
  const double floor = smallest_normal(arguments.arithmetic());
  at::Tensor magnitude = elementwise(
      [=](double x, double other, double c, double s) {
        return std::abs(x) * std::max(std::abs(c), floor) +
               std::abs(other) * std::max(std::abs(s), floor);
      },
      own, partner, turn.cos, sin);
  at::Tensor slack = magnitude * turn.trig_error;
  if (turn.angle_error.defined()) {
    slack += elementwise(
        [](double x, double other, double error) {
          return (std::abs(x) + std::abs(other)) * std::min(error, 2.0);
        },
        own, partner, turn.angle_error);
  }
  rotation.tables.push_back({input, {where.begin(), where.end() - 1}});
  for (const auto& [name, rows] : rotation.tables) {
    if (arguments.may_be_nonfinite(name))
      magnitude = magnitude.where(arguments.finite_rows(name, rows), INFINITY);
  }
  return {value, magnitude, by_channel([&](auto c) { return rotation.rotates(c) ? kSteps : 0; }),
          slack};
}

/// The rotation of rope, rope_cached and rope_thd. `turn` reads column `column` of the tables.
Elements rotate_with_options(Arguments& arguments, Pass pass, const Coordinates& where,
                             const std::function<Turn(const at::Tensor& column)>& turn,
                             std::vector<Rows> tables) {
  const Case& subject = arguments.subject();
  const std::int64_t pairs = subject.integer("pairs");
  const bool adjacent = subject.integer("style") == 1;
  const std::int64_t start = subject.integer("nope_first") == 1 ? subject.integer("rest") : 0;
  const auto turn_of_channel = [&](const at::Tensor& channel) {
    if (subject.integer("reuse_freqs") == 0) return turn(channel);
    return turn(mapped(channel, [=](auto c) { return adjacent ? c / 2 : c % pairs; }));
  };
  const at::Tensor channel = mapped(where.back(), [=](auto c) { return c - start; });
  return rotate(arguments, pass, where,
                {"t", channel, pairs, adjacent, turn_of_channel, std::move(tables)});
}

at::Tensor quotient_of(const at::Tensor& index, std::int64_t divisor) {
  return mapped(index, [=](auto i) { return i / divisor; });
}

at::Tensor remainder_of(const at::Tensor& index, std::int64_t divisor) {
  return mapped(index, [=](auto i) { return i % divisor; });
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
  return rotate_with_options(arguments, pass, where, turn, {{"freqs", row}});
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
  return rotate_with_options(arguments, pass, where, turn, {{"cos", row}, {"sin", row}});
}

/// The first half of a head turns with the token's image row, and the second with its column.
Elements rope_2d(Arguments& arguments, Pass pass, const Coordinates& where) {
  const std::int64_t pairs = arguments.subject().integer("quarter");
  const std::int64_t width = arguments.subject().integer("img_w");
  const Coordinates row = table_row(quotient_of(where[1], width), 1);
  const Coordinates column = table_row(remainder_of(where[1], width), 1);
  const at::Tensor in_first_half = mapped(where[3], [=](auto c) { return c < 2 * pairs; });
  const auto turn = [&](const at::Tensor& channel) {
    const auto pick = [&](const std::string& table) {
      return at::where(in_first_half, table_at(arguments, table + "_h", row, channel),
                       table_at(arguments, table + "_w", column, channel));
    };
    return Turn{pick("cos"), pick("sin")};
  };
  return rotate(arguments, pass, where,
                {"t",
                 remainder_of(where[3], 2 * pairs),
                 pairs,
                 false,
                 turn,
                 {{"cos_h", row}, {"sin_h", row}, {"cos_w", column}, {"sin_w", column}}});
}

/// Pair i of half a turns by positions[a] f0 base^(-i / pairs).
Elements curope(Arguments& arguments, Pass pass, const Coordinates& where) {
  const Case& subject = arguments.subject();
  const std::int64_t pairs = subject.integer("quarter");
  const at::Tensor position =
      arguments.at("positions", {where[0], where[1], quotient_of(where[3], 2 * pairs)});
  const double decay = -std::log(subject.real("base")) / static_cast<double>(pairs);
  const auto turn = [&](const at::Tensor& channel) {
    const at::Tensor exponent =
        mapped(channel, [=](auto c) { return static_cast<double>(c % pairs) * decay; });
    const at::Tensor angle = position * (exponent.exp() * subject.real("f0"));
    Turn result = turn_by(angle);
    result.angle_error = elementwise(
        [roundoff = unit_roundoff(DType::f32)](double radians, double power) {
          return std::abs(radians) * ((kAngleRoundoffs + std::abs(power)) * roundoff);
        },
        angle, exponent);
    return result;
  };
  return rotate(arguments, pass, where,
                {"tokens", remainder_of(where[3], 2 * pairs), pairs, false, turn, {}});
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
