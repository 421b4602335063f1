// The stored form of a case. docs/reference/cases.md describes it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/case/case.hpp"

namespace wavecheck {

/// Keeps keys in the order written, which is the order in which people read them.
using Json = nlohmann::ordered_json;

/// Raise it, and migrate older cases in `read_saved_case`, when a stored case would change meaning.
inline constexpr int kCaseFormat = 1;

/// What a case runs against, and under which rules.
struct Setup {
  std::string target = {};
  std::string device = {};
  std::string limits = {};
  std::string runtime = {};
  std::vector<std::string> racy_kernels = {};  ///< Globs of the kernels that race on purpose.
  bool fails_on_warnings = false;  ///< A case that has a warning, and no finding, fails.

  bool operator==(const Setup&) const = default;
  static void fields(auto& self, auto&& field) {
    field("target", self.target);
    field("device", self.device);
    field("limits", self.limits);
    field("runtime", self.runtime);
    field("allow_race", self.racy_kernels);
    field("fail_on_warnings", self.fails_on_warnings);
  }
};

/// What a case file or a token holds. All but the case may be empty.
struct SavedCase {
  Case subject;
  Setup setup = {};  ///< Where it failed.
  std::string property = {};
  std::string kind = {};
  std::string note = {};
  std::vector<std::string> devices = {};  ///< Globs. If any are given, runs use it only on those.

  bool operator==(const SavedCase&) const = default;
};

Json to_json(const Case& subject);
Json to_json(const SavedCase& saved);

/// A complaint about one place in a stored case.
class BadValue : public UsageError {
 public:
  BadValue(std::string path, const std::string& cause)
      : UsageError(cause), path_(std::move(path)) {}

  /// Such as tensors.x.order[1]. Empty for the whole.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Throws UsageError, naming the key, for anything but a case of a known format. Whether the case
/// fits its operator is for `admit` to say.
SavedCase read_saved_case(const Json& json);

/// The integer that 1.0 or 1e3 stands for: some programs write every number so.
std::optional<std::int64_t> whole_number(double real);

/// A dimension or an attribute. Throws UsageError for anything else.
Value read_value(const Json& json);

/// The library's parser takes seconds to compile, so only this file has it. Throws Json::exception.
Json parse_json(std::string_view text, bool allows_comments = false);

/// Text that is valid JSON whatever bytes the strings hold. A negative `indent` gives one line.
std::string json_text(const Json& json, int indent = -1);

}  // namespace wavecheck
