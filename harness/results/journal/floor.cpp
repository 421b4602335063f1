#include "harness/results/journal/floor.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"

namespace wavecheck {
namespace {

using Cell = Floor::Cell;
using CellsByDtype = Floor::CellsByDtype;

// A target may decline some shapes by right, and a case may be inconclusive by chance. So with no
// case compared, these many must have been missed before that is more than bad luck.
/// Refused in one dtype, by a target that refuses nothing in those that it takes.
constexpr std::uint64_t kFew = 2;
/// Refused from some size up, in all dtypes together.
constexpr std::uint64_t kSeveral = 4;
/// Missed in any other pattern. A shard, which has only a part of the cases, always needs these.
constexpr std::uint64_t kMany = 10;
/// Of the size steps. A gap above them is reported, and fails no run.
constexpr std::size_t kRequiredSteps = 3;

constexpr std::array kOversized{Strength::sparse, Strength::sampled, Strength::full,
                                Strength::model};

/// What a case gave in one pass.
enum class Yield : std::uint8_t {
  nothing_due,
  compared,
  refused,
  inconclusive,
  finding,  ///< It failed before it was compared, and that fails the run.
};

/// The name of the entry's trait in a group that has one for each case, or nothing.
std::string_view trait_in(const Entry& entry, std::string_view group) {
  const std::span<const Trait> traits = all_traits();
  for (std::size_t bit = 0; bit < traits.size(); ++bit) {
    if ((entry.traits >> bit & 1U) != 0 && traits[bit].group == group) return traits[bit].name;
  }
  return {};
}

bool has_strength(const Entry& entry, Strength strength) {
  return trait_in(entry, "strength") == name_of(strength);
}

/// Whether its values and its size leave no excuse for comparing nothing.
bool could_tell(const Entry& entry) {
  // A case that lost its worker has no traits but its strength.
  const std::string_view values =
      entry.subject ? name_of(entry.subject->values) : trait_in(entry, "values");
  return (values == name_of(ValueMode::normal) || values == name_of(ValueMode::integers)) &&
         has_strength(entry, Strength::ordinary);
}

/// Whether its values may leave nothing but zeros to compare, which any scale gets right.
bool may_be_all_zeros(const Entry& entry) {
  const std::string_view values = trait_in(entry, "values");
  return values == name_of(ValueMode::zeros) || values == name_of(ValueMode::masked) ||
         values == name_of(ValueMode::nonfinite);
}

/// With no `property`, any one will do.
Yield yield_of(const Verdict& verdict, const std::string& property, bool is_waived) {
  const auto is_meant = [&](const std::string& name) {
    return property.empty() || name == property;
  };
  const auto has_passed = [&](const auto& ran) {
    return is_meant(ran.first) && ran.second == Outcome::passed;
  };
  if (std::ranges::any_of(verdict.properties, has_passed)) return Yield::compared;
  if (property.empty() && !verdict.costs.empty()) return Yield::compared;
  if (item_or_default(verdict.properties, property) == Outcome::inconclusive)
    return Yield::inconclusive;
  if (verdict.outcome == Outcome::failed) {
    if (is_waived) return Yield::refused;
    const bool has_result = is_meant(verdict.property) && !verdict.is(FindingKind::kNoResult);
    return has_result ? Yield::compared : Yield::finding;
  }
  if (property.empty() && verdict.outcome == Outcome::inconclusive) return Yield::nothing_due;
  const bool was_skipped =
      verdict.outcome == Outcome::skipped && verdict.message != kNoPropertyApplies;
  const bool was_declined = !std::ranges::all_of(verdict.left_out, is_of_the_caller);
  return was_skipped || was_declined ? Yield::refused : Yield::nothing_due;
}

Yield yield_of(const Duty& duty, const Entry& entry, Pass pass, bool is_waived) {
  const Verdict& verdict = entry.verdict;
  if (entry.work == 0) return Yield::nothing_due;
  const bool failed_backward = verdict.outcome == Outcome::failed && verdict.pass == Pass::backward;
  if (pass == Pass::forward) {
    const Yield yield = yield_of(verdict, duty.forward, is_waived);
    // A crash in the backward pass takes what was known of the forward one with it.
    return failed_backward && yield == Yield::refused ? Yield::nothing_due : yield;
  }
  if (duty.backward.empty() || (trait_in(entry, "gradient").empty() && !failed_backward))
    return Yield::nothing_due;
  return yield_of(verdict, duty.backward, is_waived);
}

bool is_miss(Yield yield) {
  return yield == Yield::refused || yield == Yield::inconclusive;
}

std::string why_not_compared(const Verdict& verdict, Yield yield) {
  if (yield == Yield::inconclusive)
    return verdict.message.empty() ? "inconclusive" : "inconclusive: " + verdict.message;
  if (verdict.outcome == Outcome::failed) {
    return fmt::format("cases failed with {} in {}{}", verdict.kind, verdict.property,
                       yield == Yield::refused ? ", and were waived" : "");
  }
  return verdict.left_out_because.empty() ? verdict.message : verdict.left_out_because;
}

/// Whether it is a saved case that must still run, and that the target no longer takes.
bool is_declined_file(const Plan& plan, const Entry& entry) {
  if (!entry.task.is_saved() || !plan.saved.at(entry.task.index).is_required) return false;
  const Verdict& verdict = entry.verdict;
  const PlannedCase& saved = plan.saved[entry.task.index];
  // Only some devices, and only some budgets, have room for a streamed case.
  if (verdict.outcome == Outcome::skipped && verdict.left_out.empty())
    return !saved.subject.is_streamed() && verdict.message != kNoPropertyApplies;
  return verdict.outcome == Outcome::skipped || (contains(verdict.left_out, saved.property) &&
                                                 !verdict.properties.contains(saved.property));
}

std::string dtype_of(const Entry& entry) {
  return entry.dtype.empty() ? std::string(trait_in(entry, "dtype")) : entry.dtype;
}

/// Lists what one pass of one lane lacks. A gap that another one contains is left out.
class Gaps {
 public:
  Gaps(const CellsByDtype& table, std::string noun, bool is_owed, bool is_shard)
      : table_(table), noun_(std::move(noun)), is_owed_(is_owed), is_shard_(is_shard) {}

