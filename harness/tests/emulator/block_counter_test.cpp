#include "harness/emulator/block_counter.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "harness/tests/emulator/counted_kernels.hpp"
#include "harness/tests/emulator/fixture.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Lines = std::set<unsigned>;

Lines marked(const std::string& mark) {
  const Lines lines = marked_lines("counted_kernels.hip", mark);
  EXPECT_FALSE(lines.empty()) << mark;
  return lines;
}

template <typename... Rest>
void run(void (*kernel)(int*, Rest...), unsigned threads, const Ints& values, Rest... rest) {
  const DeviceArray<int> data(values);
  launch(kernel, {.block = threads}, data.data(), rest...);
  EXPECT_EQ(outcome().kind, "");
}

class BlockCounting : public Emulated {
 protected:
  const SourceFunction& function(const std::string& name) {
    const auto found = std::ranges::find(functions, name, &SourceFunction::name);
    if (found == functions.end()) throw std::out_of_range("no function is called " + name);
    return *found;
  }

  /// The lines of a function's blocks that nothing has reached so far.
  Lines unreached(const std::string& name) {
    for (const BlockId id : counter.take_news().reached) EXPECT_TRUE(reached.insert(id).second);
    Lines lines;
    for (const SourceBlock& block : function(name).blocks) {
      if (!reached.contains(block.id)) lines.insert(block.lines.begin(), block.lines.end());
    }
    return lines;
  }

  BlockCounter counter;
  std::vector<SourceFunction> functions = counter.take_news().functions;
  std::set<BlockId> reached;
};

TEST_F(BlockCounting, AnArmIsReachedOnceALaneTakesIt) {
  EXPECT_EQ(function("by_sign").blocks.size(), 3);
  run(by_sign, 3, {1, 2, 3});
  EXPECT_EQ(unreached("by_sign"), marked("negative"));
  run(by_sign, 3, {1, -2, 3});
  EXPECT_EQ(unreached("by_sign"), Lines());
}

TEST_F(BlockCounting, AnArmThatOnlyReturnsIsABlock) {
  run(leave_early, 4, Ints(4), 4);
  EXPECT_EQ(unreached("leave_early"), marked("leaves"));
  run(leave_early, 4, Ints(4), 3);
  EXPECT_EQ(unreached("leave_early"), Lines());
}

TEST_F(BlockCounting, InlinedAndUnrolledCopiesAreOneBlock) {
  EXPECT_EQ(std::ranges::count(functions, "clamped", &SourceFunction::name), 1);
  EXPECT_FALSE(function("clamped").is_kernel);
  run(clamp_first, 1, {1});
  EXPECT_EQ(unreached("clamped"), marked("clamps"));
  run(clamp_four, 1, {1, 2, 30, 4});
  EXPECT_EQ(unreached("clamped"), Lines());
  EXPECT_EQ(unreached("clamp_four"), Lines());
}

TEST_F(BlockCounting, AnInstanceThatIsNeverLaunchedIsUnreached) {
  run(twice<int>, 1, {1});
  EXPECT_EQ(unreached("twice<int>"), Lines());
  EXPECT_TRUE(function("twice<float>").is_kernel);
  EXPECT_TRUE(unreached("twice<float>").contains(function("twice<float>").line));
}

TEST_F(BlockCounting, TrapsAndSystemHeadersHaveNoBlocks) {
  for (const unsigned line : marked("doomed")) EXPECT_FALSE(unreached("guarded").contains(line));
  run(guarded, 1, {0, 0, 0, 0});
  EXPECT_EQ(unreached("guarded"), Lines());
  EXPECT_EQ(std::ranges::count(functions, "give_up", &SourceFunction::name), 0);
  for (const SourceFunction& each : functions)
    EXPECT_EQ(each.file, "harness/tests/emulator/counted_kernels.hip") << each.name;
}

TEST_F(BlockCounting, WhatFollowsAFaultIsNotReached) {
  const DeviceArray<int> data(Ints{1, 20});
  launch(trap_before_barrier, {}, data.data());
  EXPECT_EQ(outcome().kind, "trap");
  EXPECT_TRUE(unreached("clamped").contains(function("clamped").line));
  EXPECT_FALSE(unreached("trap_before_barrier").contains(function("trap_before_barrier").line));
}

TEST_F(BlockCounting, WhatIsForgottenCanBeReachedAgain) {
  run(by_sign, 2, {1, -1});
  counter.forget();
  EXPECT_TRUE(counter.take_news().empty());
  run(by_sign, 1, {-1});
  EXPECT_EQ(unreached("by_sign"), marked("positive"));
}

void count_too_late() {
  run(by_sign, 1, {1});
  try {
    const BlockCounter counter;
  } catch (const std::logic_error&) {
    std::_Exit(7);
  }
}

TEST(BlockCounter, RefusesToStartAfterALaunch) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, in which no counter has been.
  EXPECT_EXIT(count_too_late(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace wavecheck::emulator::tests
