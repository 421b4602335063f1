#include "harness/results/journal/diagnose.hpp"

#include "harness/base/names.hpp"
#include "harness/results/journal/grouping.hpp"

namespace wavecheck {

Examination& Examiner::examination_of(const Entry& example) {
  return known_.try_emplace(example.task.place, Examination{example.task.place}).first->second;
}

std::optional<bool> Examiner::is_cured(const Entry& example, const std::string& condition) {
  const Examination& known = examination_of(example);
  if (const auto tried = known.cured.find(condition); tried != known.cured.end())
    return tried->second;
  return known.is_thorough ? std::optional(false) : std::nullopt;
}

std::set<std::string> Examiner::cures_of(const Entry& example) {
  std::set<std::string> conditions;
  for (const auto& [condition, is_cure] : examination_of(example).cured) {
    if (is_cure) conditions.insert(condition);
  }
  return conditions;
}

std::vector<Looks> Examiner::turns_into(const Entry& example) {
  return examination_of(example).turns_into.value_or(std::vector<Looks>());
}

std::optional<Shrunk> Examiner::shrunk(const Entry& example) {
  const Examination& known = examination_of(example);
  if (known.shrunk || known.is_thorough) return known.shrunk;
  return Shrunk{example.subject.value(), example.verdict};
}

std::vector<Cause> diagnose(const Plan& plan, const std::vector<Symptom>& symptoms,
                            Examiner& examiner) {
  return plan.finding_rules == 1 ? group_by_cures(plan, symptoms, examiner)
                                 : group_by_evidence(plan, symptoms, examiner);
}

Cause cause_from(const Plan& plan, const Entry& example, const Shrunk& shrunk, Examiner& examiner) {
  Finding finding = finding_from(shrunk, example.task.origin(plan), example.failure(plan).setup);
  finding.cases = 0;
  finding.gpu = example.gpu;
  finding.evidence = examiner.examination_of(example).evidence.value_or(
      Evidence{.note = "the run stopped before its tensors were kept"});
  return {&example, std::move(finding)};
}

void put_down_to(Finding& finding, const Plan& plan, const Entry& example) {
  ++finding.cases;
  if (example.task.is_saved()) finding.files.push_back(example.task.origin(plan).file);
  const std::string& kind = example.verdict.kind;
  if (kind != finding.saved.kind) add_once(finding.other_kinds, kind);
}

Finding finding_from(const Shrunk& shrunk, const Origin& origin, const Setup& setup) {
  const Verdict& verdict = shrunk.verdict;
  Finding finding{{shrunk.subject, setup, verdict.property, verdict.kind},
                  verdict.message,
                  origin,
                  shrunk.steps,
                  shrunk.flaky};
  if (!verdict.rival.empty()) finding.saved.subject.against = verdict.rival;
  for (const Cure& cure : shrunk.cures) finding.passes_when.push_back(cure.condition);
  finding.costs = verdict.costs;
  return finding;
}

}  // namespace wavecheck
