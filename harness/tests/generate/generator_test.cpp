#include <gmock/gmock.h>

#include <set>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/case/data.hpp"
#include "harness/case/token.hpp"
#include "harness/generate/shrink.hpp"
#include "harness/tests/support/cases.hpp"
#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

using testing::IsSupersetOf;

constexpr std::int64_t k2To31 = std::int64_t{1} << 31;
constexpr std::int64_t k2To32 = std::int64_t{1} << 32;

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const Operator& op : operators()) names.push_back(op.signature.name);
  return names;
}

/// The operators register in other files, so they are looped over and not made test parameters.
template <typename Body>
void for_each_operator(Body body) {
  ASSERT_THAT(operator_names(),
              IsSupersetOf({"roll", "rope", "rope_cached", "rope_thd", "rope_2d", "curope"}));
  for (const Operator& op : operators()) {
    SCOPED_TRACE(op.signature.name);
    body(op);
  }
}

// If this fails, seeds have changed their meaning: raise kGeneratorVersion, then these digests.
TEST(Generator, GivesTheSameCasesAsEver) {
  const std::map<std::string, std::uint64_t> digests{{"index_put_accumulate", 0x7bdffdf3e40f10f4U},
                                                     {"varlen_attention", 0xf6c4d7dedce23de9U},
                                                     {"curope", 0xc8bccf28dc76fb98U},
                                                     {"roll", 0x0a42800ad6324429U},
                                                     {"rope", 0x8840849f052dbf8cU},
                                                     {"rope_2d", 0x49d31b5d4d07c60aU},
                                                     {"rope_cached", 0xda69c19efa672650U},
                                                     {"rope_thd", 0xfba3d931cdc36c28U}};
  EXPECT_EQ(kGeneratorVersion, 2);
  for_each_operator([&](const Operator& op) {
    std::uint64_t digest = 0;
    for (const Case& subject : run_cases(op, 200))
      digest = mix(digest, hash_text(json_text(to_json(subject))));
    EXPECT_EQ(digest, digests.at(op.signature.name));
  });
}

// If this fails, stored cases have changed their meaning. Mend the code, not the digest.
TEST(Data, IsTheSameAsEver) {
  std::uint64_t digest = 0;
  const auto add = [&](const std::string& op, const std::string& keys,
                       const std::vector<std::string>& dtypes) {
    for (const std::string& dtype : dtypes) {
      for (const std::string mode : {"normal", "integers", "wide", "nonfinite"}) {
        Case subject = case_of(op, keys + R"(,"data_seed":5)");
        subject.values = static_cast<ValueMode>(index_of_name("mode", mode, value_mode_names()));
        subject.types["T"] = dtype_named(dtype);
        const Signature& signature = operator_named(op).signature;
        for (const auto& [name, tensor] : make_inputs(signature, settle(signature, subject))) {
          digest = mix(digest, hash_text({reinterpret_cast<const char*>(tensor.bytes.data()),
                                          tensor.bytes.size()}));
        }
      }
    }
  };
  add("roll", R"("dims":{"n":[9,11]},"attributes":{"dims":[],"shifts":[0]})",
      {"fp32", "fp16", "bf16", "fp64", "uint8", "int64", "complex128"});
  add("rope_thd", R"("dims":{"lengths":[9,0,5],"h":1,"pairs":3,"rest":1,"spare":0})", {"fp32"});
  add("rope_cached", R"("dims":{"s":9,"b":1,"h":1,"pairs":3,"rest":1,"spare":0})", {"fp16"});
  add("curope", R"("dims":{"B":2,"N":9,"H":1,"quarter":1},"attributes":{"base":100,"f0":1})",
      {"bf16"});
  EXPECT_EQ(digest, 0x1a949c6cce4b3cf8U);
  // Several batches of elements, in each of several rows.
  add("roll", R"("dims":{"n":[3,5,7,61]},"attributes":{"dims":[],"shifts":[0]})",
      {"fp32", "fp16", "bf16", "uint8", "complex128"});
  EXPECT_EQ(digest, 0x89fe0cfbad0104a0U);
}

