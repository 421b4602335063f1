// `doctor` tries the devices and the targets, to tell which work here and why the others do not.
#include <fmt/format.h>

#include <array>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/target_name.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/console.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

/// Shorter than a run's, since somebody is waiting.
constexpr Seconds kDoctorsWarmTimeout{60};

struct DoctorOptions {
  /// As for a run. With either, only what that run would use is tried.
  std::string target = {};
  std::vector<std::string> devices = {};
  Seconds warm_timeout = kDoctorsWarmTimeout;
};

struct Checkup {
  enum class State : std::uint8_t {
    works,    ///< It ran a case.
    loads,    ///< An adapter, whose first case might compile kernels for minutes.
    untried,  ///< Its kernels would have to be built.
    absent,
    broken,
  };
  std::string name;
  State state = State::broken;
  std::string detail = {};
};

using State = Checkup::State;

constexpr const char* kOurs = "hip";
constexpr const char* kTorch = "torch";
/// Every target that has it is quickest on it.
constexpr const char* kSimplestOp = "roll";
/// A target may decline a case for its dtype or its layout, and an empty one launches nothing.
constexpr std::uint64_t kMostCasesTried = 40;

/// Whether an adapter's refusal only says that something is not on this machine. It then has
/// imported nothing, and could not have been caused by what the process has loaded before.
bool says_absent(std::string_view refusal) {
  return refusal.find(" is not installed") != std::string_view::npos ||
         refusal.ends_with(" only on a GPU") || refusal.ends_with(" is not built for ROCm") ||
         refusal.find(" was made without ") != std::string_view::npos;
}

std::string device_text(const protocol::Catalog& catalog) {
  constexpr double kGiB = 1U << 30U;
  std::vector<std::string> facts = {catalog.product, catalog.bus_address, catalog.runtime,
                                    fmt::format("{:.1f} GiB free", catalog.free_bytes / kGiB)};
  std::erase(facts, "");
  return joined(facts, ", ");
}

/// The verdict of the first small case that the target takes, and its seed.
std::pair<Verdict, Seed> first_case(Worker& worker, const std::string& op) {
  worker.allow_for(worker.warm(op).value_or(Seconds(0)));
  std::pair<Verdict, Seed> last;
  for (std::uint64_t index = 0; index < kMostCasesTried; ++index) {
    const Seed seed = seed_for(0, op, index, Tier::quick);
    if (seed.strength() != Strength::ordinary) continue;
    const protocol::Checked checked = worker.check(seed, {"launch", "reference"});
    last = {checked.verdict, seed};
    if (checked.verdict.outcome == Outcome::failed) break;
    const bool is_empty = (checked.traits & trait_bit("boundary", "empty")) != 0;
    if (checked.verdict.outcome != Outcome::skipped && !is_empty) break;
  }
  return last;
}

class Doctor {
 public:
  Doctor(Installation installation, Seconds warm_timeout)
      : installation_(std::move(installation)), warm_timeout_(warm_timeout) {}

  /// Opens the device, loads the target and runs a case.
  Checkup try_case(const Setup& setup) {
    Checkup checkup{setup.device};
    try {
      Worker worker = worker_for(setup);
      const protocol::Catalog catalog = worker.catalog();
      if (catalog.implemented.empty()) throw Unavailable("the target has no operator");
      build_.absorb(worker.build());
      const auto [verdict, seed] =
          first_case(worker, contains(catalog.implemented, kSimplestOp) ? kSimplestOp
                                                                        : catalog.implemented[0]);
      const bool failed = verdict.outcome == Outcome::failed;
      // A wrong value of a user's target is for a run to find. One of ours means a broken set-up.
      checkup.state = failed && setup.target == kOurs ? State::broken : State::works;
      checkup.detail = fmt::format("{}; {} has {}", device_text(catalog), setup.target,
                                   counted(catalog.implemented.size(), "operator"));
      if (failed) {
        checkup.detail +=
            fmt::format(", but {} fails with {}: {}", seed.text(), verdict.kind, verdict.message);
      } else if (verdict.outcome == Outcome::skipped) {
        checkup.state = State::loads;
        checkup.detail +=
            fmt::format(", but no small case of {} ran: {}", seed.op, verdict.message);
      }
    } catch (const Abandoned&) {
      throw;
    } catch (const std::runtime_error& error) {
      checkup.detail = error.what();
      if (says_absent(checkup.detail)) checkup.state = State::absent;
    }
    return checkup;
  }

  /// Importing PyTorch takes seconds, so the adapters that are absent share a process.
  Checkup try_loading(const Setup& setup) {
    for (bool is_shared = loader_.has_value();; is_shared = false) {
      Checkup checkup{setup.target};
      try {
        if (!loader_) loader_.emplace(worker_for(setup)).outlive_refusals();
        loader_->switch_to(setup);
        checkup.detail = fmt::format(
            "{} on {}", counted(loader_->catalog().implemented.size(), "operator"), setup.device);
        checkup.state = State::loads;
        build_.absorb({.components = loader_->build().components});
      } catch (const Abandoned&) {
        throw;
      } catch (const std::runtime_error& error) {
        checkup.detail = error.what();
        checkup.state = says_absent(checkup.detail) ? State::absent : State::broken;
      }
      if (checkup.state != State::absent) loader_.reset();
      if (checkup.state != State::broken || !is_shared) return checkup;
    }
  }

