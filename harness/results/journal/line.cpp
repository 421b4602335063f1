#include "harness/results/journal/line.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "harness/case/records.hpp"
#include "harness/case/token.hpp"

namespace wavecheck {
namespace {

/// The key of each kind of line, in the variant's order. A case's line is an array.
constexpr std::array<const char*, std::variant_size_v<Line>> kKeys{
    "", "opening", "build", "spent", "examined", "ending", "blocks", "searched", "kernels"};
/// In the order of the outcomes. A property that did not run counts as skipped.
constexpr std::string_view kLetters = "-pif";

/// Each is left out where it has its default.
struct Details {
  static void fields(auto& entry, auto&& field) {
    field("property", entry.verdict.property);
    field("pass", entry.verdict.pass);
    field("kind", entry.verdict.kind);
    field("site", entry.verdict.site);
    field("message", entry.verdict.message);
    field("left_out", entry.verdict.left_out);
    field("left_out_because", entry.verdict.left_out_because);
    field("rival", entry.verdict.rival);
    field("costs", entry.verdict.costs);
    field("warnings", entry.verdict.warnings);
    field("case", entry.subject);
    field("device", entry.device);
    field("gpu", entry.gpu);
    field("work", entry.work);
    field("dtype", entry.dtype);
    field("launched_nothing", entry.launched_nothing);
  }
};

std::string encode_entry(const Plan& plan, const Entry& entry) {
  const auto& [place, lane, seed, index, theme, narrowing, token] = entry.task;
  const Verdict& verdict = entry.verdict;
  std::string letters(1, kLetters[static_cast<std::size_t>(verdict.outcome)]);
  for (const std::string& property : plan.known_properties)
    letters += kLetters[static_cast<std::size_t>(item_or_default(verdict.properties, property))];
  Json details = Json::object();
  Details::fields(entry, [&](const char* key, const auto& field) {
    if (field != std::remove_cvref_t<decltype(field)>{}) details[key] = Records::write(field);
  });
  return fmt::format(R"([{},{},{},"{}","{}",{},{}{}])", place, lane, index,
                     seed ? Seed{"", *seed, {}, theme, narrowing}.tail() : token, letters,
                     entry.traits, std::isfinite(verdict.bound_used) ? verdict.bound_used : 0,
                     details.empty() ? "" : "," + json_text(details));
}

Outcome outcome_lettered(char letter) {
  const std::size_t outcome = kLetters.find(letter);
  if (outcome == std::string_view::npos) throw UsageError("an outcome is unknown");
  return static_cast<Outcome>(outcome);
}

Entry decode_entry(const Plan& plan, const Json& json) {
  Entry entry;
  auto& [place, lane, seed, index, theme, narrowing, token] = entry.task;
  Verdict& verdict = entry.verdict;
  std::size_t next = 0;
  json.at(next++).get_to(place);
  json.at(next++).get_to(lane);
  json.at(next++).get_to(index);
  if (const auto tail = json.at(next++).get<std::string>(); looks_like_token(tail)) {
    decode_token(tail);  // It refuses a damaged one.
    token = tail;
  } else if (!tail.empty()) {
    const Seed parsed = parse_seed(fmt::format("op/{}/{}", kGeneratorVersion, tail));
    seed = parsed.bits;
    theme = parsed.theme;
    narrowing = parsed.narrowing;
  }
  const auto letters = json.at(next++).get<std::string>();
  json.at(next++).get_to(entry.traits);
  json.at(next++).get_to(verdict.bound_used);
  if (next < json.size()) {
    Details::fields(entry, [&](const char* key, auto& field) {
      if (json[next].contains(key)) Records::read(json[next][key], field);
    });
  }
  if (lane >= plan.lanes.size() || (entry.task.is_saved() && index >= plan.saved.size()) ||
      letters.size() != 1 + plan.known_properties.size())
    throw UsageError("the case is not one of this run's");
  verdict.outcome = outcome_lettered(letters[0]);
  for (std::size_t i = 1; i < letters.size(); ++i) {
    if (const Outcome outcome = outcome_lettered(letters[i]); outcome != Outcome::skipped)
      verdict.properties[plan.known_properties[i - 1]] = outcome;
  }
  if (verdict.outcome == Outcome::failed && !entry.subject)
    throw UsageError("a failure has no case");
  return entry;
}

template <std::size_t Kind = 1>
std::optional<Line> decode_record(const Json& json) {
  if constexpr (Kind == kKeys.size()) {
    return std::nullopt;
  } else {
    if (!json.contains(kKeys[Kind])) return decode_record<Kind + 1>(json);
    return Records::parse<std::variant_alternative_t<Kind, Line>>(json[kKeys[Kind]]);
  }
}

template <typename Decode>
auto decoded(const std::string& text, Decode decode) {
  try {
    return decode(parse_json(text));
  } catch (const Json::parse_error&) {
    throw UsageError("it is not JSON");
  } catch (const Json::exception&) {
    throw UsageError("it is not a journal's line");
  }
}

}  // namespace

std::vector<Task> Searched::tasks(const Plan& plan) const {
  constexpr std::uint64_t kFirstPlace = 1'000'000'000'000;
  std::vector<Task> all;
  all.reserve(result.tokens.size());
  for (const std::string& token : result.tokens) {
    all.push_back({.place = kFirstPlace + number * kMostSoughtCases + all.size(),
                   .lane = lane(plan),
                   .index = all.size(),
                   .token = token});
  }
  return all;
}

std::string encode_plan(const Plan& plan) {
  return json_text({{"format", kJournalFormat}, {"plan", Records::write(plan)}});
}

std::string encode_line(const Plan& plan, const Line& line) {
  return std::visit(
      [&]<typename Kind>(const Kind& held) {
        if constexpr (Record<Kind>) {
          return json_text(Json::object({{kKeys[line.index()], Records::write(held)}}));
        } else {
          return encode_entry(plan, held);
        }
      },
      line);
}

Plan decode_plan(const std::string& text) {
  return decoded(text, [](const Json& json) {
    if (const int format = json.at("format").get<int>(); format != kJournalFormat) {
      throw UsageError(fmt::format("it has format {}, and this release reads format {}", format,
                                   kJournalFormat));
    }
    Plan plan = Records::parse<Plan>(json.at("plan"));
    const auto is_stray = [&](const PlannedCase& saved) {
      return std::ranges::any_of(saved.lanes, [&](auto lane) { return lane >= plan.lanes.size(); });
    };
    if (plan.lanes.empty() || plan.shard.index == 0 || plan.shard.index > plan.shard.count ||
        std::ranges::any_of(plan.saved, is_stray) ||
        (plan.floor_rule != 0 && plan.duties.size() != plan.lanes.size()))
      throw UsageError("its plan is damaged");
    return plan;
  });
}

std::optional<Line> decode_line(const Plan& plan, const std::string& text) {
  return decoded(text, [&](const Json& json) -> std::optional<Line> {
    if (json.is_array()) return decode_entry(plan, json);
    if (!json.is_object()) throw UsageError("it is not a journal's line");
    return decode_record(json);
  });
}

}  // namespace wavecheck
