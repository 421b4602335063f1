#include "harness/runner/exec.hpp"

#include <fmt/chrono.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "harness/base/configured.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/case/records.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/results/suite/suite_ledger.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

using Variables = std::map<std::string, std::string>;

/// For what the command's processes tell us.
class Mailbox {
 public:
  Mailbox() {
    std::string name = fs::absolute(fs::temp_directory_path()) / "wavecheck-exec-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw cannot_write(name, errno);
    folder_ = name;
    for (const char* file : {"lines", "progress"}) write_file(folder_ / file, "");
  }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() {
    std::error_code error;
    fs::remove_all(folder_, error);
  }

  [[nodiscard]] const fs::path& folder() const { return folder_; }

  /// The whole lines that the file has gained.
  void read(const std::string& file, const std::function<void(const std::string&)>& visit) {
    std::ifstream stream(folder_ / file, std::ios::binary);
    stream.seekg(read_[file]);
    for (std::string line; std::getline(stream, line) && !stream.eof(); visit(line))
      read_[file] += std::ssize(line) + 1;
  }

 private:
  fs::path folder_;
  std::map<std::string, std::streamoff> read_;
};

Variables own_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (const std::size_t sign = text.find('='); sign != std::string::npos)
      variables.emplace(text.substr(0, sign), text.substr(sign + 1));
  }
  return variables;
}

void put_first(std::string& list, const std::string& item, char separator = ':') {
  list = list.empty() ? item : item + separator + list;
}

/// Where all that is built or installed for this emulated device goes.
fs::path private_prefix(const Variables& variables, const DeviceName& device) {
  fs::path cache = item_or_default(variables, "XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = fs::absolute(item_or_default(variables, "HOME") + "/.cache");
  return cache / fmt::format("wavecheck/exec-{:012x}", hash_text(kConfigured.build_folder) >> 16U) /
         device.flavor();
}

Variables variables_for(const ExecOptions& options, const Setup& setup, const fs::path& mailbox) {
  Variables variables = own_variables();
  // They are about this command, and not about a wavecheck that it may start.
  for (const char* name : {"WAVECHECK_OUT_IS_CLEAR", "WAVECHECK_EXEC_PREFIX"})
    variables.erase(name);
  const DeviceName device = parse_device(setup.device);
  const emulator::Profile* chip = emulator::find_profile(device.target);
  variables["WAVECHECK_EXEC"] =
      json_text({{"backend", device.backend},
                 {"chip", device.target},
                 {"wave_size", chip == nullptr ? 0 : chip->wave_size},
                 {"build", kConfigured.build_folder},
                 {"torch", kConfigured.torch_folder},
                 {"mailbox", mailbox},
                 {"runtime", setup.runtime},
                 {"racy_kernels", setup.racy_kernels},
                 {"fails_on_warnings", setup.fails_on_warnings},
                 {"varies", options.varies},
                 {"replayed", options.replayed.empty() ? "" : fs::absolute(options.replayed)},
                 {"max_elements", Records::write(options.max_elements)}});
  const fs::path package = fs::path(kConfigured.source_folder) / "harness/python";
  put_first(variables["PYTHONPATH"], package);
  put_first(variables["PYTHONPATH"], package / "wavecheck/suite/startup");
  put_first(variables["PYTEST_PLUGINS"], "wavecheck.suite.pytest_hooks", ',');

  // The device is built for one PyTorch, so `python` should be the one that has it.
  std::string& path = variables["PATH"];
  const std::string python = fs::path(kConfigured.python).parent_path();
  if ((":" + path + ":").find(":" + python + ":") == std::string::npos) put_first(path, python);
  if (device.backend != "emu") return variables;

  const fs::path prefix = private_prefix(variables, device);
  put_first(path, prefix / "bin");
  variables["WAVECHECK_EXEC_PREFIX"] = prefix;
  variables["TORCH_EXTENSIONS_DIR"] = prefix / "torch-extensions";
  variables["AITER_JIT_DIR"] = prefix / "aiter";
  variables["PIP_CACHE_DIR"] = prefix / "pip-cache";
  variables["UV_CACHE_DIR"] = prefix / "uv-cache";
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

/// posix_spawnp would search our PATH, and not the command's.
std::string program_for(const std::string& name, const std::string& path) {
  if (name.find('/') != std::string::npos) return name;
  std::istringstream folders(path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path file = fs::path(folder) / name;
    if (std::error_code error; fs::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0)
      return file;
  }
  throw UsageError(fmt::format("there is no command '{}' on the PATH", printable(name)));
}

pid_t start_command(std::vector<std::string> words, const Variables& variables) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  pid_t pid = 0;
  const int error = posix_spawn(&pid, program_for(words[0], variables.at("PATH")).c_str(), nullptr,
                                nullptr, pointers_to(words).data(), pointers_to(entries).data());
  if (error == 0) return pid;
  throw UsageError(fmt::format("cannot start '{}': {}", printable(words[0]),
                               std::generic_category().message(error)));
}

/// Calls `look` now and then until the command has ended, and once more. Says how, if it failed.
std::string follow_command(pid_t pid, const std::function<void()>& look) {
  // Ctrl-C has reached the command too, which may want to print its summary.
  constexpr int kSlicesToTerminate = 10;
  constexpr int kSlicesToKill = 50;
  int status = 0;
  for (int stopping = 0; waitpid(pid, &status, WNOHANG) == 0;
       stopping += stop_requested() ? 1 : 0) {
    if (stopping == kSlicesToTerminate) kill(pid, SIGTERM);
    if (stopping == kSlicesToKill) kill(pid, SIGKILL);
    look();
    std::this_thread::sleep_for(kWaitSlice);
  }
  look();
  if (WIFSIGNALED(status)) return fmt::format("signal {}", WTERMSIG(status));
  return status == 0 ? "" : fmt::format("exit status {}", WEXITSTATUS(status));
}

/// Moves the finding's file to the report's folder, and says how to see the finding again.
void give_replay(Finding& finding, const ExecOptions& options, const ReportFolder& folder) {
  std::vector<std::string> words = setup_words(finding.saved.setup);
  words.erase(words.begin(), words.begin() + 2);  // The target.
  words.insert(words.begin(), "exec");
  if (!options.replayed.empty()) {
    words.insert(words.end(), {"--replay", options.replayed});
  } else if (std::string& file = finding.evidence.file; !file.empty()) {
    fs::path kept;
    for (int number = 1; kept.empty() || fs::exists(kept); ++number) {
      kept = folder.tensors_folder() /
             fmt::format("{}-{}.safetensors", file_stem(finding.saved), number);
    }
    fs::copy_file(file, kept);
    file = kTensorsFolder / kept.filename();
    words.insert(words.end(), {"--replay", kept});
  } else {
    if (finding.saved.property != "launch") words.emplace_back("--vary");
    if (options.max_elements)
      words.insert(words.end(), {"--max-elements", std::to_string(*options.max_elements)});
  }
  words.emplace_back("--");
  words.insert(words.end(), options.command.begin(), options.command.end());
  if (finding.sighting) finding.sighting->replay = command_text(words);
}

}  // namespace

