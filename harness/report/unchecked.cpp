#include "harness/report/unchecked.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/case/names.hpp"

namespace wavecheck {
namespace {

constexpr std::size_t kMostNames = 4;

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (!contains(names, name)) names.push_back(name);
}

std::string first_few(std::vector<std::string> names) {
  const std::size_t more = names.size() - std::min(names.size(), kMostNames);
  names.resize(names.size() - more);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

std::vector<UncheckedGroup> unchecked_groups(const Report& report) {
  struct Members {
    Unchecked gap;
    std::map<std::string, std::vector<std::string>> ops_by_device = {};
  };
  std::vector<Members> all;
  for (const Result& result : report.results) {
    for (const Unchecked& gap : result.unchecked) {
      auto members = std::ranges::find(all, gap, &Members::gap);
      if (members == all.end()) members = all.insert(members, {gap});
      members->ops_by_device[result.device].push_back(result.op);
    }
  }
  std::ranges::stable_partition(all, [](const Members& each) { return each.gap.is_required; });
  std::vector<UncheckedGroup> groups;
  for (const auto& [gap, ops_by_device] : all) {
    std::map<std::vector<std::string>, std::vector<std::string>> devices_by_ops;
    for (const auto& [device, ops] : ops_by_device) devices_by_ops[ops].push_back(device);
    for (const auto& [ops, devices] : devices_by_ops)
      groups.push_back({gap, fmt::format("{} on {}", first_few(ops), first_few(devices))});
  }
  return groups;
}

std::string unchecked_in_brief(const Report& report) {
  std::vector<std::string> names;
  for (const UncheckedGroup& group : unchecked_groups(report)) add_once(names, group.gap.what);
  return first_few(names);
}

}  // namespace wavecheck
