// The batch, bias and perf properties, declared forms and refusals, and how tight the bounds are.
#include <bit>
#include <cmath>

#include "harness/tests/check/properties/host_bench.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

Case attention(const std::string& dtype = "fp32") {
  return case_of(
      "varlen_attention",
      R"("dims":{"lengths_q":[9,0,20,7],"lengths_k":[12,3,20,4],"kv_heads":2,"group":2,"d":8,"spare":1},"types":{"T":")" +
          dtype + "\"}");
}

Case index_put(const std::string& dtype = "fp32") {
  return case_of(
      "index_put_accumulate",
      R"("dims":{"n":[5,40,4],"m":[3,4]},"attributes":{"indexed":[0,2],"targets":7,"negative":1,"index_ones":16,"values_ones":1},"types":{"T":")" +
          dtype + "\"}");
}

Case wide_rope(const std::string& dtype) {
  return case_of(
      "rope",
      R"("dims":{"s":16,"b":2,"h":2,"pairs":8,"rest":0,"spare":0},"types":{"T":")" + dtype + "\"}");
}

/// One unit in the last place of fp32: inside every bound, but not the same bits.
void nudge(Answer& answer) {
  for (double& value : answer.values) value = std::nextafter(static_cast<float>(value), 0.0F);
}

TEST_F(Properties, EveryOperatorPassesBatchWhenItIsRight) {
  target.support.bit_exact = false;
  for (const Operator& op : operators()) {
    int checked = 0;
    for (const Case& subject : run_cases(op, 16)) {
      if (subject.strength != Strength::ordinary || !is_floating(subject.tensors[0].dtype))
        continue;
      const Verdict verdict = check(subject, {"batch"});
      EXPECT_NE(verdict.outcome, Outcome::failed)
          << verdict.message << testing::PrintToString(subject);
      checked += verdict.outcome == Outcome::passed ? 1 : 0;
    }
    EXPECT_GT(checked, 0) << op.signature.name;
  }
}

TEST_F(Properties, BatchSeesANeighboursNanLeak) {
  bool saw_nan = false;
  target.inspect = [&](const Request&, const HostTensors& inputs) {
    saw_nan = std::ranges::any_of(inputs, [](const auto& input) {
      return std::ranges::any_of(input.second.widened(),
                                 [](double value) { return std::isnan(value); });
    });
  };
  spoil(Pass::forward, [&](Answer& answer) {
    if (saw_nan) std::ranges::fill(answer.values, NAN);
  });
  target.support.bit_exact = false;
  for (const Case& subject : {rope(), attention(), index_put()}) {
    EXPECT_EQ(failure(subject, {"batch"}), "batch/batch-dependent") << subject.op;
    EXPECT_THAT(last.message, HasSubstr("neighbours of NaN"));
  }
}

TEST_F(Properties, BatchIsBitExactOnlyForATargetThatSaysSo) {
  target.spoil_answer = [](const Request& request, Answer& answer) {
    if (request.subject.integer("b") > 2) nudge(answer);
  };
  EXPECT_EQ(failure(wide_rope("fp32"), {"batch"}), "batch/batch-dependent");
  EXPECT_THAT(last.message, HasSubstr("reordered and resized"));
  target.support.bit_exact = false;
  EXPECT_EQ(failure(wide_rope("fp32"), {"batch"}), "none");
}

TEST_F(Properties, BiasSeesTruncationThatFitsTheBound) {
  target.support.rounds_each_step = true;
  EXPECT_EQ(check(wide_rope("bf16"), {"bias"}).outcome, Outcome::passed);
  spoil(Pass::forward, [](Answer& y) {
    if (y.dtype != DType::bf16) return;
    for (double& value : y.values)
      value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) &
                                   0xffff0000U);
  });
  EXPECT_EQ(failure(wide_rope("bf16")), "bias/bias");
  EXPECT_THAT(last.message, HasSubstr("towards zero"));
  target.support.rounds_each_step = false;
  const Case rows =
      case_of("index_put_accumulate",
              R"("dims":{"n":[16,40],"m":[32]},"attributes":{"indexed":[0]},"types":{"T":"bf16"})");
  for (const Case& subject : {attention("bf16"), rows})
    EXPECT_EQ(failure(subject, {"bias"}), "bias/bias") << subject.op;
}

