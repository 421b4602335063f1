// The checkers that hold a library's call to its tensors and to its caller's stream.
#include <gmock/gmock.h>

#include <set>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/checkers/byte_set.hpp"
#include "harness/emulator/element_map.hpp"
#include "harness/tests/emulator/fixture.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Role = TensorView::Role;
using testing::AllOf;
using testing::HasSubstr;

std::string line_marked(const std::string& mark) {
  return "amd_kernels.hip:" + std::to_string(marked_line(mark));
}

class Calls : public Emulated {
 protected:
  Calls() {
    for (hipStream_t* stream : {&caller, &side})
      EXPECT_EQ(hipStreamCreateWithFlags(stream, hipStreamNonBlocking), hipSuccess);
    EXPECT_EQ(hipEventCreate(&event), hipSuccess);
  }
  ~Calls() override {
    EXPECT_EQ(hipStreamDestroy(caller), hipSuccess);
    EXPECT_EQ(hipStreamDestroy(side), hipSuccess);
    EXPECT_EQ(hipEventDestroy(event), hipSuccess);
  }

  /// Starts a call with the input x and the output y. Each is [2,3] with rows 4 apart, and has one
  /// int before it and two after.
  void begin() {
    for (const auto& [array, name, role] :
         {std::tuple(&x, "x", Role::kInput), std::tuple(&y, "y", Role::kOutput)}) {
      label_allocation(array->data(), name);
      describe_allocation(array->data(), {role, sizeof(int), sizeof(int), {2, 3}, {4, 1}});
    }
    begin_call(caller);
  }

  /// Ends the call. The kind and the message of its finding, or nothing.
  static std::string end() {
    end_call();
    static_cast<void>(hipDeviceSynchronize());
    const std::optional<Diagnostic> found = take_diagnostic();
    reset();
    return found ? found->kind + ": " + found->message() : "";
  }

  /// Copies `count` ints, a byte a lane.
  static void copy(hipStream_t stream, int* to, const int* from, int count = 1) {
    launch(copy_bytes, {1, 64, 0, stream}, reinterpret_cast<char*>(to),
           reinterpret_cast<const char*>(from), 0, count * std::int64_t{sizeof(int)});
  }

  void order(hipStream_t first, hipStream_t then) const {
    EXPECT_EQ(hipEventRecord(event, first), hipSuccess);
    EXPECT_EQ(hipStreamWaitEvent(then, event, 0), hipSuccess);
  }

  hipStream_t caller = nullptr;
  hipStream_t side = nullptr;
  hipEvent_t event = nullptr;
  DeviceArray<int> x{iota(10)};
  DeviceArray<int> y{iota(10)};
  DeviceArray<int> own{iota(2)};  ///< The library's own memory.
  int* x0 = x.data() + 1;
  int* y0 = y.data() + 1;
};

TEST(ElementMap, AgreesWithAListOfTheElements) {
  for (const auto& [shape, strides] :
       std::vector<std::pair<std::vector<std::int64_t>, std::vector<std::int64_t>>>{
           {{2, 3}, {3, 1}},
           {{2, 3}, {1, 2}},
           {{2, 3}, {8, 2}},
           {{2, 3}, {3, 2}},
           {{2, 3}, {0, 2}},
           {{3, 3}, {1, 1}},
           {{1, 3}, {7, 1}},
           {{0, 3}, {3, 1}}}) {
    const ElementMap map({Role::kOutput, 4, 2, shape, strides});
    std::map<std::int64_t, std::set<std::string>> names;
    for (std::int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      const std::int64_t at = 4 + (2 * ((i / 3 * strides[0]) + (i % 3 * strides[1])));
      names[at + 1].insert("t[" + std::to_string(i / 3) + "," + std::to_string(i % 3) + "]");
      names[at] = names[at + 1];
    }
    for (std::int64_t begin = 0; begin < 40; ++begin) {
      std::int64_t stray = begin;
      while (names.contains(stray)) ++stray;
      EXPECT_EQ(map.first_stray(begin, stray), std::nullopt);
      EXPECT_EQ(map.first_stray(begin, stray + 3), stray);
      if (stray > begin) {
        EXPECT_THAT(names[begin], testing::Contains(map.place("t", begin)));
      }
    }
  }
}

TEST_F(Calls, ElementsMayBeWrittenAndGapsRead) {
  begin();
  copy(caller, y0, x0, 3);
  copy(caller, y0 + 4, x0 + 4, 3);
  copy(caller, own.data(), x0 + 3);
  EXPECT_EQ(end(), "");
}

