#include "harness/results/report/listings.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
std::vector<Twins> twins_of(const Report& report) {
  std::vector<Twins> groups;
  for (const Finding& finding : report.findings) {
    const auto group = std::ranges::find_if(groups, [&](const Twins& twins) {
      const SavedCase& a = twins.front()->saved;
      const SavedCase& b = finding.saved;
      const std::optional<Sighting>& seen = twins.front()->sighting;
      if (seen && finding.sighting && seen->site != finding.sighting->site) return false;
      return a.subject == b.subject && a.property == b.property && a.kind == b.kind;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&finding);
  }
  return groups;
}

std::vector<std::string> description_of(const Finding& finding) {
  std::vector<std::string> lines = describe(finding.saved.subject);
  if (!finding.sighting) return lines;
  // A call that a command made has values of its own.
  std::string& settings = lines.back();
  settings.erase(settings.rfind("values="));
  settings.erase(settings.find_last_not_of(' ') + 1);
  if (settings.empty()) lines.pop_back();
  return lines;
}

std::string tests_text(const Finding& finding) {
  constexpr std::size_t kMostTests = 3;
  return finding.sighting ? joined(finding.sighting->tests, "; ", kMostTests) : "";
}

std::vector<std::string> provenance_of(const Finding& finding) {
  std::vector<std::string> parts;
  if (finding.origin.index) parts.push_back(fmt::format("case {}", *finding.origin.index));
  if (!finding.origin.file.empty()) parts.emplace_back("saved case");
  if (!finding.origin.token.empty()) parts.emplace_back("case from a threshold search");
  if (finding.shrink_steps > 0)
    parts.push_back("shrunk in " + counted(finding.shrink_steps, "step"));
  return parts;
}

std::vector<Reason> reasons_of(const Report& report, Tally Result::* tally) {
  std::map<std::string, Reason> by_text;
  for (const Result& result : report.results) {
    for (const auto& [text, cases] : result.*tally) {
      Reason& reason = by_text.try_emplace(text, Reason{text}).first->second;
      reason.cases += cases;
      reason.ops.insert(result.op);
    }
  }
  std::vector<Reason> reasons;
  reasons.reserve(by_text.size());
  for (auto& [text, reason] : by_text) reasons.push_back(std::move(reason));
  std::ranges::stable_sort(reasons, std::greater(), &Reason::cases);
  return reasons;
}

constexpr std::size_t kMostNames = 4;

std::vector<UncheckedGroup> unchecked_groups(const Report& report) {
  struct Members {
    Unchecked gap;
    std::map<std::string, std::vector<std::string>> ops_by_device = {};
  };
  std::vector<Members> all;
  for (const Result& result : report.results) {
    for (const Unchecked& gap : result.unchecked) {
      auto members = std::ranges::find(all, gap, &Members::gap);
      if (members == all.end()) members = all.insert(members, {gap});
      members->ops_by_device[result.device].push_back(result.op);
    }
  }
  std::ranges::stable_partition(all, [](const Members& each) { return each.gap.is_required; });
  std::vector<UncheckedGroup> groups;
  for (const auto& [gap, ops_by_device] : all) {
    std::map<std::vector<std::string>, std::vector<std::string>> devices_by_ops;
    for (const auto& [device, ops] : ops_by_device) devices_by_ops[ops].push_back(device);
    for (const auto& [ops, devices] : devices_by_ops)
      groups.push_back({gap, fmt::format("{} on {}", joined(ops, ", ", kMostNames),
                                         joined(devices, ", ", kMostNames))});
  }
  return groups;
}

std::string unchecked_in_brief(const Report& report) {
  std::vector<std::string> names;
  for (const UncheckedGroup& group : unchecked_groups(report)) add_once(names, group.gap.what);
  return joined(names, ", ", kMostNames);
}

std::vector<WaiverUse> waivers_by_urgency(const Report& report) {
  using enum WaiverUse::State;
  std::vector<WaiverUse> uses;
  for (const WaiverUse::State state : {expired, unneeded, used, idle}) {
    for (const WaiverUse& use : report.waivers) {
      if (use.state == state) uses.push_back(use);
    }
  }
  return uses;
}

}  // namespace wavecheck