TEST_F(Properties, BiasSeesRoundingUpButNotRoundingAtRandom) {
  target.support.rounds_each_step = true;
  const auto round_with = [&](const std::function<double(std::size_t)>& side) {
    spoil(Pass::backward, [=](Answer& dx) {
      for (std::size_t i = 0; i < dx.values.size(); ++i)
        dx.values[i] += side(i) * std::abs(dx.values[i]) * unit_roundoff(DType::f16);
    });
  };
  round_with([](std::size_t i) { return i % 2 == 0 ? 1 : -1; });
  EXPECT_EQ(failure(wide_rope("fp16"), {"bias"}), "none");
  round_with([](std::size_t) { return 1; });
  EXPECT_EQ(failure(wide_rope("fp16"), {"bias"}), "bias/bias");
  EXPECT_THAT(last.message, HasSubstr("upwards"));
}

TEST_F(Properties, BiasTellsOneSharedRoundingFromASteadyLean) {
  target.support.rounds_each_step = true;
  const auto scale_by = [&](const std::function<double(std::uint32_t)>& side) {
    target.spoil_answer = [=](const Request& request, Answer& answer) {
      for (double& value : answer.values)
        value *= 1 + side(request.subject.data_seed) * unit_roundoff(DType::f16);
    };
  };
  const Case few_rows = case_of(
      "rope", R"("dims":{"s":8,"b":1,"h":1,"pairs":64,"rest":0,"spare":0},"types":{"T":"fp16"})");
  scale_by([](std::uint32_t seed) { return seed % 5 == 4 ? -1 : 1; });
  EXPECT_EQ(failure(few_rows, {"bias"}), "none");
  EXPECT_EQ(failure(wide_rope("fp16"), {"bias"}), "bias/bias") << "64 rows need no other draw";
  scale_by([](std::uint32_t) { return 1; });
  EXPECT_EQ(failure(few_rows, {"bias"}), "bias/bias");
}

// The result is moved to just inside its bound, and then scaled by three roundoffs more.
TEST_F(Properties, AResultAFewRoundoffsPastItsBoundIsCaughtForEveryOperatorAndDtype) {
  target.support.options.clear();
  for (const Operator& op : operators()) {
    const std::vector<Case> cases = run_cases(op, 40);
    Case subject = *std::ranges::find_if(cases, [&](const Case& c) {
      return c.strength == Strength::ordinary && work_of(op.signature, c) > 200;
    });
    subject.values = ValueMode::normal;
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
      subject.types["T"] = dtype;
      subject = adapted_to(target.support, op.signature, with_dense_layouts(subject));
      const Bench bench{device, target, {}};
      const Expected expected =
          Trial(bench, op, subject).expected(Pass::forward, op.signature.results[0]);
      for (const double roundoffs : {-1.5, 3.0}) {
        spoil(Pass::forward, [&](Answer& y) {
          for (std::size_t i = 0; y.name == op.signature.results[0].name && i < y.values.size();
               ++i) {
            const double beyond = roundoffs * unit_roundoff(dtype) *
                                  (std::abs(y.values[i]) + expected.tolerance_at(i));
            y.values[i] +=
                std::copysign(std::max(expected.tolerance_at(i) + beyond -
                                           smallest_normal(dtype) * unit_roundoff(dtype) * 2,
                                       0.0),
                              y.values[i]);
          }
        });
        EXPECT_EQ(failure(subject, {"reference"}), roundoffs < 0 ? "none" : "reference/mismatch")
            << op.signature.name << name_of(dtype);
      }
    }
  }
}

// Unlike the test above, this one fails if a bound grows.
TEST_F(Properties, EachResultOfTheSumsIsHeldToFewRoundoffs) {
  const std::vector<std::tuple<Case, std::string, double>> limits{
      {index_put("bf16"), "y", 3},   {index_put("fp16"), "y", 3},   {index_put(), "y", 8},
      {attention("bf16"), "out", 3}, {attention("fp16"), "out", 3}, {attention(), "out", 128},
      {attention(), "lse", 64},      {attention("bf16"), "dq", 3},  {attention("bf16"), "dk", 3},
      {attention("bf16"), "dv", 3},  {attention("fp16"), "dq", 3},  {attention("fp16"), "dk", 3},
      {attention("fp16"), "dv", 3},  {attention(), "dq", 512},      {attention(), "dk", 512},
      {attention(), "dv", 256}};
  for (const auto& limit : limits) {
    target.spoil_answer = [&](const Request&, Answer& answer) {
      if (answer.name != std::get<1>(limit)) return;
      for (double& value : answer.values)
        value *= 1 + std::get<2>(limit) * unit_roundoff(answer.dtype);
    };
    EXPECT_THAT(failure(std::get<0>(limit), {"reference", "gradient"}), HasSubstr("/mismatch"))
        << std::get<1>(limit);
    EXPECT_EQ(last.site, std::get<1>(limit));
  }
}

