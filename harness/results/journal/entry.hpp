// One finished case, as a journal holds it.
#pragma once

#include <optional>

#include "harness/case/traits.hpp"
#include "harness/case/verdict.hpp"
#include "harness/results/journal/plan.hpp"

namespace wavecheck {

/// Which case of a run it is.
struct Task {
  std::uint64_t place = 0;  ///< In the order of the unsharded run, from 0.
  std::size_t lane = 0;
  /// Of a generated case, its seed's bits. Absent for a saved or a sought one.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// Of a generated case, its index in the lane. Of a saved one, its index in the plan's. Of
  /// a sought one, its index among its search's.
  std::uint64_t index = 0;
  Theme theme = Theme::none;  ///< Of its seed.
  Narrowing narrowing = {};   ///< Of its seed, if it is a stand-in. A Schedule gives none.
  std::string token = {};     ///< Of a sought case: one that a search for thresholds gave.

  [[nodiscard]] bool is_sought() const { return !token.empty(); }
  [[nodiscard]] bool is_saved() const { return !seed && !is_sought(); }
  [[nodiscard]] Origin origin(const Plan& plan) const;
  /// The same for one case in any run, on any device and against any target.
  [[nodiscard]] std::uint64_t identity(const Plan& plan) const;
  /// Of a stand-in, the case whose place it took. Of any other, itself.
  [[nodiscard]] Task as_scheduled() const { return {place, lane, seed, index, theme, {}, token}; }
};

struct Entry {
  Task task;
  Verdict verdict = {};
  Traits traits = 0;
  /// Of a failure, and of a case that the release list requires and that was not checked. The kind
  /// of the latter is `kSkippedKind`. Also of the first case to pass that meets a waiver's
  /// condition, and of one that a waiver of the kind `kUncheckedKind` may cover.
  std::optional<Case> subject = std::nullopt;
  std::string device = {};  ///< Of a failure: the very one, as in amd:3.
  std::string gpu = {};     ///< Of a failure: see Finding.
  /// Its size, counted like elements. 0 if it is empty, or outside what the target declares.
  std::int64_t work = 0;
  /// Which of the duty's dtypes it is in, if its traits do not say.
  std::string dtype = {};
  bool launched_nothing = false;  ///< Though it was called, and the target has GPU source.

  /// What a waiver is asked about. Only for a failure.
  [[nodiscard]] SavedCase failure(const Plan& plan) const;
};

/// The index of the first of `waivers` that covers the entry and had not expired on `day`.
std::optional<std::size_t> waiver_for(const Entry& entry, const Plan& plan,
                                      const std::vector<Waiver>& waivers, const std::string& day);

}  // namespace wavecheck
