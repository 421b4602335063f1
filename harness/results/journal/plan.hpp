// All that decides a run's cases and verdicts, apart from the build. Shards of one run have the
// same plan but for `shard`, and a resumed run takes its plan from the journal.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/results/report/report.hpp"

namespace wavecheck {

/// Which of a run's cases are timed ones.
enum class Timing : std::uint8_t { none, some, all };
const std::vector<std::string>& enum_names(Timing timing);

/// One operator on one device. A report has a result for each.
struct Lane {
  std::string op;
  std::string device;
  int filling_bits = 0;  ///< The size of its timed cases.
  /// It gets the release list's full-strength cases.
  bool has_full_cases = false;
  std::uint64_t model_cases = 0;      ///< They come on top of the plan's `cases`.
  bool is_searched = false;           ///< It gets the plan's `searches`.
  std::uint64_t oversized_cases = 0;  ///< Of the classes `count` and `axis`, also on top.

  bool operator==(const Lane&) const = default;
  WAVECHECK_FIELDS(op, device, filling_bits, has_full_cases, model_cases, is_searched,
                   oversized_cases)
};

/// What the floor asks of one lane.
struct Duty {
  /// The property that compares forward results. If it is empty, any that passes will do.
  std::string forward = {};
  std::string backward = {};  ///< The one that compares gradients, if the run has it.
  /// The target must give gradients. If not, they are asked for only once it has given one.
  bool owes_gradient = false;
  std::vector<std::string> dtypes = {};  ///< Those that the target itself declares.
  bool streams = false;                  ///< Its numbered cases include sampled ones.

  WAVECHECK_FIELDS(forward, backward, owes_gradient, dtypes, streams)
};

/// A case from a file.
struct PlannedCase {
  std::string file;
  /// Of the case as the file has it, so the same for every target and wherever the file lies.
  std::uint64_t hash = 0;
  Case subject = {};
  std::vector<std::size_t> lanes = {};
  bool is_required = false;   ///< The run is incomplete if the target declines it.
  std::string property = {};  ///< That it once failed, if the file says.

  static void fields(auto& self, auto&& field) {
    field("file", self.file);
    field("hash", self.hash);
    field("case", self.subject);
    field("lanes", self.lanes);
    field("required", self.is_required);
    field("property", self.property);
  }
};

/// What a waiver's condition may name of an operator.
struct OperatorNames {
  std::vector<std::string> tensors = {};
  std::vector<std::string> dims = {};
  std::vector<std::string> attributes = {};

  WAVECHECK_FIELDS(tensors, dims, attributes)
};

/// The version of the rules by which failures are worded and grouped. Since 2, a message counts the
/// NaNs among the wrong elements, and failures are grouped by evidence (grouping.hpp).
inline constexpr int kFindingRules = 2;

struct Plan {
  Setup setup;  ///< Without a device.
  std::vector<Lane> lanes = {};
  std::vector<std::string> ops = {};         ///< The globs, as given.
  std::vector<std::string> properties = {};  ///< Those selected. Empty means all.
  /// Every property of this release. A case's line has a letter for each, in this order.
  std::vector<std::string> known_properties = {};
  Tier tier = Tier::quick;
  std::uint64_t seed = 0;
  Cap cap = {};
  int generator = kGeneratorVersion;
  int release_list = 0;  ///< Its version, if the cases are that list's.
  /// Generated cases for each lane. If absent, as many as `time` allows.
  std::optional<std::uint64_t> cases = std::nullopt;
  /// As given. Each lane has its own number.
  std::optional<std::uint64_t> model_cases = std::nullopt;
  std::optional<std::uint64_t> oversized_cases = std::nullopt;
  std::optional<double> time = std::nullopt;  ///< In seconds, as are the timeouts.
  Timing timing = Timing::none;
  std::vector<PlannedCase> saved = {};
  std::vector<Waiver> waivers = {};
  std::string day = {};  ///< By which waivers expire, as YYYY-MM-DD.
  double timeout = 0;
  double warm_timeout = 0;
  int shrink_budget = 0;
  Shard shard = {};
  bool coverage = false;
  std::optional<double> coverage_at_least = std::nullopt;
  /// Which floor the run is held to. Under 0, it need only check a share of its cases.
  int floor_rule = 0;
  std::vector<Duty> duties = {};  ///< For each lane, unless the rule is 0.
  int finding_rules = 1;
  /// Of every operator with a fixed signature, in the run or not. A comparison has no target to
  /// ask.
  std::map<std::string, OperatorNames> names = {};
  /// For thresholds, in each lane. If absent, as many as the cases that `time` allows are due.
  std::optional<std::uint64_t> searches = 0;

  WAVECHECK_FIELDS(setup, lanes, ops, properties, known_properties, tier, seed, cap, generator,
                   release_list, cases, model_cases, oversized_cases, time, timing, saved, waivers,
                   day, timeout, warm_timeout, shrink_budget, shard, coverage, coverage_at_least,
                   floor_rule, duties, finding_rules, names, searches)

  /// What a case of that lane runs against.
  [[nodiscard]] Setup setup_of(std::size_t lane) const;
};

struct Setting {
  std::string name;  ///< "the seed", "--cases".
  std::string text;  ///< Empty if it is not set.
};
/// Those on which the parts of one run must agree.
std::vector<Setting> settings_of(const Plan& plan);

/// What keeps two plans from being parts of one run, a line each: "the seed is 2, not 1".
std::vector<std::string> mismatches(const Plan& wanted, const Plan& found);

}  // namespace wavecheck
