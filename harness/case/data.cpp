#include "harness/case/data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "harness/base/hash.hpp"
#include "harness/base/vectorised.hpp"
#include "harness/case/indices.hpp"
#include "harness/case/numeric.hpp"
#include "harness/case/row_patterns.hpp"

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
  const auto sum = static_cast<int>((random & kField) + (random >> 16U & kField) +
                                    (random >> 32U & kField) + (random >> 48U));
  return (sum - 2 * static_cast<int>(kField)) * kScale;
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

/// The least are small enough to make a quantiser of normal values saturate.
double scale_value(std::uint64_t random, ValueMode mode) {
  if (mode == ValueMode::integers)
    return std::ldexp(1, static_cast<int>(integer_within(random, -2, 2)));
  const double exponent = mode == ValueMode::wide ? integer_within(mix(random), -20, 6)
                                                  : integer_within(mix(random), -9, 0);
  return std::ldexp(1 + std::abs(uniform(random)), static_cast<int>(exponent));
}

/// One value in 16 is at each end.
double value_between(std::uint64_t random, Ends ends) {
  constexpr std::uint64_t kPerEnd = 16;
  const std::uint64_t turn = mix(random) % kPerEnd;
  if (turn < 2) return turn == 0 ? ends.least : ends.most;
  return ends.least + (ends.most - ends.least) * std::abs(uniform(random));
}

/// The value of the dtype that is nearest to `end` on the side of `way`, which is 1 or -1.
double end_within(DType dtype, double end, double way) {
  const double largest = largest_finite(dtype);
  end = std::clamp(end, -largest, largest);
  const double step = unit_roundoff(dtype) * std::max(std::abs(end), smallest_normal(dtype));
  const double nearest = rounded_to(dtype, end);
  return (nearest - end) * way >= 0 ? nearest : rounded_to(dtype, end + way * step);
}

/// The elements that are made at one time. All their steps stay in the nearest cache.
constexpr std::size_t kBatch = 256;

WAVECHECK_VECTORISED void mix_each(std::uint64_t key, std::span<const std::uint64_t> values,
                                   std::uint64_t* mixed) {
  for (std::size_t i = 0; i < values.size(); ++i) mixed[i] = mix(key + values[i]);
}

WAVECHECK_VECTORISED void bells(std::span<const std::uint64_t> randoms, double* numbers) {
  for (std::size_t i = 0; i < randoms.size(); ++i) numbers[i] = bell(randoms[i]);
}

/// A quantiser fills its type to the brim. One value in 8 is in the top half, or at its end.
void saturate_some(std::span<const std::uint64_t> randoms, double largest, double* numbers) {
  constexpr std::uint64_t kPerLarge = 8;
  for (std::size_t i = 0; i < randoms.size(); ++i) {
    if (mix(randoms[i], 1) % kPerLarge != 0) continue;
    const double share = uniform(randoms[i]);
    numbers[i] = std::copysign(largest * std::min(1.0, 0.5 + std::abs(share)), share);
  }
}

void data_values(std::span<const std::uint64_t> randoms, ValueMode mode, DType dtype,
                 double* numbers) {
  if (mode == ValueMode::integers) {
    for (std::size_t i = 0; i < randoms.size(); ++i)
      numbers[i] = integer_within(randoms[i], -kSmallInteger, kSmallInteger);
  } else if (mode == ValueMode::wide && is_floating(dtype)) {
    const DTypeInfo& info = info_of(dtype);
    const int least = 2 - info.max_exponent - info.precision;
    for (std::size_t i = 0; i < randoms.size(); ++i)
      numbers[i] = log_uniform(randoms[i], least, info.max_exponent);
    if (is_fp8(dtype)) saturate_some(randoms, largest_finite(dtype), numbers);
  } else {
    bells(randoms, numbers);
  }
}

template <typename Word>
void store_bits(std::span<const std::uint64_t> randoms, std::byte* elements) {
  for (std::size_t i = 0; i < randoms.size(); ++i) {
    const auto word = static_cast<Word>(randoms[i]);
    std::memcpy(elements + i * sizeof word, &word, sizeof word);
  }
}

/// The second part's bits are the first's, mixed again.
void store_complex(std::span<const std::uint64_t> randoms, std::byte* elements) {
  std::array<std::uint64_t, kBatch> again;     // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<double, kBatch> real, imaginary;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  mix_each(0, randoms, again.data());
  bells(randoms, real.data());
  bells(std::span(again).first(randoms.size()), imaginary.data());
  for (std::size_t i = 0; i < randoms.size(); ++i) {
    const std::array parts{real[i], imaginary[i]};
    std::memcpy(elements + i * sizeof parts, parts.data(), sizeof parts);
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

Ends ends_of(const TensorParameter& parameter, DType dtype) {
  constexpr double kNoEnd = std::numeric_limits<double>::infinity();
  switch (parameter.fill) {
    case Fill::nonnegative: return {0, kNoEnd};
    case Fill::positive:
    case Fill::scale: return {smallest_normal(dtype), kNoEnd};
    case Fill::between:
      return {end_within(dtype, parameter.least, 1), end_within(dtype, parameter.most, -1)};
    default: return {-kNoEnd, kNoEnd};
  }
}

TensorData::TensorData(const Case& subject, const TensorParameter& parameter)
    : spec_(subject.tensor(parameter.name)),
      fill_(parameter.fill),
      mode_(subject.values),
      key_(mix(subject.data_seed, hash_text(parameter.name))),
      nonfinite_period_(kRowsPerNonfinite *
                        (spec_.shape.empty() ? 1 : std::max<std::int64_t>(spec_.shape.back(), 1))),
      ends_(ends_of(parameter, spec_.dtype)) {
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
  } else if (parameter.range) {
    computed_ = indices_in(*parameter.range, subject, spec_, key_);
  }
  const Integers strides = computed_ ? dense_strides(spec_.shape) : Integers{};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (weights_[axis] != 0) weights_[axis] = strides[axis];
  }
}

