#include "harness/base/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <cctype>
#include <numeric>
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

/// A pasted paragraph is no near miss, and should not be echoed whole.
constexpr std::size_t kLongestName = 80;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) ==
                        std::tolower(static_cast<unsigned char>(b[j - 1]));
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

UsageError unknown_name(std::string_view what, std::string_view given,
                        const std::vector<std::string>& known) {
  given = given.substr(0, kLongestName);
  const std::string lead = fmt::format("unknown {} '{}'", what, printable(given));
  if (known.empty()) return UsageError{lead + "; there are none"};
  const auto distance = [&](const std::string& name) { return edit_distance(given, name); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const bool is_part = given.size() > 2 && nearest.find(given) != std::string::npos;
  if (is_part || 2 * distance(nearest) <= std::max(given.size(), nearest.size())) {
    return UsageError{fmt::format("{}; did you mean '{}'?", lead, nearest)};
  }
  return UsageError{fmt::format("{}; choose from {}", lead, fmt::join(known, ", "))};
}

std::size_t index_of_name(std::string_view what, std::string_view given,
                          const std::vector<std::string>& known) {
  const auto found = std::ranges::find(known, given);
  if (found == known.end()) throw unknown_name(what, given, known);
  return found - known.begin();
}

bool matches_glob(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const auto& each) { return matches_glob(each, name); });
}

void require_match(std::string_view what, const std::string& pattern,
                   const std::vector<std::string>& known) {
  if (std::ranges::none_of(known, [&](const auto& name) { return matches_glob(pattern, name); }))
    throw unknown_name(what, pattern, known);
}

}  // namespace wavecheck
