// From the failing cases of one operator on one device to a finding for each cause.
//
// All that needs a device is asked of an Examiner, so a merge reaches the findings of a whole run.
#pragma once

#include <set>
#include <vector>

#include "harness/results/journal/entry.hpp"
#include "harness/results/journal/examination.hpp"

namespace wavecheck {

/// Failures that look alike: they have one property, pass, kind and site.
struct Symptom {
  /// The first few generated cases, then every saved one. A generated case has a seed to show, so
  /// it stands for a cause in preference.
  std::vector<Entry> examples = {};
  std::uint64_t cases = 0;
};

/// Answers from what is on record. One that has a worker adds to the record first.
class Examiner {
 public:
  explicit Examiner(Examinations known) : known_(std::move(known)) {}
  virtual ~Examiner() = default;

  /// Nothing if it is not known.
  virtual std::optional<bool> is_cured(const Entry& example, const std::string& condition);
  /// Every condition that is known to end the failure of the case as found.
  virtual std::set<std::string> cures_of(const Entry& example);
  /// See Examination. None if that is not known.
  virtual std::vector<Looks> turns_into(const Entry& example);
  /// The case as found, if it was never examined. Nothing if a shard saw no need to shrink it.
  virtual std::optional<Shrunk> shrunk(const Entry& example);

  Examination& examination_of(const Entry& example);

 private:
  Examinations known_;
};

struct Cause {
  const Entry* example;  ///< The one that stands for it.
  Finding finding;
};

std::vector<Cause> diagnose(const Plan& plan, const std::vector<Symptom>& symptoms,
                            Examiner& examiner);

/// The finding for one case, whose failure `shrunk` has made simpler.
Finding finding_from(const Shrunk& shrunk, const Origin& origin, const Setup& setup);

}  // namespace wavecheck