void TensorData::find_numbers(std::span<const std::uint64_t> randoms, double* numbers) const {
  const auto each = [&](auto value_of) { std::ranges::transform(randoms, numbers, value_of); };
  if (fill_ == Fill::position) {
    each([&](std::uint64_t random) { return position_value(random, mode_); });
    return;
  }
  if (fill_ == Fill::between || fill_ == Fill::scale) {
    each([&](std::uint64_t random) {
      return fill_ == Fill::scale ? std::max(scale_value(random, mode_), ends_.least)
                                  : value_between(random, ends_);
    });
    return;
  }
  if (fill_ == Fill::angle) {
    each([&](std::uint64_t random) { return angle_value(random, mode_); });
  } else if (fill_ == Fill::unit) {
    each([&](std::uint64_t random) { return unit_value(random, mode_); });
  } else {
    data_values(randoms, mode_, spec_.dtype, numbers);
  }
  // Converting a NaN or an infinity to an integer is undefined.
  const bool holds_specials = is_floating(spec_.dtype) || spec_.dtype == DType::boolean;
  for (std::size_t i = 0; mode_ == ValueMode::nonfinite && holds_specials && i < randoms.size();
       ++i) {
    if (mix(randoms[i]) % nonfinite_period_ == 0) numbers[i] = special(randoms[i]);
  }
  for (std::size_t i = 0; ends_.least >= 0 && i < randoms.size(); ++i) {
    const bool is_barred_zero = numbers[i] == 0 && ends_.least > 0;
    numbers[i] = is_barred_zero ? 1 : std::max(std::abs(numbers[i]), ends_.least);
  }
}

void TensorData::generate_batch(std::span<const std::uint64_t> counters, std::uint64_t base,
                                std::byte* elements) const {
  std::array<std::uint64_t, kBatch> bits;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  mix_each(key_ + base, counters, bits.data());
  const auto randoms = std::span(bits).first(counters.size());
  // Data that is never computed with may be any bits.
  const std::size_t bytes =
      fill_ == Fill::data && is_integer(spec_.dtype) ? size_of(spec_.dtype) : 0;
  if (bytes == sizeof(std::uint8_t)) {
    store_bits<std::uint8_t>(randoms, elements);
  } else if (bytes == sizeof(std::uint16_t)) {
    store_bits<std::uint16_t>(randoms, elements);
  } else if (bytes == sizeof(std::uint32_t)) {
    store_bits<std::uint32_t>(randoms, elements);
  } else if (bytes == sizeof(std::uint64_t)) {
    store_bits<std::uint64_t>(randoms, elements);
  } else if (spec_.dtype == DType::c128) {
    store_complex(randoms, elements);
  } else {
    std::array<double, kBatch> numbers;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (computed_) {
      for (std::size_t i = 0; i < counters.size(); ++i)
        numbers[i] = static_cast<double>(computed_(base + counters[i]));
    } else {
      find_numbers(randoms, numbers.data());
    }
    narrow(std::span(numbers).first(counters.size()), spec_.dtype, elements);
  }
}

void TensorData::generate(std::span<const std::uint64_t> counters, std::byte* elements,
                          std::uint64_t base) const {
  for (std::size_t done = 0; done < counters.size(); done += kBatch) {
    generate_batch(counters.subspan(done, std::min(kBatch, counters.size() - done)), base,
                   elements + done * size_of(spec_.dtype));
  }
}

HostTensor TensorData::whole() const {
  HostTensor tensor(spec_.dtype, spec_.shape);
  if (tensor.count() == 0) return tensor;
  // Each counter is one of the last few axes plus one of the others, so both lists are short.
  std::vector<std::uint64_t> inner{0};
  std::vector<std::uint64_t> outer{0};
  inner.reserve(kBatch);
  for (std::size_t axis = spec_.shape.size(); axis-- > 0;) {
    std::vector<std::uint64_t>& counters = inner.size() < kBatch ? inner : outer;
    const std::size_t known = counters.size();
    counters.resize(known * spec_.shape[axis]);
    for (std::size_t i = known; i < counters.size(); ++i)
      counters[i] = counters[i - known] + weights_[axis];
  }
  for (std::size_t i = 0; i < outer.size(); ++i)
    generate(inner, &tensor.bytes[i * inner.size() * size_of(spec_.dtype)], outer[i]);
  return tensor;
}

HostTensor make_input(const Signature& signature, const Case& subject, std::string_view name) {
  const TensorParameter& parameter = signature.tensor(name);
  HostTensor tensor = TensorData(subject, parameter).whole();
  if (subject.has_row_patterns()) add_row_patterns(signature, subject, parameter, tensor);
  return tensor;
}

HostTensors make_inputs(const Signature& signature, const Case& subject, Pass pass) {
  HostTensors inputs;
  for (const TensorSpec& tensor : subject.tensors) {
    if (!signature.prepare && !signature.is_given(tensor.name, pass)) continue;
    inputs[tensor.name] = make_input(signature, subject, tensor.name);
  }
  if (!signature.prepare) return inputs;
  signature.prepare(signature, subject, inputs);
  for (const TensorSpec& tensor : subject.tensors)
    repeat_expanded(tensor.layout, inputs[tensor.name]);
  return inputs;
}

}  // namespace wavecheck
