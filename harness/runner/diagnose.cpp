#include "harness/runner/diagnose.hpp"

#include "harness/case/names.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

/// More causes than this behind one symptom are more likely one cause with no neat cure.
constexpr int kMostCausesPerSymptom = 3;

struct Cause {
  Finding finding;
  Verdict verdict;
  std::vector<std::string> cures;  ///< The conditions that can be tried on another case.
};

/// A worker's death says too little of its cause to be put down to a failure of another kind.
bool comparable(const Verdict& a, const Verdict& b) {
  const auto is_death = [](const Verdict& v) { return v.kind == "crash" || v.kind == "hang"; };
  return a.pass == b.pass && (a.kind == b.kind || (!is_death(a) && !is_death(b)));
}

class Diagnosis {
 public:
  Diagnosis(Worker& worker, int budget) : worker_(worker), budget_(budget) {}

  void add(const Symptom& symptom) {
    // A generated case has a seed to show, so it stands for a cause in preference to a saved one.
    std::vector<FailedCase> examples = symptom.examples;
    std::ranges::stable_partition(examples,
                                  [](const FailedCase& c) { return c.origin.seed.has_value(); });
    std::optional<std::size_t> first;
    int shrinks = 0;
    for (const FailedCase& example : examples) {
      std::optional<std::size_t> cause = known_cause(example);
      if (!cause && shrinks++ < kMostCausesPerSymptom) cause = new_cause(example);
      if (!first) first = cause;
      Finding& finding = causes_[cause.value_or(*first)].finding;
      ++finding.cases;
      if (!example.origin.file.empty()) finding.files.push_back(example.origin.file);
      const std::string& kind = example.verdict.kind;
      if (kind != finding.saved.kind && !contains(finding.other_kinds, kind))
        finding.other_kinds.push_back(kind);
    }
    causes_[first.value()].finding.cases += symptom.cases - examples.size();
  }

  std::vector<Finding> findings() && {
    std::vector<Finding> findings;
    findings.reserve(causes_.size());
    for (Cause& cause : causes_) findings.push_back(std::move(cause.finding));
    return findings;
  }

 private:
  std::optional<std::size_t> known_cause(const FailedCase& example) {
    for (std::size_t i = 0; i < causes_.size(); ++i) {
      if (explains(causes_[i], example)) return i;
    }
    return std::nullopt;
  }

  bool explains(const Cause& cause, const FailedCase& example) {
    const bool alike = cause.verdict.fails_like(example.verdict);
    if (cause.cures.empty() || !comparable(cause.verdict, example.verdict)) return alike;
    try {
      const std::vector<Move> moves = worker_.moves(example.subject);
      return std::ranges::all_of(cause.cures, [&](const std::string& cure) {
        const auto move = std::ranges::find(moves, cure, &Move::condition);
        if (move == moves.end()) return false;
        const Verdict after = worker_.check(move->result, {example.verdict.property}).verdict;
        return !after.fails_like(example.verdict);
      });
    } catch (const Abandoned&) {
      return alike;
    }
  }

  std::size_t new_cause(const FailedCase& example) {
    const Shrunk shrunk = shrink(worker_, example.subject, example.verdict, budget_);
    Cause cause{finding_from(shrunk, example.origin, worker_.setup()), shrunk.verdict, {}};
    cause.finding.cases = 0;
    for (const Move& cure : shrunk.cures) {
      if (!cure.is_particular) cause.cures.push_back(cure.condition);
    }
    // Shrinking may have removed whatever set it apart.
    const auto same = std::ranges::find_if(causes_, [&](const Cause& other) {
      return other.cures == cause.cures &&
             (cause.cures.empty() ? other.verdict.fails_like(cause.verdict)
                                  : comparable(other.verdict, cause.verdict));
    });
    if (same != causes_.end()) return same - causes_.begin();
    causes_.push_back(std::move(cause));
    return causes_.size() - 1;
  }

  Worker& worker_;
  int budget_;
  std::vector<Cause> causes_;
};

}  // namespace

std::vector<Finding> diagnose(Worker& worker, const std::vector<Symptom>& symptoms,
                              int shrink_budget) {
  Diagnosis diagnosis(worker, shrink_budget);
  for (const Symptom& symptom : symptoms) diagnosis.add(symptom);
  return std::move(diagnosis).findings();
}

Finding finding_from(const Shrunk& shrunk, const Origin& origin, const Setup& setup) {
  const Verdict& verdict = shrunk.verdict;
  Finding finding{{shrunk.subject, setup, verdict.property, verdict.kind},
                  verdict.message,
                  origin,
                  shrunk.steps,
                  shrunk.flaky};
  if (!verdict.rival.empty()) finding.saved.subject.against = verdict.rival;
  for (const Move& cure : shrunk.cures) finding.passes_when.push_back(cure.condition);
  return finding;
}

}  // namespace wavecheck
