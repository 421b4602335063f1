// The supervisor's handle on a worker: calls that survive the process behind them.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <set>
#include <span>

#include "harness/results/report/report.hpp"
#include "harness/runner/gate.hpp"
#include "harness/runner/installation.hpp"
#include "harness/runner/process.hpp"
#include "harness/worker/protocol/protocol.hpp"

namespace wavecheck {

/// For importing a target, and for each operator's first calls. Either may compile kernels.
inline constexpr Seconds kDefaultWarmTimeout{300};

/// It reserves memory or has the device to itself, and so goes to a worker alone.
bool needs_own_turn(const protocol::Source& source);

/// Starts its process when first needed, and again after one dies. Every call throws UsageError or
/// Unavailable if the worker refuses it, and Abandoned once a stop is requested. A request whose
/// process is killed from outside is made again.
class Worker {
 public:
  /// `wanted` are globs of the operators that will be asked for.
  Worker(Installation installation, Setup setup, Seconds timeout,
         std::vector<std::string> wanted = {}, Seconds warm_timeout = kDefaultWarmTimeout)
      : installation_(std::move(installation)),
        setup_(std::move(setup)),
        timeout_(timeout),
        wanted_(std::move(wanted)),
        warm_timeout_(warm_timeout) {}

  [[nodiscard]] const Setup& setup() const { return setup_; }
  /// Changes to another target, or other rules, on the same device. The process is kept, unless
  /// it has a target and either is in Python.
  void switch_to(Setup setup);
  /// Keeps a process that has refused to load a target, so that it can be offered another.
  void outlive_refusals() { outlives_refusals_ = true; }
  const protocol::Catalog& catalog();
  DeviceRecord device();
  /// As a finding names it. Empty on any other device.
  std::string gpu();
  Build build();
  [[nodiscard]] bool is_running() const { return process_ != nullptr; }
  /// How many of its processes were killed from outside since the last call. Any thread may ask.
  std::uint64_t take_kills() { return kills_->exchange(0); }

  Case resolve(const protocol::Source& source);
  std::vector<Move> moves(const Case& subject);
  std::string python_script(const Case& subject, const Verdict& verdict);
  Evidence evidence(const Case& subject, const Verdict& verdict, const std::filesystem::path& file);

  /// Has the target compile what it needs for the operator. Returns how long that took, or nothing
  /// if it hung. It is done once, and later calls give the same answer.
  std::optional<Seconds> warm(const std::string& op);
  /// Whether warming the operator has shown that a search would see no launch.
  [[nodiscard]] bool launches_nothing(const std::string& op) const {
    return idle_ops_.contains(op);
  }
  /// If a probe crashes or hangs, the result has that case alone. See protocol::Seek.
  SearchResult search(const std::string& op, std::uint64_t seed, Tier tier);
  /// Adds to the timeout, for a target that may have to warm up again in each process.
  void allow_for(Seconds warming);
  /// Has each timed case wait until no other worker is using the device, and keep them out.
  void time_alone() { times_alone_ = true; }
  /// Has its checks tell of kernels' blocks. For an emulated device, before any other call.
  void count_blocks() { counts_blocks_ = true; }

  struct Answers {
    std::vector<protocol::Checked> checked;  ///< For the first few. Only the last can be a failure.
    std::exception_ptr error = {};           ///< If checking the next one threw.
  };
  /// Checks as many as take little time together. A crash or a hang comes back as a failure of that
  /// kind. The error is Abandoned once `give_up` holds.
  Answers check_some(std::span<const protocol::Source> sources,
                     const std::vector<std::string>& properties,
                     const std::function<bool()>& give_up);
  /// The same for one. It throws the error.
  protocol::Checked check(const protocol::Source& source,
                          const std::vector<std::string>& properties,
                          protocol::Variants variants = protocol::Variants::any);
  /// The same for the operator's conventional test.
  Verdict check_conventionally(const std::string& op);
  /// The last check's failure makes no finding, so it cannot stand for a later crash.
  void disregard_failure() { may_be_damaged_ = was_suspect_; }

 private:
  /// The process died, or did not answer in time.
  struct Lost {
    std::string kind;
    std::string site;
    std::string message;
    bool was_killed = false;  ///< By a signal that no fault of its own raises.
  };

  /// If the worker has posted a step, makes it `step_` and returns how long it may take.
  std::optional<Seconds> take_step();
  void collect_filed(Process& process);
  /// Each step has a limit of its own, which starts again while compilers are at work. Throws Lost,
  /// or Unavailable if they take too long.
  protocol::Response exchange(const protocol::Request& request,
                              const std::function<bool()>& give_up = {});
  template <typename Call>
  auto despite_kills(const Call& call);
  /// Throws Lost.
  void open();
  protocol::Response ask(const protocol::Request& request);
  std::optional<Seconds> time_warming(const std::string& op);
  Gate::Turn take_turn(const protocol::Source& source, const std::function<bool()>& give_up);
  /// For the last source that it reaches.
  protocol::Checked last_answer(std::span<const protocol::Source> sources,
                                const std::vector<std::string>& properties,
                                const std::function<bool()>& give_up);
  /// `request` is called for each try. `blamed` is the property of a failure that comes while none
  /// is under way.
  protocol::Checked await_verdict(const std::function<protocol::Request()>& request,
                                  const std::string& blamed, const std::function<bool()>& give_up);

  Installation installation_;
  Setup setup_;
  Seconds timeout_;
  std::vector<std::string> wanted_;
  Seconds warm_timeout_;
  std::unique_ptr<Process> process_;
  bool is_open_ = false;         ///< The process has been told of `setup_`.
  bool may_be_damaged_ = false;  ///< A case that failed in the process may have written astray.
  bool was_suspect_ = false;     ///< The same, before the last check.
  Verdict step_;                 ///< The property and the pass that are under way.
  Seconds spent_{0};             ///< Waiting for its processes.
  std::vector<protocol::Checked> answers_;  ///< That it has had so far.
  std::map<std::string, std::optional<Seconds>> warmed_;
  std::set<std::string> idle_ops_;
  std::optional<Case> last_probed_;
  protocol::Variants variants_ = protocol::Variants::any;  ///< Of the check that is under way.
  bool times_alone_ = false;
  bool counts_blocks_ = false;
  bool outlives_refusals_ = false;
  Gate* gate_ = nullptr;
  std::unique_ptr<std::atomic<std::uint64_t>> kills_ =
      std::make_unique<std::atomic<std::uint64_t>>(0);
  protocol::Catalog catalog_;
};

}  // namespace wavecheck