/// 4,000 elements of a tensor that no built-in operator has.
std::vector<double> elements_of(DType dtype, Fill fill, ValueMode mode) {
  Case subject = case_of("roll", R"("dims":{"n":[2000,2]},"attributes":{"dims":[],"shifts":[0]})");
  subject.values = mode;
  subject.tensors.front().dtype = dtype;
  TensorParameter x = operator_named("roll").signature.tensor("x");
  x.fill = fill;
  return TensorData(subject, x).whole().widened();
}

TEST(Data, AboutHalfOfAMaskIsTrueInEveryMode) {
  for (const ValueMode mode :
       {ValueMode::normal, ValueMode::integers, ValueMode::wide, ValueMode::nonfinite}) {
    const auto set = std::ranges::count(elements_of(DType::boolean, Fill::data, mode), 1.0);
    EXPECT_THAT(set, testing::AllOf(testing::Gt(1700), testing::Lt(2300)));
  }
}

TEST(Data, ADtypeTakesNoValuesThatItLacks) {
  EXPECT_EQ(elements_of(DType::boolean, Fill::data, ValueMode::wide),
            elements_of(DType::boolean, Fill::data, ValueMode::normal));
  EXPECT_EQ(elements_of(DType::i64, Fill::angle, ValueMode::nonfinite),
            elements_of(DType::i64, Fill::angle, ValueMode::normal));
}

TEST(Data, IndicesAreTheSameAsEver) {
  const auto indices = [](const std::string& attributes) {
    const Case subject =
        case_of("index_put_accumulate",
                R"("dims":{"n":[6],"m":[6]},"attributes":{"indexed":[0],)" + attributes + "}");
    return make_inputs(operator_named(subject.op).signature, subject).at("index0").widened();
  };
  EXPECT_THAT(indices(R"("targets":0)"), testing::ElementsAre(3, 2, 1, 0, 5, 4));
  EXPECT_THAT(indices(R"("targets":2,"negative":1)"), testing::ElementsAre(-4, -3, 3, 3, -4, 2));
}

TEST(Data, StaysPutWhenTheShapeShrinksAndRepeatsAlongAnExpandedAxis) {
  const auto x = [](const std::string& keys) {
    const Case subject = case_of("roll", R"("attributes":{"dims":[],"shifts":[0]},)" + keys);
    return make_inputs(operator_named("roll").signature, subject).at("x").widened();
  };
  const auto wide = x(R"("dims":{"n":[2,3]})");
  EXPECT_EQ(std::set(wide.begin(), wide.end()).size(), 6);
  EXPECT_THAT(x(R"("dims":{"n":[2,2]})"), testing::ElementsAre(wide[0], wide[1], wide[3], wide[4]));
  EXPECT_THAT(x(R"("dims":{"n":[2,2]},"tensors":{"x":{"axes":[{"expanded":true},{}]}})"),
              testing::ElementsAre(wide[0], wide[1], wide[0], wide[1]));
}

TEST(Data, OffsetsStartAtZeroAndEndAtTheTokenCount) {
  const Case subject =
      case_of("rope_thd", R"("dims":{"lengths":[3,0,4],"h":1,"pairs":1,"rest":0,"spare":0})");
  EXPECT_THAT(make_inputs(operator_named("rope_thd").signature, subject).at("cu_seqlens").widened(),
              testing::ElementsAre(0, 3, 3, 7));
}

TEST(Generator, StaysInsideTheContractAndItsCasesSurviveAToken) {
  for_each_operator([](const Operator& op) {
    for (const Tier tier : {Tier::quick, Tier::nightly}) {
      for (const Case& subject : run_cases(op, 300, tier)) {
        ASSERT_EQ(admit(op.signature, decode_token(encode_token({subject})).subject), subject);
      }
    }
  });
}