TEST_F(Properties, TheLogSumExpIsReadInItsDeclaredForm) {
  const auto batched = [](Answer& lse) {
    if (lse.name != "lse") return;
    std::vector<double> padded(4 * 4 * 21, NAN);
    auto next = lse.values.begin();
    for (int head = 0; head < 4; ++head) {
      for (const auto& [sequence, length] : {std::pair{0, 9}, {2, 20}, {3, 7}}) {
        std::copy_n(std::exchange(next, next + length), length,
                    &padded[(sequence * 4 + head) * 21]);
      }
    }
    lse = {"lse", DType::f32, {4, 4, 21}, {84, 21, 1}, padded, ""};
  };
  spoil(Pass::forward, batched);
  EXPECT_EQ(failure(attention(), {"reference"}), "reference/shape");
  EXPECT_THAT(last.message, HasSubstr("declares the packed form"));
  target.support.forms["lse"] = "batched";
  EXPECT_EQ(failure(attention(), {"reference", "memory"}), "none");
  spoil(Pass::forward, [](Answer&) {});
  EXPECT_EQ(failure(attention(), {"reference"}), "reference/shape");
}

TEST_F(Properties, AnIndexOutOfRangeMustBeAClearErrorWithNothingWritten) {
  const auto on_stray = [&](const std::function<void(const Request&)>& react) {
    target.inspect = [=](const Request& request, HostTensors& inputs) {
      react(request);
      for (const char* name : {"index0", "index2"})
        std::ranges::fill(inputs[name].bytes, std::byte{0});
    };
  };
  on_stray([](const Request&) { throw std::out_of_range("index 5 is out of range"); });
  EXPECT_EQ(check(index_put(), {"laws"}).outcome, Outcome::passed);
  on_stray([](const Request&) {});
  EXPECT_EQ(failure(index_put(), {"laws"}), "laws/not-refused");
  on_stray([](const Request&) { throw std::runtime_error("error 719"); });
  EXPECT_EQ(failure(index_put(), {"laws"}), "laws/not-refused");
  on_stray([](const Request& request) {
    std::memset(request.inputs.at("dst").data(), 0, 4);
    throw std::out_of_range("index 5 is out of range");
  });
  EXPECT_EQ(failure(index_put(), {"laws"}), "laws/input-modified");
}

class Cliffs : public Properties {
 protected:
  /// A dense roll against one in `layout`, whose n-th call costs `cost(n)` times as much.
  std::string race(const std::string& layout, const std::function<double(int)>& cost) {
    int calls = 0;
    target.support.has_backward = false;
    target.inspect = [&](const Request& request, const HostTensors&) {
      device.cost = request.subject.tensor("x").layout.is_dense() ? 1 : cost(calls++);
    };
    const std::string keys = R"("dims":{"n":[32,32]},"strength":"timed")";
    Case subject = roll(keys);
    subject.against = {roll(keys + R"(,"tensors":{"x":)" + layout + "}")};
    return failure(subject);
  }
};

TEST_F(Cliffs, StartAtFourTimesEitherWay) {
  const std::string transposed = R"({"order":[1,0]})";
  EXPECT_EQ(race(transposed, [](int) { return 3.9; }), "none");
  EXPECT_EQ(race(transposed, [](int) { return 4.0; }), "perf/cliff");
  EXPECT_THAT(last.message, HasSubstr("the second case costs 4.0 times"));
  EXPECT_EQ(last.rival.size(), 1);
  EXPECT_EQ(race(transposed, [](int) { return 0.2; }), "perf/cliff");
}

TEST_F(Cliffs, AllowForTheTrafficThatALayoutNeeds) {
  const std::string stepped = R"({"axes":[{},{"step":2}]})";
  EXPECT_EQ(race(stepped, [](int) { return 5.0; }), "none");
  EXPECT_EQ(race(stepped, [](int) { return 8.1; }), "perf/cliff");
}

TEST_F(Cliffs, NeedASecondRunToConfirmThem) {
  EXPECT_EQ(race(R"({"offset":1})", [](int call) { return call < 7 ? 50 : 1; }), "none");
  EXPECT_EQ(race(R"({"offset":1})", [](int call) { return call % 7 == 3 ? 1 : 50; }), "none");
}

}  // namespace
}  // namespace wavecheck
