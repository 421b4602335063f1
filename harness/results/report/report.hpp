// What a run found, as plain data.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/case/build.hpp"
#include "harness/case/case_json.hpp"
#include "harness/case/evidence.hpp"
#include "harness/case/pass_cost.hpp"
#include "harness/case/seed.hpp"
#include "harness/case/verdict.hpp"
#include "harness/results/report/block_coverage.hpp"
#include "harness/results/report/dispatch.hpp"
#include "harness/results/waivers/waiver.hpp"

namespace wavecheck {

using Seconds = std::chrono::duration<double>;

/// For one property on one case. Ordinary ones take milliseconds, so only a hang comes near it.
inline constexpr Seconds kDefaultTimeout{30};

/// The program's exit status.
enum class Status : std::uint8_t { passed = 0, findings = 1, wrong_call = 2, incomplete = 3 };

struct Counts {
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t inconclusive = 0;

  bool operator==(const Counts&) const = default;

  void add(Outcome outcome);
  Counts& operator+=(const Counts& other);
  [[nodiscard]] std::uint64_t total() const { return passed + failed + skipped + inconclusive; }
};

/// How many cases each name stands for.
using Tally = std::map<std::string, std::uint64_t>;

/// What `map` has under `key`, or else the default: 0 for a count, and `skipped` for an outcome.
template <typename Key, typename Item>
Item item_or_default(const std::map<Key, Item>& map, const std::type_identity_t<Key>& key) {
  const auto found = map.find(key);
  return found == map.end() ? Item{} : found->second;
}

struct TimedCase {
  std::string name;  ///< Its seed or its file.
  std::vector<PassCost> costs;

  bool operator==(const TimedCase&) const = default;
  static void fields(auto& self, auto&& field) {
    field("case", self.name);
    field("costs", self.costs);
  }
};

/// Something of an operator that a run did not check.
struct Unchecked {
  std::string what;  ///< "bf16 gradients", "sampled cases".
  std::string why;
  bool is_required = false;  ///< Without it the run is incomplete.

  bool operator==(const Unchecked&) const = default;
  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("why", self.why);
    field("required", self.is_required);
  }
};

/// One operator on one device.
struct Result {
  std::string op;
  std::string device;
  Counts counts = {};
  std::uint64_t saved = 0;  ///< How many of the cases came from files.
  Tally waived = {};        ///< By property: how many of the failed cases a waiver covers.
  std::map<std::string, Counts> properties = {};
  Tally skip_reasons = {};
  /// Cases that were checked only in part, by the first property that was left out and the reason.
  Tally left_out = {};

  /// Of the cases that were checked, by the group and the name of each trait in case/traits.hpp.
  /// A trait that no case had is absent.
  std::map<std::string, Tally> coverage = {};
  /// By dtype: the largest error, as a share of its element's bound.
  std::map<std::string, double> bound_used = {};
  std::vector<TimedCase> timed = {};  ///< The first few.
  /// Of the cases and their outcomes. Two runs that agree case for case have the same one.
  std::uint64_t digest = 0;

  /// The cases that were not empty, and whose values or gradients met the reference. Where that is
  /// not among the properties, any other stands for it.
  std::uint64_t compared = 0;
  std::uint64_t excused = 0;  ///< The cases that a waiver of the kind `unchecked` covers.
  std::vector<Unchecked> unchecked = {};

  bool operator==(const Result&) const = default;

  [[nodiscard]] std::uint64_t covered(const std::string& group, const std::string& name) const;
  [[nodiscard]] std::uint64_t waived_cases() const;
  /// Whether some case was really compared, or a waiver says in as many words that none need be.
  [[nodiscard]] bool was_compared() const { return compared > 0 || excused > 0; }
};

/// Where a case came from: a seed, with its index in the run, or else a file or a search.
struct Origin {
  std::optional<Seed> seed = std::nullopt;
  std::optional<std::uint64_t> index = std::nullopt;
  std::string file = {};
  std::string token = {};  ///< Of a case that a search for thresholds gave.

  /// What `replay` takes: the seed's text, the file or the token. Empty if there is none.
  [[nodiscard]] std::string name() const { return seed ? seed->text() : file + token; }
};

/// Another way in which a finding's cause shows. Should it be a fault of its own, it still replays.
struct Variant {
  SavedCase saved;  ///< Shrunk.
  std::string message;
  Origin origin;
  std::uint64_t cases = 0;  ///< They are among the finding's.
};

/// Where a command of `exec` met a finding.
struct Sighting {
  std::vector<std::string> tests = {};  ///< The first ones.
  std::string call = {};                ///< The Python line, in the first test.
  std::string site = {};                ///< The kernel's line, if a checker found it.
  std::string replay = {};
};

