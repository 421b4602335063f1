#include "harness/base/text.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Doctor : public Program {};

TEST_F(Doctor, SaysWhatWorksAndWhyTheRestDoesNot) {
  // One adapter's package is there and broken, which must not touch the others.
  scratch.write("packages/aiter.py", "raise ImportError('undefined symbol')\n");
  const Ended ended = shell("PYTHONPATH=packages ./wavecheck doctor");
  EXPECT_EQ(ended.status, 0) << ended.out << ended.err;
  EXPECT_THAT(ended.out, ContainsRegex(device() + "[:0]* +works [^\n]* GiB free"));
  EXPECT_THAT(ended.out, ContainsRegex("emu:gfx90a +(untried|absent)"));
  EXPECT_THAT(ended.out, ContainsRegex("\n  cpu +works"));
  EXPECT_THAT(ended.out, ContainsRegex("  aiter +BROKEN [^\n]*undefined symbol"));
  EXPECT_THAT(ended.out, ContainsRegex("flash-attn +(absent [^\n]*not installed|loads)"));
  EXPECT_THAT(ended.out, HasSubstr("hip can run on " + device()));
}

TEST_F(Doctor, FailsIfTheRunCouldNotStart) {
  const Ended absent = shell("./wavecheck doctor --device amd:63");
  EXPECT_EQ(absent.status, 3);
  EXPECT_THAT(absent.out, ContainsRegex("amd:63 +absent [^\n]*AMD GPU"));
  EXPECT_EQ(shell("./wavecheck doctor --target missing.py").status, 2);
}

TEST_F(Doctor, SurvivesATargetThatCrashesOrHangsOnImport) {
  scratch.write("crash.py", "import os\nprint('\\x1b[31mlast words')\nos.abort()\n");
  const Ended crashed = shell("./wavecheck doctor --device cpu --target crash.py");
  EXPECT_EQ(crashed.status, 3);
  EXPECT_THAT(crashed.out, ContainsRegex("BROKEN .*SIGABRT.*last words"));
  EXPECT_THAT(crashed.out, Not(HasSubstr("\x1b")));

  scratch.write("hang.py", "import time\ntime.sleep(1000)\n");
  const Ended hung = shell(
      "env -u WAVECHECK_TEST_CLOCK "  // It hangs by the real clock, however fast that goes.
      "./wavecheck doctor --device cpu --target hang.py --warm-timeout 0.2");
  EXPECT_EQ(hung.status, 3);
  EXPECT_THAT(hung.out, ContainsRegex("BROKEN .*no answer"));
}

TEST_F(Doctor, RunsACaseOfAUsersTarget) {
  const Ended ended = shell("MISBEHAVE=no ./wavecheck doctor --device " + device() + " --target " +
                            shell_word(MISBEHAVING_MODULE));
  EXPECT_EQ(ended.status, 0) << ended.out << ended.err;
  EXPECT_THAT(ended.out, ContainsRegex("works .*2 operators, but roll/.* fails with unwritten"));
}

}  // namespace
}  // namespace wavecheck
