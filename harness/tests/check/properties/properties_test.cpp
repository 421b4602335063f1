// Every property must be able to fail, and to say how.
#include <gmock/gmock.h>

#include <cmath>

#include "harness/check/properties/conventional.hpp"
#include "harness/check/properties/property.hpp"
#include "harness/tests/check/properties/host_bench.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

TEST_F(Properties, AllPassOnARightTarget) {
  const Verdict verdict = check(stepped_rope());
  EXPECT_EQ(verdict.outcome, Outcome::passed) << verdict.message;
  EXPECT_THAT(verdict.properties, testing::SizeIs(properties().size() - 5))
      << "all but bias, capture, devices, fake and perf, which need more";
}

TEST_F(Properties, TheConventionalTestSeesOnlyGrossErrorsOnPlainCases) {
  for (const Operator& op : operators()) {
    const std::vector<Case> cases = conventional_cases(op.signature);
    EXPECT_EQ(cases.size(), 6) << op.signature.name;
    for (const Case& subject : cases) {
      EXPECT_EQ(admit(op.signature, subject), with_dense_layouts(subject));
      EXPECT_GE(work_of(op.signature, subject), 1 << 10);
    }
  }
  const auto outcome = [&](Pass pass, double error) {
    spoil(pass, [=](Answer& answer) { answer.values.back() += error; });
    return check_conventionally({device, target, {}}, operator_named("rope_cached")).outcome;
  };
  EXPECT_EQ(outcome(Pass::forward, 5e-5), Outcome::passed);
  EXPECT_EQ(failure(rope()), "reference/mismatch");
  EXPECT_EQ(outcome(Pass::forward, 1e-3), Outcome::failed);
  EXPECT_EQ(outcome(Pass::backward, 1e-3), Outcome::failed);
}

TEST_F(Properties, AnExceptionFailsTheLaunch) {
  spoil(Pass::forward, [](Answer&) { throw std::runtime_error("stride 12 is bad"); });
  EXPECT_EQ(failure(rope()), "launch/exception");
  EXPECT_EQ(last.site, "stride  is bad");
}

TEST_F(Properties, AFewRoundoffsPastTheBoundAreCaughtInEveryDtype) {
  for (const char* dtype : {"fp32", "fp16", "bf16"}) {
    const Case subject = rope(std::string(R"("types":{"T":")") + dtype + "\"}");
    const double scale = 1 + 6 * unit_roundoff(dtype_named(dtype));
    spoil(Pass::forward, [&](Answer& y) {
      for (std::size_t i = 0; i < y.values.size(); ++i) y.values[i] *= i % 10 < 8 ? scale : 1;
    });
    EXPECT_EQ(failure(subject), "reference/mismatch") << dtype;
  }
}

TEST_F(Properties, ACopiedChannelMustBeExact) {
  spoil(Pass::forward, [](Answer& y) { y.values[19] *= 1 + 2 * unit_roundoff(DType::f32); });
  EXPECT_EQ(failure(rope()), "reference/mismatch");
  EXPECT_THAT(last.message, testing::MatchesRegex(
                                R"(y\[0,0,1,9\] is .*, expected [-.0-9]*; 1 of 120 elements is off)"
                                "\nt\\[0,0,1,4:10\\] is .*"));
}

TEST_F(Properties, ShapeDtypeAndPromisedStridesAreChecked) {
  spoil(Pass::forward, [](Answer& y) { y.shape[0] = 2; });
  EXPECT_EQ(failure(rope(), {"reference"}), "reference/shape");
  spoil(Pass::forward, [](Answer& y) { y.dtype = DType::f64; });
  EXPECT_EQ(failure(rope(), {"reference"}), "reference/dtype");

  const Case transposed = rope(R"("attributes":{"transpose_output_memory":1})");
  spoil(Pass::forward, [](Answer&) {});
  EXPECT_EQ(failure(transposed, {"reference"}), "reference/strides");
  spoil(Pass::forward, [](Answer& y) { y.strides = {20, 60, 10, 1}; });
  EXPECT_EQ(failure(transposed, {"reference"}), "none");
  EXPECT_EQ(failure(rope(), {"reference"}), "none");
}

TEST_F(Properties, AResultIsItsArgumentOnlyWhereTheContractSaysSo) {
  spoil(Pass::forward, [](Answer& y) { y.over = y.over.empty() ? "t" : ""; });
  EXPECT_EQ(failure(rope(), {"reference"}), "reference/aliasing");
  EXPECT_EQ(
      failure(case_of("curope",
                      R"("dims":{"B":1,"N":2,"H":1,"quarter":2},"attributes":{"base":100,"f0":1})"),
              {"reference"}),
      "reference/aliasing");
}

TEST_F(Properties, MemorySeesAWriteToAGuardAGapOrAnInput) {
  poke("", 120);
  EXPECT_EQ(failure(rope()), "memory/stray-write");
  EXPECT_THAT(last.message, HasSubstr("after the end of y was written, at offset 120"));
  poke("", -1);
  EXPECT_EQ(failure(rope()), "memory/stray-write");
  poke("t", 3);
  EXPECT_EQ(failure(stepped_rope()), "memory/stray-write");
  EXPECT_THAT(last.message, HasSubstr("in a gap between the elements of t"));
  poke("t", 24);
  EXPECT_EQ(failure(stepped_rope()), "memory/input-modified");
  EXPECT_THAT(last.message, HasSubstr("t[0,0,1,2] was overwritten"));
}

