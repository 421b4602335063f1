#include "harness/runner/replay.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/case_file.hpp"
#include "harness/case/target_name.hpp"
#include "harness/case/token.hpp"
#include "harness/case/torch_source.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/results/journal/history.hpp"
#include "harness/results/report/forms.hpp"
#include "harness/runner/examine.hpp"
#include "harness/runner/gtest_source.hpp"
#include "harness/runner/planning.hpp"

namespace wavecheck {
namespace {

struct Recording {
  Origin origin;
  SavedCase saved;  ///< Empty for a seed.
};

Recording read_recording(std::string what) {
  std::error_code error;
  if (std::filesystem::exists(what, error)) return {{.file = what}, read_case_file(what)};
  what.erase(0, what.find_first_not_of(" \t\r\n"));
  what.erase(what.find_last_not_of(" \t\r\n") + 1);
  if (looks_like_token(what)) return {{}, decode_token(what)};
  if (looks_like_seed(what) && !what.ends_with(".json")) return {{parse_seed(what)}, {}};
  constexpr std::size_t kLongestEcho = 100;
  throw UsageError(
      fmt::format("'{}' is not a seed (OPERATOR/{}/DIGITS), a token (wc1...) or an existing file",
                  printable(what.substr(0, kLongestEcho)), kGeneratorVersion));
}

/// The GPU that a finding names may be the eighth of its machine, and this one may have fewer.
std::string nearest_device(const std::string& recorded) {
  if (recorded.empty()) return recorded;
  const DeviceName device = parse_device(recorded);
  return device.is_gpu() && why_absent(device) ? device.backend : recorded;
}

Setup choose_setup(const Installation& installation, const Setup& recorded, Setup setup) {
  if (const std::string tree = torch_source_of(recorded.target);
      setup.target.empty() && !tree.empty()) {
    throw UsageError(
        fmt::format("the case was found in PyTorch's source, which is built only if you name it: "
                    "add --torch-source {}",
                    shell_word(tree)));
  }
  if (setup.target.empty() && is_path_target(recorded.target)) {
    throw UsageError(fmt::format(
        "the case was found in a file, which is loaded only if you name it: add --target {}",
        shell_word(recorded.target)));
  }
  if (setup.target.empty()) setup.target = recorded.target.empty() ? "hip" : recorded.target;
  if (setup.device.empty()) setup.device = nearest_device(recorded.device);
  if (setup.device.empty()) setup = installation.on_devices(setup).front();
  // The recorded rules carry over to any device that can follow them.
  if (setup.limits.empty() && setup.device.starts_with("cuda")) setup.limits = recorded.limits;
  if (setup.runtime.empty() && (setup.device.starts_with("emu") || !setup.limits.empty()))
    setup.runtime = recorded.runtime;
  if (setup.racy_kernels.empty()) setup.racy_kernels = recorded.racy_kernels;
  setup.fails_on_warnings |= recorded.fails_on_warnings;
  return installation.prepare({setup}).front();
}

std::vector<std::string> differences(const SavedCase& recorded, const Setup& setup,
                                     const Case& subject) {
  std::vector<std::string> lines;
  const auto compare = [&](std::string_view what, const std::string& now, const std::string& then) {
    if (now == then) return;
    lines.push_back(fmt::format("{} is {}, and was {}", what, now.empty() ? "not set" : now,
                                then.empty() ? "not set" : then));
  };
  if (!recorded.setup.target.empty()) compare("the target", setup.target, recorded.setup.target);
  if (!recorded.setup.device.empty()) {
    compare("the device", setup.device, recorded.setup.device);
    compare("--limits", setup.limits, recorded.setup.limits);
    compare("--runtime", setup.runtime, recorded.setup.runtime);
    compare("--allow-race", joined(setup.racy_kernels, ", "),
            joined(recorded.setup.racy_kernels, ", "));
  }
  for (const auto& [name, value] : recorded.subject.attributes) {
    compare(name + ", which this target lacks,", value_text(subject.value(name)),
            value_text(value));
  }
  for (const TensorSpec& tensor : recorded.subject.tensors) {
    if (subject.tensor(tensor.name).layout != tensor.layout)
      lines.push_back(tensor.name + " has another layout, as this target demands");
  }
  if (recorded.subject.is_streamed())
    compare("the strength", name_of(subject.strength), name_of(recorded.subject.strength));
  return lines;
}

/// A fault is not shown to be gone unless the property that found it passes. Where none is
/// recorded, a clean launch does not make up for values that could not be judged.
Status status_for(const Verdict& verdict, const SavedCase& recorded) {
  if (verdict.outcome == Outcome::failed) return Status::findings;
  if (verdict.kind == kBeyondEmulatorKind) return Status::incomplete;
  for (const char* of_values : {"reference", "gradient"}) {
    const auto ran = verdict.properties.find(of_values);
    if (recorded.property.empty() && ran != verdict.properties.end() &&
        ran->second == Outcome::inconclusive)
      return Status::incomplete;
  }
  const auto passed = [&](const auto& property) {
    return property.second == Outcome::passed &&
           (recorded.property.empty() || property.first == recorded.property);
  };
  return std::ranges::any_of(verdict.properties, passed) ? Status::passed : Status::incomplete;
}

std::string answer_for(const Verdict& verdict, const SavedCase& recorded, const Setup& setup) {
  const std::string where = fmt::format("{} on {}", setup.target, setup.device);
  std::vector<std::string> ran;
  ran.reserve(verdict.properties.size());
  for (const auto& [property, outcome] : verdict.properties) {
    ran.push_back(property + (outcome == Outcome::inconclusive ? " (inconclusive)" : ""));
  }
  if (verdict.outcome == Outcome::skipped || verdict.kind == kBeyondEmulatorKind)
    return "cannot run here: " + verdict.message;
  if (verdict.outcome != Outcome::failed) {
    const bool any_passed = status_for(verdict, recorded) == Status::passed;
    return fmt::format("{}: {}, checked by {}", any_passed ? "passes" : "inconclusive", where,
                       fmt::join(ran, ", "));
  }
  if (recorded.kind.empty() ||
      (recorded.property == verdict.property && recorded.kind == verdict.kind)) {
    return "reproduced: " + where;
  }
  return fmt::format("fails differently: {}; it was {} in {}", where, recorded.kind,
                     recorded.property);
}

/// The property that failed goes first, so that a fault which an earlier one sees cannot stand in
/// for it.
protocol::Checked check(Worker& worker, const Case& subject, const SavedCase& recorded,
                        const ReplayOptions& options) {
  if (options.properties.empty() &&
      contains(names_of(worker.catalog().properties), recorded.property)) {
    protocol::Checked checked = worker.check(subject, {recorded.property});
    // A timed case has just the one property.
    if (checked.verdict.outcome == Outcome::failed || subject.strength == Strength::timed)
      return checked;
  }
  return worker.check(subject, options.properties);
}

/// Whether the target's options, or the layouts that it demands, have changed the case.
bool is_altered(const Case& recorded, const Case& subject) {
  const auto is_reset = [&](const auto& attribute) {
    const auto& [name, value] = attribute;
    return subject.value(name) != value;
  };
  const auto is_laid_out_anew = [&](const TensorSpec& tensor) {
    return find_named(subject.tensors, "tensor", tensor.name).layout != tensor.layout;
  };
  return std::ranges::any_of(recorded.attributes, is_reset) ||
         std::ranges::any_of(recorded.tensors, is_laid_out_anew);
}

/// It checks only the property that failed, so that another fault cannot keep it from passing.
std::string regression_test(const SavedCase& saved, const std::string& message,
                            const ReplayOptions& options) {
  std::vector<std::string> words = timeout_words(options.timeout);
  if (options.warm_timeout != kDefaultWarmTimeout)
    words.insert(words.end(), {"--warm-timeout", fmt::to_string(options.warm_timeout.count())});
  for (const std::string& property :
       saved.property.empty() ? options.properties : std::vector{saved.property})
    words.insert(words.end(), {"--property", property});
  return gtest_source(saved, message, words);
}

}  // namespace

Replayed replay(const Installation& installation, const ReplayOptions& options,
                ReportFolder* folder) {
  const auto start = std::chrono::steady_clock::now();
  auto [origin, recorded] = read_recording(options.what);
  if (!options.properties.empty() && !contains(options.properties, recorded.property)) {
    recorded.property.clear();  // The caller is asking about something else.
    recorded.kind.clear();
  }
  const Setup setup = choose_setup(installation, recorded.setup, options.setup);
  const std::string op = origin.seed ? origin.seed->op : recorded.subject.op;
  if (options.emits == Emitted::python && !is_python_target(setup.target))
    throw UsageError("--emit python is for targets that take PyTorch's tensors");
  Worker worker(installation, setup, options.timeout, {op}, options.warm_timeout);
  const protocol::Catalog catalog = worker.catalog();
  for (const std::string& property : options.properties)
    find_named(catalog.properties, "property", property);
  if (origin.seed && options.setup.target.empty() && !contains(names_of(catalog.operators), op)) {
    throw UsageError(
        fmt::format("{} (a seed records no target, so for an operator of your own add --target)",
                    unknown_name("operator", op, names_of(catalog.operators)).what()));
  }

  Case subject =
      origin.seed ? worker.resolve(*origin.seed) : admitted(worker, {origin.file, recorded});
  // Where sampling checks only the launch, a wrong value can be seen again only in full.
  if (subject.strength == Strength::sampled && !catalog.runs_samples &&
      !recorded.property.empty() && recorded.property != "launch") {
    subject.strength = Strength::full;
  }
  worker.time_alone();
  worker.allow_for(worker.warm(op).value_or(Seconds(0)));
  const protocol::Checked checked = check(worker, subject, recorded, options);

  Replayed replayed{{.target = setup.target,
                     .libtorch = catalog.libtorch,
                     .devices = {worker.device()},
                     .replay_options = timeout_words(options.timeout),
                     .properties = options.properties},
                    subject,
                    status_for(checked.verdict, recorded),
                    answer_for(checked.verdict, recorded, setup),
                    differences(recorded, setup, subject)};
  if (!recorded.property.empty() && !checked.verdict.properties.contains(recorded.property)) {
    replayed.differences.push_back(recorded.property + ", which failed, was not checked");
  }
  if (options.is_exact && replayed.status == Status::passed &&
      is_altered(recorded.subject, subject)) {
    replayed.status = Status::incomplete;
    replayed.answer = "inconclusive: the target does not take the case as it was recorded";
  }
  Report& report = replayed.report;
  const Plan plan{.setup = setup,
                  .lanes = {{subject.op, setup.device}},
                  .cap = origin.seed ? origin.seed->cap : Cap{},
                  .saved = {{origin.file}}};
  Entry entry{{}, checked.verdict, checked.traits, subject};
  if (const std::optional<Seed>& seed = origin.seed)
    entry.task = {.seed = seed->bits, .theme = seed->theme, .narrowing = seed->narrowing};
  History history(plan);
  history.add(entry);
  Report folded = history.report();
  report.results = std::move(folded.results);
  report.warnings = std::move(folded.warnings);
  for (WarningCause& warning : report.warnings) warning.replay.clear();
  if (checked.verdict.kind == kBeyondEmulatorKind) report.stopped = checked.verdict.message;
  if (folder != nullptr) folder->set_aside_earlier_run();
  if (folder != nullptr || options.emits == Emitted::report) report.build = worker.build();
  if (checked.verdict.outcome == Outcome::failed) {
    const Shrunk shrunk = shrink(worker, subject, checked.verdict, options.shrink_budget);
    Finding& finding = report.findings.emplace_back(finding_from(shrunk, origin, setup));
    if (const auto& gpus = report.devices.front().gpus; !gpus.empty()) finding.gpu = gpus.front();
    if (folder != nullptr) finding.evidence = keep_evidence(worker, shrunk, *folder, 0);
  }
  if (options.emits == Emitted::gtest) {
    replayed.script =
        report.findings.empty()
            ? regression_test({subject, setup, recorded.property, recorded.kind}, "", options)
            : regression_test(report.findings.front().saved, report.findings.front().message,
                              options);
  }
  if (options.emits == Emitted::python) {
    Verdict verdict = checked.verdict;
    if (verdict.outcome != Outcome::failed) {
      verdict = {.property = recorded.property,
                 .pass = recorded.property == "gradient" ? Pass::backward : Pass::forward};
    }
    replayed.script = worker.python_script(
        report.findings.empty() ? subject : report.findings.front().saved.subject, verdict);
  }
  if (options.emits == Emitted::report && !report.findings.empty()) {
    // Any other target's script imports the target, which the report's readers do not have.
    const Finding& finding = report.findings.front();
    replayed.script = bug_report(report, finding,
                                 setup.target == "torch"
                                     ? worker.python_script(finding.saved.subject, checked.verdict)
                                     : "");
  }
  report.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
  return replayed;
}

}  // namespace wavecheck
