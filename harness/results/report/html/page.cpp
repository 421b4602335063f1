#include "harness/results/report/forms.hpp"

#include <fmt/format.h>

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <array>
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"
#include "harness/results/report/listings.hpp"
#include "page_assets.hpp"

namespace wavecheck {
namespace html {
namespace {

/// A policy names a style sheet or a script by its SHA-256.
std::string hash_source(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  std::array<unsigned char, 2 * SHA256_DIGEST_LENGTH> base64{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return fmt::format("'sha256-{}'", reinterpret_cast<const char*>(base64.data()));
}

struct Headline {
  std::string word;
  std::string look;  ///< A class of the style sheet.
  std::string detail;
};

Headline headline_of(const Report& report) {
  const Counts counts = report.summary();
  if (report.status() == Status::passed)
    return {"PASS", "pass", "No finding in " + counted(counts.total(), "case")};
  if (report.status() == Status::findings) {
    return {"FAIL", "fail",
            fmt::format("{} in {}", counted(report.findings.size(), "finding"),
                        counted(counts.total(), "case"))};
  }
  return {"INCOMPLETE", "warn", clipped(report.shortfall(), kLongestLine)};
}

Html head(const Report& report) {
  const std::string policy = fmt::format(
      "default-src 'none'; style-src {}; script-src {}; base-uri 'none'; form-action 'none'",
      hash_source(kStyle), hash_source(kScript));
  return Html::lone("meta", {{"charset", "utf-8"}}) +
         Html::lone("meta", {{"http-equiv", "Content-Security-Policy"}, {"content", policy}}) +
         Html::lone("meta",
                    {{"name", "viewport"}, {"content", "width=device-width, initial-scale=1"}}) +
         tag("title", fmt::format("{} · {} · wavecheck", headline_of(report).word,
                                  clipped(report.target, kLongestLine))) +
         tag("style", Html::verbatim(kStyle));
}

Html run_facts(const Report& report) {
  const auto pair = [](const Html& term, const std::string& value) {
    return value.empty() ? Html() : tag("div", fact(term, value));
  };
  const Shard& shard = report.shard;
  return styled(
      "dl", "run",
      pair("target", clipped(report.target, kLongestLine)) +
          pair("on", listed(names_of(report.devices))) +
          pair("tier", report.execution ? "" : name_of(report.tier)) +
          pair("release list", report.release_list > 0 ? number(report.release_list) : "") +
          pair("seed", report.seed ? std::to_string(*report.seed) : "") +
          pair("only", listed(report.properties)) +
          pair("shard", shard.count > 1 ? fmt::format("{} of {}", shard.index, shard.count) : "") +
          pair("started", report.invocations.empty() ? "" : report.invocations.front().started) +
          pair("took", fmt::format("{:.1f} s", report.seconds)));
}

Html tallies(const Report& report) {
  const Counts counts = report.summary();
  const std::uint64_t waived = report.waived_cases();
  Html items;
  const auto add = [&](std::uint64_t count, Fixed look, const Html& label) {
    if (count > 0) items += styled("li", look, tag("b", number(count)) + " " + label);
  };
  add(counts.passed, "pass", "passed");
  add(counts.failed - waived, "fail", "failed");
  add(waived, "waived", "waived");
  add(counts.inconclusive, "warn", "inconclusive");
  add(counts.skipped, "", "skipped");
  add(report.warnings.size(), "warn", report.warnings.size() == 1 ? "warning" : "warnings");
  add(report.workers_killed, "warn",
      report.workers_killed == 1 ? "worker killed from outside" : "workers killed from outside");
  return styled("ul", "tallies", items);
}

Html verdict(const Report& report) {
  const Headline headline = headline_of(report);
  Html caveat;
  if (report.status() == Status::findings && !report.command_failure().empty()) {
    caveat = tag("p", "Besides, " + report.command_failure() + ".");
  } else if (report.status() == Status::findings && !report.shortfall().empty()) {
    caveat = tag("p", "Besides, " + clipped(report.shortfall(), kLongestLine) + ".");
  } else if (report.status() == Status::incomplete) {
    caveat = tag("p", fmt::format("This run cannot count as a pass. It has {} in {}.",
                                  counted(report.findings.size(), "finding"),
                                  counted(report.summary().total(), "case")));
  }
  return tag("header", {{"class", headline.look}},
             tag("h1", styled("span", "word", headline.word) + " " + headline.detail) + caveat +
                 tallies(report) + run_facts(report));
}

Html unchecked_part(const Report& report) {
  constexpr std::size_t kMostRows = 300;
  Table gaps{"", {"what", "where", "why", "for a pass"}};
  for (const auto& [gap, where] : unchecked_groups(report))
    gaps.rows.push_back({gap.what, where, gap.why, gap.is_required ? "required" : ""});
  return table(gaps, kMostRows);
}

Html body(const Report& report) {
  Html menu;
  Html sections;
  const auto add = [&](const char* id, const Html& title, const Html& content) {
    if (content.empty()) return;
    menu += page_link(id, title);
    sections += tag("section", {{"id", id}}, tag("h2", title) + content) + Html::verbatim("\n");
  };
  const ListedFindings findings = findings_part(report);
  add("findings", "Findings", findings.html);
  add("warnings", "Warnings", warnings_part(report));
  add("unchecked", "Not checked", unchecked_part(report));
  add("matrix", "Operators and properties", matrix_part(report, findings.ids));
  add("coverage", "Coverage", coverage_part(report));
  add("thresholds", "Thresholds", thresholds_part(report));
  add("blocks", "Kernel blocks", blocks_part(report));
  add("timings", "Timings", timings_part(report));
  add("waivers", "Waivers", waivers_part(report));
  add("build", "Build", build_part(report));
  return verdict(report) + tag("nav", tag("b", "wavecheck") + menu) + tag("main", sections) +
         tag("script", Html::verbatim(kScript));
}

Html page(const Report& report) {
  return Html::verbatim("<!DOCTYPE html>\n") +
         tag("html", {{"lang", "en"}}, tag("head", head(report)) + tag("body", body(report)));
}

}  // namespace
}  // namespace html

std::string report_html(const Report& report) {
  return html::page(report).markup() + "\n";
}

}  // namespace wavecheck
