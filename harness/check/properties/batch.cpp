// A sequence's or a row's result must not depend on what else is in the batch.
#include "harness/check/properties/batch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

/// Row-major indices of the elements at `begin` to `begin + count` along `axis`.
Integers indices_along(const Integers& shape, std::size_t axis, std::int64_t begin,
                       std::int64_t count) {
  const auto split = shape.begin() + static_cast<std::ptrdiff_t>(axis);
  const std::int64_t inner = element_count({split + 1, shape.end()});
  const std::int64_t outer = element_count({shape.begin(), split});
  Integers indices(outer * count * inner);
  for (std::int64_t i = 0; i < outer; ++i) {
    const auto run = indices.begin() + i * count * inner;
    std::iota(run, run + count * inner, (i * shape[axis] + begin) * inner);
  }
  return indices;
}

struct Batch {
  std::string dim;
  std::optional<std::size_t> entry;
  std::vector<std::string> lists = {};  ///< Of lengths. Empty unless the items are sequences.

  [[nodiscard]] std::int64_t size(const Case& subject) const {
    if (!lists.empty()) return std::ssize(subject.list(dim));
    return entry ? subject.list(dim).at(*entry) : subject.integer(dim);
  }

  /// Nothing if a tensor of this shape does not carry the batch.
  [[nodiscard]] std::optional<Integers> elements(const Shape& shape, const Case& subject,
                                                 std::int64_t item) const {
    for (auto extent = shape.begin(); extent != shape.end(); ++extent) {
      const std::size_t axis = evaluate({shape.begin(), extent}, subject).size();
      if (extent->text() == dim)
        return indices_along(evaluate(shape, subject), axis + entry.value_or(0), item, 1);
      for (const std::string& list : lists) {
        if (extent->text() != "sum(" + list + ")") continue;
        const Integers& lengths = subject.list(list);
        const std::int64_t begin =
            std::accumulate(lengths.begin(), lengths.begin() + item, std::int64_t{0});
        return indices_along(evaluate(shape, subject), axis, begin, lengths[item]);
      }
    }
    return std::nullopt;
  }

  /// Changes the neighbours of `item`, as far as the dimensions allow, and returns its new place.
  std::int64_t rearrange(const Signature& signature, Case& subject, std::int64_t item,
                         std::uint64_t random) const {
    const std::int64_t before = size(subject);
    const Dimension& own = find_named(signature.dims, "dimension", dim);
    const bool adds = !lists.empty() && before < own.entries.value().most;
    for (const std::string& list : lists) {
      // In reverse, with every other neighbour one token longer, and behind a new sequence.
      const Dimension& each = find_named(signature.dims, "dimension", list);
      auto& lengths = std::get<Integers>(subject.dims[list]);
      for (std::int64_t i = (item + 1) % 2; i < before; i += 2) {
        if (lengths[i] != each.usual_most) ++lengths[i];
      }
      const auto fresh = 1 + static_cast<std::int64_t>(mix(random, hash_text(list)) % 5);
      if (adds) lengths.push_back(std::max(each.least, std::min(fresh, each.usual_most)));
      std::ranges::reverse(lengths);
    }
    if (!lists.empty()) return size(subject) - 1 - item;
    Value& value = subject.dims[dim];
    std::int64_t& after =
        entry ? std::get<Integers>(value).at(*entry) : std::get<std::int64_t>(value);
    // One more or one fewer: kernels choose their tiles by the size, and sizes favour thresholds.
    const std::int64_t step = before > 2 && random % 2 == 0 ? -1 : 1;
    for (const std::int64_t wanted : {before + step, before - step, before}) {
      after = wanted;
      if (after >= std::max<std::int64_t>(own.least, 1) &&
          after <= std::max(own.usual_most, before) && within_limits(signature, subject))
        break;
    }
    return (item + 1) % after;
  }
};

