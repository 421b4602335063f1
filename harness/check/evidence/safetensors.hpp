// Writes the safetensors format: the length of a JSON header, the header, and the tensors' bytes.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/case/host_tensor.hpp"

namespace wavecheck {

struct TensorFile {
  HostTensors tensors;
  std::map<std::string, std::string> metadata;
};

/// The format has no complex128, so such a tensor becomes fp64 with a last axis of 2.
/// A reader sees the whole file or none of it. Throws std::system_error.
void write_safetensors(TensorFile contents, const std::filesystem::path& file);

}  // namespace wavecheck
