// Conditions, what a waiver covers, and waiver files.
#include "harness/results/waivers/condition.hpp"
#include "harness/results/waivers/waiver.hpp"
#include "harness/tests/support/errors.hpp"
#include "harness/tests/support/scratch.hpp"

namespace wavecheck {
namespace {

Case example() {
  const Layout transposed{{1, 0}, {}, 1};
  const Layout expanded{{}, {{.expanded = true}, {}}};
  return {.op = "rope",
          .dims = {{"h", std::int64_t{6}}, {"n", Integers{3, 70000}}},
          .attributes = {{"style", std::int64_t{1}},
                         {"eps", 1e-5},
                         {"mode", std::string("nearest-exact")},
                         {"shifts", Integers{-1, (1LL << 62) + 1}}},
          .types = {{"T", DType::bf16}},
          .tensors = {{"t", DType::bf16, {1 << 16, 1 << 15}, {}},
                      {"freqs", DType::f32, {3, 4}, transposed},
                      {"grad", DType::bf16, {0, 4}, expanded}},
          .values = ValueMode::wide,
          .strength = Strength::sampled};
}

bool holds(const std::string& text) {
  return parse_condition(text).holds(example());
}

TEST(Condition, HoldsAndItsNegationDoesNot) {
  for (const std::string text : {"`freqs` is not dense",
                                 "t is dense",
                                 "freqs is transposed",
                                 "freqs is misaligned",
                                 "grad is expanded",
                                 "t is not unit-stride",
                                 "t is bf16",
                                 "freqs is not bf16",
                                 "grad is empty",
                                 "t is not empty",
                                 "n is not empty",
                                 "style is 1",
                                 "style is true",
                                 "style is not 0",
                                 "eps is 1e-05",
                                 "eps < 0.1",
                                 "mode is nearest-exact",
                                 "mode != 'linear'",
                                 "n is [3,70000]",
                                 "shifts[0] is -1",
                                 "values is wide",
                                 "the values are not normal",
                                 "strength is sampled",
                                 "the tensors are not small",
                                 "the tensors are not dense",
                                 "the extent 70000 is not 69999",
                                 "the extent 70001 is 70000",
                                 "h > 4",
                                 "h >= 6",
                                 "h <= 6",
                                 "h = 6.0",
                                 "t.numel >= 2^31",
                                 "t.numel() < 2**31 + 1",
                                 "freqs.shape[-1] == 4",
                                 "freqs.strides is [1, 3]",
                                 "freqs.offset == 1",
                                 "len(n) == t.ndim",
                                 "h % 4 == 2",
                                 "h / 4 == 1",
                                 "-h / 4 == -2",
                                 "(h + 1) * 2 == 14",
                                 "h + 1 * 2 == 8",
                                 "h - 2 - 1 == 3",
                                 "2^3^2 == 512",
                                 "shifts[1] > 2^62",
                                 "h > 9 and h > 8 or h > 4",
                                 "not h > 9 and h > 4",
                                 "(h < 4 or (style is 1)) and\n`t is dense`",
                                 "h\u00a0>\u00a04"}) {
    EXPECT_TRUE(holds(text)) << text;
    EXPECT_FALSE(holds("not (" + text + ")")) << text;
  }
  EXPECT_FALSE(holds("h > 6"));
  EXPECT_FALSE(holds("h > 9 and (h > 8 or h > 4)"));
}

TEST(Condition, OnWhatTheCaseLacksHoldsNeitherWay) {
  for (const std::string text : {"bias is dense", "w > 0", "bias.numel > 0", "n[2] > 0", "n > 0",
                                 "h / 0 == 0", "t is dnese", "w > 0 and h > 4"}) {
    EXPECT_FALSE(holds(text)) << text;
    EXPECT_FALSE(holds("not (" + text + ")")) << text;
  }
  EXPECT_TRUE(holds("bias is dense or h > 4"));
}

TEST(Condition, KnowsEveryLayoutWord) {
  const Layout first{{1, 0}, {{2, 1, true, 0, 9}, {}}, 1};
  const Layout second{{1, 2, 0}, {}, 16};
  for (const Layout& layout : {Layout{}, first, second}) {
    EXPECT_THAT(tensor_words(), testing::IsSupersetOf(layout_words(layout, 2)));
  }
}

TEST(Condition, SaysWhatIsWrongWithIt) {
  const std::vector<std::pair<std::string, std::string>> wrong{
      {"", "expected a name or a number at the end"},
      {"h", "expected 'is' or a comparison at the end"},
      {"h and h > 4", "expected 'is' or a comparison at 'and h > 4'"},
      {"t is dense; h > 4", "expected 'and' or 'or' at '; h > 4'"},
      {"1 < h < 4", "expected 'and' or 'or' at '< 4'"},
      {"(h > 4", "expected ')'"},
      {"(h > 4) + 1 > 0", "not a statement"},
      {"mode is 'a", "a closing quote"},
      {"values is wid", "did you mean 'wide'"},
      {"strength is sampld", "did you mean 'sampled'"},
      {"t.numl > 0", "did you mean 'numel'"},
      {"h > 1e999", "a double can hold"},
      {std::string(17, '(') + "h > 4" + std::string(17, ')'), "at most 16 levels"},
      {std::string(900, '-') + "h > 4", "at most 16 levels"},
      {std::string(1001, ' '), "at most 1000 bytes"}};
  for (const auto& row : wrong) {
    EXPECT_THAT([&] { parse_condition(row.first); }, refuses_with(row.second)) << row.first;
  }
}

SavedCase failure_on(const std::string& device, const std::string& kind = "mismatch") {
  return {example(), {"hip", device}, "gradient", kind};
}

TEST(Waiver, CoversOnlyWhatEachOfItsKeysMatches) {
  const Waiver waiver{{"roll", "ro?e*"}, {"hip"}, {"emu:*"}, {"grad*"}, {"mismatch"}, "h > 4"};
  EXPECT_TRUE(waiver.covers(failure_on("emu:gfx942")));
  for (const auto list :
       {&Waiver::ops, &Waiver::targets, &Waiver::devices, &Waiver::properties, &Waiver::kinds}) {
    Waiver other = waiver;
    other.*list = {"other"};
    EXPECT_FALSE(other.covers(failure_on("emu:gfx942")));
  }
  Waiver other = waiver;
  other.when = "h > 6";
  EXPECT_FALSE(other.covers(failure_on("emu:gfx942")));
}

TEST(Waiver, TellsAGpuFromItsLane) {
  const Waiver any{.devices = {"cuda"}};
  EXPECT_TRUE(any.covers(failure_on("cuda")));
  EXPECT_TRUE(any.covers(failure_on("cuda:1")));
  EXPECT_FALSE(any.concerns("rope", {"hip", "amd"}));
  const Waiver first{.devices = {"cuda:0"}};
  EXPECT_TRUE(first.concerns("rope", {"hip", "cuda"}));
  EXPECT_FALSE(first.concerns("rope", {"hip", "cuda:1"}));
  EXPECT_TRUE(first.covers(failure_on("cuda:0")));
  EXPECT_FALSE(first.covers(failure_on("cuda:1")));
}

TEST(Waiver, CoversASkipOnlyByName) {
  const SavedCase skip = failure_on("cuda", "skipped");
  EXPECT_FALSE(Waiver{.ops = {"rope"}}.covers(skip));
  EXPECT_FALSE(Waiver{.kinds = {"s*"}}.covers(skip));
  EXPECT_TRUE(Waiver{.kinds = {"skipped"}}.covers(skip));
}

TEST(Waiver, RefusesAMisspeltName) {
  const auto checking = [](const std::string& property, const std::string& when) {
    return [=] {
      const Waiver waiver{.properties = {property}, .when = when, .source = "w.toml:3"};
      waiver.check_names({"layout", "gradient"}, {example()});
    };
  };
  EXPECT_NO_THROW(checking("lay*", "freqs is dense and mode is linear and n[0] > t.numel")());
  EXPECT_THAT(checking("layuot", ""), refuses_with("w.toml:3: unknown property 'layuot'; did"));
  EXPECT_THAT(checking("*", "freq is not dense"), refuses_with("did you mean 'freqs'"));
  EXPECT_THAT(checking("*", "not freqs is dnese"), refuses_with("did you mean 'dense'"));
  EXPECT_THAT(checking("*", "t is bfloat16"), refuses_with("did you mean 'bf16'"));
  EXPECT_THAT(checking("*", "h.numel > 1"), refuses_with("unknown tensor 'h'"));
  EXPECT_THAT(checking("*", "t > 1"), refuses_with("'t' is a tensor"));
  EXPECT_THAT(checking("*", "h is not dense"), refuses_with("'h' is a dimension"));
}

TEST(WaiverFile, HoldsEverything) {
  const Scratch scratch;
  const std::string file = scratch.write("w.toml",
                                         "\xef\xbb\xbf# ................. \"\r\nformat = 1\r\n"
                                         R"([[waiver]]
         op = ["rope*", "roll"]
         target = "hip"
         device = "amd:0"
         property = "layout"
         kind = "fake-*"
         when = "`freqs` is not dense"
         reason = """"Quoted" \""" ................. """"
         link = 'a\.................'
         expires = 2028-02-29
         [[waiver]]
         operator = "roll"
         reason = "Slow."
         expires = "2027-01-02")");
  const Waiver first{{"rope*", "roll"},
                     {"hip"},
                     {"amd:0"},
                     {"layout"},
                     {"fake-*"},
                     "`freqs` is not dense",
                     R"("Quoted" """ ................. ")",
                     "a\\.................",
                     "2028-02-29",
                     file + ":3"};
  const Waiver second{
      .ops = {"roll"}, .reason = "Slow.", .expires = "2027-01-02", .source = file + ":13"};
  EXPECT_EQ(read_waivers(file), (std::vector{first, second}));
  const std::string wrapped = "[[waiver]]\nop = 'a'\nreason = \"\"\"un \\\n  été\"\"\"";
  EXPECT_EQ(read_waivers(scratch.write("w.toml", wrapped)).at(0).reason, "un été");
  EXPECT_THAT(read_waivers(scratch.write("none.toml", "# None yet.\n")), testing::IsEmpty());
}

TEST(WaiverFile, NamesTheLineAndTheCause) {
  const std::string lead = "[[waiver]]\nreason = 'why'\n";
  std::string dotted = "a";
  for (int i = 0; i < 100000; ++i) dotted += ".'a'";
  const std::vector<std::pair<std::string, std::string>> wrong{
      {lead + "propety = 'a'", ":3: unknown key 'propety'; did you mean 'property'?"},
      {lead + "kind = ['race',\n'mismach']",
       ":4: unknown kind 'mismach'; did you mean 'mismatch'?"},
      {lead + "device = 'cdua:0'", ":3: unknown device 'cdua'; did you mean 'cuda'?"},
      {lead + "op = roll", ":3: Error while parsing value"},
      {lead + "été = 1", ":3: Error while parsing root table"},
      {lead + "op = 1é", ":3: Error while parsing"},
      {lead + "[[\n", ":3: Error while parsing"},
      {lead + "op = 1", ":3: 'op' must be text"},
      {lead + "op = []", ":3: 'op' is empty"},
      {lead + "op = ''", ":3: 'op' is empty"},
      {lead + "op = 'a'\nop = 'b'", ":4: Error while parsing key-value pair: cannot redefine"},
      {lead + "op = 'a'\noperator = 'b'", ":4: 'op' and 'operator' are one key"},
      {lead + "when = 'h >'", ":3: in 'when': expected"},
      {lead + "expires = '01/02/2027'", ":3: 'expires' must be a date"},
      {lead + "expires = 2027-01-02T03:00:00Z", ":3: 'expires' must be a date"},
      {lead + "expires = '2027-02-29'", ":3: there is no day 2027-02-29"},
      {lead, ":1: this waiver would cover every failure"},
      {lead + "op = ['roll', '*']", ":1: this waiver would cover every failure"},
      {"\n[[waiver]]\nop = 'roll'\nreason = ' '", ":2: a waiver needs a 'reason'"},
      {"\n[waiver]\nop = 'roll'", ":2: each waiver starts with [[waiver]]"},
      {"\n[[waivers]]", ":2: unknown key 'waivers'; did you mean 'waiver'?"},
      {"op = 'roll'", ":1: 'op' must come after a line [[waiver]]"},
      {"a = 1\nformat = 2", ":2: 'format' must be the integer 1"},
      {lead + "op = " + std::string(100000, '['), ":3: Error while parsing value: exceeded"},
      {lead + dotted + " = 1", ":3: a waiver file nests at most 16 levels"},
      {lead + "[" + dotted + "]", ":3: a waiver file nests at most 16 levels"},
      {std::string(2 << 20, '\n'), ": a waiver file is at most 1 MiB"},
      {"\xff\xfe[", ": it is UTF-16"}};
  const Scratch scratch;
  for (const auto& row : wrong) {
    const std::string file = scratch.write("w.toml", row.first);
    EXPECT_THAT([&] { read_waivers(file); }, refuses_with(file + row.second));
  }
}

TEST(WaiverFile, KnowsEveryKindInTheManual) {
  const auto root = std::filesystem::path(__FILE__).parent_path() / "../../../..";
  std::ifstream manual(root / "docs/reference/findings.md");
  std::string line;
  while (std::getline(manual, line) && !line.starts_with("| Kind ")) {
  }
  std::string kinds = "'trap', ";
  while (std::getline(manual, line) && line.starts_with('|')) {
    if (line.starts_with("| `")) kinds += line.substr(1, line.find('|', 1) - 1) + ",";
  }
  std::ranges::replace(kinds, '`', '\'');
  const Scratch scratch;
  const auto waivers =
      read_waivers(scratch.write("w.toml", "[[waiver]]\nreason = 'r'\nkind = [" + kinds + "]"));
  EXPECT_THAT(waivers.at(0).kinds, testing::IsSupersetOf({"mismatch", "hang"}));
}

}  // namespace
}  // namespace wavecheck
