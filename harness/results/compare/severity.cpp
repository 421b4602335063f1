#include "harness/results/compare/severity.hpp"

#include <charconv>
#include <cmath>
#include <string_view>

namespace wavecheck {
namespace {

// The damage that a race does varies from run to run, so only a great change counts.
constexpr std::uint64_t kLeastMoreElements = 16;
constexpr std::uint64_t kLeastGrowthOfCount = 10;
constexpr double kLeastGrowthOfError = 100;

/// Takes a text apart from the left. A call that finds nothing leaves it empty.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Goes past the next `mark`, and returns the word before it.
  std::string_view word_before(std::string_view mark) {
    const std::size_t end = rest_.find(mark);
    const std::string_view passed = end == std::string_view::npos ? "" : rest_.substr(0, end);
    rest_ = end == std::string_view::npos ? "" : rest_.substr(end + mark.size());
    return passed.substr(passed.rfind(' ') + 1);
  }
  bool skip(std::string_view words) {
    if (!rest_.starts_with(words)) return false;
    rest_.remove_prefix(words.size());
    return true;
  }
  template <typename Number>
  std::optional<Number> number() {
    Number value{};
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) return std::nullopt;
    rest_.remove_prefix(end - rest_.begin());
    return value;
  }
  [[nodiscard]] bool is_done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

/// "3 of 20 elements are off, 2 of them NaN", or "like 3 of 20 elements".
bool read_counts(std::string_view message, Severity& severity) {
  for (Scanner text(message); !text.is_done();) {
    const auto wrong = Scanner(text.word_before(" of ")).number<std::uint64_t>();
    const auto elements = text.number<std::uint64_t>();
    if (!wrong || !elements || !text.skip(" elements")) continue;
    severity.wrong = *wrong;
    severity.elements = *elements;
    if (!text.skip(" are off, ")) return true;
    if (const auto nans = text.number<std::uint64_t>(); nans && text.skip(" of them NaN"))
      severity.fewest_nans = *nans;
    return true;
  }
  return false;
}

/// "y[3] is 1.5, expected 1.25 +/- 0.01".
void read_first(std::string_view message, Severity& severity) {
  for (Scanner text(message); !text.is_done();) {
    const std::string_view element = text.word_before("] is ");
    const auto actual = text.number<double>();
    if (!actual || !text.skip(", expected ")) continue;
    severity.first = std::string(element) + "]";
    severity.first_is_nan = std::isnan(*actual);
    if (const auto expected = text.number<double>(); expected && text.skip(" +/- "))
      severity.first_error = std::abs(*actual - *expected);
    return;
  }
}

bool is_far_more(std::uint64_t was, std::uint64_t now, std::uint64_t elements) {
  return now >= was + kLeastMoreElements &&
         (now >= kLeastGrowthOfCount * was || 2 * (now - was) >= elements);
}

}  // namespace

std::optional<Severity> severity_of(const Verdict& verdict, const Plan& plan) {
  Severity severity{verdict.site};
  if (verdict.outcome != Outcome::failed || verdict.is(FindingKind::kQuotesTarget) ||
      !read_counts(verdict.message, severity))
    return std::nullopt;
  read_first(verdict.message, severity);
  if (severity.first_is_nan && severity.fewest_nans == 0) severity.fewest_nans = 1;
  const bool is_counted = plan.finding_rules > 1 || severity.wrong == 1;
  severity.most_nans = is_counted ? severity.fewest_nans : severity.wrong;
  return severity;
}

std::string how_much_worse(const Severity& was, const Severity& now) {
  if (was.tensor != now.tensor) return "failed in " + was.tensor + " instead";
  const bool is_same_element = !was.first.empty() && was.first == now.first;
  if (now.fewest_nans > 0 && was.most_nans == 0) return "had no NaN";
  if (is_far_more(was.wrong, now.wrong, now.elements)) return "had far fewer wrong elements";
  if (is_far_more(was.most_nans, now.fewest_nans, now.elements)) return "had far fewer NaNs";
  if (is_same_element && now.first_is_nan && !was.first_is_nan) return "had a number for that NaN";
  if (is_same_element && was.first_error > 0 && std::isfinite(was.first_error) &&
      now.first_error >= kLeastGrowthOfError * was.first_error)
    return "had a far smaller error";
  return {};
}

}  // namespace wavecheck
