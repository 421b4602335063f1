// The inputs of an oversized case with `repeated` values, and what its results should be.
//
// The inputs are those of a short case, with a period repeated along each long extent. Where the
// reference's results repeat in the same way, those of a short case give all of the long one's.
// docs/reference/cases.md says which operators that holds for.
#pragma once

#include <map>
#include <set>

#include "harness/check/folding.hpp"
#include "harness/check/oracle.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck {

class Repetition {
 public:
  /// For one pass. All that it is given must outlive it. Throws Unavailable if repeated inputs
  /// would be outside the operator's contract.
  Repetition(const Oracle& oracle, const Question& question);

  [[nodiscard]] Contents contents(const TensorSpec& tensor) const;

  /// Throws Unsupported if a short case does not tell that result.
  [[nodiscard]] Estimate estimate_at(const Selection& selection) const;

  /// Throws Unsupported unless the result still repeats in as long a case as the reference can run.
  /// A result that is wrong by a short case is a finding only after this.
  void confirm(const std::string& name) const;

  /// Whether the short cases show that a forward result cannot be right without the last element
  /// of that input.
  [[nodiscard]] bool needs_last_of(const std::string& input, const ResultParameter& result) const;

  [[nodiscard]] Checkable checkable() const;

 private:
  /// How many periods each long extent has more than in the shortest case.
  using Periods = Integers;
  using Estimates = std::map<std::string, Estimate>;

  [[nodiscard]] Periods each(std::int64_t periods) const { return Periods(slots_.size(), periods); }
  [[nodiscard]] Case case_with(const Periods& periods) const;
  [[nodiscard]] bool is_along_batch() const;
  /// By how much `extent` grows with each period, if it grows evenly and with one long extent.
  [[nodiscard]] std::optional<std::int64_t> step_of(
      const std::function<std::int64_t(const Case&)>& extent) const;
  [[nodiscard]] bool grows_evenly(const Shape& shape) const;

  void sort_inputs();
  [[nodiscard]] bool can_repeat(const TensorParameter& parameter) const;
  [[nodiscard]] Folding input_folding(const TensorSpec& longer) const;
  /// The short case's tensor, with its indices into a long extent moved to where `longer` has the
  /// same entries.
  [[nodiscard]] HostTensor with_moved_indices(const std::string& name, const Case& longer) const;
  [[nodiscard]] bool adds_zeros_to(const std::string& name) const;
  [[nodiscard]] HostTensors inputs_of(const Case& longer, bool is_prepared = true) const;
  [[nodiscard]] bool keeps_contract() const;

  [[nodiscard]] Estimates estimates_of(const Case& longer) const;
  [[nodiscard]] Estimates estimates_of(const Case& longer, const HostTensors& inputs) const;
  [[nodiscard]] bool changes_with_last_of(const std::string& input, const ResultParameter& result,
                                          const Case& longer) const;
  [[nodiscard]] Folding result_folding(const ResultParameter& result, const Case& longer) const;
  [[nodiscard]] bool repeats_in(const ResultParameter& result, const Estimate& known,
                                const Case& longer, const Estimate& found) const;
  [[nodiscard]] Estimates repeating_results() const;

  const Oracle& oracle_;
  Question question_;
  const Signature& signature_;
  std::vector<Slot> slots_;
  Periods periods_;  ///< Of the oversized case.
  Case shortest_;
  Case next_;  ///< It has one period more.
  /// It has two more, so that its results have a period with another on each side.
  Case model_;
  HostTensors inputs_;  ///< Of the shortest case.

  std::set<std::string> unrepeated_;  ///< Index tensors that have the long case's own elements.
  std::set<std::string> moved_;       ///< Those that point into a long extent.
  bool has_even_inputs_ = true;
  /// Zeros stand between the first period and the rest, so that a sum is that of the short case.
  bool adds_zeros_ = false;
  Estimates known_;  ///< The model's results, as far as they repeat.
};

/// What can be checked in the forward pass of a case with `repeated` values.
Checkable checkable_in(const Oracle& oracle, const Signature& signature, const Case& subject);

}  // namespace wavecheck