TEST_F(Properties, MemorySeesOneUnwrittenByte) {
  // The guard after the result tells this run's poison.
  target.spoil_memory = [](const Request&, const DeviceTensor& y) { y.data()[7] = y.data()[15]; };
  EXPECT_EQ(failure(roll(R"("dims":{"n":[3,5]},"types":{"T":"uint8"})")), "memory/unwritten");
  EXPECT_THAT(last.message, HasSubstr("y[1,2] was never written"));
}

TEST_F(Properties, LayoutAndRepeatAreBitExactOnlyForATargetThatSaysSo) {
  const auto nudge = [](Answer& y) {
    y.values[0] = std::nextafter(static_cast<float>(y.values[0]), 0.0F);
  };
  target.spoil_answer = [&](const Request& request, Answer& y) {
    if (request.inputs.at("t").strides.back() != 1) nudge(y);
  };
  EXPECT_EQ(failure(stepped_rope(), {"layout"}), "layout/layout-dependent");
  target.support.bit_exact = false;
  EXPECT_EQ(failure(stepped_rope(), {"layout"}), "none");

  int calls = 0;
  spoil(Pass::forward, [&](Answer& y) {
    if (++calls % 2 == 0) nudge(y);
  });
  EXPECT_EQ(failure(rope(), {"repeat"}), "none");
  target.support.bit_exact = true;
  EXPECT_EQ(failure(rope(), {"repeat"}), "repeat/nondeterministic");
  target.support.bit_exact = false;
  spoil(Pass::forward, [&](Answer& y) { y.values[0] += ++calls; });
  EXPECT_EQ(failure(rope(), {"repeat"}), "repeat/nondeterministic");
}

TEST_F(Properties, ThreeChecksSeeASwappedPairOfGradientElements) {
  spoil(Pass::backward, [](Answer& dx) { std::swap(dx.values[3], dx.values[50]); });
  const Case subject = rope(R"("types":{"T":"bf16"})");
  EXPECT_EQ(failure(subject), "gradient/mismatch");
  EXPECT_EQ(failure(subject, {"finite-difference"}), "finite-difference/mismatch");
  EXPECT_EQ(failure(subject, {"laws"}), "laws/adjoint");
}

TEST_F(Properties, ADifferenceThatRoundingSwampsIsInconclusive) {
  target.support.dtypes = {DType::bf16};
  const Case subject = case_of(
      "rope", R"("dims":{"s":64,"b":2,"h":2,"pairs":16,"rest":0,"spare":0},"types":{"T":"bf16"})");
  EXPECT_EQ(check(subject, {"finite-difference"}).outcome, Outcome::inconclusive);
  target.support.dtypes.reset();
  EXPECT_EQ(check(subject, {"finite-difference"}).outcome, Outcome::passed);
}

TEST_F(Properties, TheInverseLawsFail) {
  spoil(Pass::forward, [](Answer& y) { std::swap(y.values[0], y.values[1]); });
  EXPECT_EQ(failure(roll(R"("dims":{"n":[3,5]})"), {"laws"}), "laws/inverse");
  EXPECT_EQ(
      failure(case_of("curope",
                      R"("dims":{"B":1,"N":2,"H":1,"quarter":2},"attributes":{"base":100,"f0":1})"),
              {"laws"}),
      "laws/inverse");
}

TEST_F(Properties, AFullCaseIsCheckedToItsLastElement) {
  const Case subject = roll(
      R"("dims":{"n":[601,701]},"strength":"full","tensors":{"x":{"order":[1,0],"offset":1}})");
  EXPECT_EQ(check(subject).outcome, Outcome::passed);
  spoil(Pass::backward, [](Answer& dx) { dx.values.back() += 1; });
  EXPECT_EQ(failure(subject), "gradient/mismatch");
  EXPECT_THAT(last.message, HasSubstr("dx[600,700]"));
  EXPECT_THAT(last.message, HasSubstr("1 of 421301"));
}

TEST_F(Properties, ACaseThatCannotRunIsSkippedWithItsReason) {
  device.free = 1000;
  const Verdict large = check(roll(R"("dims":{"n":[301,701]},"strength":"full")"));
  EXPECT_EQ(large.outcome, Outcome::skipped);
  EXPECT_THAT(large.message, HasSubstr("GB of memory"));
  target.support.dtypes = {DType::f16};
  EXPECT_EQ(check(rope()).message, "the target does not support fp32");
}

TEST_F(Properties, AMissingGradientOrOptionSkipsNothing) {
  target.support.has_backward = false;
  const Verdict verdict = check(rope());
  EXPECT_EQ(verdict.outcome, Outcome::passed);
  EXPECT_FALSE(verdict.properties.contains("gradient"));
  EXPECT_EQ(adapted_to(target.support, operator_named("rope_cached").signature,
                       rope(R"("attributes":{"style":1,"reuse_freqs":1})")),
            rope(R"("attributes":{"style":1})"));
}

}  // namespace
}  // namespace wavecheck