  /// Returns false if nothing at all was compared.
  bool list(const std::vector<std::string>& declared, std::vector<Unchecked>& gaps) const {
    const Floor::Cells& all = cells_of("");
    const std::size_t whole_from = first_gap(all);
    if (all.front().compared == 0 && all.front().why.empty()) {
      gaps.push_back({noun_, noun_ == "gradients" ? "no case had a backward pass"
                                                  : "no case was drawn that could show them"});
    } else if (whole_from < all.size()) {
      gaps.push_back(gap("", whole_from,
                         is_short(all[whole_from], whole_from, whole_from == 0 ? 1 : kSeveral)));
    }
    if (all.front().compared == 0) return false;
    if (whole_from < all.size() && gaps.back().is_required) return true;
    for (const std::string& dtype : declared) {
      const Floor::Cells& cells = cells_of(dtype);
      const std::size_t from = first_gap(cells);
      if (from >= kRequiredSteps) {
        if (!table_.contains(dtype))
          gaps.push_back({dtype + " " + noun_, "no case was drawn that could show them"});
      } else if (from < whole_from) {
        const bool is_required =
            is_short(cells[from], from, from == 0 && !is_choosy() ? kFew : kMany);
        if (is_required || from == 0) gaps.push_back(gap(dtype, from, is_required));
      }
    }
    return true;
  }

 private:
  [[nodiscard]] const Floor::Cells& cells_of(const std::string& dtype) const {
    static const Floor::Cells none;
    const auto found = table_.find(dtype);
    return found == table_.end() ? none : found->second;
  }

  /// The least step from which cases were drawn and none was compared.
  static std::size_t first_gap(const Floor::Cells& cells) {
    const auto is_gap = [](const Cell& cell) { return cell.compared == 0 && !cell.why.empty(); };
    return std::ranges::find_if(cells, is_gap) - cells.begin();
  }

  /// Whether it refuses some cases in a dtype that it takes.
  [[nodiscard]] bool is_choosy() const {
    return std::ranges::any_of(table_, [](const auto& row) {
      const Cell& cell = row.second.front();
      return !row.first.empty() && cell.compared > 0 && cell.refused > 0;
    });
  }

  [[nodiscard]] bool is_short(const Cell& cell, std::size_t step, std::uint64_t refusals) const {
    return is_owed_ && step < kRequiredSteps &&
           (cell.missed() >= kMany || (!is_shard_ && cell.refused >= refusals));
  }