  /// As far as some worker could tell.
  [[nodiscard]] const Build& build() const { return build_; }

 private:
  [[nodiscard]] Worker worker_for(const Setup& setup) const {
    return {installation_,
            installation_.prepare({setup}).front(),
            std::min(kDefaultTimeout, warm_timeout_),
            {},
            warm_timeout_};
  }

  Installation installation_;
  Seconds warm_timeout_;
  std::optional<Worker> loader_;
  Build build_;
};

/// Every emulated device, each visible GPU or else the first of its kind, and the host.
std::vector<std::string> all_devices() {
  std::vector<std::string> names;
  for (const DeviceName& device : known_devices()) {
    for (std::string& name : members_of(device.is_gpu() ? device.backend : device.text()))
      names.push_back(std::move(name));
  }
  return names;
}

/// Rows are printed as they come, so the columns cannot be fitted to them.
void print_row(std::string_view name, std::string_view text) {
  print(stdout, fmt::format("  {:<17}  {}\n", printable(name), text));
}

void print_checkup(const Checkup& checkup) {
  constexpr std::array kStates = {"works", "loads", "untried", "absent", "BROKEN"};
  std::string_view detail = checkup.detail;
  for (const std::string& repetition :
       {checkup.name + " is not available: ", "cannot load the target " + checkup.name + ": "}) {
    if (detail.starts_with(repetition)) detail.remove_prefix(repetition.size());
  }
  print_row(checkup.name, fmt::format("{:<7}  {}", kStates.at(static_cast<int>(checkup.state)),
                                      printable(detail)));
}

/// Throws UsageError for a wrong name. A target that crashes or hangs is only a result.
Status carry_out_doctor(const DoctorOptions& options) {
  const Installation installation = Installation::here();
  const std::string target = options.target.empty() ? kOurs : options.target;
  check_target(target, installation.modules);
  std::vector<std::string> needed;  // By the run with these options.
  for (const Setup& setup : installation.on_devices({target}, options.devices)) {
    for (const std::string& device : members_of(setup.device)) add_once(needed, device);
  }
  std::string last_heading;
  const auto show = [&](const std::string& heading, const Checkup& checkup) {
    if (std::exchange(last_heading, heading) != heading) print(stdout, heading + "\n");
    print_checkup(checkup);
  };

  const bool tries_all = options.target.empty() && options.devices.empty();
  Doctor doctor(installation, options.warm_timeout);
  std::vector<Checkup> devices;
  std::vector<std::string> unusable;
  for (const std::string& name : tries_all ? all_devices() : needed) {
    const DeviceName device = parse_device(name);
    const bool is_needed = contains(needed, name);
    Checkup& checkup = devices.emplace_back();
    // Trying the emulator installs what it lacks.
    if (const auto reason = why_absent(device); reason && (!is_needed || device.is_gpu())) {
      checkup = {name, State::absent, *reason};
    } else if (is_needed || device.is_gpu()) {
      checkup = doctor.try_case({target, name});
    } else if (device.target.empty()) {
      checkup = doctor.try_case({kTorch, name});  // The host cannot run our kernels.
    } else {
      checkup = {name, State::untried, "its kernels are built on demand; try --device " + name};
    }
    if (is_needed && checkup.state != State::works && checkup.state != State::loads)
      unusable.push_back(name);
    show("Devices", checkup);
  }

  for (const TargetEntry& entry : named_targets(installation.modules)) {
    if (!tries_all || entry.name.starts_with("fault:")) continue;
    const Setup setup = installation.on_devices({entry.name}).front();
    const std::string device = members_of(setup.device).front();
    Checkup checkup = find_named(devices, "device", device);
    if (entry.name == kOurs || (entry.name == kTorch && !parse_device(device).is_gpu())) {
      checkup = {entry.name, checkup.state, "on " + device + ", as above"};
    } else if (entry.name == kTorch) {
      checkup = doctor.try_case({kTorch, device});
      checkup.name = kTorch;
    } else {
      checkup = doctor.try_loading({entry.name, device});
    }
    show("Targets", checkup);
  }

  if (!doctor.build().components.empty()) print(stdout, "Versions\n");
  for (const auto& [name, version, commit] : doctor.build().components)
    print_row(name, printable(commit.empty() ? version : fmt::format("{} ({})", version, commit)));

  const bool can_run = unusable.empty();
  print(stdout, fmt::format("{} {} run on {}\n", printable(target), can_run ? "can" : "cannot",
                            fmt::join(can_run ? needed : unusable, ", ")));
  return can_run ? Status::passed : Status::incomplete;
}

Action declare_doctor(const Options& add) {
  const auto options = std::make_shared<DoctorOptions>();
  add.text("--target", "T", "Try only this target, such as a file of yours.", options->target);
  add.texts("--device", "D", "Try only this device.", options->devices);
  add.seconds("--warm-timeout",
              "Report a hang when loading a target takes this long. The default is 60.",
              options->warm_timeout);
  return [options](const Invocation&) { return carry_out_doctor(*options); };
}

const CommandRegistration kDoctor({"doctor", "Show which devices and targets work on this machine.",
                                   60, declare_doctor});

}  // namespace
}  // namespace wavecheck
