// Lets a CPU kernel work on the device's tensors.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <cstdint>
#include <vector>

#include "harness/emulator/calls.hpp"

namespace wavecheck::pytorch {

/// For one call, a CPU tensor over the same bytes as each of its device tensors. Twins are the
/// same tensor, or share a storage, exactly where the originals do.
class Twins {
 public:
  /// Twins of zeros or ones have memory of their own, and only sizes are carried back from them.
  enum class Contents : std::uint8_t { kShared, kZeros, kOnes };

  /// `op` names the work in findings, and must outlive them.
  explicit Twins(const char* op, Contents contents = Contents::kShared)
      : op_(op), contents_(contents) {}

  /// A tensor of the CPU's stays as it is.
  at::Tensor on_host(const at::Tensor& tensor, bool is_written);

  /// What the call touches of the device's memory.
  [[nodiscard]] std::vector<emulator::HostAccess> accesses() const;

  /// Runs what the current stream holds, and tells the checkers what the call is about to touch.
  void take_turn() const;

  /// Gives the originals any new sizes and storage.
  void carry_back();

  /// The original of a twin. Any other result is copied into device memory.
  at::Tensor on_device(const at::Tensor& result);

 private:
  struct Tensors {
    at::Tensor device;
    at::Tensor host;
    bool is_written;
  };
  struct Storages {
    c10::Storage device;
    c10::Storage host;
  };

  c10::Storage host_storage(const c10::Storage& device);
  c10::Storage device_storage(const c10::Storage& host);
  [[nodiscard]] c10::DataPtr upload(const c10::Storage& host) const;

  const char* op_;
  Contents contents_;
  c10::SmallVector<Tensors, 4> tensors_;
  c10::SmallVector<Storages, 4> storages_;
};

}  // namespace wavecheck::pytorch
