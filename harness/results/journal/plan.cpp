#include "harness/results/journal/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

template <typename Number>
std::string text_of(const std::optional<Number>& number) {
  return number ? fmt::to_string(*number) : "";
}

std::string text_of(const std::vector<std::string>& words) {
  return joined(words, " ");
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

std::vector<std::string> mismatches(const Plan& wanted, const Plan& found) {
  std::vector<std::string> lines;
  const auto compare = [&](std::string_view what, const auto& text) {
    const auto shown = [&](const Plan& plan) {
      const std::string value = text(plan);
      return value.empty() ? "unset" : value;
    };
    if (text(wanted) != text(found))
      lines.push_back(fmt::format("{} is {}, not {}", what, shown(found), shown(wanted)));
  };
  compare("the target", [](const Plan& plan) { return plan.setup.target; });
  compare("the tier", [](const Plan& plan) { return name_of(plan.tier); });
  compare("the seed", [](const Plan& plan) { return std::to_string(plan.seed); });
  compare("the generator's version",
          [](const Plan& plan) { return std::to_string(plan.generator); });
  compare("the number of shards",
          [](const Plan& plan) { return std::to_string(plan.shard.count); });
  compare("--cases", [](const Plan& plan) { return text_of(plan.cases); });
  compare("--model-cases", [](const Plan& plan) { return text_of(plan.model_cases); });
  compare("--time", [](const Plan& plan) { return text_of(plan.time); });
  const auto limit = [](std::int64_t most) { return most > 0 ? std::to_string(most) : ""; };
  compare("--max-extent", [&](const Plan& plan) { return limit(plan.cap.extent); });
  compare("--max-rank", [&](const Plan& plan) { return limit(plan.cap.rank); });
  compare("--property", [](const Plan& plan) { return text_of(plan.properties); });
  compare("--timeout", [](const Plan& plan) { return fmt::to_string(plan.timeout); });
  compare("--shrink-budget", [](const Plan& plan) { return std::to_string(plan.shrink_budget); });
  compare("--limits", [](const Plan& plan) { return plan.setup.limits; });
  compare("--runtime", [](const Plan& plan) { return plan.setup.runtime; });
  compare("--allow-race", [](const Plan& plan) { return text_of(plan.setup.racy_kernels); });
  compare("--coverage", [](const Plan& plan) { return std::string(plan.coverage ? "set" : ""); });
  compare("--coverage-at-least", [](const Plan& plan) { return text_of(plan.coverage_at_least); });
  compare("the list of properties",
          [](const Plan& plan) { return text_of(plan.known_properties); });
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