  [[nodiscard]] Unchecked gap(const std::string& dtype, std::size_t step, bool is_required) const {
    std::string what = dtype.empty() ? noun_ : dtype + " " + noun_;
    if (step > 0) what += fmt::format(" from {} elements up", Floor::kSizeSteps[step]);
    return {what, cells_of(dtype)[step].why, is_required};
  }

  const CellsByDtype& table_;
  std::string noun_;
  bool is_owed_;
  bool is_shard_;
};

void list_oversized(const Plan& plan, const Duty& duty, const std::map<Strength, Cell>& drawn,
                    std::vector<Unchecked>& gaps) {
  if (plan.timing == Timing::all) return;
  if (drawn.size() == drawn.count(Strength::model)) {
    gaps.push_back({"oversized cases", plan.cap.is_set()
                                           ? "--max-extent and --max-rank leave them out"
                                           : "none was drawn"});
  } else if (!duty.streams && !drawn.contains(Strength::sampled)) {
    gaps.push_back({"sampled cases", "none was drawn"});
  }
  for (const auto& [strength, cell] : drawn) {
    if (cell.compared > 0 || cell.why.empty()) continue;
    gaps.push_back(
        {strength == Strength::model ? "model sizes" : name_of(strength) + " cases", cell.why});
  }
}

}  // namespace

std::vector<std::string> unchecked_properties(const Plan& plan, const Entry& entry,
                                              bool is_waived) {
  if (plan.floor_rule == 0) return {};
  const Duty& duty = plan.duties.at(entry.task.lane);
  const Verdict& verdict = entry.verdict;
  std::vector<std::string> properties;
  if (is_miss(yield_of(duty, entry, Pass::forward, is_waived))) {
    properties = {duty.forward};
    if (!verdict.property.empty()) properties.push_back(verdict.property);
  }
  if (is_miss(yield_of(duty, entry, Pass::backward, is_waived)))
    properties.push_back(duty.backward);
  if (entry.launched_nothing) properties.emplace_back("launch");
  if (verdict.kind == kBeyondEmulatorKind) properties.push_back(verdict.property);
  if (is_declined_file(plan, entry)) properties.push_back(plan.saved[entry.task.index].property);
  return properties;
}

void Floor::Cell::explain(const Entry& entry, bool is_counted, const std::string& reason) {
  const std::pair rank{!is_counted, entry.task.place};
  if (rank >= why_rank) return;
  why_rank = rank;
  why = reason;
}

void Floor::add(const Plan& plan, const Entry& entry, bool is_waived,
                const std::vector<std::string>& excused) {
  const Verdict& verdict = entry.verdict;
  if (plan.floor_rule == 0) {
    const bool is_empty = (entry.traits & trait_bit("boundary", "empty")) != 0;
    compared_ += !is_empty && yield_of(verdict, "", is_waived) == Yield::compared ? 1 : 0;
    return;
  }
  const Duty& duty = plan.duties.at(entry.task.lane);
  // Excusing the forward pass excuses the backward one, which comes after it.
  const auto is_forward = [&](const std::string& name) {
    return duty.backward.empty() || name != duty.backward;
  };
  bool was_compared = false;
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    const Yield yield = yield_of(duty, entry, pass, is_waived);
    if (yield == Yield::nothing_due) continue;
    was_compared |= yield == Yield::compared;
    if (yield == Yield::compared && verdict.outcome != Outcome::failed && may_be_all_zeros(entry))
      continue;
    const bool is_excused =
        pass == Pass::forward ? std::ranges::any_of(excused, is_forward) : !excused.empty();
    const bool is_counted = is_miss(yield) && !is_excused && could_tell(entry);
    const std::string why = yield == Yield::compared ? "" : why_not_compared(verdict, yield);
    CellsByDtype& table = passes_.at(static_cast<std::size_t>(pass));
    for (Cells* cells : {&table[""], &table[dtype_of(entry)]}) {
      for (std::size_t step = 0; step < kSizeSteps.size() && entry.work >= kSizeSteps[step];
           ++step) {
        Cell& cell = (*cells)[step];
        if (yield == Yield::compared) {
          ++cell.compared;
          continue;
        }
        if (is_counted) ++(yield == Yield::refused ? cell.refused : cell.inconclusive);
        // Oversized cases have lines of their own.
        if (has_strength(entry, Strength::ordinary)) cell.explain(entry, is_counted, why);
      }
    }
  }
  gives_gradients_ |= entry.work > 0 && verdict.properties.contains(duty.backward);
  compared_ += was_compared ? 1 : 0;
  excused_ += excused.empty() ? 0 : 1;
  add_special(plan, entry, !excused.empty() || (is_waived && verdict.kind == kBeyondEmulatorKind));
}

