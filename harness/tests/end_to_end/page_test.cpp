// A run's folder holds its page, and each finding's tensors.
#include "harness/tests/end_to_end/program.hpp"
#include "harness/tests/support/stored_tensors.hpp"

namespace wavecheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Pages : public Program {
 protected:
  Ended run_as(const std::string& how, const std::string& property) {
    std::filesystem::copy_file(MISBEHAVING_MODULE, scratch / "<i>.so");
    return shell("MISBEHAVE=" + how + " ./wavecheck run --target '<i>.so' --op roll --property " +
                 property +
                 " --no-fixtures --seed 1 --cases 4 --model-cases 0 --jobs 1 --out out --device " +
                 device());
  }
  StoredTensors tensors_of(const nlohmann::json& finding) {
    return StoredTensors(scratch.read("out/" + finding["evidence"]["file"].get<std::string>()));
  }
};

TEST_F(Pages, AWrongResultIsKeptAndDrawn) {
  const Ended ended = run_as("", "reference");
  ASSERT_EQ(ended.status, 1) << ended.err;
  const nlohmann::json& finding = ended.report["findings"][0];
  const StoredTensors tensors = tensors_of(finding);
  EXPECT_THAT(tensors.names(), ElementsAre("actual.y", "expected.y", "input.x", "wrong.y"));
  EXPECT_EQ(finding["evidence"]["maps"][0]["first"][0]["actual"], "unwritten");
  const std::string page = scratch.read("out/report.html");
  EXPECT_THAT(page, HasSubstr(finding["token"].get<std::string>()));
  EXPECT_THAT(page, HasSubstr(R"(<path class="all")"));
  EXPECT_THAT(shell("MISBEHAVE= ./wavecheck replay --target '<i>.so' " +
                    tensors.metadata["token"].get<std::string>())
                  .out,
              HasSubstr("reproduced"));
}

TEST_F(Pages, ACrashKeepsItsInputsAndMarkupStaysText) {
  const Ended ended = run_as("crash", "launch");
  ASSERT_EQ(ended.status, 1) << ended.err;
  EXPECT_THAT(tensors_of(ended.report["findings"][0]).names(),
              ElementsAre("expected.y", "input.x"));
  const std::string page = scratch.read("out/report.html");
  EXPECT_THAT(page, HasSubstr("no actual output"));
  EXPECT_THAT(page, HasSubstr("&lt;i&gt;.so"));
  EXPECT_THAT(page, Not(HasSubstr("<i>")));
  EXPECT_THAT(page, HasSubstr("about to \\x1b[31mfall over"));
}

}  // namespace
}  // namespace wavecheck
