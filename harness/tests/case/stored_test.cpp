// Tokens and case files.
#include <rapidcheck.h>

#include "harness/case/case_file.hpp"
#include "harness/case/signature.hpp"
#include "harness/case/token.hpp"
#include "harness/tests/support/errors.hpp"
#include "harness/tests/support/laws.hpp"
#include "harness/tests/support/scratch.hpp"

namespace wavecheck {
namespace {

SavedCase example() {
  const Layout layout{{1, 0}, {{.step = 2, .pad = 3}, {.expanded = true}}, 5};
  const Layout far{{}, {{.unit_stride = 0}, {.far_stride = 1LL << 33}}};
  return {{.op = "example",
           .dims = {{"n", Integers{3, 4}}, {"m", std::int64_t{0}}},
           .attributes = {{"base", 0.1}, {"shifts", Integers{-(1LL << 40)}}},
           .types = {{"T", DType::bf16}},
           .tensors = {{"x", DType::bf16, {3, 4}, layout}, {"grad", DType::bf16, {1, 4}, far}},
           .values = ValueMode::wide,
           .strength = Strength::sampled,
           .data_seed = UINT32_MAX,
           .schedule_seed = 9},
          {"fault:x", "cuda:1", "gfx942", "rocm6"},
          "gradient",
          "mismatch"};
}

/// What a token keeps: the rest follows from the signature.
SavedCase without_shapes(SavedCase saved) {
  for (TensorSpec& tensor : saved.subject.tensors)
    tensor = {tensor.name, DType::f32, {}, tensor.layout};
  return saved;
}

TEST(Token, HoldsTheCaseAndWhereItFailed) {
  EXPECT_EQ(decode_token(encode_token(example())), without_shapes(example()));
}

TEST(Token, OfTheFirstFormatStillOpens) {
  const std::string token =
      "wc1.q2Zmb3JtYXQBYm9wZ2V4YW1wbGVkZGltc6JhbQBhboIDBGphdHRyaWJ1dGVzomRiYXNl-z-5mZmZmZmaZnNo"
      "aWZ0c4E7AAAA______9ldHlwZXOhYVRkYmYxNmd0ZW5zb3JzomF4o2VvcmRlcoIBAGRheGVzgqJkc3RlcAJjcGFk"
      "A6FoZXhwYW5kZWT1Zm9mZnNldAVkZ3JhZKFkYXhlc4Kha3VuaXRfc3RyaWRlAKFqZmFyX3N0cmlkZRsAAAACAAAA"
      "AGZ2YWx1ZXNkd2lkZWhzdHJlbmd0aGdzYW1wbGVkaWRhdGFfc2VlZBr_____bXNjaGVkdWxlX3NlZWQJZWZvdW5k"
      "pmZ0YXJnZXRnZmF1bHQ6eGZkZXZpY2VmY3VkYToxZmxpbWl0c2ZnZng5NDJncnVudGltZWVyb2NtNmhwcm9wZXJ0"
      "eWhncmFkaWVudGRraW5kaG1pc21hdGNo.68fd5c1a";
  EXPECT_EQ(decode_token(token), without_shapes(example()));
}

TEST(Token, HoldsAnyNumbers) {
  EXPECT_TRUE(always(100, [](const Integers& list, double real, std::uint32_t seed) {
    SavedCase saved = without_shapes(example());
    saved.subject.attributes = {{"list", list}, {"real", real}};
    saved.subject.data_seed = seed;
    RC_ASSERT(decode_token(encode_token(saved)) == saved);
  }));
}

TEST(Token, SurvivesAWrappedLine) {
  std::string token = encode_token(example());
  token.insert(80, "\r\n  ");
  EXPECT_EQ(decode_token(token), without_shapes(example()));
}

TEST(Token, AnyChangedOrMissingCharacterIsNoticed) {
  const std::string token = encode_token(example());
  for (std::size_t i = 0; i < token.size(); ++i) {
    std::string changed = token;
    changed[i] = changed[i] == 'a' ? 'b' : 'a';
    EXPECT_THAT([&] { decode_token(changed); }, refuses_with("damaged token")) << i;
    EXPECT_THAT([&] { decode_token(token.substr(0, i)); }, refuses_with("damaged token")) << i;
  }
}

TEST(CaseFile, HoldsEverything) {
  SavedCase saved = example();
  saved.note = "a \"note\"\n";
  saved.devices = {"emu:*"};
  const Scratch scratch;
  EXPECT_EQ(read_case_file(scratch.write("a.json", case_file_text(saved))), saved);
}

TEST(CaseFile, MayHaveAByteOrderMarkCommentsAndWindowsLineEnds) {
  const Scratch scratch;
  const std::string text =
      "\xef\xbb\xbf{\"format\": 1, // why\r\n\"op\": \"roll\", \"dims\": {\"n\": [2]}}\r\n";
  EXPECT_EQ(read_case_file(scratch.write("a.json", text)).subject.list("n"), Integers{2});
}

TEST(CaseFile, NamesWhatIsWrongWithIt) {
  const Scratch scratch;
  const auto reading = [&](const std::string& text) {
    return [file = scratch.write("a.json", text)] { read_case_file(file); };
  };
  const std::string lead = R"({"format":1,"op":"roll",)";
  EXPECT_THAT(reading("{\n\"format\": 1,\n}"), refuses_with("a.json:3: not valid JSON"));
  EXPECT_THAT(reading("[]"), refuses_with("a.json:1: a case must be an object"));
  EXPECT_THAT(reading(R"({"format":2,"novelty":0})"), refuses_with("case format 2"));
  EXPECT_THAT(reading(R"({"format":1,"findings":[]})"), refuses_with("a report, not a case"));
  EXPECT_THAT(reading(R"({"format":1,"dims":{}})"), refuses_with("\"op\" is missing"));
  EXPECT_THAT(reading(lead + R"("dim":{}})"), refuses_with("did you mean 'dims'"));
  EXPECT_THAT(reading(lead + R"("dims":{"n":[1,2.5]}})"),
              refuses_with("\"dims.n[1]\" must be a 64-bit integer"));
  EXPECT_THAT(reading(lead + R"("dims":{"n":[18446744073709551615]}})"),
              refuses_with("64-bit integer"));
  EXPECT_THAT(reading(lead + R"("dims":{},"dims":{}})"), refuses_with("\"dims\" is given twice"));
  EXPECT_THAT(reading(lead + R"("dims":{},"data_seed":-1})"), refuses_with("from 0 to 4294967295"));
  EXPECT_THAT(reading(std::string(100000, '[')), refuses_with("16 levels"));
  EXPECT_THAT(reading(std::string(2 << 20, ' ')), refuses_with("1 MiB"));
  EXPECT_THAT([&] { read_case_file(scratch / "none.json"); }, refuses_with("No such file"));
}

TEST(CaseFile, NamesTheLineOfWhatIsWrong) {
  const Scratch scratch;
  const auto with = [&](const std::string& rest) {
    const std::string lead = "{ // one\r\n\"format\": 1\n,\"op\": \"a\\nb\",\n/* four */\n";
    return [file = scratch.write("a.json", lead + rest)] { read_case_file(file); };
  };
  EXPECT_THAT(with("\"dim\": {}\n}"), refuses_with("a.json:5: unknown key 'dim'"));
  EXPECT_THAT(with("\"dims\": {\"n\": [1,\n2.5\n]}}"), refuses_with(":6: \"dims.n[1]\" must be"));
  EXPECT_THAT(with("\"dims\": {\n\"n\": 2.5}}"), refuses_with(":6: \"dims.n\" must be"));
  EXPECT_THAT(with("\"dims\": {},\n\n\"dims\": {}}"),
              refuses_with(":7: the key \"dims\" is given"));
  EXPECT_THAT(with("\"dims\": {},\n\"types\": {\n\"T\": \"fp33\"}}"),
              refuses_with(":7: unknown dtype"));
  EXPECT_THAT(with("\"dims\": {},\n\"tensors\": {\n\"x\": {\"shape\": []}}}"),
              refuses_with(":7: \"tensors.x.dtype\" is missing"));
  EXPECT_THAT(with("\"dims\":\n" + std::string(16, '[')), refuses_with(":6: a case file nests"));
  EXPECT_THAT(with(std::string("\"dims\": {}}\n") + '\0' + "x"),
              refuses_with(":6: it holds a NUL"));
  EXPECT_THAT(with('"' + std::string(201, 'k') + "\": 1}"),
              refuses_with(":5: a key is at most 200"));
  std::string many = "\"dims\": {";
  for (int i = 0; i <= 1000; ++i) many += "\"" + std::to_string(i) + "\": 1,";
  EXPECT_THAT(with(many), refuses_with(":5: an object has at most 1000 keys"));
  many = "\"dims\": [";
  for (int i = 0; i < 10000; ++i) many += "1,";
  EXPECT_THAT(with(many), refuses_with(":5: a case file holds at most 10000 values"));
}

TEST(CaseFile, MayWriteAnIntegerWithAFractionOfZero) {
  const Scratch scratch;
  const auto with_dims = [&](const std::string& dims) {
    const std::string lead = R"({"format": 1.0, "op": "a", "data_seed": 7.0, "dims": )";
    return read_case_file(scratch.write("a.json", lead + dims + "}")).subject;
  };
  const Case subject = with_dims(R"({"n": [2.0, 1e3], "m": 4.0})");
  EXPECT_EQ(subject.dims, (Values{{"n", Integers{2, 1000}}, {"m", std::int64_t{4}}}));
  EXPECT_EQ(subject.data_seed, 7);
  EXPECT_THAT([&] { with_dims(R"({"m": 9007199254740993.0})"); }, refuses_with("64-bit integer"));
}

TEST(CaseFile, LeavesTheTypeOfANumberToItsAttribute) {
  const Signature signature{
      .name = "a",
      .summary = {},
      .dims = {},
      .types = {},
      .attributes = {flag_option("flag"), {.name = "p", .choices = {0.5, 2.0}}},
      .work = [](const Case&) { return 1; }};
  const Case given{.op = "a",
                   .dims = {},
                   .attributes = {{"flag", 1.0}, {"p", std::int64_t{2}}},
                   .types = {},
                   .tensors = {}};
  EXPECT_EQ(admit(signature, given).attributes, (Values{{"flag", std::int64_t{1}}, {"p", 2.0}}));
}

TEST(CaseFile, PlacesAComplaintFromItsOperator) {
  const Scratch scratch;
  const std::string file = scratch.write("a.json", case_file_text(example()));
  EXPECT_EQ(place_of_complaint(file, "'m' must be at least 1, not 0"), file + ":4");
  EXPECT_EQ(place_of_complaint(file, "unknown attribute 'base'; did you mean 'm'?"), file + ":5");
  EXPECT_EQ(place_of_complaint(file, "T cannot be bf16 in example"), file + ":6");
  EXPECT_EQ(place_of_complaint(file, "in 'grad', the layout has 2 axes, not 3"), file + ":9");
  EXPECT_EQ(place_of_complaint(file, "the case is too large to check"), file);
}

}  // namespace
}  // namespace wavecheck
