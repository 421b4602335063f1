// What CMake found for this build folder. Only its definition is compiled for each installation of
// PyTorch, so that nothing else need be.
#pragma once

namespace wavecheck {

struct Configuration {
  const char* version;
  const char* source_folder;
  const char* build_folder;
  const char* python;
  const char* libpython;
  const char* torch_folder;
  const char* hip_version;
  const char* hip_commit;
  /// Loaded before the back end amd, if not empty. PyTorch's wheels keep their HIP runtime under a
  /// file name that the dynamic linker would not look for.
  const char* amd_runtime;
  /// Folders, set apart by colons. In AMD's wheels libtorch finds some of its libraries only
  /// because `import torch` has loaded them, and a worker loads libtorch first.
  const char* library_path;
};

extern const Configuration kConfigured;

}  // namespace wavecheck
