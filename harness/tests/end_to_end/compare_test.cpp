#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

using CompareCommand = Program;

TEST_F(CompareCommand, APlantedFaultIsNewOneWayAndFixedTheOther) {
  const std::string run =
      "./wavecheck run --op rope_cached --seed 1 --cases 4 --model-cases 0 --no-fixtures "
      "--shrink-budget 5 --jobs "
      "1" +
      amd_like();
  ASSERT_EQ(shell(run + "--out old").status, 0);
  ASSERT_EQ(shell(run + "--out new --target fault:rope-expanded-grad").status, 1);

  const Ended worse = shell("./wavecheck compare old new");
  EXPECT_EQ(worse.status, 1);
  EXPECT_THAT(worse.out, HasSubstr("--target: hip -> fault:rope-expanded-grad\n  target for "));
  EXPECT_THAT(worse.out, HasSubstr("NEW rope_cached  gradient"));
  EXPECT_THAT(scratch.read("new/compare.md"), HasSubstr("## Test result\n\n**REGRESSION**"));
  const std::size_t replay = worse.out.find("./wavecheck replay");
  EXPECT_EQ(shell(worse.out.substr(replay, worse.out.find('\n', replay) - replay)).status, 1);

  // Where its own file cannot be written, the verdict stands. One that was asked for must be.
  const Ended better = shell("mkdir old/compare.md && ./wavecheck compare new old");
  EXPECT_EQ(better.status, 0);
  EXPECT_THAT(better.out, HasSubstr("FIXED rope_cached  gradient"));
  EXPECT_THAT(better.err, HasSubstr("cannot write old/compare.md"));
  EXPECT_EQ(shell("./wavecheck compare new old --out absent/result.md").status, 2);

  EXPECT_EQ(shell("./wavecheck compare old absent").status, 2);
  const Ended cut = shell("sed -i '$d' new/journal.jsonl && ./wavecheck compare old new");
  EXPECT_EQ(cut.status, 3);
  EXPECT_THAT(cut.err, HasSubstr("new is incomplete"));
}

}  // namespace
}  // namespace wavecheck
