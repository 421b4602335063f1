#include <span>

#include "harness/generate/draw.hpp"
#include "harness/generate/parts.hpp"

namespace wavecheck::draw {
namespace {

enum class Twist : std::uint8_t {
  transposed,
  permuted,
  sliced,
  stepped,
  offset,
  misaligned,
  unit_stride,
  partly_expanded,
  wholly_expanded,
};

/// A multiple of 16 bytes in any dtype.
constexpr std::int64_t kAlignedElements = 16;
/// Each entry of a far axis is a transfer of its own, and on a GPU a page of its own.
constexpr std::int64_t kMostFarEntries = 33;
constexpr int kChannelsLastPercent = 40;

Twist any_twist(bool is_gradient) {
  // A sum's gradient is wholly expanded, and a transpose's is permuted: the everyday cases.
  if (is_gradient && chance(55)) {
    return weighted<Twist>(
        {{1, Twist::permuted}, {1, Twist::partly_expanded}, {1, Twist::wholly_expanded}});
  }
  return weighted<Twist>({{4, Twist::transposed},
                          {3, Twist::permuted},
                          {4, Twist::sliced},
                          {3, Twist::stepped},
                          {1, Twist::offset},
                          {3, Twist::misaligned},
                          {4, Twist::unit_stride},
                          {2, Twist::partly_expanded},
                          {1, Twist::wholly_expanded}});
}

/// With `keep_rows`, the last axis stays contiguous and rows stay aligned.
void apply(Twist twist, const Integers& shape, bool keep_rows, Layout& layout) {
  const std::int64_t last = std::ssize(shape) - 1;
  const std::int64_t last_free = keep_rows ? last - 1 : last;
  // The last axis is the one that kernels assume most about.
  const auto free_axis = [&] { return chance(35) ? last_free : between(0, last_free); };
  if (twist == Twist::offset || twist == Twist::misaligned) {
    layout.offset = twist == Twist::offset || keep_rows ? kAlignedElements * between(1, 4)
                                                        : one_of({1, 1, 2, 3, 4, 7});
    return;
  }
  if (last_free < 0) return;
  switch (twist) {
    case Twist::transposed:
      if (last_free > 0) {
        const std::int64_t first = free_axis();
        const std::int64_t second = (first + between(1, last_free)) % (last_free + 1);
        std::swap(layout.order[first], layout.order[second]);
      }
      break;
    case Twist::permuted: {
      auto free_axes = std::span(layout.order).first(last_free + 1);
      shuffle(free_axes);
      break;
    }
    case Twist::sliced: {
      const std::int64_t axis = chance(50) ? last : free_axis();
      layout.axes[axis].pad =
          keep_rows && axis == last ? kAlignedElements : one_of({1, 2, 3, 4, 8});
      break;
    }
    case Twist::stepped: {
      const std::int64_t axis = free_axis();
      layout.axes[axis].step = between(2, 3);
      break;
    }
    case Twist::unit_stride:
      for (AxisLayout& axis : layout.axes) {
        axis.unit_stride = one_of({0, 1, 3, 7, (std::int64_t{1} << 31) + 1, std::int64_t{1} << 40});
      }
      break;
    case Twist::partly_expanded:
      for (std::int64_t n = between(1, 2); n > 0; --n) layout.axes[free_axis()].expanded = true;
      break;
    case Twist::wholly_expanded:
      for (std::int64_t axis = 0; axis <= last_free; ++axis) layout.axes[axis].expanded = true;
      break;
    case Twist::offset:
    case Twist::misaligned: break;
  }
}

Layout untwisted(const Integers& shape) {
  return {consecutive(0, std::ssize(shape)), std::vector<AxisLayout>(shape.size())};
}

/// Dense but for one thing that a vector path must check: the first address, or the rows' pitch.
Layout nearly_aligned(const Integers& shape) {
  Layout layout = untwisted(shape);
  const std::int64_t excess = one_of({1, 1, 2, 3, 4, 7});
  (shape.size() > 1 && chance(50) ? layout.axes.back().pad : layout.offset) = excess;
  return canonical(layout, shape);
}

Layout twisted(const Signature& signature, const TensorSpec& tensor, bool keep_rows) {
  const TensorParameter& parameter = signature.tensor(tensor.name);
  Layout layout = untwisted(tensor.shape);
  for (auto twists = weighted<int>({{70, 1}, {20, 2}, {10, 3}}); twists > 0; --twists) {
    apply(any_twist(!parameter.gradient_of.empty()), tensor.shape, keep_rows, layout);
  }
  for (AxisLayout& axis : layout.axes) axis.expanded &= signature.may_expand(parameter);
  return canonical(layout, tensor.shape);
}

/// Gaps cost memory and time like elements. A full case has no room to spare.
std::int64_t largest_span(Strength strength, std::int64_t count) {
  constexpr std::int64_t kSlack = 4096;
  if (strength == Strength::full) return count + count / 8 + kSlack;
  return (strength == Strength::sampled ? 4 : 16) * count + kSlack;
}

}  // namespace

void layouts(const Signature& signature, const Plan& plan, Case& subject) {
  // A twist can come to nothing, as transposing two axes of extent 1 does, or take too much room.
  constexpr int kTries = 4;
  // Kernels take their channels-last path when all images have it, or are misled when some do.
  const bool channels_last = signature.channels_last && chance(kChannelsLastPercent);
  for (TensorSpec& tensor : subject.tensors) {
    if (channels_last && (tensor.shape.size() == 4 || tensor.shape.size() == 5) && chance(80)) {
      const Integers order =
          tensor.shape.size() == 4 ? Integers{0, 2, 3, 1} : Integers{0, 2, 3, 4, 1};
      tensor.layout = canonical({order, {}}, tensor.shape);
      continue;
    }
    const bool near_miss = plan.aligned && chance(22);
    if (!near_miss && chance(plan.aligned ? 40 : 25)) continue;
    const bool keep_rows = plan.aligned && chance(70);
    const std::int64_t room = largest_span(subject.strength, element_count(tensor.shape));
    for (int tries = 0; tries < kTries && tensor.layout.is_dense(); ++tries) {
      const Layout layout =
          near_miss ? nearly_aligned(tensor.shape) : twisted(signature, tensor, keep_rows);
      if (span_of(tensor.shape, strides_of(layout, tensor.shape)) <= room) tensor.layout = layout;
    }
  }
}

bool far_stride(std::int64_t offset, TensorSpec& tensor) {
  Integers candidates;
  for (std::int64_t axis = 0; axis < std::ssize(tensor.shape); ++axis) {
    const std::int64_t extent = tensor.shape[axis];
    if (extent > 1 && extent <= kMostFarEntries && !tensor.layout.axis(axis).expanded) {
      candidates.push_back(axis);
    }
  }
  if (candidates.empty()) return false;
  const std::int64_t axis = one_of(candidates);
  const std::int64_t least = offset / (tensor.shape[axis] - 1) + 1;
  const std::int64_t aligned = (least / kAlignedElements + 1) * kAlignedElements;
  tensor.layout.axes.resize(tensor.shape.size());
  tensor.layout.axes[axis].far_stride = chance(70) ? aligned : least;
  return true;
}

}  // namespace wavecheck::draw
