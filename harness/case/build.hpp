// What was under test: the software that a run's verdicts hold for.
#pragma once

#include <string>
#include <vector>
#include "harness/base/fields.hpp"

namespace wavecheck {

/// wavecheck, PyTorch, HIP, or a package that the target imported. What is not known is empty.
struct Component {
  std::string name;
  std::string version = {};
  std::string commit = {};

  bool operator==(const Component&) const = default;
  WAVECHECK_FIELDS(name, version, commit)

  /// "2.10.0 (449b17684101)".
  [[nodiscard]] std::string text() const;
};

/// An extension, a kernel module or a Python target.
struct LoadedFile {
  std::string name;  ///< The same on every machine, which its path is not.
  std::string path = {};
  std::string sha256 = {};

  bool operator==(const LoadedFile&) const = default;
  WAVECHECK_FIELDS(name, path, sha256)
};

/// The name of one of wavecheck's own kernel modules starts with this.
inline constexpr std::string_view kOwnModule = "target for ";

struct Build {
  std::vector<Component> components = {};
  std::string backend = {};  ///< What the target dispatches to, such as "PyTorch for ROCm, CK".
  std::vector<LoadedFile> files = {};

  bool operator==(const Build&) const = default;
  WAVECHECK_FIELDS(components, backend, files)

  /// Adds what `other` has under a name that is new here. Workers load some files on first use.
  void absorb(const Build& other);
};

/// A line for each, such as "PyTorch: 2.7.1 (e2d141d) -> 2.10.0 (449b176)".
std::vector<std::string> differences(const Build& before, const Build& after);

/// Those differences that keep two builds from having made parts of one run. What only one of them
/// loaded is none. Nor are the bytes of our own kernels at one commit: nvcc never gives the same
/// twice.
std::vector<std::string> conflicts(const Build& before, const Build& after);

}  // namespace wavecheck
