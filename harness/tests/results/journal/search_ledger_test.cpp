// From a journal's searches to the cases that are due, and to each form of a report.
#include <gmock/gmock.h>

#include "harness/case/token.hpp"
#include "harness/results/report/forms.hpp"
#include "harness/results/report/text.hpp"
#include "harness/tests/results/journal/runs.hpp"

namespace wavecheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string roll_token(std::int64_t extent) {
  return encode_token({Case{"roll", {{"n", Integers{extent}}}, {}, {}, {}}});
}

Searched search_finding(std::uint64_t number, const std::string& dtype, bool is_checked) {
  return {number,
          {.thresholds = {{"n[0]", 4999, 5000, dtype, Change::kernels, "short", "<b>long\x1b",
                           roll_token(4999), roll_token(5000), is_checked}},
           .tokens = {roll_token(4999), roll_token(5000)},
           .probes = 100}};
}

History history_of_lines(const std::vector<Line>& lines) {
  const Plan plan = small_plan();
  History history(plan);
  for (const Line& line : lines) history.add(decode_line(plan, encode_line(plan, line)).value());
  return history;
}

std::vector<Line> two_searches() {
  const Searched first = search_finding(0, "fp32", true);
  Entry entry = failing(0, "y");
  entry.task = first.tasks(small_plan()).at(1);
  return {first, search_finding(2, "fp16", false), entry, Kernels{{{"used", "idle"}}},
          Kernels{{{}, {"used"}}}};
}

TEST(SearchLedger, ACaseIsDueUntilItsLineComesWhateverTheOrder) {
  std::vector<Line> lines = two_searches();
  const History history = history_of_lines(lines);
  EXPECT_EQ(history.sought().size(), 3);
  std::ranges::reverse(lines);
  lines.push_back(lines.back());
  EXPECT_EQ(history_of_lines(lines).sought().size(), 3);
  EXPECT_EQ(report_json(history_of_lines(lines).report()), report_json(history.report()));
}

TEST(SearchLedger, EachFormListsTheThresholdsAndTheKernelsThatNoCaseLaunched) {
  const Report report = history_of_lines(two_searches()).report();
  for (const std::string& form :
       {summary_text(report), summary_markdown(report), report_html(report)}) {
    EXPECT_THAT(form,
                AllOf(HasSubstr("1 dispatch threshold found in 200 trial calls"),
                      HasSubstr("4999 and 5000"), HasSubstr("no case launched 1 of the 2 kernels"),
                      HasSubstr("idle"), Not(HasSubstr("\x1b"))));
  }
  EXPECT_THAT(summary_text(report), HasSubstr("(fp16) fp32"));
  EXPECT_THAT(report_html(report), Not(HasSubstr("<b>long")));
  EXPECT_THAT(findings_text(report),
              HasSubstr("first found: ./wavecheck replay " + roll_token(5000)));
  EXPECT_EQ(report.results.at(0).saved, 0);
}

TEST(SearchLedger, ASearchThatFellShortIsAGapAndADamagedTokenIsRefused) {
  const Report report = history_of_lines({Searched{1, {.gap = "a crash"}}}).report();
  EXPECT_THAT(summary_text(report), HasSubstr("in rope on emu:gfx942: thresholds (a crash)"));
  EXPECT_THROW(decode_line(small_plan(), R"([9,0,0,"wc1.AAAA.00000000","pp-",0,0])"), UsageError);
}

}  // namespace
}  // namespace wavecheck
