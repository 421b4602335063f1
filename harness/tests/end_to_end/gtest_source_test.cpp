// harness/tests/python/test_cpp_operators.py compiles and runs such a source.
#include "harness/runner/gtest_source.hpp"

#include <gmock/gmock.h>

namespace wavecheck {
namespace {

using testing::HasSubstr;

TEST(GtestSource, KeepsTextInsideItsLiteralOrItsComment) {
  SavedCase saved;
  saved.subject.op = "my.op) {";
  saved.setup = {"hip", "emu:gfx942"};
  saved.property = "launch";
  saved.kind = "exception)case";  // The case file's own quote comes next.
  const std::string source =
      gtest_source(saved, "one\r\n#error two ?\?/ \\ ", {"--allow-race", "a\"\\\n7"});
  EXPECT_THAT(source,
              HasSubstr("// exception)case: one  #error two ??\nTEST(RegressionMyOp, Passes"));
  EXPECT_THAT(source, HasSubstr("R\"case1({"));
  EXPECT_THAT(source, HasSubstr(R"("a\"\\\0127")"));
}

}  // namespace
}  // namespace wavecheck
