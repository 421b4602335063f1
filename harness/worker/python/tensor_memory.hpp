// PyTorch's allocator while a target runs. What a target allocates is then device memory like our
// own: poisoned, guarded, and on an emulated device known to every checker.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "harness/case/case.hpp"
#include "harness/targets/target.hpp"

namespace wavecheck::python {

/// Call it once, before PyTorch is imported. On a GPU, Python then hands PyTorch the functions
/// wavecheck_tensor_allocate and wavecheck_tensor_free.
void serve_tensors_from(Device& device, std::string_view backend);

struct TensorPlace {
  std::shared_ptr<Buffer> buffer;
  std::size_t offset = 0;
};

/// Where `address` lies, if in a live tensor that was allocated here.
std::optional<TensorPlace> find_tensor(const void* address);

/// What one call of a target allocated.
class Allocations {
 public:
  /// As in a `Request`.
  struct Terms {
    std::byte poison{};
    Strength strength = Strength::ordinary;
    bool is_held = false;
  };

  /// Defined beside the allocator.
  struct Record;

  /// From now until `close`, this thread's tensors come from the device. Those on `device`, which
  /// has the call's arguments, are watched.
  Allocations(Device& device, Terms terms);
  /// Garbage may stay in any tensor but one that is a result from end to end.
  void close(const DeviceTensors& results);

  /// Why the device refused something that was no fault of the target's, if it did.
  [[nodiscard]] const std::string& refusal() const;

  /// Throws Failure if the memory just outside one of them was written.
  void verify() const;

 private:
  std::shared_ptr<Record> record_;
};

}  // namespace wavecheck::python
