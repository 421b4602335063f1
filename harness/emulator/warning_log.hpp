#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// For as long as it lives, keeps the first warning of each kind and cause.
class WarningLog final : public Observer {
 public:
  void on_warning(const Diagnostic& warning) override {
    const auto is_same = [&](const Diagnostic& known) {
      return known.kind == warning.kind && known.cause() == warning.cause();
    };
    if (std::ranges::none_of(warnings_, is_same)) warnings_.push_back(warning);
  }

  /// Those since it was last called, oldest first.
  std::vector<Diagnostic> take() { return std::exchange(warnings_, {}); }

 private:
  std::vector<Diagnostic> warnings_;
  Attachment attachment_{*this};
};

}  // namespace wavecheck::emulator
