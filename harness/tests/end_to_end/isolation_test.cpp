// A target that crashes, hangs or throws costs a finding, never the run.
#include <map>
#include <sstream>

#include "harness/base/text.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Misbehaving : public Program {
 protected:
  Ended run_as(const std::string& how, const std::string& arguments) {
    std::filesystem::copy_file(MISBEHAVING_MODULE, scratch / "it's $(bad).so",
                               std::filesystem::copy_options::skip_existing);
    return shell(
        "MISBEHAVE=" + how +
        R"( ./wavecheck run --target "it's \$(bad).so" --op roll --property launch --no-fixtures --seed 1 --out out --device )" +
        device() + " " + arguments);
  }

  /// Of a run whose cases are so small that several go to the worker at once, by each case's place.
  std::multimap<int, nlohmann::json> outcomes_as(const std::string& how) {
    run_as(how,
           "--cases 24 --model-cases 0 --jobs 1 --max-rank 1 --max-extent 5 --timeout 1 "
           "--shrink-budget 0");
    std::multimap<int, nlohmann::json> outcomes;
    std::istringstream journal(scratch.read("out/journal.jsonl"));
    for (std::string text; std::getline(journal, text);) {
      const auto line = nlohmann::json::parse(text);
      if (line.is_array()) outcomes.emplace(line[0], line[4]);
    }
    return outcomes;
  }
};

TEST_F(Misbehaving, ACrashIsAFindingAndTheRunGoesOn) {
  const Ended ended = run_as("crash", "--cases 20 --model-cases 0");
  ASSERT_EQ(ended.status, 1) << ended.err;
  EXPECT_EQ(ended.report["summary"]["cases"], 20);
  EXPECT_GT(ended.report["summary"]["passed"], 0);
  ASSERT_EQ(ended.report["findings"].size(), 1);
  const auto& finding = ended.report["findings"][0];
  EXPECT_EQ(finding["kind"], "crash");
  EXPECT_EQ(finding["cases"], ended.report["summary"]["failed"]);
  EXPECT_THAT(finding["case"]["dims"]["n"].get<Integers>(), ElementsAre(5));
  EXPECT_THAT(ended.out, HasSubstr("SIGABRT"));
  EXPECT_THAT(ended.out, HasSubstr("about to \\x1b[31mfall over"));

  // The log names the first failure to come in, which is any job's.
  const std::size_t logged = ended.err.find("./wavecheck replay roll/");
  ASSERT_NE(logged, std::string::npos) << ended.err;
  const std::string line = ended.err.substr(logged, ended.err.find('\n', logged) - logged);
  EXPECT_THAT(shell("MISBEHAVE=crash " + line).out, HasSubstr("SIGABRT"));

  const Ended unnamed = shell("./wavecheck replay " + finding["token"].get<std::string>());
  EXPECT_EQ(unnamed.status, 2);
  EXPECT_THAT(unnamed.err, HasSubstr("loaded only if you name it"));
  EXPECT_THAT(shell("MISBEHAVE=crash " + finding["replay"].get<std::string>()).out,
              HasSubstr("reproduced"));
}

TEST_F(Misbehaving, ALostWorkerIsPutDownToTheCaseThatItHadReached) {
  const auto thrown = outcomes_as("throw");
  ASSERT_EQ(thrown.size(), 24);
  ASSERT_NE(thrown, outcomes_as("well"));
  for (const char* how : {"crash", "hang", "killed"}) EXPECT_EQ(outcomes_as(how), thrown) << how;
  const auto report = nlohmann::json::parse(scratch.read("out/report.json"));
  EXPECT_EQ(report["workers_killed"], 3 * report["summary"]["failed"].get<int>());
}

TEST_F(Misbehaving, ACrashQuotesOnlyWhatItsOwnCasePrinted) {
  outcomes_as("chat-and-crash");
  EXPECT_THAT(scratch.read("out/journal.jsonl"),
              testing::AllOf(HasSubstr("fall over"), Not(HasSubstr("all is well"))));
}

TEST_F(Misbehaving, AKillCostsOneWorkerAndNoCase) {
  const Ended ended = run_as("killed-once", "--cases 8 --model-cases 0");
  EXPECT_EQ(ended.status, 0) << ended.out;
  EXPECT_EQ(ended.report["summary"]["passed"], 8);
  EXPECT_EQ(ended.report["workers_killed"], 1);
}

TEST_F(Misbehaving, ACaseThatGetsItsWorkerKilledEachTimeIsAFinding) {
  const Ended ended = run_as("killed", "--cases 2 --model-cases 0 --shrink-budget 0");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.out,
              HasSubstr("crash: the worker ended with SIGKILL, as when memory runs out"));
}

