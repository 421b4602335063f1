// junit.xml and summary.md of reports that would take long to bring about in a real run.
#include <gmock/gmock.h>

#include "harness/results/report/forms.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using testing::Not;

Result result_of(const std::string& op, const std::string& device, Counts counts) {
  return {.op = op, .device = device, .counts = counts, .properties = {{"reference", counts}}};
}

Finding finding_in(const std::string& op, const std::string& device, const std::string& message) {
  Finding finding;
  finding.saved.subject.op = op;
  finding.saved.setup = {"hip", device};
  finding.saved.property = "reference";
  finding.saved.kind = "mismatch";
  finding.message = message;
  return finding;
}

TEST(Junit, PutsAGpusFindingUnderItsLane) {
  const Report report{.target = "hip",
                      .results = {result_of("roll", "cuda", {1, 2})},
                      .findings = {finding_in("roll", "cuda:1", "first\nmore"),
                                   finding_in("roll", "cuda:0", "second")}};
  const std::string xml = junit_xml(report);
  EXPECT_THAT(xml, HasSubstr(R"(<testsuite name="roll on cuda" tests="1" failures="1")"));
  EXPECT_THAT(xml, HasSubstr(R"(<failure type="mismatch" message="mismatch: first">)"));
  EXPECT_THAT(xml, HasSubstr("mismatch: second"));
  EXPECT_THAT(xml, HasSubstr(R"(hip" tests="2" failures="1" errors="0")"));
}

TEST(Junit, FailsAPropertyWhoseCasesArePutDownToAnother) {
  Report report{.target = "hip",
                .results = {result_of("roll", "cpu", {1, 2})},
                .findings = {finding_in("roll", "cpu", "wrong")}};
  report.results[0].properties["memory"] = {.failed = 3};
  report.results[0].waived["memory"] = 1;
  EXPECT_THAT(junit_xml(report),
              HasSubstr(R"(<failure message="2 cases failed">see the finding under reference)"));
}

TEST(Junit, DoesNotPassAPropertyThatCouldNotTell) {
  Report report{.target = "hip", .results = {result_of("roll", "cpu", {.passed = 1})}};
  report.results[0].properties["bias"] = {.inconclusive = 1};
  EXPECT_THAT(junit_xml(report), HasSubstr(R"(<skipped message="no case was conclusive">)"));
}

TEST(Summary, StaysShortWhenEverythingFails) {
  Report report{.target = "hip"};
  const std::string endless(10000, 'x');
  for (int i = 0; i < 420; ++i) {
    const std::string op = "op" + std::to_string(i);
    report.results.push_back(result_of(op, "cpu", {.failed = 100, .skipped = 1}));
    report.results.back().skip_reasons[op + endless] = 1;
    report.findings.push_back(finding_in(op, "cpu", endless));
    report.waivers.push_back({{.reason = endless}, WaiverUse::State::unneeded});
  }
  const std::string text = summary_markdown(report);
  EXPECT_THAT(text, testing::StartsWith("## wavecheck on hip: 420 findings\n"));
  EXPECT_THAT(text, HasSubstr("And 405 more"));
  EXPECT_LT(text.size(), 20000);
  EXPECT_LT(std::ranges::count(text, '\n'), 150);
}

TEST(Summary, ShowsWhatNeedsALookFirst) {
  Report report{.target = "hip"};
  for (int i = 0; i < 420; ++i)
    report.results.push_back(result_of("op" + std::to_string(i), "cpu", {.passed = 9}));
  report.results[300].counts = {.skipped = 9};
  report.results[400].counts = {.failed = 9};
  const std::string text = summary_markdown(report);
  EXPECT_THAT(text, HasSubstr("---|\n| op400 | cpu | 0 | 9 | 0 | 0 | 0 |\n| op300 |"));
  EXPECT_THAT(text, Not(HasSubstr("op419")));
}

}  // namespace
}  // namespace wavecheck
