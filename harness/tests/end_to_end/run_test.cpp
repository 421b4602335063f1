#include "harness/base/text.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using Running = Program;

TEST_F(Running, TheDefaultRunPassesOnCasesOfSubstance) {
  const Ended ended = run("--seed 1");
  ASSERT_EQ(ended.status, 0) << ended.out << ended.err;
  EXPECT_EQ(ended.report["findings"].size(), 0);
  EXPECT_EQ(ended.report["summary"]["skipped"], 0);
  ASSERT_GE(ended.report["results"].size(), 8);
  for (const auto& result : ended.report["results"]) {
    SCOPED_TRACE(result.dump());
    const double cases = result["cases"];
    EXPECT_GE(cases, 200);
    EXPECT_LE(result["empty"].get<double>(), 0.1 * cases);
    // A real AMD device does not tell its launches.
    if (!device().starts_with("amd")) {
      EXPECT_GE(result["several_blocks"].get<double>(), 0.2 * cases);
    }
    // These two get sparse cases in place of sampled ones.
    const bool streams =
        result["op"] != "index_put_accumulate" && result["op"] != "varlen_attention";
    EXPECT_GE(result["strengths"].value("sparse", 0), streams ? 10 : 20);
    EXPECT_GE(result["strengths"].value("sampled", 0), streams ? 10 : 0);
    if (result["op"] == "index_put_accumulate") continue;  // It has no backward pass.
    const auto& differences = result["properties"]["finite-difference"];
    EXPECT_GE(differences["cases"].get<double>(), 0.3 * cases);
    EXPECT_GE(differences["passed"].get<double>(), 0.9 * differences["cases"].get<double>());
  }
}

TEST_F(Running, OneJobAndTwoGiveTheSameReport) {
  const auto report = [&](const std::string& more) {
    nlohmann::json json =
        run("--target fault:rope-last-stride --op rope --op curope --cases 30 " + more).report;
    json.erase("seconds");
    json.erase("invocations");
    return json;
  };
  const nlohmann::json one = report("--seed 5 --jobs 1");
  EXPECT_GT(one["summary"]["failed"], 0);
  EXPECT_GT(one["summary"]["passed"], 0);
  EXPECT_EQ(report("--seed 5 --jobs 2"), one);
  EXPECT_NE(report("--seed 6 --jobs 2")["results"][0]["digest"], one["results"][0]["digest"]);
}

TEST_F(Running, AFilterChangesNoCase) {
  const std::string common = "--seed 2 --cases 8 --model-cases 0 --device " + device();
  EXPECT_EQ(run(common + " --op rope").report["results"][0],
            run(common + " --op 'rope' --op curope").report["results"][1]);
}

TEST_F(Running, EachShardGetsEveryOperator) {
  const Ended ended =
      run("--op 'rope_[2t]*' --cases 12 --model-cases 0 --seed 1 --shard 2/2 --device " + device());
  for (const auto& result : ended.report["results"]) EXPECT_GT(result["cases"], 0);
}

TEST_F(Running, AClosedOutputCostsNoReport) {
  const std::string command =
      "./wavecheck run --op rope --cases 2 --model-cases 0 --out out --device " + device();
  EXPECT_EQ(shell(command + " | true").report["summary"]["cases"], 2);
  EXPECT_EQ(shell(command + " <&- >&- 2>&-").status, 0);
}

TEST_F(Running, AnOperatorIsNotHeldToAPropertyItCannotHave) {
  const Ended ended = run(
      "--op 'index*' --op rope --property gradient --cases 3 --model-cases 0 --device " + device());
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.report["results"].size(), 1);
  EXPECT_EQ(run("--op 'index*' --property gradient").status, 3);
}

TEST_F(Running, AnEarlierReportIsKept) {
  const std::string command =
      "./wavecheck run --op rope --cases 1 --model-cases 0 --out out --device " + device();
  const Ended ended = shell(command + " --seed 1 && " + command + " --seed 2");
  EXPECT_EQ(ended.report["seed"], 2);
  EXPECT_THAT(scratch.read("out/earlier-1/report.json"), HasSubstr("\"seed\": 1,"));
}

TEST_F(Running, ATimeLimitEndsItAfterEveryOperatorHasHadACase) {
  const Ended ended = run("--time 0.1 --seed 2");
  EXPECT_EQ(ended.status, 0) << ended.out << ended.err;
  for (const auto& result : ended.report["results"]) EXPECT_GT(result["cases"], result["saved"]);
}

TEST_F(Running, AnInterruptedRunReportsWhatItHas) {
  const Ended ended = shell(
      "./wavecheck run --out out --time 600 2>progress & "
      "until grep -q 'checked [1-9]' progress || ! kill -0 $!; do sleep 0.1; done; "
      // Twice, as `timeout` does. Both are waiting when it goes on.
      "kill -STOP $!; kill -TERM $!; kill -INT $!; kill -CONT $!; wait $!");
  EXPECT_EQ(ended.status, 3);
  EXPECT_THAT(ended.out, HasSubstr("INCOMPLETE  it was interrupted"));
  EXPECT_EQ(ended.report["complete"], false);
  EXPECT_GT(ended.report["summary"]["passed"], 0);
}

