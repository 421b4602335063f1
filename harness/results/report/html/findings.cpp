#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

/// Findings are shown in full until they take this many bytes, and then in a line each.
constexpr std::size_t kFullBytes = 400'000;
constexpr std::size_t kMostLines = 500;
/// From this many on, a list of them comes first.
constexpr std::size_t kLeastIndexed = 4;
constexpr std::size_t kLongestMessage = 4000;
constexpr std::size_t kLongestGist = 120;

std::string devices_of(const Twins& twins) {
  std::vector<std::string> devices;
  for (const Finding* finding : twins) devices.push_back(finding->saved.setup.device);
  return listed(devices);
}

Html flaky_mark(const Twins& twins) {
  const bool flaky = std::ranges::any_of(twins, &Finding::flaky);
  return flaky ? " " + styled("span", "badge warn", "flaky") : Html();
}

std::string provenance(const Finding& finding) {
  std::vector<std::string> parts = provenance_of(finding);
  if (finding.cases > 1) parts.push_back("seen in " + counted(finding.cases, "case"));
  if (!finding.other_kinds.empty()) parts.push_back("also as " + listed(finding.other_kinds));
  return listed(parts, "; ");
}

/// What differs between twins.
Html sighting(const Report& report, const Finding& finding) {
  const bool has_origin = !finding.origin.name().empty();
  const std::string& file = finding.evidence.file;
  return fact("found", provenance(finding)) +
         fact("test", clipped(tests_text(finding), kLongestMessage)) +
         fact("call", clipped(finding.sighting ? finding.sighting->call : "", kLongestMessage)) +
         fact("flaky", finding.flaky ? "It passed when it was run again. It may be a race." : "") +
         fact("GPU", clipped(finding.gpu, kLongestLine)) +
         fact("saved cases", listed(finding.files)) +
         fact("tensors", file.empty() ? Html() : file_link(file)) +
         fact("replay", command(replay_command(report, finding))) +
         fact("as first found",
              has_origin ? command(origin_command(report, finding.origin, finding.saved.setup))
                         : Html());
}

Html message(const Finding& finding) {
  return styled("p", "message", clipped(finding.message, kLongestMessage));
}

Html card(const Report& report, const Twins& twins, const std::string& id) {
  const Finding& finding = *twins.front();
  const SavedCase& saved = finding.saved;
  const std::string subject = joined(description_of(finding), "\n");
  Html content = tag("h3", page_link(id, saved.subject.op) + " " +
                               styled("span", "badge fail", saved.kind) + flaky_mark(twins) + " " +
                               tag("small", saved.property + " on " + devices_of(twins))) +
                 message(finding) +
                 tag("dl", fact("case", tag("pre", clipped(subject, kLongestMessage))) +
                               fact("passes when", listed(finding.passes_when, "; ")) +
                               sighting(report, finding)) +
                 cliff_part(finding.costs) + evidence_part(finding.evidence);
  for (const Variant& variant : finding.variants) {
    content +=
        folded(fmt::format("Also in {}, as {}", variant.saved.property, variant.saved.kind),
               styled("p", "message", clipped(variant.message, kLongestMessage)) +
                   tag("dl", fact("replay", command(replay_command(report, variant.saved)))));
  }
  for (const Finding* twin : Twins(twins.begin() + 1, twins.end())) {
    content += folded("The same case on " + twin->saved.setup.device,
                      (twin->message == finding.message ? Html() : message(*twin)) +
                          tag("dl", sighting(report, *twin)) + cliff_part(twin->costs));
  }
  return tag("article", {{"id", id}}, content) + Html::verbatim("\n");
}

Html line(const Twins& twins, const std::string& id, bool has_card) {
  const Finding& finding = *twins.front();
  const SavedCase& saved = finding.saved;
  const std::string gist = first_line(finding.message);
  std::uint64_t cases = 0;
  for (const Finding* twin : twins) cases += twin->cases;
  return tag("tr", {{"id", has_card ? "" : id}},
             cell(has_card ? page_link(id, saved.subject.op) : Html(saved.subject.op)) +
                 cell(saved.property) + cell(saved.kind + flaky_mark(twins)) +
                 cell(devices_of(twins)) + number_cell(number(cases)) +
                 styled("td", "prose", clipped(gist, kLongestGist)));
}

}  // namespace

ListedFindings findings_part(const Report& report) {
  const std::vector<Twins> groups = twins_of(report);
  ListedFindings result{{}, std::vector<std::string>(report.findings.size())};
  Html cards;
  Html lines;
  std::size_t in_full = 0;
  for (std::size_t i = 0; i < std::min(groups.size(), kMostLines); ++i) {
    const std::string id = fmt::format("finding-{}", i + 1);
    const bool has_card = cards.markup().size() < kFullBytes;
    if (has_card) {
      cards += card(report, groups[i], id);
      ++in_full;
    }
    lines += line(groups[i], id, has_card);
    for (const Finding* twin : groups[i]) result.ids[twin - report.findings.data()] = id;
  }
  if (groups.size() < report.findings.size())
    result.html += remark("Findings that differ only in their device are shown as one.");
  if (in_full < groups.size()) {
    result.html += remark(
        fmt::format(
            "Of {}, the first {} are shown in full{}. ", number(groups.size()), number(in_full),
            groups.size() > kMostLines ? fmt::format(", and {} are listed", kMostLines) : "") +
        file_link("report.json") + " has them all.");
  }
  if (groups.size() >= kLeastIndexed || in_full < groups.size()) {
    result.html +=
        table({"operator", "property", "kind", "device", "cases", "message"}, lines, "index");
  }
  result.html += cards;
  return result;
}

}  // namespace wavecheck::html
