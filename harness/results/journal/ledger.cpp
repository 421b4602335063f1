#include "harness/results/journal/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "harness/base/hash.hpp"

namespace wavecheck {
namespace {

/// Enough to notice a second cause behind one symptom.
constexpr std::ptrdiff_t kExamplesPerSymptom = 8;
constexpr std::size_t kMostSites = 6;
constexpr std::size_t kMostTalliedReasons = 24;
/// As many as the release list has.
constexpr std::size_t kMostTimedCases = 5;

void join(std::uint64_t& into, std::uint64_t more) {
  into += more;
}

void join(Symptom& into, Symptom more) {
  into.cases += more.cases;
  std::vector<Entry>& examples = into.examples;
  const auto order = [](const Entry& entry) {
    return std::pair(entry.task.is_saved(), entry.task.place);
  };
  for (Entry& entry : more.examples)
    examples.insert(std::ranges::upper_bound(examples, order(entry), {}, order), std::move(entry));
  const auto saved =
      std::ranges::find_if(examples, [](const Entry& e) { return e.task.is_saved(); });
  if (saved - examples.begin() > kExamplesPerSymptom)
    examples.erase(examples.begin() + kExamplesPerSymptom, saved);
}

template <typename Item>
void add_to(Capped<Item>& capped, const std::string& name, Item item, std::size_t most) {
  join(capped.named[name], std::move(item));
  if (capped.named.size() > most)
    join(capped.rest, std::move(capped.named.extract(std::prev(capped.named.end())).mapped()));
}

void count_reason(Capped<std::uint64_t>& reasons, const std::string& reason) {
  add_to<std::uint64_t>(reasons, reason, 1, kMostTalliedReasons);
}

Tally tally_of(const Capped<std::uint64_t>& reasons) {
  Tally tally = reasons.named;
  if (reasons.rest > 0) tally["other reasons"] += reasons.rest;
  return tally;
}

}  // namespace

bool Ledger::add(const Plan& plan, const Entry& entry, bool is_waived) {
  const Verdict& verdict = entry.verdict;
  sums_.counts.add(verdict.outcome);
  sums_.saved += entry.task.is_saved() ? 1 : 0;
  sums_.digest += mix(entry.task.identity(plan), static_cast<std::uint64_t>(verdict.outcome) +
                                                     hash_text(verdict.property + verdict.kind));
  if (!verdict.costs.empty()) {
    timed_.emplace(entry.task.place, TimedCase{entry.task.origin(plan).name(), verdict.costs});
    if (timed_.size() > kMostTimedCases) timed_.erase(std::prev(timed_.end()));
  }
  if (verdict.outcome == Outcome::skipped) {
    count_reason(skip_reasons_, verdict.message);
    return false;
  }
  count_checked(entry);
  if (verdict.outcome != Outcome::failed) return false;
  if (!is_waived) return note_failure(entry);
  ++sums_.waived[verdict.property];
  return false;
}

void Ledger::count_checked(const Entry& entry) {
  const Verdict& verdict = entry.verdict;
  for (const auto& [property, outcome] : verdict.properties)
    sums_.properties[property].add(outcome);
  for (const std::string& property : verdict.left_out) {
    if (!verdict.properties.contains(property)) sums_.properties[property].add(Outcome::skipped);
  }
  if (!verdict.left_out.empty())
    count_reason(left_out_,
                 fmt::format("{}: {}", verdict.left_out.front(), verdict.left_out_because));
  for (Traits left = entry.traits; left != 0; left &= left - 1) {
    const std::size_t bit = std::countr_zero(left);
    if (bit >= all_traits().size()) break;  // Of a later release.
    ++traits_[bit];
    if (const Trait& trait = all_traits()[bit]; verdict.bound_used > 0 && trait.group == "dtype") {
      double& used = sums_.bound_used[std::string(trait.name)];
      used = std::max(used, verdict.bound_used);
    }
  }
}

bool Ledger::note_failure(const Entry& entry) {
  const Verdict& verdict = entry.verdict;
  hangs_ += verdict.kind == "hang" ? 1 : 0;
  Capped<Symptom>& sites = symptoms_[{verdict.property, verdict.pass, verdict.kind}];
  const bool is_new = !sites.named.contains(verdict.site) && sites.named.size() < kMostSites;
  add_to(sites, verdict.site, Symptom{{entry}, 1}, kMostSites);
  return is_new;
}

Result Ledger::result(const Lane& lane) const {
  Result result = sums_;
  result.op = lane.op;
  result.device = lane.device;
  result.skip_reasons = tally_of(skip_reasons_);
  result.left_out = tally_of(left_out_);
  for (std::size_t bit = 0; bit < all_traits().size(); ++bit) {
    const auto& [group, name] = all_traits()[bit];
    if (traits_[bit] > 0) result.coverage[std::string(group)][std::string(name)] = traits_[bit];
  }
  for (const auto& [place, timed] : timed_) result.timed.push_back(timed);
  return result;
}

std::vector<Symptom> Ledger::symptoms() const {
  std::map<std::uint64_t, const Symptom*> by_place;
  const auto add = [&](const Symptom& symptom) {
    if (symptom.cases > 0) by_place[symptom.examples.front().task.place] = &symptom;
  };
  for (const auto& [way, sites] : symptoms_) {
    for (const auto& [site, symptom] : sites.named) add(symptom);
    add(sites.rest);
  }
  std::vector<Symptom> symptoms;
  symptoms.reserve(by_place.size());
  for (const auto& [place, symptom] : by_place) symptoms.push_back(*symptom);
  return symptoms;
}

}  // namespace wavecheck
