// Where unset values come from, and the reports that say so.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "harness/emulator/checkers/unset/bytes.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

class Origins {
 public:
  /// With `forget`, earlier launches' origins lose their meaning.
  void begin_launch(bool forget);
  [[nodiscard]] bool empty() const { return sources_.empty(); }

  /// What `op` brings in: a kUndefined, a kUnwritten, a kShuffle, a kMatrix or a read of
  /// `region`. The caller sets `place`.
  [[nodiscard]] Origin of(const Wave& wave, const Op& op, const Region* region = nullptr);

  /// A diagnostic that has only the kernel and the line. So `of` serves to remember any operation.
  [[nodiscard]] Diagnostic locate(Origin origin) const;

  /// Completes `use`, the report of a value that reaches `what`: "a branch".
  [[nodiscard]] Fault explain(Origin origin, std::string_view what, Diagnostic use) const;

 private:
  struct Source {
    Opcode code = Opcode::kLoad;
    std::string kernel;
    SourceLocation location;
    std::optional<Region> region;
  };

  std::vector<Source> sources_;  ///< `Origin::source` counts them from 1.
  std::map<std::tuple<Opcode, std::uint32_t, const Region*>, Origin> of_launch_;
};

}  // namespace wavecheck::emulator
