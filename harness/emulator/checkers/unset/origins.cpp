#include "harness/emulator/checkers/unset/origins.hpp"

#include <fmt/format.h>

#include <utility>

#include "harness/emulator/checkers/wording.hpp"

namespace wavecheck::emulator {

void Origins::begin_launch(bool forget) {
  of_launch_.clear();
  if (forget) sources_.clear();
}

Origin Origins::of(const Wave& wave, const Op& op, const Region* region) {
  const auto [entry, is_new] = of_launch_.try_emplace({op.code, op.site, region});
  if (is_new && sources_.size() < Origin::kMaxSources) {
    const Program& program = wave.launch->program;
    sources_.push_back({op.code, program.name, program.sites[op.site],
                        region != nullptr ? std::optional(*region) : std::nullopt});
    entry->second.source = sources_.size();
  }
  return entry->second;
}

Diagnostic Origins::locate(Origin origin) const {
  Diagnostic diagnostic;
  if (origin.source == 0) return diagnostic;
  diagnostic.kernel = sources_[origin.source - 1].kernel;
  diagnostic.source = sources_[origin.source - 1].location;
  return diagnostic;
}

Fault Origins::explain(Origin origin, std::string_view what, Diagnostic use) const {
  use.kind = "uninitialised";
  std::string value = "an unset value";
  if (origin.source != 0) {
    const Source& source = sources_[origin.source - 1];
    const std::uint64_t place = origin.place;
    std::string at = source.location.text();
    if (source.kernel != use.kernel) at += " in " + source.kernel;
    if (source.region) {
      const Region& region = *source.region;
      value = fmt::format("unset memory at {}, read at {},",
                          describe_place(region, region.address + place), at);
      if (region.tensor || !use.memory) use.memory = position_in(region, region.address + place);
    } else if (source.code == Opcode::kShuffle || source.code == Opcode::kMatrix) {
      use.kind = "inactive-lane";
      value = fmt::format(
          "the value of inactive lane {}, {} at {},", place,
          source.code == Opcode::kShuffle ? "shuffled" : "read by a matrix instruction", at);
    } else if (source.code == Opcode::kUnwritten) {
      value = fmt::format("a register left unwritten by the instruction at {},", at);
    } else {
      value = fmt::format("an unset variable, declared at {},", at);
    }
  }
  use.what = fmt::format("{} reaches {}", value, what);
  return Fault(std::move(use));
}

}  // namespace wavecheck::emulator