TEST(Generator, GivesEachTensorEveryLayout) {
  for_each_operator([](const Operator& op) {
    std::map<std::string, std::set<std::string>> seen;
    std::map<std::string, std::size_t> ranks;
    for (const Case& subject : run_cases(op, 1000)) {
      for (const TensorSpec& tensor : subject.tensors) {
        ranks[tensor.name] = std::max(ranks[tensor.name], tensor.shape.size());
        for (const auto& word : layout_words(tensor.layout, size_of(tensor.dtype)))
          seen[tensor.name].insert(word);
      }
    }
    for (const TensorParameter& tensor : op.signature.tensors) {
      std::vector<std::string> wanted{"dense", "stepped", "offset", "misaligned", "sparse"};
      if (ranks[tensor.name] > 1)
        wanted.insert(wanted.end(), {"transposed", "sliced", "unit-stride"});
      if (ranks[tensor.name] > 2) wanted.emplace_back("permuted");
      if (op.signature.may_expand(tensor)) wanted.emplace_back("expanded");
      EXPECT_THAT(seen[tensor.name], IsSupersetOf(wanted)) << tensor.name;
    }
  });
}

TEST(Generator, ReachesBoundariesValueModesAndBothKindsOfExpandedGradient) {
  for_each_operator([](const Operator& op) {
    std::set<std::int64_t> extents;
    std::set<ValueMode> modes;
    std::set<bool> wholly_expanded;
    // Attention's cost grows with the square of a length, so few of its cases are past 256 tokens.
    const int count = op.signature.name == "varlen_attention" ? 3000 : 1000;
    for (const Case& subject : run_cases(op, count)) {
      const TensorSpec& last = subject.tensors.back();
      extents.insert(subject.tensors[0].shape.begin(), subject.tensors[0].shape.end());
      modes.insert(subject.values);
      const auto expanded = std::ranges::count(last.layout.axes, true, &AxisLayout::expanded);
      if (expanded > 0) wholly_expanded.insert(expanded == std::ssize(last.shape));
    }
    EXPECT_THAT(extents, IsSupersetOf({0, 1, 7, 8, 9, 31, 32, 33, 63, 64, 65, 255, 256, 257}));
    EXPECT_THAT(modes, testing::ElementsAre(ValueMode::normal, ValueMode::integers, ValueMode::wide,
                                            ValueMode::nonfinite));
    EXPECT_EQ(wholly_expanded.size(), 2);
  });
}

// A fault that needs one of these is missed by a run that has only a few.
TEST(Generator, OftenJustMissesAVectorPathAndOftenFillsEveryAxis) {
  constexpr int kCases = 500;
  for_each_operator([](const Operator& op) {
    int near_misses = 0;
    int boxes = 0;
    for (const Case& subject : run_cases(op, kCases)) {
      const TensorSpec& main = subject.tensors[0];
      const Integers strides = strides_of(main.layout, main.shape);
      if (main.shape.size() < 2 || strides.back() != 1) continue;
      const auto size = static_cast<std::int64_t>(size_of(main.dtype));
      const auto is_aligned = [&](std::int64_t elements) { return elements * size % 16 == 0; };
      const bool is_off = !is_aligned(main.layout.offset) || !is_aligned(strides.end()[-2]);
      near_misses += is_aligned(main.shape.back()) && is_off ? 1 : 0;
      boxes += main.shape.size() > 2 && std::ranges::min(main.shape) > 1 ? 1 : 0;
    }
    EXPECT_GE(near_misses, kCases / 20);
    EXPECT_GE(boxes, kCases / 10);
  });
}

TEST(Generator, ShiftsReachTwoToTheFortyEitherWay) {
  std::set<std::int64_t> shifts;
  for (const Case& subject : run_cases(operator_named("roll"), 1000)) {
    shifts.insert(subject.list("shifts").begin(), subject.list("shifts").end());
  }
  EXPECT_EQ(*shifts.begin(), -(std::int64_t{1} << 40));
  EXPECT_EQ(*shifts.rbegin(), std::int64_t{1} << 40);
}

