// What an emulated Device is as well: it can show that a sampled call does not read an input's end.
#pragma once

#include <cstddef>
#include <string>

namespace wavecheck {

class ReadTracking {
 public:
  virtual ~ReadTracking() = default;

  /// The address of an input's buffer, if it is shown that nothing in the latest call would read
  /// its last element even if every block ran. Otherwise null.
  [[nodiscard]] virtual const std::byte* with_last_unread(const std::string& input) const = 0;
};

}  // namespace wavecheck