std::optional<Rebatched> rebatch(const Batch& batch, const Signature& signature,
                                 const Case& subject, const HostTensors& inputs, bool nan) {
  if (work_of(signature, subject) == 0 || batch.size(subject) == 0) return std::nullopt;
  const auto item = static_cast<std::int64_t>(mix(subject.data_seed, 1) % batch.size(subject));
  Rebatched other{subject, {}, {}};
  const std::int64_t place =
      batch.rearrange(signature, other.subject, item, mix(subject.data_seed, 2));
  if (!within_limits(signature, other.subject)) return std::nullopt;
  // An item cannot differ from its neighbours along an expanded axis. The other tensors keep their
  // layouts, and so their values.
  for (TensorSpec& tensor : other.subject.tensors) {
    if (batch.elements(signature.tensor(tensor.name).shape, subject, item)) tensor.layout = {};
  }
  other.subject = settle(signature, other.subject);
  other.inputs = make_inputs(signature, other.subject);
  for (auto& [name, tensor] : other.inputs) {
    const Shape& shape = signature.tensor(name).shape;
    const std::optional<Integers> from = batch.elements(shape, subject, item);
    if (!from) continue;
    if (nan && is_floating(tensor.dtype))
      tensor = {tensor.dtype, tensor.shape, std::vector<double>(tensor.count(), NAN)};
    const Integers to = batch.elements(shape, other.subject, place).value();
    const HostTensor& own = inputs.at(name);
    for (std::size_t i = 0; i < to.size(); ++i) {
      std::ranges::copy(own.element((*from)[i]), &tensor.bytes[to[i] * size_of(tensor.dtype)]);
    }
  }
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    for (const ResultParameter& result : signature.results_of(pass)) {
      // The gradient of a weight, for one, is a sum over the batch.
      const std::optional<Integers> own = batch.elements(result.shape, subject, item);
      if (!own || !result.is_in(subject)) continue;
      other.matches[result.name] = {*own,
                                    batch.elements(result.shape, other.subject, place).value()};
    }
  }
  return other;
}

Outcome check_among(Trial& trial, Pass pass, bool nan) {
  const auto other = trial.op().rebatch(trial.signature(), trial.subject(), trial.inputs(), nan);
  if (!other) return Outcome::skipped;
  trial.run(pass);
  Execution execution(trial.bench(), trial.signature(), other->subject, other->inputs, pass,
                      Round::first);
  return require_agreement(trial, pass, execution.call(), "batch-dependent",
                           nan ? "against the same item among neighbours of NaN"
                               : "against the same item among reordered and resized neighbours",
                           &other->matches);
}

Outcome check_batch(Trial& trial, Pass pass) {
  // One run makes all three changes. Only a failure is worth a second, to say if the NaNs mattered.
  try {
    return check_among(trial, pass, /*nan=*/true);
  } catch (const Failure& failure) {
    if (failure.kind() == "batch-dependent") check_among(trial, pass, /*nan=*/false);
    throw;
  }
}

const PropertyRegistration kBatch({
    .name = "batch",
    .summary = "An item's result is the same when its neighbours are reordered, resized or NaN.",
    .rank = 62,
    .check = check_batch,
    .suits = [](const Operator& op) { return static_cast<bool>(op.rebatch); },
});

}  // namespace

Rebatch batch_along(std::string dim) {
  return [dim = std::move(dim)](const Signature& signature, const Case& subject,
                                const HostTensors& inputs, bool nan) {
    Batch batch{dim, std::nullopt};
    for (const Dimension& other : signature.dims) {
      if (other.entries && (other.name == dim || other.beside == dim))
        batch.lists.push_back(other.name);
    }
    return rebatch(batch, signature, subject, inputs, nan);
  };
}

Rebatch batch_along(std::string dim, std::function<std::optional<std::size_t>(const Case&)> entry) {
  return [dim = std::move(dim), entry = std::move(entry)](
             const Signature& signature, const Case& subject, const HostTensors& inputs, bool nan) {
    const std::optional<std::size_t> picked = entry(subject);
    return picked ? rebatch({dim, picked}, signature, subject, inputs, nan) : std::nullopt;
  };
}

}  // namespace wavecheck
