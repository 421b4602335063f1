// The cases that were the first to reach something, and new cases that are made from them.
#pragma once

#include <set>

#include "harness/search/footprint.hpp"
#include "harness/search/space.hpp"

namespace wavecheck {

class Corpus {
 public:
  /// Keeps the case if it reaches a kernel or a basic block that no earlier one did, or, where
  /// blocks are not seen, a shape. Returns whether it does.
  bool offer(const Case& subject, const Footprint& footprint);

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }

  /// One of its cases with another extent, or with an attribute, a layout or the dtypes of one of
  /// the `donors`. Nothing if that is outside the space. It is called while a draw::Source lives.
  [[nodiscard]] std::optional<Case> varied(const Space& space,
                                           const std::vector<Case>& donors) const;

 private:
  std::set<std::uint64_t> reached_;
  std::vector<Case> cases_;
};

}  // namespace wavecheck