TEST_F(Running, NothingCheckedNeverPasses) {
  EXPECT_EQ(run("--op rope --cases 0").status, 3);
  EXPECT_EQ(run("--op roll --target fault:rope-last-stride").status, 3);
  const Ended declined =
      run("--op curope --cases 5 --model-cases 0 --target " + shell_word(MISBEHAVING_MODULE));
  EXPECT_EQ(declined.status, 3);
  EXPECT_THAT(declined.out, HasSubstr("had only 0 of its 5 cases checked"));
}

TEST_F(Running, AWrongCallGetsOneLine) {
  scratch.write("bad/a.json", R"({"format":1,"op":"roll","dims":{"n":[-3]}})");
  scratch.write("typo/a.json", R"({"format":1,"op":"roll","dims":{},"devices":["emu:gfx924"]})");
  scratch.write("text.so", "not a library");
  scratch.write("kernel.cu", "");
  scratch.write("check.py", "");
  const std::vector<std::tuple<std::string, int, std::string>> calls{
      {"runn", 2, "did you mean 'run'"},
      {"", 2, "name a command"},
      {"run --op rol", 2, "did you mean 'roll'"},
      {"run --op roll --op 'x*'", 2, "unknown operator 'x*'"},
      {"run --property gradeint", 2, "did you mean 'gradient'"},
      {"run --target fault:rope-last-strid", 2, "did you mean 'fault:rope-last-stride'"},
      {"run --target none.so", 2, "is not a file"},
      {"run --target text.so", 2, "cannot load the target"},
      {"run --device emu:gfx943", 2, "did you mean 'emu:gfx942'"},
      {"run --device emu:mi300x", 2, "an emulated MI300X is 'emu:gfx942'"},
      {"run --target kernel.cu", 2, "is source code"},
      {"run --target check", 2, "did you mean 'check.py'"},
      {"replay mine/2/0bf067c362fdc89a", 2, "add --target"},
      {"run --device cuda:99", 3, "cuda:99"},
      {"run --device emu:gfx942 --limits gfx942", 2, "--limits is for cuda"},
      {"run --tier nighty", 2, "did you mean 'nightly'"},
      {"run --casse 3", 2, "did you mean '--cases'"},
      {"run --cases -1", 2, "--cases takes a whole number"},
      {"run --jobs 0", 2, "--jobs takes a whole number"},
      {"run --time nan", 2, "--time takes a number"},
      {"run --seed 1 --shard 0/4", 2, "from 1 to 4"},
      {"run --shard 1/4", 2, "needs --seed"},
      {"run --tier release --time 5", 2, "a fixed list"},
      {"run --resume", 2, "needs the run's folder"},
      {"run --waivers none.toml", 2, "none.toml"},
      {"merge a", 2, "needs --out"},
      {"run --out text.so/x", 2, "cannot write to the folder"},
      {"run --saved bad", 2, "bad/a.json:1: 'n' must be at least 0"},
      {"run --saved typo", 2, "typo/a.json:1: unknown device"},
      {"replay bad/a.json", 2, "bad/a.json:1: 'n' must be at least 0"},
      {"replay wc1.AAAA.00000000", 2, "damaged token"},
      {"replay roll/9/0123456789abcdef", 2, "generator version 9"},
      {"replay rol/2/0123456789abcdef", 2, "did you mean 'roll'"},
      {"replay roll/2/0123456789abcdef --device cuda:99", 3, "cannot run here"},
      {"replay nonsense", 2, "is not a seed"},
      {"faults --fault rope-last-strid", 2, "did you mean 'rope-last-stride'"},
      {"faults --cases 0", 2, "--cases takes a whole number"},
      {"list op", 2, "did you mean 'ops'"},
  };
  for (const auto& [arguments, status, words] : calls) {
    const Ended ended = shell("./wavecheck " + arguments);
    EXPECT_EQ(ended.status, status) << arguments;
    EXPECT_THAT(ended.err, HasSubstr(words)) << arguments;
    EXPECT_EQ(std::ranges::count(ended.err + ended.out, '\n'), 1) << arguments << ": " << ended.err;
  }
}

TEST_F(Running, ListsEveryKindOfName) {
  const std::map<std::string, std::string> examples{{"ops", "rope_thd"},
                                                    {"targets", "fault:roll-grid-overflow"},
                                                    {"devices", "emu:gfx1201"},
                                                    {"properties", "finite-difference"},
                                                    {"faults", "rope-last-stride"}};
  for (const auto& [what, name] : examples)
    EXPECT_THAT(shell("./wavecheck list " + what).out, HasSubstr(name + " "));
}

}  // namespace
}  // namespace wavecheck
