#include "harness/runner/planning.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/case_file.hpp"
#include "harness/case/token.hpp"
#include "harness/case/torch_source.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/results/journal/floor.hpp"
#include "harness/results/journal/schedule.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// A run of more operators than this trades depth for breadth, and so still ends in minutes.
constexpr std::size_t kManyOperators = 40;
constexpr std::uint64_t kBreadthFactor = 10;

std::vector<std::string> select_operators(const RunOptions& options,
                                          const protocol::Catalog& catalog) {
  const std::vector<std::string> known = names_of(catalog.operators);
  const std::vector<std::string> globs =
      options.ops.empty() ? std::vector<std::string>{"*"} : options.ops;
  for (const std::string& glob : globs) {
    const auto matches = [&](const std::string& op) { return matches_glob(glob, op); };
    if (std::ranges::none_of(known, matches)) {
      const UsageError unknown = unknown_name(
          "operator", glob, is_path_target(options.target) ? catalog.implemented : known);
      if (glob.find('.') == std::string::npos || options.target == "torch" ||
          !torch_source_of(options.target).empty())
        throw UsageError(unknown);
      throw UsageError(fmt::format("{}; PyTorch's come with --target torch", unknown.what()));
    }
    if (std::ranges::none_of(catalog.implemented, matches)) {
      throw Unavailable(fmt::format("the target {} has no operator that matches '{}'; it has {}",
                                    printable(options.target), printable(glob),
                                    fmt::join(catalog.implemented, ", ")));
    }
  }
  std::vector<std::string> selected = catalog.implemented;
  std::erase_if(selected, [&](const std::string& op) { return !matches_any(globs, op); });
  // An operator is not held to a property that makes no sense for it, such as a gradient it lacks.
  std::erase_if(selected, [&](const std::string& op) {
    const auto& suitable = find_named(catalog.operators, "operator", op).properties;
    return !options.properties.empty() &&
           std::ranges::find_first_of(suitable, options.properties) == suitable.end();
  });
  if (selected.empty()) throw Unavailable("no selected property applies to a selected operator");
  return selected;
}

Timing timing_for(const RunOptions& options, const protocol::Catalog& catalog) {
  if (options.properties.empty())
    return options.tier == Tier::quick || options.cap.is_set() ? Timing::none : Timing::some;
  const auto is_timed = [&](const std::string& name) {
    return find_named(catalog.properties, "property", name).is_timed;
  };
  if (std::ranges::all_of(options.properties, is_timed)) return Timing::all;
  return std::ranges::any_of(options.properties, is_timed) ? Timing::some : Timing::none;
}

std::optional<std::uint64_t> cases_for(const RunOptions& options, Timing timing, std::size_t ops) {
  if (options.cases || options.time) return options.cases;
  const std::uint64_t weight = timing == Timing::all ? kTimedCaseWeight : 1;
  if (options.tier == Tier::release) return kReleaseCases / weight;
  const std::uint64_t cases = (options.tier == Tier::quick ? kQuickCases : kNightlyCases) / weight;
  return ops > kManyOperators ? std::max<std::uint64_t>(cases / kBreadthFactor, 1) : cases;
}

std::uint64_t model_cases_for(const RunOptions& options, Timing timing, std::size_t ops,
                              const protocol::Entry& op, const DeviceRecord& device) {
  if (op.has_own_cases || timing == Timing::all) return 0;
  if (options.model_cases) return *options.model_cases;
  if (options.cases == 0U) return 0;  // That asks for the saved cases alone.
  const bool is_quick = options.tier == Tier::quick;
  if (is_quick && ops > kManyOperators) return kBroadModelCases;
  if (options.cap.is_set()) return kCappedModelCases;
  if (parse_device(device.name).backend == "emu")
    return is_quick ? kQuickEmulatedModelCases : kLongEmulatedModelCases;
  return is_quick ? kQuickModelCases : kLongModelCases;
}

std::optional<std::uint64_t> searches_for(const RunOptions& options, const Plan& plan) {
  const bool has_room = !options.cap.is_set() && plan.timing != Timing::all;
  if (!has_room && options.searches.value_or(0) > 0) {
    throw UsageError(
        options.cap.is_set()
            ? "a search goes to large extents, which --max-extent and --max-rank prevent"
            : "a search gives no timed cases, and only those are selected");
  }
  if (!has_room) return 0;
  if (options.searches || !plan.cases) return options.searches;
  return *plan.cases / kCasesPerSearch;
}

