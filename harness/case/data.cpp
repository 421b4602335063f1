#include "harness/case/data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "harness/case/hash.hpp"
#include "harness/case/numeric.hpp"

namespace wavecheck {
namespace {

/// Products of two such integers, and sums of a few, are exact even in bf16.
constexpr int kSmallInteger = 7;
/// About one row in this many holds a non-finite value. The others show whether it leaks.
constexpr std::uint64_t kRowsPerNonfinite = 4;

/// The sum of four 16-bit fields, centred and scaled to variance 1.
double bell(std::uint64_t random) {
  constexpr std::uint64_t kField = 0xffff;
  constexpr double kScale = 2.6428997921303014e-05;  // sqrt(3) / 2^16
  const auto sum = static_cast<std::int64_t>((random & kField) + (random >> 16U & kField) +
                                             (random >> 32U & kField) + (random >> 48U));
  return static_cast<double>(sum - 2 * static_cast<std::int64_t>(kField)) * kScale;
}

/// In (-1, 1).
double uniform(std::uint64_t random) {
  return static_cast<double>(static_cast<std::int64_t>(random) >> 11 | 1) * 0x1p-52;
}

double integer_within(std::uint64_t random, std::int64_t least, std::int64_t most) {
  return static_cast<double>(least + static_cast<std::int64_t>(random % (most - least + 1)));
}

/// Below 2^e in size, for an e that is uniform between `least` and `most`.
double log_uniform(std::uint64_t random, int least, int most) {
  constexpr int kBias = std::numeric_limits<double>::max_exponent - 1;
  const auto exponent = static_cast<int>(integer_within(mix(random), least, most));
  if (exponent <= -kBias) return std::ldexp(uniform(random), exponent);
  // The same, where the power is a normal number, at a fraction of the cost.
  return uniform(random) *
         std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kBias) << 52U);
}

double special(std::uint64_t random) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array kSpecials{Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                                 -0.0};
  return kSpecials.at(random % kSpecials.size());
}

double data_value(std::uint64_t random, ValueMode mode, DType dtype) {
  if (mode == ValueMode::integers) return integer_within(random, -kSmallInteger, kSmallInteger);
  if (mode != ValueMode::wide) return bell(random);
  const DTypeInfo& info = info_of(dtype);
  return log_uniform(random, 2 - info.max_exponent - info.precision, info.max_exponent);
}

double angle_value(std::uint64_t random, ValueMode mode) {
  if (mode == ValueMode::integers) return integer_within(random, -kSmallInteger, kSmallInteger);
  // A position of 2^24 at frequency 1 is the largest that an fp32 table can tell apart.
  return mode == ValueMode::wide ? log_uniform(random, -24, 24) : 8 * uniform(random);
}

double unit_value(std::uint64_t random, ValueMode mode) {
  if (mode == ValueMode::integers) return integer_within(random, -3, 3);
  return mode == ValueMode::wide ? log_uniform(random, -24, 0) : uniform(random);
}

double position_value(std::uint64_t random, ValueMode mode) {
  if (mode == ValueMode::integers) return integer_within(random, -kSmallInteger, kSmallInteger);
  if (mode == ValueMode::wide) return std::trunc(log_uniform(random, 0, 40));
  return integer_within(random, -32, 224);
}

template <typename Word>
void store_bits(std::uint64_t key, std::span<const std::uint64_t> counters, std::byte* elements) {
  for (std::size_t i = 0; i < counters.size(); ++i) {
    const auto word = static_cast<Word>(mix(key + counters[i]));
    std::memcpy(elements + i * sizeof word, &word, sizeof word);
  }
}

/// Makes every entry of an expanded axis the first, which is all that its memory can hold.
void repeat_expanded(const Layout& layout, HostTensor& tensor) {
  const Integers strides = dense_strides(tensor.shape);
  for (std::size_t axis = 0; axis < strides.size() && tensor.count() > 0; ++axis) {
    if (!layout.axis(axis).expanded) continue;
    const std::size_t entry = strides[axis] * size_of(tensor.dtype);
    for (std::size_t at = 0; at < tensor.bytes.size(); at += entry) {
      const std::size_t first = at - at % (entry * tensor.shape[axis]);
      if (first != at) std::memcpy(&tensor.bytes[at], &tensor.bytes[first], entry);
    }
  }
}

}  // namespace