TEST_F(Calls, AWriteToAGapIsNamedAtItsLine) {
  begin();
  copy(caller, y0, x0, 4);
  EXPECT_EQ(end(),
            "stray-write: write of 1 byte outside the elements of y, in copy_bytes at "
            "harness/tests/emulator/" +
                line_marked("copy") +
                ", block (0,0,0) wave 0 lane 12; the place is in a gap of y, 3 elements from its "
                "first");
  begin();
  EXPECT_EQ(hipMemsetAsync(y0, 0, 7 * sizeof(int), caller), hipSuccess);
  EXPECT_THAT(end(), AllOf(HasSubstr("stray-write"), HasSubstr("a fill"), HasSubstr("a gap of y")));
}

TEST_F(Calls, AWriteToAnInputCountsThoughItChangesNothing) {
  begin();
  copy(caller, x0 + 6, x0 + 6);
  EXPECT_THAT(end(), AllOf(HasSubstr("input-modified"), HasSubstr(line_marked("copy")),
                           HasSubstr("x[1,2]")));
}

TEST_F(Calls, TheAllocationAroundAViewIsOutOfBounds) {
  begin();
  launch(dropped_reads, {.stream = caller}, x0 - 1);
  EXPECT_THAT(end(), AllOf(HasSubstr("out-of-bounds"), HasSubstr(line_marked("dropped")),
                           HasSubstr("1 element before the start of x")));
  begin();
  launch(dropped_reads, {.stream = caller}, x0 + 4);
  EXPECT_THAT(end(), AllOf(HasSubstr("out-of-bounds"), HasSubstr("1 element past the end of x")));
  begin();
  copy(caller, y0 + 8, x0);
  EXPECT_THAT(end(), AllOf(HasSubstr("stray-write"), HasSubstr("2 elements past the end of y")));
  begin();
  launch(read_at, {.stream = caller}, x0, 106, y0);
  EXPECT_THAT(end(),
              AllOf(HasSubstr("which has 40 bytes"), HasSubstr("100 elements past the end")));
}

TEST_F(Calls, WorkThatDoesNotWaitForTheCallerIsOnTheWrongStream) {
  for (hipStream_t stream : {hipStream_t{}, side}) {
    begin();
    copy(stream, y0, x0 + 5);
    // Waiting afterwards makes the values right here, and mends nothing.
    static_cast<void>(hipDeviceSynchronize());
    EXPECT_THAT(end(), AllOf(HasSubstr("wrong-stream"), HasSubstr("does not wait for the caller's"),
                             HasSubstr(line_marked("copy")), HasSubstr("x[1,1]")));
  }
  begin();
  EXPECT_EQ(hipMemsetAsync(y0, 0, sizeof(int), nullptr), hipSuccess);
  EXPECT_THAT(end(), HasSubstr("wrong-stream: write of 4 bytes of y by a fill on the null stream"));
  begin();
  int value = 0;
  EXPECT_NE(hipMemcpy(&value, x0, sizeof value, hipMemcpyDeviceToHost), hipSuccess);
  EXPECT_THAT(end(), HasSubstr("wrong-stream: read of 4 bytes of x by a copy on the null stream"));
}

TEST_F(Calls, WorkThatIsNotJoinedIsOnTheWrongStream) {
  begin();
  order(caller, side);
  order(side, caller);  // Too soon.
  copy(side, y0, x0);
  EXPECT_THAT(end(), AllOf(HasSubstr("wrong-stream"), HasSubstr("stream does not wait for")));
}

TEST_F(Calls, WhatAHarnessWaitsForOrdersNothing) {
  begin();
  {
    const OutsideCall outside;
    EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  }
  copy(nullptr, y0, x0);
  EXPECT_THAT(end(), HasSubstr("does not wait for the caller's"));
}

