// The faults command, and what the emulator's checkers look like to a user.
#include "harness/case/target_name.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

class Catalogue : public Program {
 protected:
  void SetUp() override {
    if (!device().starts_with("emu")) GTEST_SKIP() << "the default device has no checkers";
  }

  Ended faults(const std::string& arguments) {
    Ended ended = shell("./wavecheck faults --out out " + arguments);
    ended.report = nlohmann::json::parse(scratch.read("out/faults.json"));
    return ended;
  }
};

// Those in Triton take minutes, and are left to `.ci/run triton`.
TEST_F(Catalogue, EveryFaultIsCaughtEarlyAndEveryControlIsClean) {
  std::string chosen;
  std::size_t count = 0;
  for (const PlantedFault& fault : planted_faults(Installation::here().modules)) {
    if (is_python_target(fault.target())) continue;
    chosen += " --fault " + fault.name;
    ++count;
  }
  const Ended ended = faults("--seed 1 --shrink-budget 0" + chosen);
  ASSERT_EQ(ended.status, 0) << ended.out << ended.err;
  const auto& report = ended.report;
  EXPECT_EQ(report["format"], 1);
  EXPECT_EQ(report["faults"].size(), count);
  EXPECT_GE(report["faults"].size(), 36);
  EXPECT_LE(report["summary"]["median_cases"], 20);
  EXPECT_GT(report["summary"]["caught_conventionally"], 0);
  EXPECT_LT(report["summary"]["caught_conventionally"], report["summary"]["caught"]);
  for (const auto& fault : report["faults"]) {
    SCOPED_TRACE(fault.dump());
    EXPECT_EQ(fault["caught"], true);
    EXPECT_THAT(ended.out, HasSubstr(fault["name"].get<std::string>()));
    EXPECT_TRUE(std::ranges::any_of(report["controls"], [&](const auto& control) {
      return control["op"] == fault["op"] && control["device"] == fault["device"] &&
             control["runtime"] == fault["runtime"] &&
             (control["source"] == "search") == (fault["kind"] == "threshold") &&
             (control["source"] == "oversized") == (fault["kind"] == "oversized") &&
             (control["source"] == "search" || control["cases"] >= fault["cases"]) &&
             control["timed"] == (fault["property"] == "perf");
    }));
  }
}

TEST_F(Catalogue, ItsCountsAreThoseOfARunWhateverTheJobs) {
  const auto entries = [&](const std::string& jobs) {
    nlohmann::json list =
        faults("--seed 3 --fault rope-last-stride --fault rope-expanded-grad --device emu:gfx942 " +
               jobs)
            .report["faults"];
    for (auto& entry : list) entry.erase("seconds");
    return list;
  };
  const nlohmann::json one = entries("--jobs 1");
  EXPECT_EQ(entries("--jobs 2"), one);
  const auto& fault = one.at(1);
  EXPECT_THAT(shell(fault["replay"]).out, HasSubstr("reproduced"));
  const std::string same =
      "--target fault:rope-last-stride --op rope --seed 3 --no-fixtures --device emu:gfx942 "
      "--shrink-budget 0 --oversized-cases 0 --cases ";
  EXPECT_EQ(run(same + fault["cases"].dump()).report["summary"]["failed"], 1);
}

TEST_F(Catalogue, AMissFails) {
  const Ended ended = faults("--seed 1 --fault roll-grid-overflow --cases 2 --device emu:gfx942");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.out, HasSubstr("MISSED"));
  EXPECT_EQ(ended.report["faults"][0]["caught"], false);
  EXPECT_EQ(ended.report["faults"][0]["cases"], 2);
}

TEST_F(Catalogue, AStrayWriteIsMemorysAndNoOtherPropertyMissesIt) {
  const auto found =
      faults("--seed 1 --fault index-merged-axes --device emu:gfx942").report["faults"][0];
  EXPECT_EQ(found["property"], "memory");
  EXPECT_THAT(found["message"].get<std::string>(), HasSubstr("kernels/indexing/"));
  const Ended other = shell(found["replay"].get<std::string>() + " --property reference");
  EXPECT_THAT(other.out, HasSubstr("stray-write: "));
}

TEST_F(Catalogue, ARaceCanBeAllowedInOneKernel) {
  const std::string replay = faults("--seed 1 --fault index-plain-counter --device emu:gfx942")
                                 .report["faults"][0]["first_found"];
  EXPECT_EQ(shell(replay + " --property launch --allow-race '*'").status, 0);
  const Ended elsewhere = shell(replay + " --allow-race 'no such*' --out out");
  EXPECT_THAT(elsewhere.out, HasSubstr("race: "));
  EXPECT_THAT(elsewhere.out, HasSubstr("--allow-race 'no such*'"));
  const auto& finding = elsewhere.report["findings"][0];
  const Ended again = shell(finding["replay"].get<std::string>() + " --allow-race other");
  EXPECT_THAT(again.out, HasSubstr("--allow-race is other, and was no such*"));
}

}  // namespace
}  // namespace wavecheck
