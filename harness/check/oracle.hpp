// What an operator's results should be. references/ implements this with libtorch; the interface
// has none of it, so that the properties compile in seconds.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/case/host_tensor.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// For a result whose elements are indices that were chosen by a score, as those of a top-k are.
/// Element i may be any index k below `count` whose score, `scores[start[i] + k * stride]`, lies
/// from `least[i]` to `most[i]`. No two elements may name one score.
struct Ranking {
  std::vector<double> scores;
  std::int64_t count = 0;
  std::int64_t stride = 1;
  std::vector<double> start = {};
  std::vector<double> least = {};  ///< NaN where the element has no choice.
  std::vector<double> most = {};
};

/// A result in fp64, with what its error bound needs. Each vector has an entry for each element.
struct Estimate {
  Integers shape;
  std::vector<double> value = {};
  /// The summed size of the terms. Not finite where the element is unconstrained.
  std::vector<double> magnitude = {};
  /// The most roundings that one term passes through. 0 where the element is a plain copy.
  std::vector<double> steps = {};
  /// Error that does not come from rounding the terms, such as that of a sine.
  std::vector<double> slack = {};
  /// Stands in for all four where the operator only moves data.
  std::optional<HostTensor> bits = std::nullopt;
  std::optional<Ranking> ranking = std::nullopt;
  /// Of a part of the result: the row-major index of each element. `shape` is then the part's. If
  /// there are none, the result was left out.
  std::optional<Integers> places = std::nullopt;

  /// The elements at these row-major indices, in the given shape.
  [[nodiscard]] Estimate gathered(const Integers& indices, const Integers& new_shape) const;
};

struct Question {
  const Signature& signature;
  const Case& subject;
  Pass pass;
  DType arithmetic;  ///< The type in which the target rounds each step.
  // As in `Support`.
  bool stores_halves = false;
  bool takes_masks = false;
  bool propagates_nan = false;

  /// The same question of another case.
  [[nodiscard]] Question about(const Case& other) const {
    return {signature, other, pass, arithmetic, stores_halves, takes_masks, propagates_nan};
  }
  /// Whether a part of each result will do, where the whole is too dear.
  [[nodiscard]] bool accepts_parts() const { return subject.strength == Strength::model; }
};

/// Some elements of a result. The i-th has coordinates `along[0][i]`, `along[1][i]` and so on; or,
/// if `is_box`, the elements are every combination of those, in row-major order.
struct Selection {
  std::vector<Integers> along;
  bool is_box = false;
  std::string result = {};  ///< Its name.

  [[nodiscard]] Integers shape() const;
  [[nodiscard]] Integers coordinates(std::int64_t index) const;
  /// The row-major index of each element in a result of that shape.
  [[nodiscard]] Integers places_in(const Integers& whole) const;
};

/// `count` coordinates below `extent`, ascending: the first, the last, and others by `key`.
Integers some_of(std::int64_t extent, std::int64_t count, std::uint64_t key);

/// The whole reference would take far longer than the case's size suggests. Only a question that
/// accepts parts has an answer.
class TooDear : public Unsupported {
 public:
  TooDear() : Unsupported("the reference is too dear to run whole") {}
};

/// By tensor, the row-major indices of some elements.
using Reads = std::map<std::string, Integers, std::less<>>;

class Oracle {
 public:
  virtual ~Oracle() = default;

  /// Every result of the pass, in the signature's order.
  [[nodiscard]] virtual std::vector<Estimate> estimate(const Question& question,
                                                       const HostTensors& inputs) const = 0;

  /// Some elements of a result, from inputs that are computed as they are needed.
  /// Several threads may call it at once.
  [[nodiscard]] virtual Estimate estimate_at(const Question& question,
                                             const Selection& selection) const = 0;

  /// Adds the elements of the inputs that `estimate_at` goes by. Returns false if it cannot tell.
  virtual bool add_reads(const Question& /*question*/, const Selection& /*selection*/,
                         Reads& /*reads*/) const {
    return false;
  }
};

/// Lets a reference that needs whole tensors check a piece of an oversized case: it is given only
/// the items, along the signature's `streams_along`, that the piece lies in. The inputs must be
/// plain generated data, with no `prepare`.
std::shared_ptr<const Oracle> by_items(std::shared_ptr<const Oracle> whole);

}  // namespace wavecheck
