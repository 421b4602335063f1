#include <gmock/gmock.h>

#include "harness/base/hash.hpp"
#include "harness/check/demands.hpp"
#include "harness/tests/support/cases.hpp"
#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

/// Those of a quick run, with its model cases and a timed one.
std::vector<Seed> seeds_of_a_run(const std::string& op) {
  std::vector<Seed> seeds{timed_seed(seed_for(1, op, 2, Tier::quick), 20)};
  for (std::uint64_t index = 0; index < 200; ++index)
    seeds.push_back(seed_for(1, op, index, Tier::quick));
  for (std::uint64_t turn = 0; turn < kQuickModelCases; ++turn)
    seeds.push_back(model_seed(1, op, turn, Tier::quick));
  return seeds;
}

bool is_taken(const Support& support, const Case& subject) {
  return supports(support, subject.tensors.front().dtype) && fits_demands(support, subject) &&
         !(support.flushes_subnormals && subject.values == ValueMode::wide);
}

void expect_every_place_filled(const Signature& signature, const Support& support) {
  for (Seed seed : seeds_of_a_run(signature.name)) {
    const Case declined = case_from(seed, signature, &support);
    const std::optional<Narrowing> narrowing = stand_in_for(seed, declined, signature, support);
    ASSERT_EQ(narrowing.has_value(), !is_taken(support, declined)) << seed.text();
    if (!narrowing) continue;
    seed.narrowing = *narrowing;
    ASSERT_EQ(parse_seed(seed.text()), seed);
    const Case subject = case_from(seed, signature, &support);
    ASSERT_TRUE(is_taken(support, subject)) << seed.text();
    ASSERT_EQ(admit(signature, subject), subject) << seed.text();
    if (declined.is_large()) {
      ASSERT_EQ(subject.strength, declined.strength) << seed.text();
    }
  }
}

TEST(StandIn, FillsThePlaceOfEachCaseThatIsOutsideADeclaration) {
  std::vector<Support> declarations(3);
  declarations[0].dtypes = declarations[2].dtypes = std::vector{DType::bf16};
  declarations[1].layouts = declarations[2].layouts = {{"*", {Demand::int32_offsets}}};
  declarations[1].flushes_subnormals = declarations[2].flushes_subnormals = true;
  for (const char* op : {"roll", "rope_cached", "index_put_accumulate", "varlen_attention"}) {
    for (const Support& support : declarations)
      expect_every_place_filled(operator_named(op).signature, support);
  }
}

TEST(StandIn, AimsAtTheMarkOfItsCaseOrAsNearAsItMay) {
  const Signature& roll = operator_named("roll").signature;
  for (std::uint64_t run_seed = 0; run_seed < 20; ++run_seed) {
    Seed seed = seed_for(run_seed, "roll", 9, Tier::quick);
    seed.narrowing.dtypes = Narrowing::bit_of(DType::f32);
    EXPECT_GE(generate_case(roll, seed).largest_count(), std::int64_t{1} << 32);
    seed.narrowing.int32_offsets = true;
    EXPECT_THAT(generate_case(roll, seed).largest_count(),
                testing::AllOf(testing::Ge(1 << 30), testing::Le(INT32_MAX)));
  }
}

TEST(StandIn, IsNotDrawnWhereTheTargetTakesNoneOfTheDtypes) {
  const Signature& rope = operator_named("rope").signature;
  Support support;
  support.dtypes = std::vector{DType::u8};
  const Seed seed = seed_for(1, "rope", 0, Tier::quick);
  EXPECT_FALSE(stand_in_for(seed, generate_case(rope, seed), rope, support).has_value());
  EXPECT_THAT([&] { generate_case(rope, parse_seed(seed.text() + "-for-uint8")); },
              refuses_with("no case of rope"));
}

TEST(StandIn, HasOneSpelling) {
  const std::string plain = seed_for(1, "roll", 0, Tier::quick).text();
  for (const char* suffix : {"-for-int32", "-for-int32-offsets", "-e9-r4-masked-for-fp16+bf16",
                             "-for-fp32+int32-offsets+no-subnormals"})
    EXPECT_EQ(parse_seed(plain + suffix).text(), plain + suffix);
  for (const char* suffix : {"-for", "-for-", "-for-fp8", "-for-bf16+fp16", "-for-fp32+fp32",
                             "-for-fp32+", "-for-fp32-masked"})
    EXPECT_THAT([&] { parse_seed(plain + suffix); }, refuses_with("damaged seed")) << suffix;
}

TEST(StandIn, IsTheSameAsEver) {
  const Signature& roll = operator_named("roll").signature;
  std::uint64_t digest = 0;
  for (const Seed& seed : seeds_of_a_run("roll")) {
    for (const char* suffix : {"-for-fp16+bf16", "-for-fp32+int32-offsets+no-subnormals"}) {
      const Case subject = generate_case(roll, parse_seed(seed.text() + suffix));
      digest = mix(digest, hash_text(json_text(to_json(subject))));
    }
  }
  EXPECT_EQ(digest, 15581199199877869774ULL) << "stored seeds of stand-ins would name other cases";
}

}  // namespace
}  // namespace wavecheck
