#include "harness/results/report/report.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "harness/base/text.hpp"
#include "harness/case/target_name.hpp"
#include "harness/case/token.hpp"
#include "harness/case/torch_source.hpp"

namespace wavecheck {
namespace {

/// Below this, a target that declines nearly everything would pass on next to no evidence.
constexpr std::uint64_t kLeastCheckedPercent = 2;
constexpr std::uint64_t kFewestJudgedInAShard = 10;

std::string command(std::vector<std::string> words, const Report& report) {
  words.insert(words.end(), report.replay_options.begin(), report.replay_options.end());
  words.insert(words.begin(), "replay");
  return command_text(words);
}

}  // namespace

void Counts::add(Outcome outcome) {
  switch (outcome) {
    case Outcome::skipped: ++skipped; break;
    case Outcome::passed: ++passed; break;
    case Outcome::inconclusive: ++inconclusive; break;
    case Outcome::failed: ++failed; break;
  }
}

Counts& Counts::operator+=(const Counts& other) {
  passed += other.passed;
  failed += other.failed;
  skipped += other.skipped;
  inconclusive += other.inconclusive;
  return *this;
}

std::uint64_t Result::covered(const std::string& group, const std::string& name) const {
  const auto tally = coverage.find(group);
  return tally == coverage.end() ? 0 : item_or_default(tally->second, name);
}

std::uint64_t Result::waived_cases() const {
  std::uint64_t sum = 0;
  for (const auto& [property, cases] : waived) sum += cases;
  return sum;
}

std::vector<std::string> device_differences(const std::vector<DeviceRecord>& wanted,
                                            const std::vector<DeviceRecord>& found) {
  std::vector<std::string> lines;
  for (const DeviceRecord& device : found) {
    const auto was = std::ranges::find(wanted, device.name, &DeviceRecord::name);
    if (was == wanted.end() || (was->product == device.product && was->runtime == device.runtime))
      continue;
    lines.push_back(fmt::format("{} is {} with {}, not {} with {}", device.name, device.product,
                                device.runtime, was->product, was->runtime));
  }
  return lines;
}

const std::vector<std::string>& enum_names(WaiverUse::State /*state*/) {
  static const std::vector<std::string> names{"used", "expired", "unneeded", "idle"};
  return names;
}

std::uint64_t Report::waived_cases() const {
  std::uint64_t sum = 0;
  for (const Result& result : results) sum += result.waived_cases();
  return sum;
}

Counts Report::summary() const {
  Counts sum;
  for (const Result& result : results) sum += result.counts;
  return sum;
}

std::string Report::shortfall() const {
  if (!stopped.empty()) return stopped;
  // A small run may leave a shard next to nothing. Those cases are judged when shards are merged.
  const bool is_shard = shard.count > 1;
  if (summary().total() == 0 && !is_shard && !execution) return "no case ran";
  for (const Result& result : results) {
    const auto gap = std::ranges::find_if(result.unchecked, &Unchecked::is_required);
    if (gap == result.unchecked.end()) continue;
    return fmt::format("not checked in {} on {}: {} ({})", result.op, result.device, gap->what,
                       gap->why);
  }
  if (execution) return execution->shortfall;
  for (const Result& result : results) {
    const Counts& counts = result.counts;
    if (is_shard && counts.total() < kFewestJudgedInAShard) continue;
    std::uint64_t checked = counts.passed + counts.failed;
    // In half precision, finite differences leave inconclusive a case that the reference checked.
    checked = std::max(checked, item_or_default(result.properties, "reference").passed);
    if (100 * (checked + result.excused) >= kLeastCheckedPercent * counts.total()) continue;
    return fmt::format("{} on {} had only {} of its {} cases checked", result.op, result.device,
                       checked, counts.total());
  }
  return block_coverage && !is_shard ? block_coverage->shortfall() : "";
}

Status Report::status() const {
  if ((!findings.empty() || !command_failure().empty()) && stopped.empty()) return Status::findings;
  return shortfall().empty() ? Status::passed : Status::incomplete;
}

std::vector<std::string> setup_words(const Setup& setup) {
  std::vector<std::string> words = target_words(setup.target);
  words.insert(words.end(), {"--device", setup.device});
  if (!setup.limits.empty()) words.insert(words.end(), {"--limits", setup.limits});
  if (!setup.runtime.empty()) words.insert(words.end(), {"--runtime", setup.runtime});
  for (const std::string& kernel : setup.racy_kernels)
    words.insert(words.end(), {"--allow-race", kernel});
  if (setup.fails_on_warnings) words.emplace_back("--fail-on-warnings");
  return words;
}

std::vector<std::string> timeout_words(Seconds timeout) {
  if (timeout == kDefaultTimeout) return {};
  return {"--timeout", fmt::format("{}", timeout.count())};
}

std::string command_text(const std::vector<std::string>& words) {
  // The installed command says how it is started, as shell text.
  const char* program = std::getenv("WAVECHECK_COMMAND");  // NOLINT(concurrency-mt-unsafe)
  std::string line = program == nullptr ? "./wavecheck" : program;
  for (const std::string& word : words) line += " " + shell_word(word);
  return line;
}

std::string replay_command(const Report& report, const Finding& finding) {
  return finding.sighting ? finding.sighting->replay : replay_command(report, finding.saved);
}

std::string replay_command(const Report& report, const SavedCase& shrunk) {
  std::vector<std::string> words{encode_token(shrunk)};
  const std::string& target = shrunk.setup.target;
  if (is_path_target(target)) std::ranges::copy(target_words(target), std::back_inserter(words));
  return command(words, report);
}

std::string origin_command(const Report& report, const Origin& origin, const Setup& setup) {
  std::vector<std::string> words = setup_words(setup);
  words.insert(words.begin(), origin.name());
  for (const std::string& property : report.properties)
    words.insert(words.end(), {"--property", property});
  return command(words, report);
}

}  // namespace wavecheck
