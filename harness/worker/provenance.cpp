#include "harness/worker/provenance.hpp"

#include <link.h>

#include <array>
#include <fstream>
#include <map>

#include "harness/base/configured.hpp"
#include "harness/base/names.hpp"
#include "harness/case/target_name.hpp"
#include "harness/worker/python/python_target.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// The libraries that hold PyTorch's kernels, and AMD's runtime.
constexpr std::array<std::string_view, 6> kLibraries{
    "libc10", "libtorch_cpu", "libtorch_cuda", "libtorch_hip", "libtorch_python", "libamdhip64"};

/// The strings of torch/version.py, whose lines are `name = 'text'` or `name: type = 'text'`.
std::map<std::string, std::string> pytorch_facts() {
  std::map<std::string, std::string> facts;
  std::ifstream file(fs::path(kConfigured.torch_folder) / "version.py");
  for (std::string line; std::getline(file, line);) {
    const std::size_t open = line.find_first_of("'\"");
    if (open == std::string::npos) continue;
    const std::string text = line.substr(open + 1, line.find(line[open], open + 1) - open - 1);
    if (text != "Unknown") facts[line.substr(0, line.find_first_of(" :="))] = text;
  }
  return facts;
}

/// Returns what it was built for.
std::string add_pytorch(std::vector<Component>& components) {
  std::map<std::string, std::string> facts = pytorch_facts();
  components.push_back({"PyTorch", facts["__version__"], facts["git_version"]});
  if (const std::string& hip = facts["hip"]; !hip.empty()) {  // As in 6.4.43482-0f2d60242.
    const std::size_t dash = hip.find('-');
    components.push_back({"PyTorch's HIP", hip.substr(0, dash),
                          dash == std::string::npos ? "" : hip.substr(dash + 1)});
    return "ROCm";
  }
  if (facts["cuda"].empty()) return "the CPU";
  components.push_back({"PyTorch's CUDA", facts["cuda"]});
  return "CUDA";
}

void add_runtime(const DeviceInfo& info, std::vector<Component>& components) {
  const std::size_t space = info.runtime.find(' ');
  const std::string name = info.runtime.substr(0, space);
  // The emulator's runtime is wavecheck's own, and reports the version of the headers.
  if (name == "HIP")
    components.push_back({"HIP headers", kConfigured.hip_version, kConfigured.hip_commit});
  if (name == "CUDA" || (name == "HIP" && !info.shares_host_memory))
    components.push_back({name + " runtime", info.runtime.substr(space + 1)});
}

int add_library(dl_phdr_info* library, std::size_t /*size*/, void* files) {
  const std::string file = fs::path(library->dlpi_name).filename();
  // Without the version after ".so", so that two releases' files are compared with each other.
  if (const std::string stem = file.substr(0, file.find(".so")); contains(kLibraries, stem))
    static_cast<std::vector<LoadedFile>*>(files)->push_back({stem + ".so", library->dlpi_name});
  return 0;
}

}  // namespace

Build describe_build(const Setup& setup, const Device& device, const fs::path& modules) {
  const DeviceInfo& info = device.info();
  Build build;
  const std::string pytorch = "PyTorch for " + add_pytorch(build.components);
  add_runtime(info, build.components);
  dl_iterate_phdr(add_library, &build.files);

  const bool in_python = is_python_target(setup.target);
  // A target's file is named for its role, so that it is compared with another target's.
  if (is_path_target(setup.target)) {
    build.files.push_back({"target", fs::absolute(setup.target)});
  } else if (!in_python) {
    build.files.push_back(
        {std::string(kOwnModule) + info.flavor, module_file(setup.target, modules, info.flavor)});
  }
  build.backend = in_python ? pytorch : "a kernel module";
  if (in_python) build.absorb(python::python_build());
  std::ranges::sort(build.files, {}, &LoadedFile::name);
  return build;
}

}  // namespace wavecheck
