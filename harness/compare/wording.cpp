#include "harness/compare/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace wavecheck::wording {
namespace {

using Call = TimedPass::Call;
using Fate = FailureGroup::Fate;

std::string duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3)
                         : fmt::format("{:.2f} us", seconds * 1e6);
}

Table loss_table(const Comparison& comparison) {
  Table table{"Lost coverage", true, 5};
  table.rows = {{"operator", "device", "what", "why", "first case", "cases", "had failed"}};
  for (const Loss& loss : comparison.losses) {
    table.rows.push_back({loss.op, loss.device, loss.what, loss.reason, loss.first,
                          std::to_string(loss.cases), std::to_string(loss.had_failed)});
  }
  return table;
}

Table timing_table(const Comparison& comparison, Call call, std::string title) {
  Table table{std::move(title), call == Call::slower, 4};
  table.rows = {{"case", "device", "pass", "main tensor", "old", "new", "ratio", "spread"}};
  std::vector<TimedPass> timings = comparison.timings_that_are(call);
  if (call == Call::faster) std::ranges::reverse(timings);
  for (const TimedPass& timed : timings) {
    table.rows.push_back(
        {timed.name, timed.device, timed.pass == Pass::forward ? "forward" : "backward",
         timed.shape, duration(timed.before), duration(timed.after),
         fmt::format("{:.2f}", timed.ratio()),
         timed.modelled ? "modelled" : fmt::format("{:.2f} to {:.2f}", timed.low, timed.high)});
  }
  return table;
}

Table waiver_table(const Comparison& comparison) {
  Table table{"Waivers to look at", false, 3, {{"waiver", "reason", "state", "failures"}}};
  for (const auto& [waiver, expired, cases] : comparison.stale_waivers) {
    table.rows.push_back({waiver.source, waiver.reason,
                          expired ? "expired after " + waiver.expires : "covers nothing",
                          std::to_string(cases)});
  }
  return table;
}

}  // namespace

std::string history(const FailureGroup& group) {
  std::vector<std::string> parts;
  parts.reserve(group.before.size());
  for (const auto& [what, cases] : group.before) parts.push_back(fmt::format("{} {}", cases, what));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<Table> tables(const Comparison& comparison) {
  std::vector<Table> all{
      loss_table(comparison), timing_table(comparison, Call::slower, "Slowdowns"),
      timing_table(comparison, Call::noisy, "Too noisy to call"),
      timing_table(comparison, Call::faster, "Speed-ups"), waiver_table(comparison)};
  std::erase_if(all, [](const Table& table) { return table.rows.size() == 1; });
  return all;
}

std::string timing_summary(const Comparison& comparison) {
  const std::vector<TimedPass>& timings = comparison.timings;
  if (timings.empty()) {
    return "No timings were compared: the two runs timed no case in the same way.";
  }
  const auto count = [&](Call call) { return std::ranges::count(timings, call, &TimedPass::call); };
  std::string text = fmt::format(
      "Of {}, at a threshold of {:g}%: {} slower, {} too noisy to call, {} faster, {} level. The "
      "geometric mean of new over old is {:.2f}.",
      counted(timings.size(), "timed pass"), 100 * comparison.threshold, count(Call::slower),
      count(Call::noisy), count(Call::faster), count(Call::level), comparison.mean_ratio());
  const auto modelled =
      static_cast<std::size_t>(std::ranges::count(timings, true, &TimedPass::modelled));
  if (modelled > 0) {
    text += fmt::format(" {} modelled from the emulator's counts, and not measured.",
                        modelled == timings.size() ? "All are" : "Some are");
  }
  return text;
}

std::string verdict(const Comparison& comparison) {
  if (comparison.has_regression()) return "REGRESSION";
  if (!comparison.unchecked.empty()) return "INCOMPLETE";
  return comparison.is_undecided() ? "UNDECIDED" : "PASS";
}

std::string tally(const Comparison& comparison) {
  const auto count = [&](Fate fate) {
    return std::ranges::count(comparison.failures, fate, &FailureGroup::fate);
  };
  const auto if_any = [&](Fate fate, std::string_view word) {
    return count(fate) == 0 ? "" : fmt::format(", {} {}", count(fate), word);
  };
  return fmt::format(
      "{} in common; findings: {} new{}, {} waived, {} fixed, {} unchanged{}; {} of coverage; {}",
      counted(comparison.common, "case"), count(Fate::added), if_any(Fate::worse, "worse"),
      count(Fate::waived), count(Fate::fixed), count(Fate::unchanged),
      if_any(Fate::unlisted, "not checked again"), counted(comparison.losses.size(), "loss"),
      counted(comparison.timings_that_are(Call::slower).size(), "slowdown"));
}

}  // namespace wavecheck::wording
