#include "harness/runner/shrink_loop.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

/// What compiling a kernel takes from the budget, beside the try.
constexpr int kVariantCost = 15;

/// What one try takes from the budget: about what it costs in time.
int cost_of(const Case& subject, const Verdict& verdict) {
  const int tries = kind_named(verdict.kind).tries;
  if (tries == FindingKind::kLongWait || subject.strength == Strength::full)
    return FindingKind::kLongWait;
  constexpr int kTiming = 40;
  if (subject.strength == Strength::timed) return kTiming;
  constexpr std::int64_t kElementsPerTry = 1 << 16;
  if (subject.strength == Strength::model)
    return static_cast<int>(
        std::clamp<std::int64_t>(subject.largest_count() / kElementsPerTry, 1, kTiming));
  return tries;
}

class Search {
 public:
  Search(Worker& worker, Shrunk& best, int budget, Cures cures)
      : worker_(worker), best_(best), budget_(budget), cures_(cures) {}

  void run() {
    const Verdict again = check(best_.subject, protocol::Variants::afresh).verdict;
    best_.flaky = !note(best_.subject, again).fails_like(best_.verdict);
    if (best_.flaky) return;
    while (sweep(Compiling::never) || (has_put_off_ && sweep(Compiling::if_needed))) {
    }
    if (cures_ == Cures::unwanted) return;
    for (const Move& move : worker_.moves(best_.subject)) {
      if (move.condition.empty() || (budget_ <= 0 && cost_of(move.result, best_.verdict) > 1))
        continue;
      Outcome outcome = attempt(move.result).outcome;
      // The move may leave the property nothing to check, as a dense tensor does for `layout`.
      if (outcome == Outcome::skipped) {
        const Verdict whole = worker_.check(move.result, {}).verdict;
        outcome = is_of_the_caller(whole.property) ? Outcome::passed : whole.outcome;
      }
      if (outcome == Outcome::passed)
        best_.cures.push_back({move.condition, move.is_particular, aspect_of(move, best_.subject)});
    }
  }

 private:
  enum class Compiling : std::uint8_t { never, if_needed };

  /// After a success it goes on from the same place in the new list. Starting again would retry
  /// every earlier move at each step of a bisection.
  bool sweep(Compiling compiling) {
    has_put_off_ = false;
    const int steps_before = best_.steps;
    std::vector<Move> moves = worker_.moves(best_.subject);
    for (std::size_t next = 0; next < moves.size() && budget_ > 0;) {
      if (compiling == Compiling::never && !attempt_as_compiled(moves[next].result)) {
        has_put_off_ = true;
        ++next;
        continue;
      }
      Verdict verdict = attempt(moves[next].result);
      if (!verdict.fails_like(best_.verdict)) {
        if (verdict.outcome != Outcome::failed) note_cure(moves[next]);
        ++next;
        continue;
      }
      std::vector<Move> onward = worker_.moves(moves[next].result);
      if (!keep_their_effect(onward)) {
        ++next;
        continue;
      }
      best_.subject = std::move(moves[next].result);
      best_.verdict = std::move(verdict);
      ++best_.steps;
      moves = std::move(onward);
    }
    return best_.steps > steps_before;
  }

  /// Other numbers may cure a case by luck, and one fault may need other sizes in another dtype.
  void note_cure(const Move& move) {
    if (cures_ == Cures::unwanted || move.condition.empty() ||
        best_.subject.strength >= Strength::full)
      return;
    const Aspect aspect = aspect_of(move, best_.subject);
    if (aspect == Aspect::layout || aspect == Aspect::option) known_cures_.insert(move.condition);
  }

  /// Whether the known cures are among a case's moves, and cure it too. If not, it fails for
  /// another reason.
  bool keep_their_effect(const std::vector<Move>& moves) {
    return std::ranges::all_of(known_cures_, [&](const std::string& condition) {
      const auto move = std::ranges::find(moves, condition, &Move::condition);
      return move != moves.end() && !attempt(move->result).fails_like(best_.verdict);
    });
  }

  Verdict attempt(const Case& subject) {
    if (std::optional<Verdict> verdict = attempt_as_compiled(subject)) return std::move(*verdict);
    budget_ -= kVariantCost;
    return note(subject, check(subject, protocol::Variants::any).verdict);
  }

  /// Nothing if the case needs a variant that this search has not met. What a cache holds does not
  /// count, so the result is the same on every machine.
  std::optional<Verdict> attempt_as_compiled(const Case& subject) {
    const auto known = std::ranges::find(tried_, subject, &std::pair<Case, Verdict>::first);
    if (known != tried_.end()) return known->second;
    const protocol::Checked checked = check(subject, protocol::Variants::known);
    if (checked.needs_variant) return std::nullopt;
    return note(subject, checked.verdict);
  }

  protocol::Checked check(const Case& subject, protocol::Variants variants) {
    return worker_.check(subject, {best_.verdict.property}, variants);
  }

  Verdict note(const Case& subject, Verdict verdict) {
    budget_ -= cost_of(subject, verdict);
    tried_.emplace_back(subject, verdict);
    return verdict;
  }

  Worker& worker_;
  Shrunk& best_;
  int budget_;
  Cures cures_;
  bool has_put_off_ = false;  ///< In the last sweep, a move that needs a new variant.
  std::set<std::string> known_cures_;
  std::vector<std::pair<Case, Verdict>> tried_;
};

}  // namespace

Aspect aspect_of(const Move& move, const Case& from) {
  const Case& to = move.result;
  if (to.types != from.types || to.values != from.values) return Aspect::numbers;
  if (to.dims != from.dims) return Aspect::size;
  return to.attributes != from.attributes ? Aspect::option : Aspect::layout;
}

Shrunk shrink(Worker& worker, const Case& subject, const Verdict& verdict, int budget,
              Cures cures) {
  Shrunk best{subject, verdict};
  if (budget <= 0) return best;
  try {
    Search(worker, best, budget, cures).run();
  } catch (const Abandoned&) {
    best.cures.clear();  // Half a list would mislead.
  }
  return best;
}

}  // namespace wavecheck