TEST(Generator, EveryRunPassesTwoToThe32InCountAndInSpan) {
  for_each_operator([](const Operator& op) {
    for (std::uint64_t run_seed = 0; run_seed < 20; ++run_seed) {
      const std::vector<Case> cases = run_cases(op, 10, Tier::quick, run_seed);
      ASSERT_EQ(cases[4].strength, Strength::sparse);
      EXPECT_LE(cases[4].largest_count(), 1024);
      EXPECT_TRUE(std::ranges::any_of(cases[4].tensors, [](const TensorSpec& tensor) {
        return span_of(tensor.shape, strides_of(tensor.layout, tensor.shape)) > k2To32;
      }));
      ASSERT_EQ(cases[9].strength, op.signature.streams ? Strength::sampled : Strength::sparse);
      if (!op.signature.streams) continue;
      EXPECT_GE(element_count(cases[9].tensors[0].shape), k2To32)
          << testing::PrintToString(cases[9]);
    }
  });
}

TEST(Generator, AFullCaseIsPastTwoToThe31BytesAndFitsMemory) {
  for_each_operator([](const Operator& op) {
    for (std::uint64_t run_seed = 0; run_seed < 20 && op.signature.streams; ++run_seed) {
      const Case subject =
          generate_case(op.signature, seed_for(run_seed, op.signature.name, 4999, Tier::nightly));
      const TensorSpec& main = subject.tensors[0];
      const auto bytes = element_count(main.shape) * static_cast<std::int64_t>(size_of(main.dtype));
      EXPECT_EQ(subject.strength, Strength::full);
      EXPECT_THAT(bytes, testing::AllOf(testing::Gt(k2To31 / 2), testing::Le(2 * k2To32)));
    }
  });
}

TEST(Shrink, MovesStayInsideTheContractAndEveryChainEnds) {
  for_each_operator([](const Operator& op) {
    std::uint64_t choice = 0;
    for (Case subject : run_cases(op, 20)) {
      int steps = 0;
      for (auto moves = shrink_moves(op.signature, subject); !moves.empty();
           moves = shrink_moves(op.signature, subject)) {
        subject = moves[mix(++choice) % moves.size()].result;
        ASSERT_EQ(admit(op.signature, subject), subject);
        ASSERT_LT(++steps, 2000) << testing::PrintToString(subject);
      }
      EXPECT_LE(subject.largest_count(), 4);
      EXPECT_EQ(subject, with_dense_layouts(subject));
    }
  });
}

TEST(Admit, NamesWhatIsOutsideTheContract) {
  const auto roll = [](const std::string& keys) { return [keys] { case_of("roll", keys); }; };
  const std::string plain = R"("attributes":{"dims":[0],"shifts":[1]},)";
  EXPECT_THAT(roll(plain + R"("dims":{"n":[-1]})"), refuses_with("at least 0"));
  EXPECT_THAT(roll(plain + R"("dims":{"n":3})"), refuses_with("a list of integers"));
  EXPECT_THAT(roll(plain + R"("dims":{"n":[]})"), refuses_with("axis 0 of a tensor of rank 0"));
  EXPECT_THAT(roll(plain + R"("dims":{"n":[1,1,1,1,1,1,1,1,1]})"),
              refuses_with("more than 8 axes"));
  EXPECT_THAT(roll(plain + R"("dims":{"n":[99999,99999]})"), refuses_with("sampled or full"));
  EXPECT_THAT(roll(plain + R"("dims":{"n":[4294967296,4294967296]},"strength":"full")"),
              refuses_with("2^50"));
  EXPECT_THAT(roll(plain + R"("dims":{"n":[3]},"tensors":{"x":{"dtype":"fp32","shape":[4]}})"),
              refuses_with("make it fp32 [3]"));
  EXPECT_THAT(roll(R"("dims":{"n":[3]},"attributes":{"dims":[0],"shifts":[1,2]})"),
              refuses_with("needs 1 entries"));
  const auto curope = [](const std::string& keys) {
    return [keys] { case_of("curope", R"("dims":{"B":2,"N":1,"H":1,"quarter":1},)" + keys); };
  };
  EXPECT_THAT(curope(R"("attributes":{"base":100,"f0":1},"types":{"T":"uint8"})"),
              refuses_with("T cannot be uint8"));
  EXPECT_THAT(
      curope(
          R"("attributes":{"base":100,"f0":1},"tensors":{"tokens":{"axes":[{"expanded":true},{},{},{}]}})"),
      refuses_with("cannot be expanded"));
}

}  // namespace
}  // namespace wavecheck
