#include "harness/results/journal/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

template <typename Number>
std::string text_of(const std::optional<Number>& number) {
  return number ? fmt::to_string(*number) : "";
}

std::vector<std::string> lane_names(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.lanes.size());
  for (const Lane& lane : plan.lanes)
    names.push_back(fmt::format("{} on {}", lane.op, lane.device));
  return names;
}

/// Names the first item that only one of the lists has. `key` is what makes two items the same.
template <typename Item, typename Key, typename Name>
std::string first_difference(const std::vector<Item>& wanted, const std::vector<Item>& found,
                             Key key, Name name) {
  if (std::ranges::equal(wanted, found, {}, key, key)) return {};
  const auto lacks = [&](const std::vector<Item>& items, const Item& item) {
    return std::ranges::find(items, std::invoke(key, item), key) == items.end();
  };
  for (const Item& item : wanted) {
    if (lacks(found, item)) return fmt::format("{} is missing or changed", std::invoke(name, item));
  }
  for (const Item& item : found) {
    if (lacks(wanted, item)) return fmt::format("{} is extra", std::invoke(name, item));
  }
  return "their order differs";
}

}  // namespace

const std::vector<std::string>& enum_names(Timing /*timing*/) {
  static const std::vector<std::string> names{"none", "some", "all"};
  return names;
}

Setup Plan::setup_of(std::size_t lane) const {
  Setup on_device = setup;
  on_device.device = lanes.at(lane).device;
  return on_device;
}

std::vector<Setting> settings_of(const Plan& plan) {
  const auto limit = [](std::int64_t most) { return most > 0 ? std::to_string(most) : ""; };
  return {{"the target", plan.setup.target},
          {"the tier", name_of(plan.tier)},
          {"the seed", std::to_string(plan.seed)},
          {"the generator's version", std::to_string(plan.generator)},
          {"the number of shards", std::to_string(plan.shard.count)},
          {"--cases", text_of(plan.cases)},
          {"--model-cases", text_of(plan.model_cases)},
          {"--searches", text_of(plan.searches)},
          {"--oversized-cases", text_of(plan.oversized_cases)},
          {"--time", text_of(plan.time)},
          {"--max-extent", limit(plan.cap.extent)},
          {"--max-rank", limit(plan.cap.rank)},
          {"--property", joined(plan.properties, " ")},
          {"--timeout", fmt::to_string(plan.timeout)},
          {"--shrink-budget", std::to_string(plan.shrink_budget)},
          {"--limits", plan.setup.limits},
          {"--runtime", plan.setup.runtime},
          {"--allow-race", joined(plan.setup.racy_kernels, " ")},
          {"--fail-on-warnings", plan.setup.fails_on_warnings ? "set" : ""},
          {"--coverage", plan.coverage ? "set" : ""},
          {"--coverage-at-least", text_of(plan.coverage_at_least)},
          {"the list of properties", joined(plan.known_properties, " ")}};
}

std::vector<std::string> mismatches(const Plan& wanted, const Plan& found) {
  std::vector<std::string> lines;
  const auto shown = [](const std::string& text) { return text.empty() ? "unset" : text; };
  const std::vector<Setting> own = settings_of(found);
  for (const auto& [name, text] : settings_of(wanted)) {
    if (const std::string& other = find_named(own, "setting", name).text; other != text)
      lines.push_back(fmt::format("{} is {}, not {}", name, shown(other), shown(text)));
  }
  // What follows would only repeat a difference of target or tier.
  if (!lines.empty()) return lines;

  const auto among = [&](std::string_view what, const std::string& difference) {
    if (!difference.empty()) lines.push_back(fmt::format("among the {}, {}", what, difference));
  };
  among("operators and devices",
        first_difference(lane_names(wanted), lane_names(found), std::identity(), std::identity()));
  if (lines.empty() && wanted.lanes != found.lanes)
    lines.emplace_back("the device is of another size");
  among("saved cases",
        first_difference(wanted.saved, found.saved, &PlannedCase::hash, &PlannedCase::file));
  const auto wherever_written = [](Waiver waiver) {
    waiver.source.clear();
    return waiver;
  };
  among("waivers",
        first_difference(wanted.waivers, found.waivers, wherever_written, &Waiver::source));
  return lines;
}

}  // namespace wavecheck
