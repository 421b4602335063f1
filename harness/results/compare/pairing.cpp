#include "harness/results/compare/pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/target_name.hpp"

namespace wavecheck {
namespace {

using Lines = std::vector<std::string>;

std::set<std::string> devices_of(const Plan& plan) {
  std::set<std::string> names;
  for (const Lane& lane : plan.lanes) names.insert(lane.device);
  return names;
}

DeviceRecord record_of(const Report& report, const std::string& name) {
  const auto found = std::ranges::find(report.devices, name, &DeviceRecord::name);
  return found == report.devices.end() ? DeviceRecord{name, "", ""} : *found;
}

std::set<std::string> hosts_of(const Report& report) {
  std::set<std::string> hosts;
  for (const Invocation& invocation : report.invocations) hosts.insert(invocation.host);
  return hosts;
}

void note(Lines& lines, std::string_view name, const std::string& was, const std::string& now) {
  const auto shown = [](const std::string& text) { return text.empty() ? "not given" : text; };
  if (was != now) lines.push_back(fmt::format("{}: {} -> {}", name, shown(was), shown(now)));
}

void note_options(Lines& lines, const Plan& before, const Plan& after,
                  std::initializer_list<std::string_view> names) {
  const std::vector<Setting> was = settings_of(before);
  const std::vector<Setting> now = settings_of(after);
  for (const std::string_view name : names)
    note(lines, name, find_named(was, "setting", name).text, find_named(now, "setting", name).text);
}

/// The options that choose the cases, and leave alone what is under test.
void note_selection(Lines& lines, const Plan& before, const Plan& after) {
  note(lines, "--tier", name_of(before.tier), name_of(after.tier));
  if (before.release_list != 0 && after.release_list != 0)
    note(lines, "release list", std::to_string(before.release_list),
         std::to_string(after.release_list));
  note(lines, "--seed", std::to_string(before.seed), std::to_string(after.seed));
  note_options(lines, before, after, {"--max-extent", "--max-rank", "--cases", "--time"});
  note(lines, "--op", joined(before.ops, " "), joined(after.ops, " "));
  note_options(lines, before, after, {"--property", "--timeout"});
}

/// Saved cases are in no list, and every list has the same full ones, for the devices that take
/// them.
bool may_be_new_to_its_list(const Entry& entry) {
  return entry.task.seed && Seed{"", *entry.task.seed}.strength() != Strength::full;
}

}  // namespace

Pairing::Pairing(const Plan& before, const Plan& after) {
  if (before.release_list != 0 && after.release_list != 0)
    list_step_ = after.release_list - before.release_list;
  const std::set<std::string> old_devices = devices_of(before);
  const std::set<std::string> new_devices = devices_of(after);
  for (const std::string& name : old_devices) {
    if (new_devices.contains(name)) devices_[name] = name;
  }
  if (old_devices.size() == 1 && new_devices.size() == 1)
    devices_[*old_devices.begin()] = *new_devices.begin();

  std::map<std::pair<std::string, std::string>, std::size_t> new_lanes;
  for (std::size_t lane = 0; lane < after.lanes.size(); ++lane)
    new_lanes[{after.lanes[lane].op, after.lanes[lane].device}] = lane;
  old_lanes_.resize(after.lanes.size());
  for (const Lane& lane : before.lanes) {
    const auto device = devices_.find(lane.device);
    if (device == devices_.end()) {
      why_unpaired_.emplace_back("the new run lacks this device");
    } else if (const auto now = new_lanes.find({lane.op, device->second}); now == new_lanes.end()) {
      why_unpaired_.emplace_back("the new run lacks this operator");
    } else {
      old_lanes_[now->second] = why_unpaired_.size();
      why_unpaired_.emplace_back();
    }
  }
}

bool Pairing::old_list_lacks(const Entry& new_entry) const {
  return new_list_is_later() && old_lane(new_entry.task.lane) && may_be_new_to_its_list(new_entry);
}

bool Pairing::new_list_lacks(const Entry& old_entry) const {
  return new_list_is_earlier() && why_unpaired(old_entry.task.lane).empty() &&
         may_be_new_to_its_list(old_entry);
}

void Pairing::describe(const Plan& before, const Plan& after, RunComparison& comparison) const {
  Lines& lines = comparison.differences;
  Lines& warnings = comparison.warnings;
  note(lines, "--target", before.setup.target, after.setup.target);
  // Two paths may hold the same bytes. The hashes tell.
  const std::size_t only_names =
      is_path_target(before.setup.target) && is_path_target(after.setup.target) ? lines.size() : 0;

  std::set<std::string> unpaired = devices_of(after);
  for (const std::string& name : devices_of(before)) {
    if (!devices_.contains(name)) {
      warnings.push_back(fmt::format("only the old run has the device {}", name));
      continue;
    }
    const DeviceRecord was = record_of(comparison.before, name);
    const DeviceRecord now = record_of(comparison.after, devices_.at(name));
    unpaired.erase(now.name);
    const auto text = [](const DeviceRecord& device) {
      return fmt::format("{} ({}, {})", device.name, device.product, device.runtime);
    };
    note(lines, "device", text(was), text(now));
    if (std::ranges::count(comparison.timings, now.name, &TimedPass::device) == 0) continue;
    if (was.product != now.product) {
      warnings.push_back(fmt::format("the timings are of different products, {} and {}",
                                     was.product, now.product));
    } else if (now.name == "cpu" && hosts_of(comparison.before) != hosts_of(comparison.after)) {
      warnings.emplace_back("the timings are of different hosts, whose processors may differ");
    }
  }
  for (const std::string& name : unpaired)
    warnings.push_back(fmt::format("only the new run has the device {}", name));

  note_options(lines, before, after,
               {"--limits", "--runtime", "--allow-race", "--fail-on-warnings"});
  for (std::string& line : differences(comparison.before.build, comparison.after.build))
    lines.push_back(std::move(line));
  if (lines.size() == only_names)
    warnings.emplace_back("nothing differed between the two builds; is the new one installed?");

  if (2 * comparison.timings_that_are(TimedPass::Call::noisy).size() > comparison.timings.size())
    warnings.emplace_back("most timings are too noisy to call; was other work running?");

  note_selection(lines, before, after);
  if (before.seed != after.seed || before.tier != after.tier)
    warnings.emplace_back("the runs generated different cases; give both one --tier and --seed");
  if (before.cap != after.cap)
    warnings.emplace_back(
        "the runs generated different cases; give both one --max-extent and --max-rank");
  if (const std::string shortfall = comparison.before.shortfall(); !shortfall.empty())
    warnings.push_back("in the old run, " + shortfall);
  comparison.unchecked = unchecked_parts(comparison.before, comparison.after);
}

/// A run with findings exits 1 whatever else it lacks, and those findings may all be old.
std::vector<std::string> Pairing::unchecked_parts(const Report& before, const Report& after) const {
  Lines lines;
  for (std::size_t lane = 0; lane < after.results.size(); ++lane) {
    const Result& now = after.results[lane];
    const std::optional<std::size_t> old = old_lane(lane);
    if (now.was_compared() || (old && before.results.at(*old).was_compared())) continue;
    lines.push_back(fmt::format("{} on {} was checked in neither run", now.op, now.device));
  }
  if (const std::string shortfall = after.shortfall(); !shortfall.empty())
    lines.push_back("in the new run, " + shortfall);
  return lines;
}

}  // namespace wavecheck
