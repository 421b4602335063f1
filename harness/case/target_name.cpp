#include "harness/case/target_name.hpp"

#include <fstream>
#include <sstream>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

constexpr std::string_view kFaultPrefix = "fault:";
/// Those faults are patches to a Python file.
constexpr std::string_view kTritonFaultPrefix = "fault:triton-";

}  // namespace

std::string PlantedFault::target() const {
  return std::string(kFaultPrefix) + name;
}

std::vector<PlantedFault> planted_faults(const std::filesystem::path& modules) {
  std::vector<PlantedFault> faults;
  std::ifstream list(modules / "faults.txt");
  for (std::string line; std::getline(list, line);) {
    std::istringstream fields(line);
    PlantedFault& fault = faults.emplace_back();
    for (std::string* field : {&fault.name, &fault.summary, &fault.kind, &fault.op, &fault.runtime})
      std::getline(fields, *field, '\t');
  }
  return faults;
}

std::vector<TargetEntry> named_targets(const std::filesystem::path& modules) {
  std::vector<TargetEntry> targets{{"hip", "The HIP kernels in kernels/. The default."}};
  std::ifstream adapters(modules / "adapters.txt");
  for (TargetEntry adapter;
       std::getline(adapters, adapter.name, '\t') && std::getline(adapters, adapter.summary);) {
    targets.push_back(adapter);
  }
  for (const PlantedFault& fault : planted_faults(modules)) {
    targets.push_back({fault.target(), fault.summary});
  }
  return targets;
}

bool is_path_target(const std::string& target) {
  return target.find_first_of("/.") != std::string::npos;
}

bool is_python_target(const std::string& target) {
  if (target.empty()) return false;
  if (target.starts_with(kTritonFaultPrefix)) return true;
  if (!is_path_target(target)) return target != "hip" && !target.starts_with(kFaultPrefix);
  if (target.ends_with(".py")) return true;
  // Loading a library to ask it would register its operators before Python could see which they
  // are.
  std::ifstream library(target, std::ios::binary);
  for (std::string name; std::getline(library, name, '\0');) {
    if (name.find("wavecheck_bindings_v") != std::string::npos) return false;
  }
  return true;
}

void check_target(const std::string& target, const std::filesystem::path& modules) {
  std::error_code error;
  if (!is_path_target(target)) {
    std::vector<std::string> known = names_of(named_targets(modules));
    if (contains(known, target)) return;
    if (std::filesystem::is_regular_file(target + ".py", error)) known = {target + ".py"};
    throw unknown_name("target", target, known);
  }
  if (!std::filesystem::is_regular_file(target, error)) {
    throw UsageError("the target '" + printable(target) + "' is not a file");
  }
  if (matches_any({"*.cu", "*.hip", "*.cpp", "*.cc"}, target)) {
    throw UsageError("the target '" + printable(target) +
                     "' is source code; name a Python file that builds it with wavecheck.load, as "
                     "the tutorial's check.py does");
  }
}

std::string module_name(const std::string& target) {
  return target.starts_with(kFaultPrefix) ? "fault-" + target.substr(kFaultPrefix.size()) : target;
}

std::filesystem::path module_file(const std::string& target, const std::filesystem::path& modules,
                                  const std::string& flavor) {
  if (is_path_target(target)) return std::filesystem::absolute(target);
  return modules / flavor / (module_name(target) + ".so");
}

}  // namespace wavecheck