TEST_F(Calls, ForkingAndJoiningIsLegal) {
  begin();
  order(caller, side);
  copy(side, y0, x0);
  copy(caller, y0 + 1, x0);
  order(side, caller);
  copy(caller, y0 + 2, y0);
  EXPECT_EQ(end(), "");

  begin();
  EXPECT_EQ(hipStreamSynchronize(caller), hipSuccess);
  copy(nullptr, y0, x0);
  EXPECT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
  EXPECT_EQ(end(), "");

  begin();
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  copy(side, y0, x0);
  EXPECT_EQ(hipEventRecord(event, side), hipSuccess);
  EXPECT_EQ(hipEventSynchronize(event), hipSuccess);
  EXPECT_EQ(end(), "");

  begin();
  EXPECT_EQ(hipMemset(own.data(), 0, sizeof(int)), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
  copy(caller, y0, own.data());
  EXPECT_EQ(end(), "");
}

TEST_F(Calls, AFillWaitsOnlyForMemoryThatTheHostCanRead) {
  begin();
  EXPECT_EQ(hipMemset(own.data(), 0, sizeof(int)), hipSuccess);
  copy(caller, y0, own.data());
  EXPECT_THAT(end(), AllOf(HasSubstr("wrong-stream"), HasSubstr("a fill")));

  int* managed = nullptr;
  ASSERT_EQ(hipMallocManaged(&managed, sizeof(int)), hipSuccess);
  EXPECT_EQ(hipMemset(managed, 1, sizeof(int)), hipSuccess);
  EXPECT_EQ(*managed, 0x01010101);
  EXPECT_EQ(hipFree(managed), hipSuccess);
}

TEST(ByteSet, FindsTheFirstByteAcrossWordsPagesAndLongRuns) {
  constexpr std::uint64_t kFar = std::uint64_t{1} << 36;
  ByteSet bytes;
  bytes.add(60, 200);
  bytes.add(32766, 32770);
  bytes.add(kFar, 2 * kFar);
  EXPECT_EQ(bytes.first_in(0, 60), std::nullopt);
  EXPECT_EQ(bytes.first_in(0, 2 * kFar), 60U);
  EXPECT_EQ(bytes.first_in(199, 300), 199U);
  EXPECT_EQ(bytes.first_in(200, 32766), std::nullopt);
  EXPECT_EQ(bytes.first_in(32769, 2 * kFar), 32769U);
  EXPECT_EQ(bytes.first_in(32770, kFar), std::nullopt);
  EXPECT_EQ(bytes.first_in(32770, kFar + 1), kFar);
  EXPECT_EQ(bytes.first_in(2 * kFar, 3 * kFar), std::nullopt);
}

TEST_F(Calls, UnorderedStreamsMayNotShareBytes) {
  begin();
  order(caller, side);
  copy(side, y0, x0, 2);
  copy(caller, y0 + 1, x0, 2);
  order(side, caller);
  EXPECT_THAT(end(), AllOf(HasSubstr("another stream's write of it by copy_bytes at "),
                           HasSubstr("y[0,1]")));
  begin();
  EXPECT_EQ(hipMemsetAsync(own.data(), 0, sizeof(int), nullptr), hipSuccess);
  copy(caller, y0, own.data());
  EXPECT_THAT(end(), HasSubstr("another stream's write of it by a fill"));
}

TEST_F(Calls, ConcurrentCallsMayNotShareAWorkspace) {
  const auto second_call = [&](bool concurrent, int* workspace, bool waits) {
    begin();
    copy(caller, own.data(), x0);
    EXPECT_EQ(hipEventRecord(event, caller), hipSuccess);
    EXPECT_EQ(end(), "");
    begin_call(side, concurrent);
    if (waits) {
      EXPECT_EQ(hipStreamWaitEvent(side, event, 0), hipSuccess);
    }
    copy(side, workspace, x0);
    return end();
  };
  EXPECT_THAT(second_call(true, own.data(), false), HasSubstr("in an earlier call"));
  EXPECT_EQ(second_call(false, own.data(), false), "");
  EXPECT_EQ(second_call(true, own.data() + 1, false), "");
  EXPECT_EQ(second_call(true, own.data(), true), "");
}

TEST_F(Calls, AConcurrentCallMayReadATableThatTheFirstFilled) {
  begin();
  copy(caller, own.data(), x0);
  EXPECT_EQ(end(), "");
  begin_call(side, /*concurrent=*/true);
  copy(side, y0, own.data());
  EXPECT_EQ(end(), "");
}

TEST_F(Calls, AFreeOnAnotherStreamComesTooSoon) {
  begin();
  void* scratch = nullptr;
  ASSERT_EQ(hipMallocAsync(&scratch, 4 * sizeof(int), caller), hipSuccess);
  launch(dropped_reads, {.stream = caller}, static_cast<int*>(scratch));
  EXPECT_EQ(hipFreeAsync(scratch, side), hipSuccess);
  EXPECT_THAT(end(), AllOf(HasSubstr("use-after-free"), HasSubstr(line_marked("dropped"))));
}

}  // namespace
}  // namespace wavecheck::emulator::tests