TEST_F(Misbehaving, FailingEveryCaseInItsOwnWordsGivesShortReports) {
  const Ended ended = run_as("always", "--cases 300 --model-cases 0 --shrink-budget 20");
  EXPECT_EQ(ended.report["summary"]["failed"], 300);
  EXPECT_LT(ended.report["findings"].size(), 10);
  EXPECT_LT(ended.out.size() + ended.err.size(), 40'000);
  for (const char* file : {"report.json", "junit.xml", "summary.md", "report.html"})
    EXPECT_THAT(scratch.read(std::string("out/") + file).size(),
                testing::AllOf(testing::Gt(0), testing::Lt(150'000)))
        << file;
}

TEST_F(Misbehaving, ACleanExitIsACrashToo) {
  const Ended ended = run_as("exit", "--cases 4 --model-cases 0 --shrink-budget 0");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.out, HasSubstr("crash: the worker ended with exit status 0"));
}

TEST_F(Misbehaving, AHangIsAFindingAndFiveEndThatOperator) {
  const Ended ended = run_as("hang", "--cases 40 --model-cases 0 --timeout 2 --shrink-budget 0");
  ASSERT_EQ(ended.status, 1) << ended.err;
  EXPECT_EQ(ended.report["findings"][0]["kind"], "hang");
  EXPECT_EQ(ended.report["summary"]["cases"], 40);
  EXPECT_EQ(ended.report["summary"]["failed"], 5);
  EXPECT_THAT(ended.out, HasSubstr("the target had hung 5 times"));
  EXPECT_THAT(ended.report["findings"][0]["replay"].get<std::string>(), HasSubstr("--timeout 2"));
}

TEST_F(Misbehaving, AnErrorMessageStaysText) {
  const Ended ended = run_as("throw", "--cases 8 --model-cases 0");
  EXPECT_EQ(ended.report["findings"][0]["kind"], "exception");
  EXPECT_THAT(ended.report["findings"][0]["message"].get<std::string>(), HasSubstr("<b>bad\x1b"));
  EXPECT_THAT(ended.out, Not(HasSubstr("\x1b")));
}

TEST_F(Misbehaving, AFailureThatDoesNotRepeatIsFlakyAndStillFails) {
  const Ended ended = run_as("once", "--cases 8 --model-cases 0 --jobs 1");
  EXPECT_EQ(ended.status, 1);
  EXPECT_EQ(ended.report["findings"][0]["flaky"], true);
}

TEST_F(Misbehaving, ASteadyFaultHidesNoFlakyOneWhetherWaivedOrNot) {
  scratch.write("w.toml", "[[waiver]]\nkind = 'exception'\nreason = 'known'");
  for (const char* waivers : {"", "--waivers w.toml"}) {
    shell("rm -rf crashed raced it*.so");
    const Ended ended =
        run_as("steady-and-once", std::string("--cases 60 --model-cases 0 --jobs 1 ") + waivers);
    std::vector<std::string> flaky;
    for (const auto& finding : ended.report["findings"]) {
      if (finding["flaky"]) flaky.push_back(finding["kind"]);
    }
    EXPECT_THAT(flaky, testing::UnorderedElementsAre("crash", "launch-error")) << ended.out;
  }
}

TEST_F(Misbehaving, ARunWithNoEndStopsOnceItHasGivenUpOnEverything) {
  const Ended ended = run_as("hang", "--time 600 --timeout 0.3 --shrink-budget 0");
  EXPECT_EQ(ended.report["summary"]["failed"], 5);
  EXPECT_LT(ended.report["summary"]["cases"], 100);

  // Cases that the job was holding are dropped too.
  const Ended small = run_as(
      "hang", "--time 600 --timeout 0.3 --shrink-budget 0 --jobs 1 --max-rank 1 --max-extent 5");
  EXPECT_EQ(small.report["summary"]["failed"], 5);
  EXPECT_EQ(small.report["summary"]["skipped"], 0);
}

TEST_F(Misbehaving, ASampledResultThatNothingWroteFails) {
  if (!device().starts_with("emu"))
    GTEST_SKIP() << "only the emulator checks a sampled case's values";
  const std::string file = Installation::here().fixtures / "regressions/roll-grid-overflow.json";
  const Ended ended = shell("MISBEHAVE=not ./wavecheck replay " + shell_word(file) + " --target " +
                            shell_word(MISBEHAVING_MODULE));
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.out, HasSubstr("y[0,1,21913095,97] was never written"));
}

TEST_F(Misbehaving, TwoCausesOfOneSymptomAreTwoFindings) {
  const Ended ended = run_as("two-causes", "--cases 100 --model-cases 0");
  std::vector<std::vector<std::string>> cures;
  for (const auto& finding : ended.report["findings"]) cures.push_back(finding["passes_when"]);
  EXPECT_THAT(cures,
              testing::UnorderedElementsAre(ElementsAre("x is dense"), ElementsAre("x is fp32")))
      << ended.out;
}

}  // namespace
}  // namespace wavecheck
