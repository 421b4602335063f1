#include "harness/cli/doctor.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/target_name.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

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

}  // namespace

Diagnosis examine(const Installation& installation, const DoctorOptions& options,
                  const std::function<void(const std::string&, const Checkup&)>& show) {
  Diagnosis diagnosis{{}, options.target.empty() ? kOurs : options.target, {}, {}};
  check_target(diagnosis.target, installation.modules);
  for (const Setup& setup : installation.on_devices({diagnosis.target}, options.devices)) {
    for (const std::string& device : members_of(setup.device)) {
      add_once(diagnosis.devices, device);
    }
  }

  const bool tries_all = options.target.empty() && options.devices.empty();
  Doctor doctor(installation, options.warm_timeout);
  std::vector<Checkup> devices;
  for (const std::string& name : tries_all ? all_devices() : diagnosis.devices) {
    const DeviceName device = parse_device(name);
    const bool is_needed = contains(diagnosis.devices, name);
    Checkup& checkup = devices.emplace_back();
    // Trying the emulator installs what it lacks.
    if (const auto reason = why_absent(device); reason && (!is_needed || device.is_gpu())) {
      checkup = {name, State::absent, *reason};
    } else if (is_needed || device.is_gpu()) {
      checkup = doctor.try_case({diagnosis.target, name});
    } else if (device.target.empty()) {
      checkup = doctor.try_case({kTorch, name});  // The host cannot run our kernels.
    } else {
      checkup = {name, State::untried, "its kernels are built on demand; try --device " + name};
    }
    if (is_needed && checkup.state != State::works && checkup.state != State::loads)
      diagnosis.unusable.push_back(name);
    show("Devices", checkup);
  }

  for (const TargetEntry& target : named_targets(installation.modules)) {
    if (!tries_all || target.name.starts_with("fault:")) continue;
    const Setup setup = installation.on_default_devices({target.name}).front();
    const std::string device = members_of(setup.device).front();
    Checkup checkup = find_named(devices, "device", device);
    if (target.name == kOurs || (target.name == kTorch && !parse_device(device).is_gpu())) {
      checkup = {target.name, checkup.state, "on " + device + ", as above"};
    } else if (target.name == kTorch) {
      checkup = doctor.try_case({kTorch, device});
      checkup.name = kTorch;
    } else {
      checkup = doctor.try_loading({target.name, device});
    }
    show("Targets", checkup);
  }
  diagnosis.build = doctor.build();
  return diagnosis;
}

}  // namespace wavecheck