void Floor::add_special(const Plan& plan, const Entry& entry, bool is_excused) {
  const Verdict& verdict = entry.verdict;
  const auto refuse = [&](Cell& cell, const std::string& why) {
    cell.refused += is_excused ? 0 : 1;
    cell.explain(entry, !is_excused, why);
  };
  if (verdict.kind == kBeyondEmulatorKind) refuse(beyond_emulator_, verdict.message);
  if (is_declined_file(plan, entry))
    refuse(saved_[entry.task.index], why_not_compared(verdict, Yield::refused));
  if (entry.launched_nothing) {
    refuse(launches_, "the target has GPU source, and launched no kernel");
  } else if (entry.work > 0 && was_called(verdict)) {
    ++launches_.compared;
  }
  for (const Strength strength : kOversized) {
    if (!has_strength(entry, strength)) continue;
    Cell& cell = oversized_[strength];
    const std::string& forward = plan.duties[entry.task.lane].forward;
    if (const Yield yield = yield_of(verdict, forward, /*is_waived=*/false);
        yield == Yield::compared || yield == Yield::finding) {
      ++cell.compared;
    } else if (yield == Yield::inconclusive && strength == Strength::sampled &&
               verdict.message.empty()) {
      cell.explain(entry, true,
                   "inconclusive: the blocks that ran did not store the result's last element, or "
                   "the tolerance was too wide to tell");
    } else if (yield != Yield::nothing_due) {
      cell.explain(entry, entry.work > 0, why_not_compared(verdict, yield));
    } else if (verdict.outcome == Outcome::passed) {
      cell.explain(entry, true,
                   "the device had no room for their values, so only their launches were checked");
    }
  }
}

void Floor::judge(const Plan& plan, std::size_t lane, bool target_launches, Result& result) const {
  result.compared = compared_;
  result.excused = excused_;
  if (plan.floor_rule == 0) return;
  const Duty& duty = plan.duties.at(lane);
  const bool is_shard = plan.shard.count > 1;
  std::vector<Unchecked>& gaps = result.unchecked;
  if (!beyond_emulator_.why.empty())
    gaps.push_back(
        {"code beyond the emulator", beyond_emulator_.why, beyond_emulator_.refused > 0});
  for (const auto& [index, cell] : saved_)
    gaps.push_back({"the saved case " + plan.saved[index].file, cell.why, cell.refused > 0});
  if (launches_.compared == 0 && !launches_.why.empty())
    gaps.push_back({"kernels", launches_.why,
                    !target_launches && launches_.refused >= (is_shard ? kMany : kSeveral)});

  const Gaps forward(passes_[0], duty.forward.empty() ? "calls" : "values", true, is_shard);
  if (forward.list(duty.dtypes, gaps) && !duty.backward.empty()) {
    const auto is_short_of_size = [](const Unchecked& gap) {
      return gap.is_required && gap.what.starts_with("values from");
    };
    // The gradients have that gap too.
    if (std::ranges::any_of(gaps, is_short_of_size))
      return list_oversized(plan, duty, oversized_, gaps);
    const auto has_forward_gap = [&](const std::string& dtype) {
      const auto found = passes_[0].find(dtype);
      return found == passes_[0].end() || found->second.front().compared == 0;
    };
    // A dtype with no backward pass, such as an integer one, has no row.
    std::vector<std::string> dtypes = duty.dtypes;
    std::erase_if(dtypes, [&](const std::string& dtype) {
      return has_forward_gap(dtype) || !passes_[1].contains(dtype);
    });
    Gaps(passes_[1], "gradients", duty.owes_gradient || gives_gradients_, is_shard)
        .list(dtypes, gaps);
  }
  list_oversized(plan, duty, oversized_, gaps);
}

}  // namespace wavecheck
