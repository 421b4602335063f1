#include "harness/case/indices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "harness/base/errors.hpp"
#include "harness/base/hash.hpp"
#include "harness/case/numeric.hpp"

namespace wavecheck {
namespace {

/// Where a random permutation of the numbers below `size` sends `number`.
std::uint64_t permuted(std::uint64_t number, std::uint64_t size, std::uint64_t key) {
  constexpr std::uint64_t kRounds = 4;
  const auto bits = static_cast<unsigned>(std::bit_width(size - 1));
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  // Each round permutes the numbers of that many bits. Those past the size are stepped over.
  while (true) {
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      const std::uint64_t random = mix(key, round);
      number = (number * (random | 1U) + (random >> 32U)) & mask;
      number ^= number >> (bits / 2 + 1);
    }
    if (number < size) return number;
  }
}

/// Entry `place` of `count` different numbers below `size`. In half the lists one is the largest,
/// and a quarter are consecutive, as the slots of a new prompt are.
std::uint64_t unique_entry(std::uint64_t place, std::uint64_t count, std::uint64_t size,
                           std::uint64_t key) {
  const auto entry = [&](std::uint64_t at) {
    return mix(key, 1) % 4 == 0 ? at : permuted(at, size, mix(key, 2));
  };
  const std::uint64_t turn =
      mix(key, 3) % 2 == 0 ? size - 1 - entry(count - 1) : mix(key, 4) % size;
  return (entry(place) + turn) % size;
}

/// Entry `place` of `count` ascending numbers up to `most`. The middle one is drawn first and then
/// those of each half, which gives long runs and wide gaps.
std::uint64_t sorted_entry(std::uint64_t place, std::uint64_t count, std::uint64_t most,
                           std::uint64_t key) {
  const bool is_even = mix(key, 1) % 2 == 0;
  std::uint64_t least = 0;
  for (std::uint64_t first = 0;;) {
    const std::uint64_t middle = first + count / 2;
    const std::uint64_t random = mix(mix(key, 2), middle);
    const std::uint64_t width = most - least + 1;
    const std::uint64_t margin = is_even && count > 2 ? width * 3 / 8 : 0;
    std::uint64_t value = least + margin + random % (width - 2 * margin);
    if (count == 1 && mix(random) % 2 == 0) value = mix(random) % 4 == 0 ? least : most;
    if (place == middle) return value;
    (place < middle ? most : least) = value;
    count = place < middle ? count / 2 : count - count / 2 - 1;
    if (place > middle) first = middle + 1;
  }
}

/// A number below `size`. Both ends come often, and some tensors keep to one or three values.
std::uint64_t any_entry(std::uint64_t place, std::uint64_t size, std::uint64_t key) {
  constexpr std::array<std::uint64_t, 8> kDifferent{1, 3, 3};
  const std::uint64_t different = kDifferent.at(mix(key, 1) % kDifferent.size());
  std::uint64_t random = mix(mix(key, 2), place);
  if (different > 0) random = mix(mix(key, 3), random % different);
  constexpr std::uint64_t kPerEnd = 8;
  if (random % kPerEnd < 2) return random % kPerEnd * (size - 1);
  return mix(random) % size;
}

/// How many entries in 16 are padding.
std::uint64_t padding_share(std::uint64_t key) {
  constexpr std::array<std::uint64_t, 16> kShares{0, 0, 0, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 14, 16};
  return kShares.at(key % kShares.size());
}

}  // namespace

std::function<std::int64_t(std::uint64_t)> indices_in(const IndexRange& range, const Case& subject,
                                                      const TensorSpec& tensor, std::uint64_t key) {
  // Elements pass through fp64.
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  const std::int64_t largest = std::min(largest_integer(tensor.dtype), kExact);
  const std::int64_t start = std::clamp(range.start.evaluate(subject), -largest - 1, largest);
  const std::uint64_t size = std::clamp(range.stop.evaluate(subject), start, largest + 1) - start;
  const std::uint64_t count = element_count(tensor.shape);
  const std::uint64_t length = tensor.shape.empty() ? 1 : tensor.shape.back();
  const std::uint64_t needed = range.is_unique ? count : (range.is_unique_in_rows ? length : 1);
  if (count > 0 && size < needed && !range.padding) {
    throw Unsupported(
        fmt::format("the range of {} has too few values: give it an extent such as "
                    "'n + spare', which is always enough",
                    tensor.name));
  }
  const std::uint64_t share = range.padding ? padding_share(mix(key, 1)) : 0;
  return [=, key = mix(key, 2)](std::uint64_t index) -> std::int64_t {
    constexpr std::uint64_t kShareOf = 16;
    const std::uint64_t row_key = mix(key, index / length);
    const std::uint64_t column = index % length;
    // Where the range is too small, what lies past it is padding.
    const std::uint64_t room = std::max(size, needed);
    std::uint64_t entry = 0;
    if (range.is_sorted) {
      const std::uint64_t step = range.is_unique_in_rows ? 1 : 0;
      entry = sorted_entry(column, length, room - 1 - step * (length - 1), row_key) + step * column;
      if (column >= length - mix(row_key) % (length * share / kShareOf + 1)) entry = size;
    } else if (mix(mix(key), index) % kShareOf < share) {
      entry = size;
    } else if (range.is_unique) {
      entry = unique_entry(index, count, room, key);
    } else {
      entry = range.is_unique_in_rows ? unique_entry(column, length, room, row_key)
                                      : any_entry(index, room, key);
    }
    return entry < size ? start + static_cast<std::int64_t>(entry) : range.padding.value_or(0);
  };
}

}  // namespace wavecheck
