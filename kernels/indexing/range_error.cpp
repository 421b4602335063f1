#include "kernels/indexing/range_error.hpp"

#include <cstdint>
#include <stdexcept>
#include <string>

namespace wavecheck::kernels::indexing {
namespace {

template <typename T>
hipError_t fetch(const void* data, std::int64_t offset, hipStream_t stream, std::int64_t& result) {
  T value = 0;
  const hipError_t copied = hipMemcpyAsync(&value, static_cast<const T*>(data) + offset, sizeof(T),
                                           hipMemcpyDeviceToHost, stream);
  if (copied != hipSuccess) return copied;
  const hipError_t waited = hipStreamSynchronize(stream);
  result = value;
  return waited;
}

}  // namespace

hipError_t await_range_check(const Indices& indices, const Status* status, hipStream_t stream) {
  std::int64_t flag = 0;
  hipError_t error = fetch<std::uint32_t>(&status->bad_position, 0, stream, flag);
  if (error != hipSuccess || flag == 0) return error;

  const std::uint32_t position = ~static_cast<std::uint32_t>(flag);
  const IndexedAxis* culprit = nullptr;
  std::int64_t bad_index = 0;
  for (int k = 0; k < indices.axis_count; ++k) {
    const IndexedAxis& axis = indices.axes[k];
    const std::int64_t offset = indices.walk.offset(position, axis.strides);
    std::int64_t index = 0;
    error = axis.is_int64 ? fetch<std::int64_t>(axis.data, offset, stream, index)
                          : fetch<std::int32_t>(axis.data, offset, stream, index);
    if (error != hipSuccess) return error;
    // The lowest axis is named, so that the message does not depend on the layout of dst.
    const bool is_bad = index < -axis.extent || index >= axis.extent;
    if (is_bad && (culprit == nullptr || axis.axis < culprit->axis)) {
      culprit = &axis;
      bad_index = index;
    }
  }
  if (culprit == nullptr) {
    throw std::out_of_range("index_put_accumulate: an index was out of range, and has changed");
  }
  throw std::out_of_range("index_put_accumulate: index " + std::to_string(bad_index) +
                          " is out of range for axis " + std::to_string(culprit->axis) +
                          " of extent " + std::to_string(culprit->extent) + ", at position " +
                          std::to_string(position) + " of the indices");
}

}  // namespace wavecheck::kernels::indexing