struct Finding {
  SavedCase saved;  ///< The shrunk case, where it failed, and its property and kind.
  std::string message;
  Origin origin;  ///< Of the case as first found.
  int shrink_steps = 0;
  bool flaky = false;  ///< It did not fail when it was run again.
  std::vector<std::string> passes_when = {};
  std::uint64_t cases = 1;                    ///< How many failing cases are put down to it.
  std::vector<std::string> other_kinds = {};  ///< How else those cases failed.
  std::vector<std::string> files = {};        ///< The saved cases among them.
  std::string gpu = {};  ///< "cuda:1 (NVIDIA H200, 0000:1b:00.0) on node7". Empty without one.
  std::vector<PassCost> costs = {};  ///< Of a cliff.
  Evidence evidence = {};
  std::vector<Variant> variants = {};
  std::optional<Sighting> sighting = std::nullopt;
};

/// The warnings of one kind at one source line, over all of a run's cases.
struct WarningCause {
  std::string kind;
  std::string site;
  std::string message = {};  ///< That of the first case.
  std::string replay = {};   ///< The command for that case. A replay's own report has none.
  std::uint64_t cases = 0;
  std::vector<std::string> ops = {};
  std::vector<std::string> devices = {};

  WAVECHECK_FIELDS(kind, site, message, replay, cases, ops, devices)
};

struct DeviceRecord {
  std::string name;  ///< With no number, as in "amd", it stands for every visible GPU.
  std::string product;
  std::string runtime;
  int wave_size = 0;
  int filling_bits = 0;                ///< Its timed cases have 2 to this power of elements.
  std::vector<std::string> gpus = {};  ///< Those that took part, named as a finding names its own.

  WAVECHECK_FIELDS(name, product, runtime, wave_size, filling_bits, gpus)
};

/// What keeps two lists from being the same kinds of device, a line each.
std::vector<std::string> device_differences(const std::vector<DeviceRecord>& wanted,
                                            const std::vector<DeviceRecord>& found);

/// Part `index` of `count`, counted from 1.
struct Shard {
  std::uint64_t index = 1;
  std::uint64_t count = 1;

  bool operator==(const Shard&) const = default;
  WAVECHECK_FIELDS(index, count)
};

/// One command that had a part in a report: a run, its resumption, a shard or a merge.
struct Invocation {
  std::string command;
  std::string host = {};
  std::string started = {};  ///< In UTC, as 2026-12-25T03:00:00Z.

  WAVECHECK_FIELDS(command, host, started)
};

/// What came of a waiver in a run.
struct WaiverUse {
  enum class State : std::uint8_t {
    used,      ///< It covers failures.
    expired,   ///< It covers nothing any more. Its failures are findings.
    unneeded,  ///< A whole run checked what it speaks of, and nothing failed in that way.
    idle,      ///< This run cannot tell: it is a shard, is incomplete, or checked other things.
  };
  Waiver waiver;
  State state = State::idle;
  std::uint64_t cases = 0;  ///< The failures that it covers, or would if it had not expired.
  std::string replay = {};  ///< The command for the first of them.
};
const std::vector<std::string>& enum_names(WaiverUse::State state);

/// What came of the command of `exec`.
struct CommandRun {
  std::string failure = {};    ///< How it ended, if it failed.
  std::string shortfall = {};  ///< Why it checked too little, if it did.
};

struct Report {
  std::string target;
  std::optional<std::uint64_t> seed = std::nullopt;  ///< A replay has none.
  Tier tier = Tier::quick;
  std::string libtorch = {};
  std::vector<DeviceRecord> devices = {};
  /// Words that a replay needs to see what this run saw, such as its --timeout.
  std::vector<std::string> replay_options = {};
  std::vector<std::string> properties = {};  ///< Those selected. Empty means all.
  std::vector<Result> results = {};
  std::vector<Finding> findings = {};
  std::string stopped = {};  ///< Why the run is not whole, if it is not.
  double seconds = 0;

  std::vector<Invocation> invocations = {};  ///< The first is the run's own.
  Build build = {};
  Shard shard = {};
  int release_list = 0;  ///< Its version, if the cases are those of the release list.
  std::vector<WaiverUse> waivers = {};
  std::uint64_t workers_killed = 0;  ///< From outside, as when memory runs out.
  std::optional<BlockCoverage> block_coverage = std::nullopt;  ///< If it was asked for.
  std::vector<WarningCause> warnings = {};                     ///< They do not bear on the status.
  Dispatch dispatch = {};
  std::optional<CommandRun> execution = std::nullopt;

  /// How the command of `exec` ended, if it failed.
  [[nodiscard]] std::string command_failure() const { return execution ? execution->failure : ""; }
  [[nodiscard]] Counts summary() const;
  [[nodiscard]] std::uint64_t waived_cases() const;
  /// Why the run cannot count as a pass even with no finding. Empty if it can.
  [[nodiscard]] std::string shortfall() const;
  [[nodiscard]] Status status() const;
};

/// The command that replays the shrunk case.
std::string replay_command(const Report& report, const Finding& finding);
std::string replay_command(const Report& report, const SavedCase& shrunk);
/// The command that replays a case from its seed or its file.
std::string origin_command(const Report& report, const Origin& origin, const Setup& setup);
/// The words that give a replay this setup, or this timeout.
std::vector<std::string> setup_words(const Setup& setup);
std::vector<std::string> timeout_words(Seconds timeout);
/// wavecheck with these arguments, as the user would start it.
std::string command_text(const std::vector<std::string>& words);

}  // namespace wavecheck