std::vector<Setup> prepare_exec(const Installation& installation, const ExecOptions& options) {
  if (options.command.empty())
    throw UsageError("exec needs a command after --, as in: exec -- pytest");
  if (!options.replayed.empty() && options.varies)
    throw UsageError("--replay repeats one call, and cannot be given with --vary");
  if (std::error_code error;
      !options.replayed.empty() && !fs::is_regular_file(options.replayed, error))
    throw UsageError(
        fmt::format("--replay takes a file, which '{}' is not", printable(options.replayed)));
  for (const Waiver& waiver : options.waivers) {
    // A file may be shared with `run`, whose properties and names are not known here.
    if (waiver.targets == std::vector<std::string>{kExecTarget})
      waiver.check_names({"launch", "layout", "gradient"}, {});
  }
  std::vector<Setup> setups;
  for (const std::string& name :
       options.devices.empty() ? std::vector<std::string>{"emu:gfx942"} : options.devices) {
    const DeviceName device = parse_device(name);
    if (device.backend == "cpu")
      throw UsageError("exec needs an emulated device or a GPU, not cpu");
    if (device.is_gpu() && !options.varies && options.replayed.empty())
      throw UsageError("a GPU has no checkers, so exec checks nothing there without --vary");
    if (device.index != 0)
      throw UsageError(
          "the command chooses its GPU; set CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES");
    Setup setup = options.rules;
    setup.target = kExecTarget;
    setup.device = device.text();
    check_rules(setup);
    add_once(setups, setup);
  }
  for (const Setup& setup : setups) {
    if (const DeviceName device = parse_device(setup.device); !device.is_gpu())
      installation.prepare_torch_device(setup.device);
  }
  return setups;
}

Report exec(const ExecOptions& options, const std::vector<Setup>& setups,
            const ReportFolder& folder, const std::function<void(const std::string&)>& tell) {
  const auto start = std::chrono::steady_clock::now();
  SuiteLedger ledger(options.waivers, fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr))),
                     options.varies);
  Mailbox mailbox;
  for (const Setup& setup : setups) {
    if (stop_requested()) break;
    bool has_call = false;
    const auto take = [&](const std::string& text) {
      SuiteLine line;
      try {
        line = Records::parse<SuiteLine>(parse_json(text));
      } catch (const std::exception& error) {
        line.trouble = fmt::format("a process's record cannot be read: {}", error.what());
      }
      has_call |= line.call.has_value();
      for (const Finding& finding : ledger.add(setup, line)) {
        tell(fmt::format("{} in {}: {}", finding.saved.kind, finding.saved.subject.op,
                         first_line(finding.message)));
      }
    };
    const pid_t pid =
        start_command(options.command, variables_for(options, setup, mailbox.folder()));
    const std::string failure = follow_command(pid, [&] {
      mailbox.read("lines", take);
      mailbox.read("progress", tell);
    });
    if (!options.replayed.empty() && !has_call)
      ledger.add(setup, {.trouble = "the command never called the function of the saved call"});
    // A replay ends the process that makes it, which the command may take for a failure.
    ledger.end(setup, options.replayed.empty() ? failure : "");
  }
  Report report = ledger.report();
  if (stop_requested()) report.stopped = "it was interrupted";
  for (Finding& finding : report.findings) give_replay(finding, options, folder);
  report.build.components = {{"wavecheck", kConfigured.version}, {"PyTorch", report.libtorch}};
  report.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
  return report;
}

}  // namespace wavecheck
