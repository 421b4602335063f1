#include "harness/check/folding.hpp"

#include <algorithm>
#include <memory>

#include "harness/check/oracle.hpp"

namespace wavecheck {
namespace {

Integers extents_in(const Folding& folding, std::int64_t Fold::* which) {
  Integers shape;
  for (const Fold& fold : folding) shape.push_back(fold.*which);
  return shape;
}

/// Neighbours that are not folded become one axis, which saves a division for each element.
Folding merged(const Folding& folding) {
  Folding fewer{Fold{}};
  for (const Fold& fold : folding) {
    if (fold.added() > 0 || fewer.back().added() > 0) {
      fewer.push_back(fold);
    } else {
      fewer.back().long_extent = fewer.back().short_extent *= fold.short_extent;
    }
  }
  return fewer;
}

/// Where an element of the long tensor lies in the short one, and how many from it on lie together
/// in both.
std::pair<std::int64_t, std::int64_t> source_run(const Folding& folding, std::int64_t index) {
  const Fold& inner = folding.back();
  const std::int64_t entry = index % inner.long_extent;
  std::int64_t length = inner.long_extent - entry;
  if (const std::int64_t tail = (inner.lead + 1) * inner.period + inner.added();
      inner.added() > 0 && entry < tail)
    length = std::min(inner.period - entry % inner.period, tail - entry);
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (auto fold = folding.rbegin(); fold != folding.rend(); ++fold) {
    source += fold->source(index % fold->long_extent) * stride;
    index /= fold->long_extent;
    stride *= fold->short_extent;
  }
  return {source, length};
}

}  // namespace

Integers sources_of(const Folding& folding) {
  Selection all{{}, true};
  for (const Fold& fold : folding) {
    for (std::int64_t& entry : all.along.emplace_back(consecutive(0, fold.long_extent)))
      entry = fold.source(entry);
  }
  return all.places_in(extents_in(folding, &Fold::short_extent));
}

HostTensor unfolded(const HostTensor& tensor, const Folding& folding, bool adds_zeros) {
  const Integers shape = extents_in(folding, &Fold::long_extent);
  HostTensor whole = tensor.gathered(sources_of(folding), shape);
  const Integers strides = dense_strides(shape);
  for (std::size_t axis = 0; adds_zeros && axis < folding.size(); ++axis) {
    const std::int64_t bytes = strides[axis] * static_cast<std::int64_t>(size_of(tensor.dtype));
    for (std::int64_t entry = 0; entry * bytes < std::ssize(whole.bytes); ++entry) {
      if (folding[axis].is_added(entry % shape[axis]))
        std::fill_n(whole.bytes.begin() + entry * bytes, bytes, std::byte{0});
    }
  }
  return whole;
}

Contents contents_of(HostTensor tensor, const Folding& folding, const Integers& strides) {
  Contents contents{row_major_weights(extents_in(folding, &Fold::long_extent)), {}};
  for (std::size_t axis = 0; axis < folding.size(); ++axis) {
    const Fold& fold = folding[axis];
    if (strides[axis] == 0) contents.weights[axis] = 0;
    contents.repeats.push_back({fold.lead * fold.period, fold.period, fold.added()});
  }
  contents.store = [held = std::make_shared<HostTensor>(std::move(tensor)),
                    fewer = merged(folding)](const ElementRun& run, std::byte* first) {
    const std::size_t size = size_of(held->dtype);
    for (std::int64_t done = 0; done < run.count;) {
      const auto [source, length] =
          source_run(fewer, static_cast<std::int64_t>(run.key + done * run.key_step));
      const std::int64_t count = run.key_step == 1 ? std::min(length, run.count - done) : 1;
      copy_elements(first + done * run.step * size, run.step, held->element(source).data(), 1,
                    count, size);
      done += count;
    }
  };
  return contents;
}

}  // namespace wavecheck
