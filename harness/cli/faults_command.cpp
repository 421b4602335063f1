// `faults` measures the harness: the quick tier's generated cases against each planted fault,
// beside a conventional test, with the unpatched target as the control.
#include <atomic>
#include <future>
#include <span>

#include "harness/base/names.hpp"
#include "harness/case/token.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/shared.hpp"
#include "harness/results/journal/diagnose.hpp"
#include "harness/results/journal/schedule.hpp"
#include "harness/results/report/faults.hpp"

namespace wavecheck {
namespace {

using Clock = std::chrono::steady_clock;

/// The devices take turns of this many cases. Most faults fall in the first turn, and their kernels
/// are then prepared for one device only.
constexpr std::uint64_t kCasesPerTurn = 10;
constexpr const char* kControlTarget = "hip";
/// Below the fixtures. The faults in Python are patches to it.
constexpr const char* kTritonControlFile = "faults/triton_kernels.py";
constexpr const char* kTimedProperty = "perf";

/// Enough to bring a case down to a few elements, and a fraction of what a finding gets in a run.
constexpr int kFaultShrinkBudget = 120;

struct FaultsOptions {
  std::vector<std::string> faults = {};   ///< Globs. None means all.
  std::vector<std::string> devices = {};  ///< None means the default ones.
  std::string limits = {};
  std::uint64_t seed = fresh_seed();
  std::uint64_t cases = kQuickCases;  ///< At most, for each fault and device.
  int jobs = default_jobs();
  Seconds timeout = kDefaultTimeout;
  int shrink_budget = kFaultShrinkBudget;
  std::string out = {};
};

/// One job's workers, in the order of the devices. They go from target to target, since starting
/// one takes longer than most faults last.
using Crew = std::vector<Worker>;

/// What a hunt is after.
struct Quarry {
  std::string target;
  std::string op;
  std::string runtime;
  CaseSource source;
  std::uint64_t cases;
};

std::vector<PlantedFault> select_faults(const Installation& installation,
                                        const std::vector<std::string>& globs, bool is_emulated) {
  std::vector<PlantedFault> faults = planted_faults(installation.modules);
  if (faults.empty()) throw Unavailable("this build has no kernels with injected bugs");
  for (const std::string& glob : globs) require_match("fault", glob, names_of(faults));
  std::erase_if(
      faults, [&](const auto& fault) { return !globs.empty() && !matches_any(globs, fault.name); });
  // A GPU would need its own build of PyTorch and of Triton, so there they run only by name.
  if (globs.empty() && !is_emulated)
    std::erase_if(faults, [](const auto& fault) { return is_python_target(fault.target()); });
  return faults;
}

/// Throws UsageError or Unavailable before the first case. Later trouble is in the report.
class Campaign {
 public:
  Campaign(const Installation& installation, const FaultsOptions& options, RunListener& listener)
      : options_(options),
        listener_(listener),
        crews_(options.jobs),
        triton_control_(installation.fixtures / kTritonControlFile) {
    const bool is_emulated =
        std::ranges::all_of(installation.on_devices({kControlTarget}, options.devices),
                            [](const Setup& setup) { return setup.device.starts_with("emu"); });
    for (PlantedFault& fault : select_faults(installation, options.faults, is_emulated))
      report_.faults.push_back({std::move(fault)});
    const std::vector<Setup> setups = prepare(installation);
    start_ = Clock::now();
    for (Crew& crew : crews_) {
      for (const Setup& setup : setups) crew.emplace_back(installation, setup, options.timeout);
    }
    std::vector<std::future<DeviceRecord>> devices;
    for (Worker& worker : crews_.front())
      devices.push_back(std::async(std::launch::async, &Worker::device, &worker));
    for (auto& device : devices) report_.run.devices.push_back(device.get());
    report_.run.libtorch = crews_.front().front().catalog().libtorch;
  }

