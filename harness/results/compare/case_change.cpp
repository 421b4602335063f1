#include "harness/results/compare/case_change.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/names.hpp"

namespace wavecheck {
namespace {

/// A verdict has one outcome for both passes of a property. This one runs in the backward pass
/// alone, and first, so it tells whether that pass ran.
constexpr const char* kFirstBackward = "gradient";

bool selects(const Plan& plan, const std::string& property) {
  return plan.properties.empty() || contains(plan.properties, property);
}

bool repeats_backward(const PastVerdict& was, const Verdict& now, const Plan& plan) {
  if (contains(now.left_out, was.property)) return false;
  // A failure may have come first, whichever pass it was in.
  if (now.outcome == Outcome::failed) return false;
  if (!now.costs.empty()) return now.costs.back().pass == Pass::backward;
  return item_or_default(was.properties, kFirstBackward) == Outcome::skipped ||
         !selects(plan, kFirstBackward) ||
         item_or_default(now.properties, kFirstBackward) != Outcome::skipped;
}

std::string why_not_run(const std::string& property, const Verdict& now, const Plan& plan) {
  if (!contains(plan.known_properties, property)) return "the new run's wavecheck lacks it";
  if (!selects(plan, property)) return "not selected";
  if (!now.left_out_because.empty()) return now.left_out_because;
  return "it does not apply to the new target or device";
}

}  // namespace

PastVerdict::PastVerdict(const Verdict& verdict)
    : outcome(verdict.outcome),
      properties(verdict.properties),
      left_out(verdict.left_out),
      property(verdict.property),
      kind(verdict.kind),
      pass(verdict.pass) {
  if (outcome == Outcome::failed) properties[property] = Outcome::failed;
}

bool fails_as_before(const PastVerdict& was, const Verdict& now) {
  return was.outcome == Outcome::failed && now.outcome == Outcome::failed &&
         was.property == now.property && was.kind == now.kind && was.pass == now.pass;
}

bool is_fixed(const PastVerdict& was, const Verdict& now, const Plan& plan) {
  return was.outcome == Outcome::failed &&
         item_or_default(now.properties, was.property) == Outcome::passed &&
         (was.pass == Pass::forward || repeats_backward(was, now, plan));
}

std::string history_of(const PastVerdict* was, const Verdict& now) {
  if (was == nullptr) return "not in the run";
  if (was->outcome == Outcome::skipped) return "skipped";
  if (was->outcome == Outcome::failed)
    return fmt::format("failed {} ({}){}", was->property, was->kind,
                       was->pass == now.pass ? "" : " in the other pass");
  const Outcome outcome = item_or_default(was->properties, now.property);
  if (outcome == Outcome::inconclusive) return "inconclusive";
  const bool was_declined = now.pass == Pass::backward && contains(was->left_out, now.property);
  return outcome == Outcome::passed && !was_declined ? "passed" : "not checked for " + now.property;
}

std::vector<LostCheck> lost_checks(const PastVerdict& was, const Verdict& now, const Plan& plan) {
  if (was.outcome == Outcome::skipped) return {};
  if (now.outcome == Outcome::skipped)
    return {{"skipped", now.message, was.outcome == Outcome::failed}};

  std::map<std::pair<std::string, std::string>, std::vector<std::string>> names;
  for (const auto& [name, before] : was.properties) {
    const Outcome after = item_or_default(now.properties, name);
    const bool is_declined = contains(now.left_out, name) && !contains(was.left_out, name);
    const bool is_ended = now.outcome == Outcome::failed;
    const bool is_weaker =
        after == Outcome::inconclusive || is_declined || (after == Outcome::skipped && !is_ended);
    const bool is_lost = before == Outcome::failed
                             ? !is_ended && !is_fixed(was, now, plan)
                             : before == Outcome::passed && after != Outcome::failed && is_weaker;
    if (!is_lost) continue;
    if (after == Outcome::inconclusive) {
      const bool is_explained = !is_ended && !now.message.empty();
      names[{"inconclusive", is_explained ? now.message : "it could not tell right from wrong"}]
          .push_back(name);
    } else {
      names[{"did not run", why_not_run(name, now, plan)}].push_back(name);
    }
  }
  std::vector<LostCheck> lost;
  lost.reserve(names.size());
  for (const auto& [how, properties] : names) {
    lost.push_back({fmt::format("{}: {}", how.first, fmt::join(properties, ", ")), how.second,
                    was.outcome == Outcome::failed && contains(properties, was.property),
                    how.first == "inconclusive"});
  }
  return lost;
}

}  // namespace wavecheck
