// SHA-256 of files, by `openssl` or else `sha256sum`. libcrypto is not loaded into the worker: the
// interpreter's own copy of it, which may be newer, could then not be.
#pragma once

#include <filesystem>
#include <vector>

#include "harness/report/build.hpp"

namespace wavecheck {

/// Fills in each hash, and drops the files that cannot be read. PyTorch's libraries take seconds,
/// so a hash is kept in the folder `cache`, if that can be written, until its file changes.
void add_digests(std::vector<LoadedFile>& files, const std::filesystem::path& cache);

}  // namespace wavecheck