  FaultsReport run() && {
    listener_.started(report_.run);
    share_out(report_.faults, [&](Crew& crew, FaultResult& result) {
      const PlantedFault& fault = result.fault;
      const bool is_timed = fault.source() == CaseSource::perf;
      const std::uint64_t timed_cases = (options_.cases + kTimedCaseWeight - 1) / kTimedCaseWeight;
      result.hunt = hunt(crew,
                         {fault.target(), fault.op, fault.runtime, fault.source(),
                          is_timed ? timed_cases : options_.cases},
                         /*conventionally=*/true);
    });
    plan_controls();
    share_out(report_.controls, [&](Crew& crew, Control& control) {
      const std::size_t device = index_of_name("device", control.device, device_names());
      control.hunt = hunt(std::span(crew).subspan(device, 1),
                          {control_target(control.op), control.op, control.runtime, control.source,
                           control.hunt.cases},
                          /*conventionally=*/device == 0);
    });
    report_.run.seconds = Seconds(Clock::now() - start_).count();
    return std::move(report_);
  }

 private:
  /// Builds every module at once, and returns the control's setup on each device.
  [[nodiscard]] std::vector<Setup> prepare(const Installation& installation) const {
    const std::vector<Setup> controls =
        installation.on_devices({kControlTarget, "", options_.limits}, options_.devices);
    std::vector<Setup> all = controls;
    for (const FaultResult& result : report_.faults) {
      for (const Setup& control : controls)
        all.emplace_back(control).target = result.fault.target();
    }
    all = installation.prepare(all);
    std::erase_if(all, [](const Setup& setup) { return setup.target != kControlTarget; });
    return all;
  }

  [[nodiscard]] std::string control_target(const std::string& op) const {
    const bool in_triton = std::ranges::any_of(report_.faults, [&](const FaultResult& result) {
      return result.fault.op == op && is_python_target(result.fault.target());
    });
    return in_triton ? triton_control_ : kControlTarget;
  }

  [[nodiscard]] std::vector<std::string> device_names() const {
    return names_of(report_.run.devices);
  }

  /// On every device, a control gets as many cases as any of its faults needed.
  void plan_controls() {
    for (const auto& [fault, hunt] : report_.faults) {
      if (hunt.cases == 0) continue;
      for (const std::string& device : device_names()) {
        auto control = std::ranges::find_if(report_.controls, [&](const Control& known) {
          return known.op == fault.op && known.runtime == fault.runtime &&
                 known.source == fault.source() && known.device == device;
        });
        if (control == report_.controls.end()) {
          control =
              report_.controls.insert(control, {fault.op, fault.runtime, fault.source(), device});
        }
        control->hunt.cases = std::max(control->hunt.cases, hunt.cases);
      }
    }
  }

  /// Each item goes to the next job that is free. What comes of one depends on no other.
  template <typename Item, typename Work>
  void share_out(std::vector<Item>& items, const Work& work) {
    std::atomic<std::size_t> next = 0;
    std::atomic<std::uint64_t> done = 0;
    run_jobs(
        crews_.size(),
        [&](std::size_t job) {
          for (std::size_t i = 0; (i = next++) < items.size(); ++done) work(crews_[job], items[i]);
        },
        [&] {
          listener_.progressed({.done = done,
                                .total = items.size(),
                                .elapsed = Clock::now() - start_,
                                .items = std::is_same_v<Item, Control> ? "controls" : "faults"});
        });
  }

  /// The conventional test runs on the first of the workers.
  [[nodiscard]] Hunt hunt(std::span<Worker> workers, const Quarry& quarry,
                          bool conventionally) const {
    const auto start = Clock::now();
    Hunt hunt;
    try {
      for (Worker& worker : workers) {
        Setup setup = worker.setup();
        setup.target = quarry.target;
        setup.runtime = quarry.runtime;
        setup.fails_on_warnings = true;  // Our kernels are for any chip, and for NVIDIA's too.
        check_rules(setup);
        worker.switch_to(std::move(setup));
      }
      if (quarry.source == CaseSource::search) {
        try_sought(workers, quarry, hunt);
      } else {
        try_generated(workers, quarry, hunt);
      }
      if (conventionally) hunt.conventional = workers.front().check_conventionally(quarry.op);
    } catch (const std::exception& error) {
      hunt.trouble = error.what();
    }
    hunt.seconds = Seconds(Clock::now() - start).count();
    return hunt;
  }

