// A waiver: failures that someone has accepted, and why. docs/reference/waivers.md describes the
// file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/case/case_json.hpp"
#include "harness/case/kinds.hpp"

namespace wavecheck {

/// Each list holds globs, of which one must match. An empty list matches anything.
struct Waiver {
  std::vector<std::string> ops = {};
  std::vector<std::string> targets = {};
  std::vector<std::string> devices = {};
  std::vector<std::string> properties = {};
  std::vector<std::string> kinds = {};
  std::string when = {};  ///< A condition on the case. Empty holds for every case.
  std::string reason = {};
  std::string link = {};
  std::string expires = {};  ///< Its last day, as YYYY-MM-DD, or empty.
  std::string source = {};   ///< FILE:LINE.

  bool operator==(const Waiver&) const = default;
  static void fields(auto& self, auto&& field) {
    field("op", self.ops);
    field("target", self.targets);
    field("device", self.devices);
    field("property", self.properties);
    field("kind", self.kinds);
    field("when", self.when);
    field("reason", self.reason);
    field("link", self.link);
    field("expires", self.expires);
    field("source", self.source);
  }

  /// `today` is YYYY-MM-DD.
  [[nodiscard]] bool is_expired(const std::string& today) const {
    return !expires.empty() && expires < today;
  }
  /// Whether it speaks of this operator, target and device.
  [[nodiscard]] bool concerns(const std::string& op, const Setup& setup) const;
  /// Whether it speaks of this failure, expired or not. A condition on a name that the case lacks
  /// does not hold.
  [[nodiscard]] bool covers(const SavedCase& failure) const;

  /// Throws UsageError, naming `source`, for a misspelling that would make it cover nothing: a
  /// property that is not among those known, or a name in the condition that none of `examples`
  /// has. They are one case of each operator that it concerns, and may be none.
  void check_names(const std::vector<std::string>& known_properties,
                   const std::vector<Case>& examples) const;
};

/// Throws UsageError, naming the file, the line and the cause.
std::vector<Waiver> read_waivers(const std::filesystem::path& file);

}  // namespace wavecheck
