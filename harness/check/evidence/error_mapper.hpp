// An observer of comparisons that draws where their wrong elements lie.
#pragma once

#include <optional>

#include "harness/case/evidence.hpp"
#include "harness/check/compare.hpp"

namespace wavecheck {

/// One comparison that found a wrong element.
struct Recording {
  struct Part {
    HostTensor actual;
    Expected expected;
    HostTensor wrong;  ///< Of booleans.
  };
  ErrorMap map;
  std::optional<Part> part = std::nullopt;
};

class ErrorMapper final : public ComparisonObserver {
 public:
  /// `keeps_parts` is for comparisons that are made in one part.
  explicit ErrorMapper(bool keeps_parts) : keeps_parts_(keeps_parts) {}

  void begin(const std::string& name, const Integers& shape) override;
  void see(const HostTensor& actual, const Expected& expected, const std::vector<bool>& off,
           const Locator& locate) override;
  void end(const std::string& context) override;

  /// The last comparison that failed, if one has since the last call.
  std::optional<Recording> take();

 private:
  void mark(const Integers& at, char state);
  void note_wrong(const HostTensor& actual, const Expected& expected, std::size_t index,
                  const Integers& at);

  bool keeps_parts_;
  Recording current_;
  std::optional<Recording> failed_;
};

}  // namespace wavecheck
