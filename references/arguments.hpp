// An operator's arguments, as its reference sees them.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "harness/check/oracle.hpp"
#include "references/gather.hpp"

namespace wavecheck::references {

/// Floating tensors come as fp64 and index tensors as int64, unless `raw` keeps every dtype.
class Arguments {
 public:
  /// Without `inputs`, elements are computed from their coordinates as they are asked for.
  Arguments(const Question& question, const HostTensors* inputs, bool raw)
      : question_(question), inputs_(inputs), raw_(raw) {}

  /// From now on it adds the elements that it computes to `reads`.
  void note_reads_in(Reads& reads) { reads_ = &reads; }

  [[nodiscard]] const Case& subject() const { return question_.subject; }
  /// The type in which the target rounds each step.
  [[nodiscard]] DType arithmetic() const { return question_.arithmetic; }

  [[nodiscard]] bool accepts_parts() const { return question_.accepts_parts(); }
  /// `count` coordinates below `extent`, which the case's data seed chooses.
  [[nodiscard]] at::Tensor some_of(std::int64_t extent, std::int64_t count) const;

  /// The whole tensor. In a streamed case, only for one that is small.
  at::Tensor& tensor(const std::string& name);
  /// The elements at `where`.
  at::Tensor at(const std::string& name, const Coordinates& where);
  /// The elements at these places in row-major order, of a tensor that has an axis.
  at::Tensor at_flat(const std::string& name, at::Tensor places);
  /// If not, every row is finite.
  bool may_be_nonfinite(const std::string& name);
  /// Whether the row along the last axis is all finite, for each of `rows`, which has a coordinate
  /// for every other axis.
  at::Tensor finite_rows(const std::string& name, const Coordinates& rows);

 private:
  [[nodiscard]] at::Tensor converted(const at::Tensor& stored) const;

  const Question& question_;
  const HostTensors* inputs_;
  bool raw_;
  Reads* reads_ = nullptr;
  std::map<std::string, at::Tensor> tensors_;
};

/// The coordinates of a selection's elements.
Coordinates coordinates_of(const Selection& selection);
/// The coordinates of every element of a shape.
Coordinates coordinates_of(const Integers& shape);

}  // namespace wavecheck::references
