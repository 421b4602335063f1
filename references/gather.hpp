#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace wavecheck::references {

/// An int64 tensor for each axis. They broadcast together, as indices do.
using Coordinates = std::vector<at::Tensor>;

/// `tensor[where]`. It is several times as fast as libtorch's, which
/// reads every axis's index again for each element.
at::Tensor gather(const at::Tensor& tensor, const Coordinates& where);

}  // namespace wavecheck::references
