#include "harness/results/report/forms.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/case/traits.hpp"
#include "harness/results/report/html/builder.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using testing::Not;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// A report that has every part, with `text` wherever text can be.
Report report_saying(const std::string& text) {
  const PassCost cost{Pass::forward, text, true, {1e-5}, {{text, 8e-5, 8}, {text, 1e-5, 0.9}}};
  Case subject{.op = text, .dims = {}, .attributes = {{text, text}}, .types = {}, .tensors = {}};
  subject.tensors.push_back({text, DType::f32, {2, 3}, {}});
  const ErrorMap map{text,   text,   {2, 3},        6, 2, {{{0, 1}, text, text, text}},
                     {0, 1}, {0, 2}, {".##", "..."}};
  const Finding finding{.saved = {subject, {text, text}, text, text},
                        .message = text,
                        .origin = {.file = text},
                        .flaky = true,
                        .passes_when = {text},
                        .other_kinds = {text},
                        .files = {text},
                        .gpu = text,
                        .costs = {cost},
                        .evidence = {text, text, {{text, text, {2}, {text}}}, {map}}};
  const Result result{.op = text,
                      .device = text,
                      .counts = {.passed = 5, .failed = 1, .skipped = 1},
                      .properties = {{text, {.passed = 5, .failed = 1}}},
                      .skip_reasons = {{text, 1}},
                      .left_out = {{text, 1}},
                      .coverage = {{"dtype", {{"fp32", 6}}}},
                      .bound_used = {{text, 0.5}},
                      .timed = {{text, {cost}}}};
  const Waiver waiver{{text}, {text}, {text}, {text}, {text}, text, text, text, text, text};
  return {.target = text,
          .libtorch = text,
          .devices = {{text, text, text, 64, 20, {text}}},
          .replay_options = {text},
          .properties = {text},
          .results = {result},
          .findings = {finding},
          .invocations = {{text, text, text}},
          .build = {{{text, text, text}}, text, {{text, text, text}}},
          .waivers = {{waiver, WaiverUse::State::used, 1, text}}};
}

TEST(Page, UsersTextAddsNoElementOrAttribute) {
  const std::string plain = report_html(report_saying("a"));
  const std::string marked = report_html(report_saying("\"'><script>x</script>&lt;\x1b\xff"));
  for (const char* mark : {"<", ">", "\"", "'"})
    EXPECT_EQ(occurrences(marked, mark), occurrences(plain, mark)) << mark;
  EXPECT_THAT(marked, HasSubstr("&lt;script&gt;x&lt;/script&gt;&amp;lt;\\x1b\\xff"));
  EXPECT_EQ(marked.find_first_of("\x1b\xff"), std::string::npos);
}

TEST(Page, OnlyWebAddressesAndItsOwnFilesBecomeLinks) {
  EXPECT_THAT(html::web_link("https://example.org/?a=1&b=\"").markup(),
              HasSubstr(R"(href="https://example.org/?a=1&amp;b=&quot;")"));
  for (const char* address :
       {"javascript:x()", " https://example.org", "//example.org", "http://a b"})
    EXPECT_EQ(html::web_link(address).markup(), address);
  EXPECT_THAT(html::file_link("javascript:a #b").markup(),
              HasSubstr(R"(href="./javascript%3Aa%20%23b")"));
}

TEST(Page, TextIsCutBetweenCharacters) {
  EXPECT_EQ(clipped("aµb", 2), "a…");
  EXPECT_EQ(clipped("aµb", 4), "aµb");
}

TEST(Page, TheVerdictComesFirst) {
  Report report = report_saying("a");
  EXPECT_THAT(report_html(report), HasSubstr("FAIL</span> 1 finding in 7 cases</h1>"));
  report.stopped = "the disk is full";
  EXPECT_THAT(report_html(report), HasSubstr("INCOMPLETE</span> the disk is full</h1>"));
  report.stopped.clear();
  report.findings.clear();
  EXPECT_THAT(report_html(report), HasSubstr("PASS</span> No finding in 7 cases</h1>"));
  EXPECT_THAT(report_html({.target = "hip"}), HasSubstr("INCOMPLETE</span> no case ran</h1>"));
}

TEST(Page, AFindingHasItsCommandAndItsPicture) {
  const Report report = report_saying("a");
  const std::string page = report_html(report);
  EXPECT_THAT(page, HasSubstr("<code>" + replay_command(report, report.findings[0]) + "</code>"));
  EXPECT_THAT(page, HasSubstr(R"(<path class="all" d="M1 0.5h2">)"));
  EXPECT_THAT(page, HasSubstr(R"(<path class="right" d="M0 0.5h1M0 1.5h3">)"));
  EXPECT_THAT(page, HasSubstr("2 of 6 elements are wrong, within <code>a[0, 1:3]</code>"));
}

TEST(Page, ACellLeadsToItsFindingOrItsWaiver) {
  Report report = report_saying("a");
  EXPECT_THAT(report_html(report), HasSubstr(R"(<a href="#finding-1">✗ 1</a>)"));
  report.findings.clear();
  report.results[0].waived = {{"a", 1}};
  EXPECT_THAT(report_html(report), HasSubstr(R"(<a href="#waivers">1 waived</a>)"));
  EXPECT_THAT(report_html(report), Not(HasSubstr("✗ 1")));
}

TEST(Page, EveryTraitThatNoCaseHadIsAGap) {
  EXPECT_EQ(occurrences(report_html(report_saying("a")), R"(<tr class="gap">)"),
            all_traits().size() - 1);
}

TEST(Page, OnlyANeighbourPastTheLineIsMarkedAndAModelIsNamed) {
  Report report = report_saying("a");
  report.findings.clear();
  EXPECT_EQ(occurrences(report_html(report), R"(<circle class="over")"), 1);
  EXPECT_THAT(report_html(report), HasSubstr("modelled"));

  PassCost& cost = report.results[0].timed[0].costs[0];
  cost.modelled = false;
  cost.neighbours = {{"a", 1, 3.9}, {"b", 1, 0.25}, {"c", 1, 0.2}, {"d", 0, 0}};
  const std::string page = report_html(report);
  EXPECT_EQ(occurrences(page, R"(<circle class="over")"), 2);
  EXPECT_THAT(page, HasSubstr("5.0× cheaper"));
  EXPECT_THAT(page, Not(HasSubstr("modelled")));
}

TEST(Page, ItStaysSmallWhenEverythingFails) {
  Report report = report_saying("a");
  Finding finding = report.findings[0];
  Result result = report.results[0];
  finding.message = std::string(10'000, 'x');
  for (int property = 0; property < 12; ++property)
    result.properties[std::to_string(property)] = {.passed = 1'000'000};
  for (int op = 0; op < 420; ++op) {
    for (const char* device : {"emu:gfx942", "emu:gfx1100"}) {
      finding.saved.subject.op = result.op = fmt::format("aten.operator{}", op);
      finding.saved.kind = finding.saved.setup.device = result.device = device;
      report.findings.push_back(finding);
      report.results.push_back(result);
    }
  }
  const std::string page = report_html(report);
  EXPECT_LT(page.size(), 1'200'000);
  EXPECT_THAT(page, HasSubstr("Of 841, the first"));
}

}  // namespace
}  // namespace wavecheck
