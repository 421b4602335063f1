#include "harness/case/row_patterns.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "harness/base/hash.hpp"

namespace wavecheck {
namespace {

/// Rows take these in turn.
enum class Mask : std::uint8_t { head, none, few, all_but_a_window, tail, most, middle, whole_row };
constexpr std::uint64_t kMasks = 8;
/// What a top-k filter leaves of a row.
constexpr std::int64_t kWindow = 3;

bool is_masked(Mask mask, std::uint64_t row_key, std::int64_t column, std::int64_t length) {
  // From a half of the row to fifteen sixteenths, which takes in whole chunks of any kernel's.
  const std::int64_t stretch = length * static_cast<std::int64_t>(8 + row_key % 8) / 16;
  switch (mask) {
    case Mask::head: return column < stretch;
    case Mask::none: return false;
    case Mask::few: return mix(row_key, column) % 8 == 0;
    case Mask::all_but_a_window: return column > stretch || column <= stretch - kWindow;
    case Mask::tail: return column >= length - stretch;
    case Mask::most: return mix(row_key, column) % 4 != 0;
    case Mask::middle: return column > 0 && column <= stretch && column + 1 < length;
    case Mask::whole_row: break;
  }
  return true;
}

/// The mean of a row whose spread is 1. The largest leaves the dtype a few bits for that spread.
double mean_for(std::uint64_t row, DType dtype) {
  constexpr int kMostBits = 12;
  constexpr int kSpreadBits = 4;
  const int bits = std::min(info_of(dtype).precision - kSpreadBits, kMostBits);
  const int lessened = bits - static_cast<int>(row % 4) * bits / 4;
  return std::ldexp(row / 4 % 2 == 0 ? 0.9 : -0.7, lessened);
}

/// It is far above the largest normal value.
constexpr double kPeak = 12;

void add_to_row(ValueMode mode, const TensorSpec& spec, std::uint64_t key, std::uint64_t row,
                std::span<double> values) {
  const bool is_themed = row % 2 == 0;
  const bool is_one_value = !spec.shape.empty() && spec.layout.axis(spec.shape.size() - 1).expanded;
  if (mode == ValueMode::masked) {
    const std::uint64_t row_key = mix(key, row);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (is_masked(static_cast<Mask>(row % kMasks), row_key, is_one_value ? 0 : i,
                    std::ssize(values)))
        values[i] = -std::numeric_limits<double>::infinity();
    }
    if (static_cast<Mask>(row % kMasks) == Mask::none && !is_one_value) values.back() = kPeak;
  } else if (mode == ValueMode::peaked && is_themed && !is_one_value) {
    // The last, the first, and then any two.
    const std::uint64_t turn = row / 2 % 4;
    values[turn > 1 ? mix(key, row) % values.size() : (1 - turn) * (values.size() - 1)] = kPeak;
  } else if (mode == ValueMode::zeros && is_themed) {
    std::ranges::fill(values, 0.0);
  } else if (mode == ValueMode::constant && is_themed) {
    std::ranges::fill(values, double{values.front()});
  } else if (mode == ValueMode::offset) {
    const double mean = mean_for(row, spec.dtype);
    for (double& value : values) value += mean;
  } else if (mode == ValueMode::large) {
    // A normal value is below 3.5 in size, and one in twenty passes the 88 at which exp overflows.
    for (double& value : values)
      value = std::copysign(std::min(10 + 40 * std::abs(value), 100.0), value);
  }
}

/// The number of a row among those that differ: the entries of an expanded axis are all one.
std::uint64_t distinct_row(const TensorSpec& spec, std::int64_t row) {
  std::int64_t number = 0;
  std::int64_t weight = 1;
  for (std::int64_t axis = std::ssize(spec.shape) - 2; axis >= 0; row /= spec.shape[axis--]) {
    if (spec.layout.axis(axis).expanded) continue;
    number += row % spec.shape[axis] * weight;
    weight *= spec.shape[axis];
  }
  return number;
}

}  // namespace

bool takes_row_patterns(const TensorParameter& parameter, const TensorSpec& spec) {
  return parameter.fill == Fill::data && parameter.gradient_of.empty() && is_floating(spec.dtype);
}

std::size_t patterned_place(const Signature& signature, const Case& subject) {
  const TensorParameter& main = signature.main_tensor();
  const TensorSpec& spec = subject.tensor(main.name);
  return takes_row_patterns(main, spec) ? &spec - subject.tensors.data() : 0;
}

void add_row_patterns(const Signature& signature, const Case& subject,
                      const TensorParameter& parameter, HostTensor& tensor) {
  const TensorSpec& spec = subject.tensor(parameter.name);
  const TensorSpec& patterned = subject.tensors[patterned_place(signature, subject)];
  const bool is_chosen = subject.values == ValueMode::masked
                             ? &spec == &subject.tensors[subject.data_seed % subject.tensors.size()]
                             : spec.shape.size() == patterned.shape.size();
  const bool takes_zeros =
      subject.values == ValueMode::zeros && parameter.fill == Fill::nonnegative;
  const bool lacks_masks = subject.values == ValueMode::masked && is_fp8(spec.dtype);
  if (!is_chosen || !(takes_row_patterns(parameter, spec) || takes_zeros) || lacks_masks ||
      tensor.count() == 0)
    return;
  const std::uint64_t key = mix(hash_text(parameter.name), subject.data_seed);
  const std::int64_t length = spec.shape.empty() ? 1 : spec.shape.back();
  std::vector<double> values = tensor.widened();
  for (std::int64_t row = 0; row * length < std::ssize(values); ++row) {
    add_to_row(subject.values, spec, key, distinct_row(spec, row),
               std::span(values).subspan(row * length, length));
  }
  tensor = {tensor.dtype, tensor.shape, values};
}

}  // namespace wavecheck
