// Targets that take PyTorch's tensors: `torch`, adapters, Python files and TORCH_LIBRARY libraries.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/case/build.hpp"
#include "harness/case/verdict.hpp"
#include "harness/check/trial.hpp"
#include "harness/devices/catalog.hpp"

namespace wavecheck::python {

/// Registers the operators that are declared in the Python package. Those that are slow to load
/// come only if one of the globs `wanted` asks for them by their prefix.
void register_package_operators(const std::vector<std::string>& wanted);

/// Imports the target, and registers the package's operators and its own. `modules` is
/// <build>/modules. Throws UsageError if it cannot be imported.
/// `announce` is called just before the target's own code runs.
std::unique_ptr<Target> load_python_target(const std::string& target, Device& device,
                                           const DeviceName& name,
                                           const std::filesystem::path& modules,
                                           const std::vector<std::string>& wanted,
                                           const std::function<void()>& announce);

/// The packages, the back end and the files that the loaded target has brought in so far. The files
/// have no hash yet.
Build python_build();

/// See protocol::Variants. Returns whether a call has been cut short since the last time.
bool limit_variants(bool forgets, bool keeps_to_known);

/// The configs that autotuners took in the latest call, in words. Empty if there were none.
std::string tuned_configs();

/// A script in plain PyTorch that repeats one pass of a case, on the target that was loaded.
std::string python_script(Trial& trial, const Verdict& verdict);

}  // namespace wavecheck::python
