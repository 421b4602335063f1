// `bench` prepares the build, and leaves the rest to the Python package.
#include <unistd.h>

#include "harness/base/configured.hpp"
#include "harness/base/names.hpp"
#include "harness/case/target_name.hpp"
#include "harness/cli/command.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/runner/installation.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

struct BenchArguments {
  std::vector<std::string> groups;
  std::string device;
  std::string target = "hip";
  std::uint64_t cases = 100'000;
};

[[noreturn]] void become(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  execvp(pointers[0], pointers.data());
  throw Unavailable("cannot start " + words[0] + ": " + std::generic_category().message(errno));
}

Status bench(const BenchArguments& arguments) {
  const Installation installation = Installation::here();
  for (const std::string& group : arguments.groups)
    index_of_name("group for --only", group,
                  {"cases", "jobs", "replay", "emulator", "roll", "rope", "indexing", "attention"});
  if (is_python_target(arguments.target))
    throw UsageError("bench takes a kernel module as its --target, such as hip");
  const DeviceName device =
      parse_device(arguments.device.empty() ? installation.on_devices({"torch"}).front().device
                                            : arguments.device);
  if (!device.is_gpu() && device.backend != "cpu")
    throw UsageError("bench needs a device that PyTorch runs on: cpu, cuda or amd");
  std::vector<Setup> setups{{"torch", "cpu"}};
  if (device.is_gpu()) setups.push_back({arguments.target, device.text()});
  std::vector<Installation::Part> parts{{"bench", installation.modules / "bench.so"}};
  if ((arguments.groups.empty() || contains(arguments.groups, "emulator")) &&
      fs::exists(installation.modules / "emu")) {
    installation.prepare_torch_device("emu:gfx942");
    parts.push_back({"bench_emulator", installation.modules / "bench_emulator.so"});
  }
  std::ignore = installation.prepare(setups, parts);

  constexpr const char* kProgram =
      "import sys; sys.path.insert(0, sys.argv.pop(1)); "
      "from wavecheck.bench.command import main; main()";
  std::vector<std::string> words{
      kConfigured.python,
      "-c",
      kProgram,
      fs::path(kConfigured.source_folder) / "harness/python",
      fs::read_symlink("/proc/self/exe"),
      installation.modules / "bench.so",
      device.is_gpu() ? module_file(arguments.target, installation.modules, device.flavor()) : "",
      device.text(),
      std::to_string(arguments.cases)};
  words.insert(words.end(), arguments.groups.begin(), arguments.groups.end());
  become(std::move(words));
}

Action declare_bench(const Options& add) {
  const auto arguments = std::make_shared<BenchArguments>();
  add.texts(
      "--only", "GROUP",
      "Run only this group: cases, jobs, replay, emulator, roll, rope, indexing or attention.",
      arguments->groups);
  add.text("--device", "D",
           "Run on this device: cuda[:N], amd[:N] or cpu. Timing kernels needs a GPU.",
           arguments->device);
  add.text("--target", "T", "Time the kernels of this kernel module. The default is hip.",
           arguments->target);
  add.number<std::uint64_t>("--cases", "N",
                            "Time one worker over this many cases. The default is 100000.", 1,
                            UINT32_MAX, arguments->cases);
  return [arguments](const Invocation&) { return bench(*arguments); };
}

const CommandRegistration kBench(
    {"bench", "Benchmark wavecheck and its kernels against comparable software.", 75,
     declare_bench});

}  // namespace
}  // namespace wavecheck
