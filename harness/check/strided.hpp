// Walking and copying the elements of a strided view.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "harness/case/host_tensor.hpp"
#include "harness/targets/target.hpp"

namespace wavecheck {

/// Evenly spaced elements. Each has a key: the wrapping sum of its coordinates times some weights.
struct ElementRun {
  std::int64_t offset = 0;  ///< Of the first, in elements from the start of the range walked.
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::uint64_t key = 0;
  std::uint64_t key_step = 0;
};

/// Weights that make an element's key its row-major index.
std::vector<std::uint64_t> row_major_weights(const Integers& shape);

/// Visits the elements of `view` that lie in `range` of its buffer. The cost follows the elements
/// visited, not the size of the view.
void walk(const DeviceTensor& view, const std::vector<std::uint64_t>& weights, ByteRange range,
          const std::function<void(const ElementRun&)>& visit);

/// Copies `count` elements of `size` bytes. Steps count elements.
void copy_elements(std::byte* to, std::int64_t to_step, const std::byte* from,
                   std::int64_t from_step, std::int64_t count, std::size_t size);

/// Ranges of the buffer that hold every element, ascending, without the far gaps of a sparse view.
std::vector<ByteRange> occupied_ranges(const DeviceTensor& view);

HostTensor download(const DeviceTensor& view);

}  // namespace wavecheck
