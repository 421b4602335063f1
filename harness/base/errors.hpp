// The ways a step can end early. Header-only, because device modules throw them too.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace wavecheck {

/// A wrong call or unreadable input: exit status 2. The message is one line and names the cause.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The work cannot be done here: a missing device, too little memory, or an input that the target
/// declares unsupported. It is never a finding and never a pass.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The target says that it does not take this input, or has no such pass. What could be checked
/// without it stands.
class Unsupported : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

/// The target misbehaved. It becomes a finding.
class Failure : public std::runtime_error {
 public:
  /// `kind` is one of those in docs/reference/findings.md. `site` tells causes of one kind apart
  /// and holds nothing that changes with the case's size: a tensor's name, or a source file and
  /// line.
  Failure(std::string kind, std::string site, const std::string& message)
      : std::runtime_error(message), kind_(std::move(kind)), site_(std::move(site)) {}

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] const std::string& site() const { return site_; }

 private:
  std::string kind_;
  std::string site_;
};

}  // namespace wavecheck
