// A finding's tensors and picture must show the very elements that its verdict speaks of.
#include "harness/check/evidence/gather.hpp"

#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "harness/case/token.hpp"
#include "harness/check/evidence/error_mapper.hpp"
#include "harness/check/evidence/safetensors.hpp"
#include "harness/tests/check/properties/host_bench.hpp"
#include "harness/tests/support/scratch.hpp"
#include "harness/tests/support/stored_tensors.hpp"

namespace wavecheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

class Gathering : public Properties {
 protected:
  /// Of the failure that `last` holds.
  Evidence gather(const Case& subject, bool calls_target = true) {
    const Bench bench{device, target, {"hip", "host"}};
    Trial trial(bench, operator_named(subject.op), subject);
    return gather_evidence(trial, last, scratch / "kept", calls_target);
  }
  [[nodiscard]] StoredTensors stored() const { return StoredTensors(scratch.read("kept")); }
  static Case small_roll() { return roll(R"("dims":{"n":[3,5]})"); }

  Scratch scratch;
};

TEST_F(Gathering, AMismatchKeepsItsInputsAndBothOutputs) {
  spoil(Pass::forward, [](Answer& y) {
    y.values[12] = NAN;
    y.values[23] += 1;
  });
  const Case subject = stepped_rope();
  ASSERT_EQ(failure(subject), "reference/mismatch");
  const Evidence evidence = gather(subject);
  EXPECT_EQ(evidence.note, "");
  ASSERT_EQ(evidence.maps.size(), 1);
  const ErrorMap& map = evidence.maps[0];
  EXPECT_EQ(map.wrong, 2);
  EXPECT_EQ(map.compared, 120);
  EXPECT_THAT(map.lowest, ElementsAre(0, 0, 0, 2));
  EXPECT_THAT(map.highest, ElementsAre(0, 1, 1, 3));
  ASSERT_EQ(map.rows.size(), 12);
  EXPECT_THAT(std::vector(map.rows.begin(), map.rows.begin() + 4),
              ElementsAre("..........", "..#.......", "...#......", ".........."));
  EXPECT_THAT(last.message, HasSubstr("y[0,0,1,2] is nan, expected " + map.first[0].expected +
                                      " +/- " + map.first[0].bound));

  const StoredTensors file = stored();
  EXPECT_THAT(file.names(), ElementsAre("actual.y", "bound.y", "expected.y", "input.cos",
                                        "input.sin", "input.t", "wrong.y"));
  EXPECT_EQ(file.tensor("input.t", DType::f32),
            make_inputs(operator_named(subject.op).signature, subject).at("t"));
  EXPECT_EQ(file.metadata["strides.input.t"],
            list_text(strides_of(subject.tensors[0].layout, subject.tensors[0].shape)));
  EXPECT_EQ(admit(operator_named(subject.op).signature,
                  decode_token(file.metadata["token"].get<std::string>()).subject),
            subject);
  const std::vector<double> actual = file.tensor("actual.y", DType::f32).widened();
  const std::vector<double> expected = file.tensor("expected.y", DType::f64).widened();
  const std::vector<double> bound = file.tensor("bound.y", DType::f64).widened();
  const std::vector<double> wrong = file.tensor("wrong.y", DType::boolean).widened();
  for (std::size_t i = 0; i < actual.size(); ++i)
    EXPECT_EQ(wrong[i] == 0, std::abs(actual[i] - expected[i]) <= bound[i]) << i;
}

TEST_F(Gathering, TheBackwardPassKeepsItsGradients) {
  spoil(Pass::backward, [](Answer& dx) { dx.values[14] += 1; });
  ASSERT_EQ(failure(small_roll()), "gradient/mismatch");
  EXPECT_THAT(gather(small_roll()).maps.at(0).rows, ElementsAre(".....", ".....", "....#"));
  EXPECT_THAT(stored().names(), ElementsAre("actual.dx", "bound.dx", "expected.dx", "input.grad",
                                            "input.x", "wrong.dx"));
  EXPECT_EQ(stored().metadata["pass"], "backward");
}

