#include <algorithm>

#include "harness/results/journal/grouping.hpp"

namespace wavecheck {
namespace {

/// More causes than this behind one symptom are more likely one cause with no neat cure.
constexpr int kMostCausesPerSymptom = 3;

/// What tells one cause from another.
struct Marks {
  Verdict verdict;
  std::vector<std::string> cures = {};  ///< The conditions that can be tried on another case.
};

/// A worker's death says too little of its cause to be put down to a failure of another kind.
bool comparable(const Verdict& a, const Verdict& b) {
  const auto is_death = [](const Verdict& v) { return v.is(FindingKind::kLosesWorker); };
  return a.pass == b.pass && (a.kind == b.kind || (!is_death(a) && !is_death(b)));
}

class Diagnosis {
 public:
  Diagnosis(const Plan& plan, Examiner& examiner) : plan_(plan), examiner_(examiner) {}

  void add(const Symptom& symptom) {
    std::optional<std::size_t> first;
    int shrinks = 0;
    for (const Entry& example : symptom.examples) {
      std::optional<std::size_t> cause = known_cause(example);
      if (!cause && shrinks++ < kMostCausesPerSymptom) {
        const std::optional<Shrunk> shrunk = examiner_.shrunk(example);
        if (shrunk || !first)
          cause = new_cause(example, shrunk.value_or(Shrunk{*example.subject, example.verdict}));
      }
      if (!first) first = cause;
      put_down_to(causes_[cause.value_or(*first)].finding, plan_, example);
    }
    causes_[first.value()].finding.cases += symptom.cases - symptom.examples.size();
  }

  std::vector<Cause> causes() && { return std::move(causes_); }

 private:
  std::optional<std::size_t> known_cause(const Entry& example) {
    for (std::size_t i = 0; i < marks_.size(); ++i) {
      if (explains(marks_[i], example)) return i;
    }
    return std::nullopt;
  }

  bool explains(const Marks& cause, const Entry& example) {
    const bool alike = cause.verdict.fails_like(example.verdict);
    if (cause.cures.empty() || !comparable(cause.verdict, example.verdict)) return alike;
    for (const std::string& cure : cause.cures) {
      const std::optional<bool> cured = examiner_.is_cured(example, cure);
      if (cured != true) return !cured && alike;
    }
    return true;
  }

  std::size_t new_cause(const Entry& example, const Shrunk& shrunk) {
    Marks marks{shrunk.verdict};
    for (const Cure& cure : shrunk.cures) {
      if (!cure.is_particular) marks.cures.push_back(cure.condition);
    }
    // Shrinking may have removed whatever set it apart.
    const auto same = std::ranges::find_if(marks_, [&](const Marks& other) {
      return other.cures == marks.cures &&
             (marks.cures.empty() ? other.verdict.fails_like(marks.verdict)
                                  : comparable(other.verdict, marks.verdict));
    });
    if (same != marks_.end()) return same - marks_.begin();

    causes_.push_back(cause_from(plan_, example, shrunk, examiner_));
    marks_.push_back(std::move(marks));
    return marks_.size() - 1;
  }

  const Plan& plan_;
  Examiner& examiner_;
  std::vector<Cause> causes_;
  std::vector<Marks> marks_;  ///< Of each cause.
};

}  // namespace

std::vector<Cause> group_by_cures(const Plan& plan, const std::vector<Symptom>& symptoms,
                                  Examiner& examiner) {
  Diagnosis diagnosis(plan, examiner);
  for (const Symptom& symptom : symptoms) diagnosis.add(symptom);
  return std::move(diagnosis).causes();
}

}  // namespace wavecheck
