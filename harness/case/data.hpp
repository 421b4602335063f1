// Tensor data. An element is a function of the case's data seed, the tensor's name and the
// element's coordinates, made with integer and exactly rounded arithmetic alone. So it is the same
// under any compiler, libtorch or device, it can be computed on its own, and it stays put when the
// shape around it shrinks. Stored cases depend on these values: they never change.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/case/host_tensor.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// The least and the largest value that a tensor may hold. Both are values of its dtype.
struct Ends {
  double least;
  double most;
};
Ends ends_of(const TensorParameter& parameter, DType dtype);

class TensorData {
 public:
  TensorData(const Case& subject, const TensorParameter& parameter);

  /// An element's counter is the wrapping sum of its coordinates times these. They are 0 along
  /// expanded axes.
  [[nodiscard]] const std::vector<std::uint64_t>& weights() const { return weights_; }

  /// Stores the elements that have these counters plus `base`, one after another.
  void generate(std::span<const std::uint64_t> counters, std::byte* elements,
                std::uint64_t base = 0) const;

  [[nodiscard]] HostTensor whole() const;

 private:
  void generate_batch(std::span<const std::uint64_t> counters, std::uint64_t base,
                      std::byte* elements) const;
  void find_numbers(std::span<const std::uint64_t> randoms, double* numbers) const;

  TensorSpec spec_;
  Fill fill_;
  ValueMode mode_;
  std::uint64_t key_;
  std::uint64_t nonfinite_period_;
  Ends ends_;
  std::vector<std::uint64_t> weights_;
  std::function<std::int64_t(std::uint64_t)> computed_;  ///< If set, it gives every element.
};

/// The whole tensor, with the pattern of its rows if the case has one.
HostTensor make_input(const Signature& signature, const Case& subject, std::string_view name);

/// The tensors that `pass` is given, of a case that is not streamed. The backward pass is given
/// all. So is the forward one if the signature prepares them, since it may compute one from any
/// other.
HostTensors make_inputs(const Signature& signature, const Case& subject,
                        Pass pass = Pass::backward);

}  // namespace wavecheck