TEST_F(Gathering, WithNoOutputTheReferenceIsStillKept) {
  int calls = 0;
  spoil(Pass::forward, [&](Answer&) {
    ++calls;
    throw std::runtime_error("no");
  });
  ASSERT_EQ(failure(small_roll()), "launch/exception");
  for (const bool calls_target : {true, false}) {
    calls = 0;
    EXPECT_THAT(gather(small_roll(), calls_target).note, HasSubstr("no actual output"));
    EXPECT_THAT(stored().names(), ElementsAre("expected.y", "input.x"));
    EXPECT_EQ(calls > 0, calls_target);
  }
}

TEST_F(Gathering, AResultOfTheWrongShapeIsNamed) {
  spoil(Pass::forward, [](Answer& y) { y.shape[0] = 2; });
  ASSERT_EQ(failure(rope(), {"reference"}), "reference/shape");
  const Evidence evidence = gather(rope());
  EXPECT_THAT(evidence.note, HasSubstr("no actual.y: y has shape [2,"));
  EXPECT_THAT(evidence.maps, IsEmpty());
}

TEST_F(Gathering, AFailureThatDoesNotRepeatSaysSo) {
  int calls = 0;
  spoil(Pass::forward, [&](Answer& y) { y.values[0] += calls++ == 0 ? 1 : 0; });
  ASSERT_EQ(failure(rope(), {"reference"}), "reference/mismatch");
  const Evidence evidence = gather(rope());
  EXPECT_THAT(evidence.note, HasSubstr("did not fail"));
  EXPECT_THAT(evidence.maps, IsEmpty());
}

TEST_F(Gathering, ADifferenceWithinTheBoundIsDrawnAgainstTheOtherRun) {
  target.spoil_answer = [&](const Request& request, Answer& y) {
    if (request.inputs.at("t").strides.back() != 1)
      y.values[0] = std::nextafter(static_cast<float>(y.values[0]), 0.0F);
  };
  ASSERT_EQ(failure(stepped_rope(), {"layout"}), "layout/layout-dependent");
  const Evidence evidence = gather(stepped_rope());
  ASSERT_EQ(evidence.maps.size(), 1);
  EXPECT_THAT(last.message, testing::StartsWith(evidence.maps[0].context + ", y[0,0,0,0]"));
  EXPECT_EQ(evidence.maps[0].rows[0], "#.........");
  EXPECT_THAT(stored().names(), IsSupersetOf({"layout.expected.y", "layout.wrong.y"}));
}

TEST_F(Gathering, OfABatchOnlyTheItemIsCompared) {
  target.spoil_answer = [](const Request& request, Answer& y) {
    for (double& value : y.values) value += request.subject.integer("b") == 2 ? 0 : 1;
  };
  ASSERT_EQ(failure(rope(), {"batch"}), "batch/batch-dependent");
  const ErrorMap map = gather(rope()).maps.at(0);
  EXPECT_EQ(std::ranges::count(map.rows, "##########"), 6);
  EXPECT_EQ(std::ranges::count(map.rows, "          "), 6);
}

TEST_F(Gathering, AFullCaseIsPicturedToItsEndAndKeepsNoTensors) {
  const Case subject = roll(R"("dims":{"n":[800,701]},"strength":"full")");
  spoil(Pass::forward, [](Answer& y) {
    for (std::size_t i = 0; i < y.values.size(); i += 701) {
      for (std::size_t column = 0; column < 15; ++column) y.values[i + column] += 1;
    }
  });
  ASSERT_EQ(failure(subject, {"reference"}), "reference/mismatch");
  const Evidence evidence = gather(subject);
  EXPECT_EQ(evidence.file, "");
  EXPECT_THAT(evidence.note, HasSubstr("too large"));
  EXPECT_EQ(evidence.maps.at(0).wrong, 800 * 15);
  EXPECT_EQ(evidence.maps.at(0).rows, std::vector(32, "#x" + std::string(62, '.')));
}

