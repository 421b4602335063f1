// Gives any bytes to a parser, which the first of them names. It may refuse them with a UsageError,
// and do nothing worse. What it accepts must then be fit for use.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/base/descriptor.hpp"
#include "harness/base/hash.hpp"
#include "harness/case/case_file.hpp"
#include "harness/case/signature.hpp"
#include "harness/case/token.hpp"
#include "harness/results/journal/history.hpp"
#include "harness/results/report/forms.hpp"
#include "harness/results/report/text.hpp"
#include "harness/results/waivers/condition.hpp"

namespace wavecheck {
namespace {

const Signature& fuzzed_signature() {
  static const Signature signature{
      .name = "roll",
      .summary = "",
      .dims = {{.name = "n", .entries = Interval{0, 5}}},
      .types = {{"T", {DType::f32, DType::f16, DType::bf16, DType::f64, DType::u8}}},
      .attributes = {{.name = "dims", .kind = Attribute::Kind::axes, .of = "n"},
                     {.name = "shifts", .kind = Attribute::Kind::per_axis, .of = "dims"}},
      .tensors = {{"x", "T", {"n"}},
                  {.name = "grad", .type = "T", .shape = {"n"}, .gradient_of = "y"}},
      .results = {{"y", "T", {"n"}}}};
  return signature;
}

const Case& fuzzed_case() {
  static const Case subject{"op",
                            {{"h", std::int64_t{4}}, {"n", Integers{3, 0, INT64_MAX}}},
                            {{"base", 0.5}, {"style", "neox"}},
                            {},
                            {{"x", DType::f16, {2, 3}, {{1, 0}, {}, 1}}}};
  return subject;
}

void use(const SavedCase& saved) {
  describe(admit(fuzzed_signature(), saved.subject));
}

template <typename Read>
auto from_file(const std::string& text, Read read) {
  const Descriptor file(memfd_create("input", 0), "memfd_create");
  if (write(file.get(), text.data(), text.size()) != std::ssize(text)) std::abort();
  return read(fmt::format("/proc/self/fd/{}", file.get()));
}

/// With a checksum that holds, which no mutation would find.
void read_token(const std::string& body) {
  use(decode_token(fmt::format("{}.{:08x}", body, static_cast<std::uint32_t>(hash_text(body)))));
}

void read_journal(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  History history(decode_plan(line));
  while (std::getline(lines, line)) {
    if (const std::optional<Line> read = decode_line(history.plan(), line)) history.add(*read);
  }
  const Report report = history.report();
  for (const auto form :
       {report_json, junit_xml, summary_markdown, report_html, findings_text, summary_text})
    form(report);
}

void parse(char parser, const std::string& text) {
  switch (parser) {
    case 't': return read_token(text);
    case 'c': return use(from_file(text, read_case_file));
    case 's': return static_cast<void>(parse_seed(text).text());
    case 'f': return static_cast<void>(Expression(text.c_str()).evaluate(fuzzed_case()));
    case 'k': return static_cast<void>(parse_condition(text).holds(fuzzed_case()));
    case 'w':
      for (const Waiver& waiver : from_file(text, read_waivers))
        std::ignore = waiver.covers({fuzzed_case()});
      return;
    case 'j': return read_journal(text);
    default: return;
  }
}

}  // namespace
}  // namespace wavecheck

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    if (size > 0) wavecheck::parse(static_cast<char>(data[0]), std::string(data + 1, data + size));
  } catch (const wavecheck::UsageError&) {  // NOLINT(bugprone-empty-catch): a refusal is right.
  }
  return 0;
}