std::uint64_t oversized_cases_for(const RunOptions& options, Timing timing, std::size_t ops,
                                  const protocol::Entry& op, const DeviceRecord& device) {
  if (!op.long_axes || timing == Timing::all || options.cap.is_set() ||
      parse_device(device.name).backend == "cpu")
    return 0;
  if (options.oversized_cases) return *options.oversized_cases;
  // Each of these asks for no case on top of those that are counted.
  if (options.cases == 0U || options.model_cases == 0U) return 0;
  if (options.tier == Tier::quick && ops > kManyOperators) return kBroadOversizedCases;
  return turns_for_every_axis(*op.long_axes);
}

Duty duty_for(const RunOptions& options, const protocol::Entry& op) {
  const auto if_run = [&](const std::string& property) {
    const bool is_selected = options.properties.empty() || contains(options.properties, property);
    return is_selected && contains(op.properties, property) ? property : "";
  };
  return {if_run("reference"), if_run("gradient"), op.owes_gradient, op.dtypes, op.streams};
}

/// A misspelt device would keep the case out of every run, without a word.
void check_devices(const CaseFile& file) {
  for (const std::string& glob : file.saved.devices) {
    const auto matches = [&](const DeviceName& device) {
      return matches_glob(glob, device.text());
    };
    try {
      if (std::ranges::none_of(known_devices(), matches)) parse_device(glob);
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("{}: {}", place_of_complaint(file.path, "devices"), error.what()));
    }
  }
}

/// Short if the file is below the working folder, from where it is then replayed.
std::string shown(const fs::path& file) {
  const std::string relative = fs::proximate(file).string();
  if (relative.starts_with("..")) return file.string();
  return relative.starts_with('-') ? "./" + relative : relative;
}

void read_folder(const fs::path& folder, std::vector<CaseFile>& files) {
  std::error_code error;
  std::vector<fs::path> paths(fs::directory_iterator(folder, error), {});
  if (error) {
    throw UsageError(fmt::format("cannot read the folder '{}': {}", printable(folder.string()),
                                 error.message()));
  }
  std::ranges::sort(paths);
  for (const fs::path& path : paths) {
    if (path.extension() != ".json") continue;
    files.push_back({shown(path), read_case_file(shown(path))});
    check_devices(files.back());
  }
}

bool is_used_on(const SavedCase& saved, const Lane& lane) {
  const std::string device = parse_device(lane.device).text();
  const auto names_device = [&](const std::string& glob) {
    return matches_glob(glob, device) || matches_glob(glob + ":*", device);
  };
  return saved.subject.op == lane.op &&
         (saved.devices.empty() || std::ranges::any_of(saved.devices, names_device));
}

/// Our fixtures, and what was found in other targets, need not be within this target's reach.
bool must_run(const CaseFile& file, const RunOptions& options) {
  const auto holds_it = [&](const fs::path& folder) {
    std::error_code error;
    return fs::equivalent(folder, fs::absolute(file.path).parent_path(), error);
  };
  // One file has many paths.
  const fs::path found_in = file.saved.setup.target;
  return std::ranges::any_of(options.saved_folders, holds_it) &&
         (found_in.empty() || found_in.filename() == fs::path(options.target).filename());
}

void add_saved_cases(Plan& plan, const RunOptions& options, std::vector<CaseFile> files,
                     Worker& worker) {
  // One folder may keep the findings of several targets, each with operators of its own.
  const std::vector<std::string> known = names_of(worker.catalog().operators);
  std::erase_if(files, [&](const CaseFile& file) {
    const std::string& found_in = file.saved.setup.target;
    return !found_in.empty() && found_in != plan.setup.target &&
           !contains(known, file.saved.subject.op);
  });
  for (const CaseFile& file : files) {
    PlannedCase saved{file.path, hash_text(encode_token({file.saved.subject})),
                      admitted(worker, file)};
    saved.is_required = must_run(file, options);
    saved.property = file.saved.property;
    if (plan.timing == (saved.subject.strength == Strength::timed ? Timing::none : Timing::all))
      continue;
    for (std::size_t lane = 0; lane < plan.lanes.size(); ++lane) {
      if (is_used_on(file.saved, plan.lanes[lane])) saved.lanes.push_back(lane);
    }
    if (!saved.lanes.empty()) plan.saved.push_back(std::move(saved));
  }
}

/// Cases of those of `ops` that the waiver's condition may speak of.
std::vector<Case> examples_for(const Waiver& waiver, const std::vector<std::string>& ops,
                               const Plan& plan, Worker& worker) {
  // A case need not have every tensor of its operator.
  constexpr std::uint64_t kExamples = 4;
  std::vector<Case> examples;
  if (waiver.when.empty()) return examples;
  for (const std::string& op : ops) {
    bool is_concerned = false;
    for (std::size_t lane = 0; lane < plan.lanes.size() && !is_concerned; ++lane)
      is_concerned = waiver.concerns(op, plan.setup_of(lane));
    if (!is_concerned || find_named(worker.catalog().operators, "operator", op).has_own_cases)
      continue;
    for (std::uint64_t index = 0; index < kExamples; ++index)
      examples.push_back(worker.resolve(seed_for(0, op, index, Tier::quick)));
  }
  return examples;
}

