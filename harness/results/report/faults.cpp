#include "harness/results/report/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/configured.hpp"
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/results/report/table.hpp"
#include "harness/results/report/text.hpp"

namespace wavecheck {
namespace {

std::string_view word_for(CaseSource source) {
  constexpr std::array kWords{"quick", "perf", "search", "oversized"};
  return kWords.at(static_cast<std::size_t>(source));
}

/// The kinds of fault that can leave every value right on a GPU, or that need another chip.
constexpr std::array kEmulatorKinds{"race",           "uninitialised",       "out-of-bounds read",
                                    "wave size",      "grid limit",          "stream",
                                    "int32 overflow", "alignment",           "performance",
                                    "use after free", "out-of-bounds write", "device"};

bool is_caught(const FaultResult& result) {
  return result.hunt.finding.has_value();
}

bool fails_conventionally(const Hunt& hunt) {
  return hunt.conventional.outcome == Outcome::failed;
}

bool is_clean(const Control& control) {
  const Hunt& hunt = control.hunt;
  return !hunt.finding && !fails_conventionally(hunt) && hunt.trouble.empty();
}

/// Whether it was missed where no emulator took part, and is of a kind that may need one.
bool needs_emulator(const FaultsReport& report, const FaultResult& result) {
  const auto is_emulated = [](const DeviceRecord& device) {
    return device.name.starts_with("emu");
  };
  return !is_caught(result) && std::ranges::none_of(report.run.devices, is_emulated) &&
         (contains(kEmulatorKinds, result.fault.kind) || !result.fault.runtime.empty());
}

std::string conventional_word(const Hunt& hunt, const char* failed, const char* passed) {
  if (hunt.conventional.outcome == Outcome::skipped) return "-";
  return fails_conventionally(hunt) ? fmt::format("{}: {}", failed, hunt.conventional.kind)
                                    : passed;
}

std::string fault_table(const FaultsReport& report) {
  Table table{"",
              {"fault", "result", "property", "kind", "device", "conventional", "cases", "shrunk"},
              {},
              6};
  for (const auto& [fault, hunt] : report.faults) {
    const std::string conventional = conventional_word(hunt, "caught", "missed");
    const std::string cases = std::to_string(hunt.cases);
    if (hunt.finding) {
      const SavedCase& saved = hunt.finding->saved;
      table.rows.push_back({fault.name, "caught", saved.property, saved.kind, saved.setup.device,
                            conventional, cases, std::to_string(saved.subject.largest_count())});
    } else {
      table.rows.push_back({fault.name, hunt.trouble.empty() ? "MISSED" : "NOT RUN", "-", "-", "-",
                            conventional, cases, "-"});
    }
  }
  return on_terminal(table);
}

std::string control_table(const FaultsReport& report) {
  Table table{"", {"control", "device", "under", "result", "conventional", "cases"}, {}, 5};
  for (const Control& control : report.controls) {
    const Hunt& hunt = control.hunt;
    std::string result = hunt.trouble.empty() ? "clean" : "NOT RUN";
    if (hunt.finding) result = "FAILED: " + hunt.finding->saved.kind;
    table.rows.push_back({control.op, control.device,
                          fmt::format("{}{}{}", word_for(control.source),
                                      control.runtime.empty() ? "" : ", ", control.runtime),
                          result, conventional_word(hunt, "FAILED", "clean"),
                          std::to_string(hunt.cases)});
  }
  return on_terminal(table);
}

std::string notes(const FaultsReport& report) {
  // One cause, such as an interruption, is told once.
  std::vector<std::pair<std::string, std::vector<std::string>>> lines;
  const auto note = [&](const std::string& subject, const std::string& line) {
    if (line.empty()) return;
    auto known = std::ranges::find(lines, line, [](const auto& each) { return each.first; });
    if (known == lines.end()) known = lines.insert(known, {line, {}});
    known->second.push_back(subject);
  };
  for (const FaultResult& result : report.faults) {
    note(result.fault.name, result.hunt.trouble);
    if (!needs_emulator(report, result)) continue;
    note(result.fault.name,
         fmt::format("a bug of its kind ({}) may show only on an emulated device",
                     result.fault.kind));
  }
  for (const Control& control : report.controls) {
    const std::string name = fmt::format("control {} on {}", control.op, control.device);
    note(name, control.hunt.trouble);
    if (fails_conventionally(control.hunt)) note(name, control.hunt.conventional.message);
    if (!control.hunt.finding) continue;
    note(name, control.hunt.finding->message);
    note("  replay", replay_command(report.run, *control.hunt.finding));
  }
  std::string text;
  for (const auto& [line, subjects] : lines)
    text += printable(fmt::format("{}: {}", fmt::join(subjects, ", "), line)) + "\n";
  return text.empty() ? "" : text + "\n";
}

std::int64_t caught_conventionally(const FaultsReport& report) {
  return std::ranges::count_if(report.faults, fails_conventionally, &FaultResult::hunt);
}

Json to_json(const Report& run, const Hunt& hunt) {
  Json json{{"cases", hunt.cases}};
  if (hunt.finding) {
    const SavedCase& saved = hunt.finding->saved;
    json.update({{"device", saved.setup.device},
                 {"property", saved.property},
                 {"finding", saved.kind},
                 {"message", hunt.finding->message},
                 {"shrunk_elements", saved.subject.largest_count()},
                 {"description", describe(saved.subject)},
                 {"flaky", hunt.finding->flaky},
                 {"replay", replay_command(run, *hunt.finding)},
                 {"first_found", origin_command(run, hunt.finding->origin, saved.setup)}});
  }
  json["conventional"] = nullptr;
  if (hunt.conventional.outcome != Outcome::skipped) {
    json["conventional"] = {{"failed", fails_conventionally(hunt)},
                            {"finding", hunt.conventional.kind},
                            {"message", hunt.conventional.message}};
  }
  json["trouble"] = hunt.trouble;
  json["seconds"] = hunt.seconds;
  return json;
}

}  // namespace

Status FaultsReport::status() const {
  const auto troubled = [](const auto& each) { return !each.hunt.trouble.empty(); };
  if (faults.empty() || std::ranges::any_of(faults, troubled) ||
      std::ranges::any_of(controls, troubled)) {
    return Status::incomplete;
  }
  const bool passed =
      std::ranges::all_of(faults, is_caught) && std::ranges::all_of(controls, is_clean);
  return passed ? Status::passed : Status::findings;
}

double FaultsReport::median_cases() const {
  std::vector<std::uint64_t> counts;
  for (const FaultResult& result : faults) {
    if (is_caught(result) || result.hunt.trouble.empty()) counts.push_back(result.hunt.cases);
  }
  if (counts.empty()) return 0;
  std::ranges::sort(counts);
  return static_cast<double>(counts[(counts.size() - 1) / 2] + counts[counts.size() / 2]) / 2;
}

std::string faults_text(const FaultsReport& report) {
  const Status status = report.status();
  const char* failure = status == Status::findings ? "FAIL" : "INCOMPLETE";
  return fmt::format(
      "{}\ncaught {} of {} injected bugs, after a median of {} cases; the conventional test caught "
      "{}\n\n"
      "{}\n{}{}  {} of {} bugs caught and {} of {} controls clean, in {:.1f} s\n",
      fault_table(report), std::ranges::count_if(report.faults, is_caught), report.faults.size(),
      report.median_cases(), caught_conventionally(report), control_table(report), notes(report),
      status == Status::passed ? "PASS" : failure, std::ranges::count_if(report.faults, is_caught),
      report.faults.size(), std::ranges::count_if(report.controls, is_clean),
      report.controls.size(), report.run.seconds);
}

std::string faults_json(const FaultsReport& report) {
  Json json{{"format", kFaultsFormat},
            {"wavecheck", kConfigured.version},
            {"seed", report.run.seed.value_or(0)},
            {"devices", names_of(report.run.devices)},
            {"complete", report.status() != Status::incomplete},
            {"seconds", report.run.seconds},
            {"summary",
             {{"faults", report.faults.size()},
              {"caught", std::ranges::count_if(report.faults, is_caught)},
              {"median_cases", report.median_cases()},
              {"caught_conventionally", caught_conventionally(report)}}},
            {"faults", Json::array()},
            {"controls", Json::array()}};
  for (const FaultResult& result : report.faults) {
    Json entry{{"name", result.fault.name}, {"caught", is_caught(result)}};
    entry.update(to_json(report.run, result.hunt));
    entry.update({{"kind", result.fault.kind},
                  {"op", result.fault.op},
                  {"runtime", result.fault.runtime},
                  {"needs_emulator", needs_emulator(report, result)}});
    json["faults"].push_back(entry);
  }
  for (const Control& control : report.controls) {
    Json entry{{"op", control.op},
               {"device", control.device},
               {"runtime", control.runtime},
               {"timed", control.source == CaseSource::perf},
               {"source", word_for(control.source)},
               {"clean", is_clean(control)}};
    entry.update(to_json(report.run, control.hunt));
    json["controls"].push_back(entry);
  }
  return json_text(json, 2) + "\n";
}

}  // namespace wavecheck
