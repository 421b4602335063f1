#include <algorithm>
#include <utility>

#include "harness/base/names.hpp"
#include "harness/results/journal/grouping.hpp"
#include "harness/results/journal/kinship.hpp"

namespace wavecheck {
namespace {

/// More causes than this behind one symptom are more likely one cause with no neat cure.
constexpr int kMostShrinksPerSymptom = 4;

/// Each try costs a worker or a long wait, so it gets only those that could tell it from a strain.
bool is_dear(const Entry& example) {
  return !kind_named(example.verdict.kind).repeats_cheaply() ||
         example.subject.value().strength >= Strength::full;
}

/// Shrinks the first example that has each set of cures.
class Sorter {
 public:
  explicit Sorter(Examiner& examiner) : examiner_(examiner) {}

  std::vector<Strain> strains_of(const Symptom& symptom) && {
    for (const Entry& example : symptom.examples) {
      Strain& strain = strains_[place_of(example)];
      strain.examples.push_back(&example);
      ++strain.cases;
    }
    strains_.front().cases += symptom.cases - symptom.examples.size();
    return std::move(strains_);
  }

 private:
  std::size_t place_of(const Entry& example) {
    if (is_dear(example)) {
      if (const auto known = explaining(example)) return *known;
      return by_shrinking(example).value_or(0);
    }
    const auto [place, is_new] = by_cures_.try_emplace(examiner_.cures_of(example));
    if (!is_new) return place->second;
    std::optional<std::size_t> strain = by_shrinking(example);
    if (!strain) strain = explaining(example);
    return place->second = strain.value_or(0);
  }

  /// The first strain whose cures are not known to fail on the example.
  std::optional<std::size_t> explaining(const Entry& example) {
    const auto holds = [&](const Cure& cure) {
      return cure.is_particular || examiner_.is_cured(example, cure.condition).value_or(true);
    };
    for (std::size_t i = 0; i < strains_.size(); ++i) {
      if (std::ranges::all_of(strains_[i].shrunk.cures, holds)) return i;
    }
    return std::nullopt;
  }

  std::optional<std::size_t> by_shrinking(const Entry& example) {
    if (shrinks_++ >= kMostShrinksPerSymptom) return std::nullopt;
    const std::optional<Shrunk> known = examiner_.shrunk(example);
    if (!known && !strains_.empty()) return std::nullopt;
    Shrunk shrunk = known.value_or(Shrunk{example.subject.value(), example.verdict});
    // Shrinking may have removed whatever set it apart.
    for (std::size_t i = 0; i < strains_.size(); ++i) {
      if (have_same_cures(strains_[i].shrunk, shrunk)) return i;
    }
    strains_.push_back({std::move(shrunk)});
    return strains_.size() - 1;
  }

  Examiner& examiner_;
  std::vector<Strain> strains_;
  std::map<std::set<std::string>, std::size_t> by_cures_;
  int shrinks_ = 0;
};

void note_what_it_turns_into(Strain& strain, Examiner& examiner) {
  strain.turns_into = examiner.turns_into(*strain.examples.front());
  for (const Entry* example : strain.examples) {
    if (strain.turns_into.empty()) return;
    const std::vector<Looks> own = examiner.turns_into(*example);
    std::erase_if(strain.turns_into, [&](const Looks& looks) { return !contains(own, looks); });
  }
}

using Family = std::vector<const Strain*>;

/// Those that have one cause, directly or through others, in the order of their first members.
std::vector<Family> families_of(const std::vector<Strain>& strains) {
  // Two that look alike were told apart by their cures, and no third may join them again. But a
  // wrong layout may show only when other data line up with it.
  const auto are_apart = [](const Strain* a, const Strain* b) {
    return a->shrunk.verdict.fails_like(b->shrunk.verdict) &&
           !have_same_cures(a->shrunk, b->shrunk) && !needs_the_layout_of(a->shrunk, b->shrunk) &&
           !needs_the_layout_of(b->shrunk, a->shrunk);
  };
  const auto are_kin = [](const Strain* a, const Strain* b) { return have_one_cause(*a, *b); };
  const auto any_pair = [](const Family& a, const Family& b, const auto& holds) {
    return std::ranges::find_first_of(a, b, holds) != a.end();
  };
  std::vector<Family> families;
  for (const Strain& strain : strains) {
    families.push_back({&strain});
    Family* own = &families.back();
    for (Family& other : families) {
      if (&other == own || !any_pair(other, *own, are_kin) || any_pair(other, *own, are_apart))
        continue;
      Family* later = std::max(own, &other);
      own = std::min(own, &other);
      std::ranges::copy(std::exchange(*later, {}), std::back_inserter(*own));
    }
  }
  std::erase_if(families, [](const Family& family) { return family.empty(); });
  return families;
}

/// The one that is nearest to the fault.
const Strain& head_of(const Family& family) {
  return **std::ranges::min_element(family, {}, [&](const Strain* strain) {
    const auto is_its_root = [&](const Strain* other) {
      return other != strain && follows_from(*strain, *other);
    };
    return std::pair(strain->shrunk.verdict.pass, std::ranges::any_of(family, is_its_root));
  });
}

Cause cause_of(const Plan& plan, const Family& family, Examiner& examiner) {
  const Strain& head = head_of(family);
  Cause cause = cause_from(plan, *head.examples.front(), head.shrunk, examiner);
  Finding& finding = cause.finding;
  for (const Strain* strain : family) {
    for (const Entry* example : strain->examples) put_down_to(finding, plan, *example);
    finding.cases += strain->cases - strain->examples.size();
    if (strain == &head) continue;
    const Finding own =
        cause_from(plan, *strain->examples.front(), strain->shrunk, examiner).finding;
    finding.variants.push_back({own.saved, own.message, own.origin, strain->cases});
  }
  return cause;
}

}  // namespace

std::vector<Cause> group_by_evidence(const Plan& plan, const std::vector<Symptom>& symptoms,
                                     Examiner& examiner) {
  std::vector<Strain> strains;
  for (const Symptom& symptom : symptoms)
    std::ranges::move(Sorter(examiner).strains_of(symptom), std::back_inserter(strains));
  if (symptoms.size() > 1) {
    for (Strain& strain : strains) note_what_it_turns_into(strain, examiner);
  }
  std::vector<Cause> causes;
  for (const Family& family : families_of(strains))
    causes.push_back(cause_of(plan, family, examiner));
  return causes;
}

}  // namespace wavecheck
