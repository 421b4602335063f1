#include "harness/runner/examine.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

/// Each try of such a case takes minutes, so it is grouped by its looks alone.
bool is_too_slow_to_try(const Entry& example) {
  return kind_named(example.verdict.kind).tries == FindingKind::kLongWait ||
         example.subject->strength == Strength::full;
}

class LiveExaminer final : public Examiner {
 public:
  LiveExaminer(const Examining& how, Examinations known) : Examiner(std::move(known)), how_(how) {}

  std::optional<bool> is_cured(const Entry& example, const std::string& condition) override {
    if (const auto known = Examiner::is_cured(example, condition);
        known || is_too_slow_to_try(example))
      return known;
    const std::vector<Move> moves = how_.worker_for(example).moves(*example.subject);
    const auto move = std::ranges::find(moves, condition, &Move::condition);
    Examination& examination = examination_of(example);
    examination.cured[condition] = move != moves.end() && cures(*move, example);
    how_.save(examination);
    return examination.cured[condition];
  }

  std::set<std::string> cures_of(const Entry& example) override {
    if (how_.plan.shrink_budget > 0) try_every_cure(example);
    return Examiner::cures_of(example);
  }

  std::vector<Looks> turns_into(const Entry& example) override {
    Examination& examination = examination_of(example);
    const FindingKind kind = kind_named(example.verdict.kind);
    const bool is_cheap = !example.subject->is_large() && kind.repeats_cheaply();
    if (!examination.turns_into && how_.plan.shrink_budget > 0 &&
        kind.has(FindingKind::kWrongData) && is_cheap) {
      examination.turns_into = try_other_numbers(example);
      how_.save(examination);
    }
    return Examiner::turns_into(example);
  }

  std::optional<Shrunk> shrunk(const Entry& example) override {
    Examination& examination = examination_of(example);
    if (!examination.shrunk) {
      Shrunk shrunk = shrink(how_.worker_for(example), *example.subject, example.verdict,
                             how_.plan.shrink_budget);
      // A resumed run would take half a search for a whole one.
      if (stop_requested()) throw Abandoned();
      examination.shrunk = std::move(shrunk);
      how_.save(examination);
    }
    return examination.shrunk;
  }

  void try_every_cure(const Entry& example) {
    Examination& examination = examination_of(example);
    if (examination.is_thorough || is_too_slow_to_try(example)) return;
    for (const Move& move : how_.worker_for(example).moves(*example.subject)) {
      if (!move.condition.empty() && !move.is_particular &&
          !examination.cured.contains(move.condition))
        examination.cured[move.condition] = cures(move, example);
    }
    examination.is_thorough = true;
    how_.save(examination);
  }

  /// Only of a case that was shrunk.
  void keep_tensors(const Entry& example) {
    Examination& examination = examination_of(example);
    if (!examination.shrunk || examination.evidence || how_.folder == nullptr) return;
    examination.evidence = keep_evidence(how_.worker_for(example), *examination.shrunk,
                                         *how_.folder, example.task.place);
    how_.save(examination);
  }

 private:
  /// Checks the case whole with other data, then with plain values, then in the plain dtypes.
  [[nodiscard]] std::vector<Looks> try_other_numbers(const Entry& example) const {
    std::vector<Looks> seen;
    Case subject = *example.subject;
    Worker& worker = how_.worker_for(example);
    ++subject.data_seed;
    while (true) {
      const Verdict verdict = worker.check(subject, how_.plan.properties).verdict;
      if (verdict.outcome == Outcome::failed && !verdict.fails_like(example.verdict) &&
          !contains(seen, Looks::of(verdict)))
        seen.push_back(Looks::of(verdict));
      std::vector<Move> moves = worker.moves(subject);
      std::erase_if(moves, [&](const Move& move) {
        return move.condition.empty() || aspect_of(move, subject) != Aspect::numbers;
      });
      if (moves.empty()) return seen;
      subject = std::move(moves.back().result);
    }
  }

  [[nodiscard]] bool fails_again(const Case& subject, const Entry& example) const {
    return how_.worker_for(example)
        .check(subject, {example.verdict.property})
        .verdict.fails_like(example.verdict);
  }

  bool cures(const Move& move, const Entry& example) {
    std::optional<bool>& repeats = examination_of(example).repeats;
    if (!repeats) repeats = fails_again(*example.subject, example);
    return *repeats && !fails_again(move.result, example);
  }

  const Examining& how_;
};

}  // namespace

void examine(const Examining& how, const std::vector<Symptom>& symptoms, Examinations known) {
  LiveExaminer examiner(how, std::move(known));
  for (const Cause& cause : diagnose(how.plan, symptoms, examiner))
    examiner.keep_tensors(*cause.example);
  if (how.plan.shard.count == 1) return;
  // Beside the other shards' cases, any of these may have to be told from another cause, and the
  // first of a symptom may stand for one.
  for (const Symptom& symptom : symptoms) {
    examiner.shrunk(symptom.examples.front());
    for (const Entry& example : symptom.examples) {
      if (how.plan.shrink_budget > 0) examiner.try_every_cure(example);
      examiner.turns_into(example);
      examiner.keep_tensors(example);
    }
  }
}

Evidence keep_evidence(Worker& worker, const Shrunk& shrunk, const ReportFolder& folder,
                       std::uint64_t number) {
  const std::string name =
      fmt::format("{}-{}.safetensors",
                  file_stem({.subject = shrunk.subject, .kind = shrunk.verdict.kind}), number);
  Evidence evidence = worker.evidence(shrunk.subject, shrunk.verdict,
                                      std::filesystem::absolute(folder.tensors_folder() / name));
  if (!evidence.file.empty()) evidence.file = fmt::format("{}/{}", kTensorsFolder, name);
  return evidence;
}

}  // namespace wavecheck
