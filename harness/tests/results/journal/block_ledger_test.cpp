// From a journal's news of blocks to each form of a report.
#include <gmock/gmock.h>

#include "harness/results/report/forms.hpp"
#include "harness/results/report/text.hpp"
#include "harness/tests/results/journal/runs.hpp"

namespace wavecheck {
namespace {

using emulator::SourceFunction;
using testing::HasSubstr;
using testing::Not;

/// Two devices, of which one has a block more. Of six blocks in all, 1 to 4 are reached.
std::vector<Blocks> news_in(const std::string& file) {
  const SourceFunction used{"_Z1ki", "k<int>", file, 3, true, {{1, {3, 4}}, {2, {4}}, {3, {9}}}};
  const SourceFunction idle{"_Z1kf", "k<b>", file, 3, true, {{5, {3, 4}}}};
  SourceFunction wider = used;
  wider.blocks.insert(wider.blocks.end(), {{4, {6}}, {6, {7}}});
  return {{"emu:gfx942", {{wider, idle}, {1}}},
          {"emu:gfx1100", {{used, idle}, {1, 2}}},
          {"emu:gfx942", {{}, {3, 4}}}};
}

Report report_from(const std::vector<Blocks>& lines, std::optional<double> least = std::nullopt,
                   Shard shard = {}) {
  Plan plan = small_plan();
  plan.shard = shard;
  plan.coverage = true;
  plan.coverage_at_least = least;
  History history(decode_plan(encode_plan(plan)));
  for (const Blocks& line : lines) history.add(decode_line(plan, encode_line(plan, line)).value());
  history.add(passing(0));
  history.add(Ending{});
  return history.report();
}

TEST(BlockLedger, ABlockIsReachedIfAnyDeviceReachedIt) {
  EXPECT_THAT(summary_text(report_from(news_in("k.hip"))),
              HasSubstr("coverage: 4 of 6 blocks (66.6%) reached; 50.0% on emu:gfx1100, 50.0% on "
                        "emu:gfx942\n"
                        "  in k.hip, 4 of 6 blocks (66.6%); unreached at 3-4, 7\n"
                        "  1 kernel never launched: k<b>\n"));
}

TEST(BlockLedger, NeitherOrderNorRepeatsChangeTheReport) {
  const std::vector<Blocks> lines = news_in("k.hip");
  EXPECT_EQ(report_json(report_from({lines[2], lines[1], lines[0], lines[1]})),
            report_json(report_from(lines)));
}

TEST(BlockLedger, KeepsOnlyWhatADeviceHasNotTold) {
  const std::vector<Blocks> lines = news_in("k.hip");
  BlockLedger ledger;
  ledger.add(lines[0]);
  EXPECT_TRUE(ledger.unknown_part(lines[0]).news.empty());
  EXPECT_EQ(ledger.unknown_part(lines[1]).news.functions.size(), 2);
  EXPECT_THAT(ledger.unknown_part({"emu:gfx942", {{}, {1, 3}}}).news.reached,
              testing::ElementsAre(3));
}

TEST(BlockLedger, OnlyAWholeRunIsHeldToThePercentage) {
  EXPECT_EQ(report_from(news_in("k.hip"), 66.6).status(), Status::passed);
  EXPECT_EQ(report_from(news_in("k.hip"), 66.7).shortfall(),
            "the cases reached 4 of 6 blocks (66.6%), and --coverage-at-least is 66.7");
  EXPECT_EQ(report_from(news_in("k.hip"), 66.7, {1, 2}).status(), Status::passed);
  EXPECT_EQ(report_from({}, 0).status(), Status::incomplete);
  EXPECT_EQ(report_from({}).status(), Status::passed);
}

TEST(Lcov, ALineWithSeveralBlocksHasThemAsBranches) {
  EXPECT_EQ(lcov_tracefile(report_from(news_in("k.hip")).block_coverage.value()),
            "TN:\nSF:k.hip\n"
            "FN:3,_Z1kf\nFN:3,_Z1ki\nFNDA:0,_Z1kf\nFNDA:1,_Z1ki\nFNF:2\nFNH:1\n"
            "BRDA:3,0,0,0\nBRDA:3,0,1,1\nBRDA:4,0,0,0\nBRDA:4,0,1,1\nBRDA:4,0,2,1\nBRF:5\nBRH:3\n"
            "DA:3,1\nDA:4,1\nDA:6,1\nDA:7,0\nDA:9,1\nLF:5\nLH:4\nend_of_record\n");
}

TEST(BlockLedger, NamesStayTextInEveryForm) {
  const Report report = report_from(news_in("<img>|\nDA:1,1"));
  EXPECT_THAT(lcov_tracefile(report.block_coverage.value()), Not(HasSubstr("\nDA:1,1")));
  EXPECT_THAT(summary_text(report), Not(HasSubstr("\nDA:1,1")));
  const std::string page = report_html(report);
  EXPECT_THAT(page, HasSubstr("&lt;img&gt;"));
  EXPECT_THAT(page, HasSubstr("k&lt;b&gt;"));
  for (const std::string& text : {page, summary_markdown(report)}) {
    EXPECT_THAT(text, HasSubstr("3-4, 7"));
    EXPECT_THAT(text, Not(HasSubstr("<img>")));
    EXPECT_THAT(text, Not(HasSubstr("k<b>")));
  }
}

}  // namespace
}  // namespace wavecheck
