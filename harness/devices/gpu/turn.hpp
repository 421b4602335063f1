#pragma once

#include <string_view>

namespace wavecheck::devices {

/// Waits until no other Turn of this user on `hardware` lives, in any process. It is a lock on a
/// file in XDG_RUNTIME_DIR or the temporary folder, so a process that dies gives its turn up.
class Turn {
 public:
  explicit Turn(std::string_view hardware);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  /// False if the file could not be used. Then nothing was waited for.
  [[nodiscard]] bool held() const { return held_; }

 private:
  int file_;
  bool held_;
};

}  // namespace wavecheck::devices
