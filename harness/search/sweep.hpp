// A sweep: the cases that differ from one case in a single number, and what each launches.
//
// Most dispatch looks at how often 2 divides an extent, so two extents that are picked at will
// differ for that reason alone. A sweep therefore compares like with like: its rungs are all odd
// multiples of one power of two, and so are the extents that it bisects through, until the last
// steps.
#pragma once

#include <map>

#include "harness/search/footprint.hpp"
#include "harness/search/space.hpp"

namespace wavecheck {

/// Two numbers of a sweep whose cases differ.
struct Step {
  std::int64_t below = 0;
  std::int64_t above = 0;
};

class Sweep {
 public:
  using Set = std::function<void(Case&, std::int64_t)>;

  /// The space and the probe must outlive it.
  Sweep(const Space& space, const Probe& probe, Depth depth, std::string name, Case base, Set set)
      : space_(space),
        probe_(probe),
        depth_(depth),
        name_(std::move(name)),
        base_(std::move(base)),
        set_(std::move(set)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Case& base() const { return base_; }

  /// Nothing outside the space.
  [[nodiscard]] std::optional<Case> case_at(std::int64_t number) const;
  /// Null outside the space. Each case is probed once.
  const Footprint* at(std::int64_t number);
  /// Whether a second probe launches what the first did.
  bool repeats(std::int64_t number);

  /// Odd multiples of `grain`, up to the last that the space has. Each is about `ratio` times the
  /// one before, or twice among the small ones. `phase`, from 0 to 1, shifts them all.
  [[nodiscard]] Integers rungs(std::int64_t grain, double ratio, double phase) const;

  /// Narrows two rungs to two that are next to each other. `is_past` must hold of the upper one.
  Step bisect(Step rungs, const std::function<bool(const Footprint&)>& is_past);

  /// The least number after the lower of two neighbouring rungs that is past their threshold.
  std::int64_t first_past(Step rungs, Change change);
  std::int64_t first_past(Step rungs, const std::function<bool(const Footprint&)>& is_past);

 private:
  const Space& space_;
  const Probe& probe_;
  Depth depth_;
  std::string name_;
  Case base_;
  Set set_;
  std::map<std::int64_t, std::optional<Footprint>> known_;
};

}  // namespace wavecheck
