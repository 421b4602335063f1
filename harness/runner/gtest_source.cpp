#include "harness/runner/gtest_source.hpp"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <functional>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/case/case_file.hpp"
#include "harness/case/target_name.hpp"
#include "harness/results/report/report.hpp"

namespace wavecheck {
namespace {

constexpr std::size_t kCommentWidth = 96;
/// A message may end in a page of a worker's output.
constexpr std::size_t kLongestMessage = 400;

bool is_plain(char letter) {
  return letter >= ' ' && letter <= '~';
}

std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '?') quoted += '\\';  // "??/" is a trigraph.
    quoted += is_plain(letter) ? std::string(1, letter)
                               : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return quoted + '"';
}

std::string raw_literal(const std::string& text) {
  std::string fence = "case";
  for (int tries = 1; text.find(")" + fence + '"') != std::string::npos; ++tries)
    fence = fmt::format("case{}", tries);
  return fmt::format("R\"{0}({1}){0}\"", fence, text);
}

std::string comment(std::string text) {
  std::ranges::replace_if(text, std::not_fn(is_plain), ' ');
  std::string lines;
  while (!text.empty()) {
    std::size_t end = text.size() <= kCommentWidth ? text.size() : text.rfind(' ', kCommentWidth);
    if (end == 0 || end == std::string::npos) end = kCommentWidth;
    std::string line = text.substr(0, end);
    text.erase(0, text.find_first_not_of(' ', end));
    // A backslash at the end, or its trigraph, would take the next line into the comment.
    while (line.ends_with(' ') || line.ends_with('\\') || line.ends_with("?\?/")) line.pop_back();
    lines += fmt::format("// {}\n", line);
  }
  return lines;
}

/// "aten.index_put" gives AtenIndexPut: GoogleTest wants no underscores.
std::string camel_case(std::string_view text) {
  std::string name;
  bool starts_word = true;
  for (const char letter : text) {
    const bool is_kept = is_plain(letter) && std::isalnum(letter) != 0;
    if (is_kept) name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = !is_kept;
  }
  return name;
}

}  // namespace

std::string gtest_source(SavedCase saved, const std::string& message,
                         const std::vector<std::string>& options) {
  // The setup stands apart from the case, where it is easy to change.
  Setup setup = std::exchange(saved.setup, {});
  if (is_path_target(setup.target))  // A test may be started in any folder.
    setup.target = std::filesystem::absolute(setup.target).lexically_normal();
  std::vector<std::string> words = setup_words(setup);
  words.insert(words.end(), options.begin(), options.end());
  for (std::string& word : words) word = literal(word);
  const std::string listed = joined(words, ", ");
  const std::string file = case_file_text(saved);

  std::string comments;
  for (const std::string& line : describe(saved.subject)) comments += comment(line);
  if (!message.empty())
    comments += comment(fmt::format("{}: {}", saved.kind, message.substr(0, kLongestMessage)));
  // The number keeps the tests of one operator apart.
  const auto number = static_cast<std::uint32_t>(std::hash<std::string>()(file + listed));
  return fmt::format(R"(#include <wavecheck/gtest.hpp>

{}TEST(Regression{}, {}Case{:08x}) {{
  const char* const saved_case = {};
  const std::vector<std::string> options = {{
      {}}};
  EXPECT_TRUE(wavecheck::regression::passes(saved_case, options));
}}
)",
                     comments, camel_case(saved.subject.op), camel_case("passes " + saved.property),
                     number, raw_literal(file), listed);
}

}  // namespace wavecheck