  /// Our kernels keep nothing between calls, so the worker that searches may check too.
  void try_sought(std::span<Worker> workers, const Quarry& quarry, Hunt& hunt) const {
    for (Worker& worker : workers) {
      hunt.cases = 0;
      const SearchResult found =
          worker.search(quarry.op, search_seed(options_.seed, 0), Tier::quick);
      for (const std::string& token : found.tokens) {
        const Case subject = decode_token(token).subject;
        const Verdict verdict = worker.check(subject, {}).verdict;
        ++hunt.cases;
        if (verdict.outcome != Outcome::failed) continue;
        hunt.finding = finding_from(shrink(worker, worker.resolve(subject), verdict,
                                           options_.shrink_budget, Cures::unwanted),
                                    {.token = token}, worker.setup());
        return;
      }
    }
  }

  void try_generated(std::span<Worker> workers, const Quarry& quarry, Hunt& hunt) const {
    const bool is_timed = quarry.source == CaseSource::perf;
    const bool is_oversized = quarry.source == CaseSource::oversized;
    std::vector<std::string> properties;
    if (is_timed) properties.emplace_back(kTimedProperty);
    Verdict best;
    std::uint64_t cases = quarry.cases;
    if (is_oversized) {
      const auto& op = find_named(workers.front().catalog().operators, "operator", quarry.op);
      cases = std::min(cases, turns_for_every_axis(op.long_axes.value_or(0)));
    }
    for (std::uint64_t first = 0; first < cases; first += kCasesPerTurn) {
      const std::uint64_t end = std::min(first + kCasesPerTurn, cases);
      for (Worker& worker : workers) {
        for (std::uint64_t index = first; index < end; ++index) {
          Seed seed = is_oversized ? oversized_seed(options_.seed, quarry.op, index, Tier::quick)
                                   : seed_for(options_.seed, quarry.op, index, Tier::quick);
          if (is_timed) seed = timed_seed(seed, worker.catalog().filling_bits);
          const Verdict verdict = worker.check(seed, properties).verdict;
          if (verdict.outcome >= best.outcome) best = verdict;
          if (verdict.outcome != Outcome::failed) continue;
          hunt.cases = index + 1;
          hunt.finding = finding_from(shrink(worker, worker.resolve(seed), verdict,
                                             options_.shrink_budget, Cures::unwanted),
                                      {seed, index}, worker.setup());
          return;
        }
      }
      hunt.cases = end;
    }
    if (best.outcome == Outcome::skipped) throw Unavailable("no case ran: " + best.message);
  }

  const FaultsOptions& options_;
  RunListener& listener_;
  std::vector<Crew> crews_;
  std::string triton_control_;
  FaultsReport report_{{.target = "fault:*",
                        .seed = options_.seed,
                        .replay_options = timeout_words(options_.timeout)}};
  Clock::time_point start_;
};

Status carry_out_faults(const FaultsOptions& options) {
  std::optional<ReportFolder> folder;
  if (!options.out.empty()) folder.emplace(options.out).require_room_for(kFaultsFile);
  Console console;
  const FaultsReport report = Campaign(Installation::here(), options, console).run();
  console.clear_line();
  print(stdout, faults_text(report));
  if (folder) {
    write_file(folder->path() / kFaultsFile, faults_json(report));
    print_folder(*folder, kFaultsFile);
  }
  return report.status();
}

Action declare_faults(const Options& add) {
  const auto faults = std::make_shared<FaultsOptions>();
  add.texts(
      "--fault", "GLOB",
      "Try only the injected bugs that match this name or glob. `list faults` describes them.",
      faults->faults);
  add_generating(add, *faults);
  add.number<std::uint64_t>("--cases", "N",
                            "Give up on a bug after this many cases on each device. The default is "
                            "200, and a performance bug gets a 25th as many.",
                            1, kMostCases, faults->cases);
  add.text("--out", "DIR", "Write faults.json to this folder. By default nothing is written.",
           faults->out);
  add_limits_and_timeout(add, faults->limits, faults->timeout);
  add.number("--shrink-budget", "N",
             "Spend at most this many tries on shrinking one failure. The default is 120.", 0,
             INT32_MAX, faults->shrink_budget);
  return [faults](const Invocation&) { return carry_out_faults(*faults); };
}

const CommandRegistration kFaults({"faults",
                                   "Measure how many deliberately injected bugs wavecheck catches.",
                                   70, declare_faults});

}  // namespace
}  // namespace wavecheck