TensorData::TensorData(const Case& subject, const TensorParameter& parameter)
    : spec_(subject.tensor(parameter.name)),
      fill_(parameter.fill),
      mode_(subject.values),
      key_(mix(subject.data_seed, hash_text(parameter.name))),
      nonfinite_period_(kRowsPerNonfinite *
                        (spec_.shape.empty() ? 1 : std::max<std::int64_t>(spec_.shape.back(), 1))) {
  for (std::size_t axis = 0; axis < spec_.shape.size(); ++axis) {
    const std::uint64_t from_last = spec_.shape.size() - axis;
    weights_.push_back(spec_.layout.axis(axis).expanded ? 0 : mix(from_last) | 1U);
  }
  if (fill_ == Fill::offsets) {
    const Integers& lengths = subject.list(parameter.of);
    Integers offsets(lengths.size() + 1);
    std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
    computed_ = [offsets](std::uint64_t index) { return offsets.at(index); };
  } else if (fill_ == Fill::computed) {
    computed_ = parameter.elements(subject);
  }
  const Integers strides = computed_ ? dense_strides(spec_.shape) : Integers{};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (weights_[axis] != 0) weights_[axis] = strides[axis];
  }
}

double TensorData::number(std::uint64_t counter) const {
  if (computed_) return static_cast<double>(computed_(counter));
  const std::uint64_t random = mix(key_ + counter);
  if (fill_ == Fill::position) return position_value(random, mode_);
  if (mode_ == ValueMode::nonfinite && mix(random) % nonfinite_period_ == 0) return special(random);
  if (fill_ == Fill::angle) return angle_value(random, mode_);
  if (fill_ == Fill::unit) return unit_value(random, mode_);
  return data_value(random, mode_, spec_.dtype);
}

void TensorData::generate(std::span<const std::uint64_t> counters, std::byte* elements) const {
  // Data that is never computed with may be any bits.
  if (fill_ == Fill::data && spec_.dtype == DType::u8) {
    store_bits<std::uint8_t>(key_, counters, elements);
  } else if (fill_ == Fill::data && spec_.dtype == DType::i32) {
    store_bits<std::uint32_t>(key_, counters, elements);
  } else if (fill_ == Fill::data && spec_.dtype == DType::i64) {
    store_bits<std::uint64_t>(key_, counters, elements);
  } else if (spec_.dtype == DType::c128) {
    for (std::size_t i = 0; i < counters.size(); ++i) {
      const std::uint64_t random = mix(key_ + counters[i]);
      const std::array parts{bell(random), bell(mix(random))};
      narrow(parts, DType::f64, elements + i * sizeof parts);
    }
  } else {
    std::array<double, 256> numbers;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t done = 0; done < counters.size(); done += numbers.size()) {
      const std::size_t count = std::min(numbers.size(), counters.size() - done);
      if (fill_ == Fill::data && mode_ == ValueMode::normal) {  // The bulk of a full case.
        for (std::size_t i = 0; i < count; ++i) numbers[i] = bell(mix(key_ + counters[done + i]));
      } else {
        for (std::size_t i = 0; i < count; ++i) numbers[i] = number(counters[done + i]);
      }
      narrow(std::span(numbers).first(count), spec_.dtype, elements + done * size_of(spec_.dtype));
    }
  }
}

HostTensor TensorData::whole() const {
  HostTensor tensor(spec_.dtype, spec_.shape);
  if (tensor.count() == 0) return tensor;
  std::vector<std::uint64_t> counters{0};
  counters.reserve(tensor.count());
  for (std::size_t axis = spec_.shape.size(); axis-- > 0;) {
    const std::size_t inner = counters.size();
    counters.resize(inner * spec_.shape[axis]);
    for (std::size_t i = inner; i < counters.size(); ++i) {
      counters[i] = counters[i - inner] + weights_[axis];
    }
  }
  generate(counters, tensor.bytes.data());
  return tensor;
}

HostTensors make_inputs(const Signature& signature, const Case& subject, Pass pass) {
  HostTensors inputs;
  for (const TensorSpec& tensor : subject.tensors) {
    if (!signature.prepare && !signature.is_given(tensor.name, pass)) continue;
    inputs[tensor.name] = TensorData(subject, signature.tensor(tensor.name)).whole();
  }
  if (!signature.prepare) return inputs;
  signature.prepare(signature, subject, inputs);
  for (const TensorSpec& tensor : subject.tensors)
    repeat_expanded(tensor.layout, inputs[tensor.name]);
  return inputs;
}

}  // namespace wavecheck
