// From the warnings of single cases to each form of a report.
#include <gmock/gmock.h>

#include "harness/results/report/forms.hpp"
#include "harness/results/report/text.hpp"
#include "harness/tests/results/journal/runs.hpp"

namespace wavecheck {
namespace {

Entry warned(std::uint64_t place, std::size_t lane, const std::string& site,
             const std::string& message) {
  Entry entry = passing(place);
  entry.task.lane = lane;
  entry.verdict.warnings = {{"misaligned", site, message, "launch"}};
  return entry;
}

TEST(Warnings, AreListedOnceForEachCauseWithItsFirstCase) {
  const Report report =
      report_of(small_plan(), {warned(5, 0, "a.hip:3", "later"), warned(2, 1, "a.hip:3", "first"),
                               warned(7, 0, "b.hip:9", "other"), passing(1)});
  ASSERT_EQ(report.warnings.size(), 2);
  const WarningCause& cause = report.warnings[0];
  EXPECT_EQ(cause.message, "first");
  EXPECT_EQ(cause.cases, 2);
  EXPECT_THAT(cause.ops, testing::ElementsAre("roll", "rope"));
  EXPECT_THAT(cause.replay, testing::HasSubstr((Seed{"rope", 1002}.text())));
  EXPECT_EQ(report.status(), Status::passed);
  EXPECT_THAT(verdict_line(report), testing::EndsWith("; 2 warnings"));
}

TEST(Warnings, StayTextInEveryForm) {
  const Report report = report_of(small_plan(), {warned(0, 0, "<b>.hip:3", "<script>\x1b")});
  for (const std::string& form : {junit_xml(report), report_html(report)}) {
    EXPECT_THAT(form, testing::HasSubstr("&lt;script&gt;\\x1b"));
    EXPECT_THAT(form, testing::Not(testing::HasSubstr("<b>.hip")));
  }
  for (const std::string& form : {summary_markdown(report), warnings_text(report)}) {
    EXPECT_THAT(form, testing::HasSubstr("replay: ./wavecheck replay roll/"));
    EXPECT_THAT(form, testing::Not(testing::HasSubstr("\x1b")));
  }
  EXPECT_THAT(junit_xml(report), testing::Not(testing::HasSubstr("<failure")));
}

}  // namespace
}  // namespace wavecheck