void check_waivers(const Plan& plan, const std::vector<std::string>& ops, Worker& worker) {
  for (const Waiver& waiver : plan.waivers) {
    try {
      waiver.check_names(plan.known_properties, examples_for(waiver, ops, plan, worker));
    } catch (const UsageError&) {
      // The name may be of an operator that this run leaves out.
      const std::vector<std::string> all = names_of(worker.catalog().operators);
      waiver.check_names(plan.known_properties, examples_for(waiver, all, plan, worker));
    }
  }
}

}  // namespace

std::vector<CaseFile> read_saved_cases(const Installation& installation,
                                       const RunOptions& options) {
  std::vector<CaseFile> files;
  if (options.use_fixtures) {
    read_folder(installation.fixtures / "regressions", files);
    if (options.tier == Tier::nightly) read_folder(installation.fixtures / "nightly", files);
  }
  for (const fs::path& folder : options.saved_folders) read_folder(folder, files);
  return files;
}

Case admitted(Worker& worker, const CaseFile& file) {
  try {
    return worker.resolve(file.saved.subject);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format(
        "{}: {}", file.path.empty() ? "the token" : place_of_complaint(file.path, error.what()),
        error.what()));
  }
}

Plan make_plan(const RunOptions& options, const std::vector<DeviceRecord>& devices,
               std::vector<CaseFile> files, Worker& worker) {
  const protocol::Catalog catalog = worker.catalog();
  for (const std::string& property : options.properties)
    find_named(catalog.properties, "property", property);
  const std::vector<std::string> ops = select_operators(options, catalog);
  const Timing timing = timing_for(options, catalog);
  if (options.cap.is_set() && timing != Timing::none)
    throw UsageError(
        "a timed case must fill its device, which --max-extent and --max-rank prevent");
  Plan plan{.setup = {options.target, "", options.limits, options.runtime, options.racy_kernels,
                      options.fails_on_warnings},
            .ops = options.ops,
            .properties = options.properties,
            .known_properties = names_of(catalog.properties),
            .tier = options.tier,
            .seed = options.seed,
            .cap = options.cap,
            .cases = cases_for(options, timing, ops.size()),
            .model_cases = options.model_cases,
            .oversized_cases = options.oversized_cases,
            .time = options.time ? std::optional(options.time->count()) : std::nullopt,
            .timing = timing,
            .waivers = options.waivers,
            .day = fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr))),
            .timeout = options.timeout.count(),
            .warm_timeout = options.warm_timeout.count(),
            .shrink_budget = options.shrink_budget,
            .shard = options.shard,
            .coverage = options.coverage,
            .coverage_at_least = options.coverage_at_least,
            .floor_rule = kFloorRule};
  plan.searches = searches_for(options, plan);
  const bool is_release = options.tier == Tier::release;
  if (is_release && options.seed == 0 && options.use_fixtures && options.properties.empty() &&
      plan.cases == kReleaseCases && !options.model_cases && !options.oversized_cases)
    plan.release_list = kReleaseList;
  for (const std::string& op : ops) {
    const protocol::Entry& entry = find_named(catalog.operators, "operator", op);
    if (is_release && entry.has_own_cases) {
      throw UsageError(fmt::format(
          "the release tier is the same under every PyTorch, and the cases of {} are not; use "
          "--tier nightly with one --seed",
          op));
    }
    for (const DeviceRecord& device : devices) {
      plan.lanes.push_back({op, device.name, device.filling_bits,
                            is_release && entry.streams && timing != Timing::all &&
                                parse_device(device.name).is_gpu(),
                            model_cases_for(options, timing, ops.size(), entry, device),
                            !entry.has_own_cases && parse_device(device.name).backend != "cpu",
                            oversized_cases_for(options, timing, ops.size(), entry, device)});
      plan.duties.push_back(duty_for(options, entry));
    }
  }
  add_saved_cases(plan, options, std::move(files), worker);
  plan.finding_rules = kFindingRules;
  for (const protocol::Entry& entry : catalog.operators) {
    if (!entry.has_own_cases)
      plan.names[entry.name] = {entry.tensors, entry.dims, entry.attributes};
  }
  check_waivers(plan, ops, worker);
  return plan;
}

}  // namespace wavecheck