TEST_F(Gathering, WhatPassesTheCapIsNamedAndLeftOut) {
  const Case subject = roll(R"("dims":{"n":[1100,1000]},"types":{"T":"fp64"})");
  last = {.property = "launch", .kind = "crash"};
  EXPECT_THAT(gather(subject, false).note, HasSubstr("at most 16 MiB, and lacks expected.y"));
  EXPECT_THAT(stored().names(), ElementsAre("input.x"));
}

TEST_F(Gathering, EmptyTensorsAreKeptAndATimedCaseKeepsNone) {
  last = {.property = "launch", .kind = "crash"};
  EXPECT_THAT(gather(roll(R"("dims":{"n":[0,5]})"), false).tensors.at(0).values, IsEmpty());
  EXPECT_THAT(stored().tensor("expected.y", DType::f32).shape, ElementsAre(0, 5));
  EXPECT_THAT(gather(roll(R"("dims":{"n":[64,64]},"strength":"timed")")).tensors, IsEmpty());
}

TEST_F(Gathering, AWriteThatFailsIsANoteAndLeavesNoFile) {
  spoil(Pass::forward, [](Answer& y) { y.values[0] += 1; });
  ASSERT_EQ(failure(rope()), "reference/mismatch");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Evidence evidence = gather(rope());
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(evidence.file, "");
  EXPECT_EQ(evidence.note, "The tensors could not be written: File too large.");
  EXPECT_EQ(evidence.maps.size(), 1);
  EXPECT_TRUE(std::filesystem::is_empty(scratch / ""));
}

TEST(Recorder, TellsUnwrittenAndUnconstrainedElementsAndDrawsAScalar) {
  const auto map_of = [](const HostTensor& actual, const Expected& expected) {
    ErrorMapper recorder(/*keeps_parts=*/false);
    Comparison comparison("y", /*signed_zeros=*/true);
    comparison.show_to(&recorder, actual.shape);
    comparison.add(actual, expected);
    EXPECT_THROW(comparison.conclude(), Failure);
    return recorder.take().value().map;
  };
  HostTensor actual(DType::f32, {4}, std::vector<double>{0, -0.0, 7, INFINITY});
  std::fill_n(actual.bytes.begin(), 4, result_poison(Round::first));
  const ErrorMap map = map_of(actual, {{1, 0, NAN, INFINITY}, {0.5, 0, INFINITY, 0}});
  EXPECT_THAT(map.rows, ElementsAre("##~."));
  EXPECT_THAT(map.first, ElementsAre(WrongElement{{0}, "unwritten", "1", "0.5"},
                                     WrongElement{{1}, "-0", "0", ""}));
  EXPECT_THAT(map_of({DType::f32, {}}, {{1}, {0}}).rows, ElementsAre("#"));
}

TEST(Safetensors, EveryDtypeIsAlignedWithNoGap) {
  TensorFile contents{.tensors = {}, .metadata = {{"key", "\"\xff"}}};
  for (const DTypeInfo& info : kDTypes)
    contents.tensors[std::string(info.name)] = {info.dtype, {3}, std::vector<double>{1, 0, 1}};
  const Scratch scratch;
  write_safetensors(contents, scratch / "all");
  const StoredTensors file(scratch.read("all"));
  EXPECT_EQ(file.header_bytes % 8, 0);
  std::size_t total = 0;
  for (const char* name : {"fp8_e4m3fnuz", "fp8_e5m2fnuz"})  // Readers lack them.
    contents.tensors.at(name) = {DType::f16, {3}, std::vector<double>{1, 0, 1}};
  for (const auto& [name, tensor] : contents.tensors) {
    const DType stored = tensor.dtype == DType::c128 ? DType::f64 : tensor.dtype;
    EXPECT_EQ(file.tensor(name, stored).bytes, tensor.bytes) << name;
    EXPECT_EQ(file.header[name]["data_offsets"][0].get<std::size_t>() % size_of(stored), 0) << name;
    total += tensor.bytes.size();
  }
  EXPECT_EQ(file.data.size(), total);
  EXPECT_EQ(file.header["bf16"]["dtype"], "BF16");
}

}  // namespace
}  // namespace wavecheck
