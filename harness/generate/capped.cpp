#include "harness/generate/capped.hpp"

#include <algorithm>

namespace wavecheck {
namespace {

/// Takes one entry from the longest list in `shape`, if the shape may have more than `rank` axes.
bool shorten(std::vector<Dimension>& dims, const Shape& shape, std::int64_t rank) {
  std::int64_t axes = 0;
  Interval* longest = nullptr;
  for (const Expression& extent : shape) {
    const auto dim = std::ranges::find(dims, extent.text(), &Dimension::name);
    if (dim == dims.end() || !dim->entries) {
      ++axes;
      continue;
    }
    Interval& entries = *dim->entries;
    axes += entries.most;
    if (entries.most > entries.least && (longest == nullptr || entries.most > longest->most))
      longest = &entries;
  }
  if (axes <= rank || longest == nullptr) return false;
  --longest->most;
  return true;
}

}  // namespace

Signature capped(Signature signature, const Cap& cap) {
  if (cap.extent > 0) {
    for (Dimension& dim : signature.dims) {
      dim.usual_most = std::min(dim.usual_most, std::max(cap.extent, dim.least));
      std::erase_if(dim.landmarks, [&](std::int64_t extent) { return extent > cap.extent; });
    }
  }
  for (const TensorParameter& tensor : signature.tensors) {
    while (cap.rank > 0 && shorten(signature.dims, tensor.shape, cap.rank)) {
    }
  }
  return signature;
}

}  // namespace wavecheck
