#include "harness/results/report/forms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/results/report/markup.hpp"
#include "harness/results/report/text.hpp"

namespace wavecheck {
namespace {

struct Test {
  std::string name;
  std::string_view element = {};  ///< failure, error or skipped. Empty if it passed.
  std::string type = {};
  std::string message = {};
  std::string details = {};
  std::string output = {};
};

struct Suite {
  std::string name;
  std::string class_name;  ///< With a test's name, it tells that test from all others.
  std::vector<Test> tests = {};

  [[nodiscard]] std::int64_t count(std::string_view element) const {
    return std::ranges::count(tests, element, &Test::element);
  }
};

using FindingsByProperty = std::map<std::string, std::vector<const Finding*>>;

/// A finding names the very GPU, where its result may stand for all of them.
std::size_t result_of(const Report& report, const Finding& finding) {
  const std::string& device = finding.saved.setup.device;
  for (const std::string& name : {device, device.substr(0, device.find(':'))}) {
    const auto found = std::ranges::find_if(report.results, [&](const Result& result) {
      return result.op == finding.saved.subject.op && result.device == name;
    });
    if (found != report.results.end()) return found - report.results.begin();
  }
  return report.results.size();
}

std::string reasons_under(const Tally& reasons, const std::string& prefix) {
  std::string text;
  for (const auto& [reason, cases] : reasons) {
    if (!reason.starts_with(prefix)) continue;
    text += fmt::format("{}: {}\n", counted(cases, "case"), reason.substr(prefix.size()));
  }
  return text;
}

/// Readers show one failure for a test, so it holds all the findings.
void add_findings(Test& test, const Report& report, const std::vector<const Finding*>& findings) {
  const Finding& first = *findings.front();
  test.element = "failure";
  test.type = first.saved.kind;
  test.message = test.type + ": " + first_line(first.message);
  for (const Finding* finding : findings) test.details += finding_text(report, *finding, {});
}

Test property_test(const Result& result, const std::string& property, const Counts& counts) {
  const std::uint64_t waived = item_or_default(result.waived, property);
  Test test{property};
  test.output = fmt::format("{} passed, {} failed ({} waived), {} skipped, {} inconclusive\n{}",
                            counts.passed, counts.failed, waived, counts.skipped,
                            counts.inconclusive, reasons_under(result.left_out, property + ": "));
  if (counts.failed > waived) {
    test.element = "failure";
    test.message = counted(counts.failed - waived, "case") + " failed";
  } else if (waived > 0) {
    test.element = "skipped";
    test.message = "waived: " + counted(waived, "failing case");
  } else if (counts.passed == 0) {
    test.element = "skipped";
    test.message = counts.inconclusive > 0 ? "no case was conclusive" : "it ran on no case";
  }
  return test;
}

Suite suite_of(const Report& report, const Result& result, const FindingsByProperty& findings) {
  Suite suite{result.op + " on " + result.device, result.op + "." + result.device};
  std::map<std::string, Counts> properties = result.properties;
  for (const auto& entry : findings) properties.try_emplace(entry.first);
  for (const auto& [property, counts] : properties) {
    Test& test = suite.tests.emplace_back(property_test(result, property, counts));
    if (findings.contains(property)) {
      add_findings(test, report, findings.at(property));
    } else if (test.element == "failure") {
      // One cause may show in several properties.
      for (const auto& [other, list] : findings) {
        for (const Finding* finding : list) {
          test.details += fmt::format("see the finding under {}; replay: {}\n", other,
                                      replay_command(report, *finding));
        }
      }
    }
  }
  if (result.counts.skipped > 0 || properties.empty()) {
    suite.tests.push_back({.name = "skipped cases",
                           .element = "skipped",
                           .message = counted(result.counts.skipped, "case") + " skipped",
                           .output = reasons_under(result.skip_reasons, "")});
  }
  return suite;
}

/// The run as a whole, its warnings and its waivers. No warning fails a run, nor does an expired or
/// an unneeded waiver.
Suite run_suite(const Report& report) {
  Suite suite{"run", "wavecheck.run"};
  Test& whole = suite.tests.emplace_back(Test{"complete"});
  whole.output = heading_text(report) + verdict_line(report) + "\n";
  if (std::string shortfall = report.shortfall(); !shortfall.empty()) {
    whole.element = "error";
    whole.type = "incomplete";
    whole.message = std::move(shortfall);
  }
  if (report.execution) {
    const std::string& failure = report.execution->failure;
    suite.tests.push_back(
        {.name = "command", .element = failure.empty() ? "" : "failure", .message = failure});
  }
  for (const WarningCause& warning : report.warnings) {
    suite.tests.push_back({.name = fmt::format("warning {} at {}", warning.kind, warning.site),
                           .element = "skipped",
                           .message = warning.kind + ": " + first_line(warning.message),
                           .output = warning_text(warning)});
  }
  for (const WaiverUse& use : report.waivers) {
    if (use.state == WaiverUse::State::idle) continue;
    Test& test = suite.tests.emplace_back(Test{"waiver " + use.waiver.source, "skipped"});
    test.message = waiver_text(use);
    test.message.pop_back();
    if (!use.waiver.link.empty()) test.output += use.waiver.link + "\n";
    if (!use.replay.empty()) test.output += "replay: " + use.replay + "\n";
  }
  return suite;
}

std::vector<Suite> suites_of(const Report& report) {
  std::vector<FindingsByProperty> findings(report.results.size() + 1);
  for (const Finding& finding : report.findings)
    findings[result_of(report, finding)][finding.saved.property].push_back(&finding);
  std::vector<Suite> suites{run_suite(report)};
  for (const auto& [property, list] : findings.back())
    add_findings(suites.front().tests.emplace_back(Test{property}), report, list);
  for (std::size_t i = 0; i < report.results.size(); ++i)
    suites.push_back(suite_of(report, report.results[i], findings[i]));
  return suites;
}

std::string test_xml(const Suite& suite, const Test& test) {
  std::string xml = fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n",
                                xml_text(suite.class_name), xml_text(test.name));
  if (!test.element.empty()) {
    const std::string type = test.type.empty() ? "" : " type=\"" + xml_text(test.type) + '"';
    // Some readers show only the attribute, and some only the content.
    xml += fmt::format("      <{0}{1} message=\"{2}\">{3}</{0}>\n", test.element, type,
                       xml_text(test.message),
                       xml_text(test.details.empty() ? test.message : test.details));
  }
  if (!test.output.empty())
    xml += fmt::format("      <system-out>{}</system-out>\n", xml_text(test.output));
  return xml + "    </testcase>\n";
}

}  // namespace

std::string junit_xml(const Report& report) {
  std::string body;
  std::size_t tests = 0;
  std::int64_t failures = 0;
  std::int64_t errors = 0;
  for (const Suite& suite : suites_of(report)) {
    tests += suite.tests.size();
    failures += suite.count("failure");
    errors += suite.count("error");
    body +=
        fmt::format(R"(  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}">)",
                    xml_text(suite.name), suite.tests.size(), suite.count("failure"),
                    suite.count("error"), suite.count("skipped")) +
        "\n";
    for (const Test& test : suite.tests) body += test_xml(suite, test);
    body += "  </testsuite>\n";
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="wavecheck {}" tests="{}" failures="{}" errors="{}" time="{:.3f}">
{}</testsuites>
)",
                     xml_text(report.target), tests, failures, errors, report.seconds, body);
}

}  // namespace wavecheck
