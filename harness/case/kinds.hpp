// The kinds of finding, and how each is treated. docs/reference/findings.md says what they mean.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace wavecheck {

struct FindingKind {
  enum Trait : std::uint8_t {
    kMayCorrupt = 1,     ///< The target may have written astray, and so spoilt a later case.
    kWrongData = 2,      ///< One cause may show as any of these, by the case's layout and numbers.
    kWrongElements = 4,  ///< The reference shows which elements, even of a large case.
    kNoResult = 8,       ///< The call ended before it had one.
    kQuotesTarget = 16,  ///< Its message holds the target's own words.
    kLosesWorker = 32,   ///< No worker is left to tell of the case.
    kNeverRan = 64,      ///< It is no failure, and only a waiver that names it covers it.
  };
  /// What running a case again takes from the budget for shrinking: about its time.
  enum Tries : std::uint8_t { kQuick = 1, kRestart = 10, kLongWait = 150 };

  std::string_view name;
  unsigned traits;
  Tries tries;

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
  /// Whether the process can call the target again, for the evidence or to try a change.
  [[nodiscard]] constexpr bool repeats_cheaply() const { return tries == kQuick; }
};

/// Of a case that reached code which the emulator cannot execute. It is no failure.
inline constexpr const char* kBeyondEmulatorKind = "unsupported-instruction";
/// Of a case that the release list requires, and that did not run.
inline constexpr const char* kSkippedKind = "skipped";
/// Under it, a waiver accepts that cases were not compared.
inline constexpr const char* kUncheckedKind = "unchecked";

inline constexpr auto kFindingKinds = [] {
  using enum FindingKind::Trait;
  using enum FindingKind::Tries;
  return std::to_array<FindingKind>({
      {"mismatch", kMayCorrupt | kWrongData | kWrongElements, kQuick},
      {"masked", kMayCorrupt | kWrongElements, kQuick},
      {"invalid", kMayCorrupt | kWrongData, kQuick},
      {"shape", kMayCorrupt, kQuick},
      {"dtype", 0, kQuick},
      {"device", 0, kQuick},
      {"strides", 0, kQuick},
      {"aliasing", kMayCorrupt, kQuick},
      {"unwritten", kMayCorrupt | kWrongData | kWrongElements, kQuick},
      {"stray-write", kMayCorrupt | kWrongData, kQuick},
      {"input-modified", kMayCorrupt, kQuick},
      {"layout-dependent", kMayCorrupt | kWrongData, kQuick},
      {"batch-dependent", kMayCorrupt | kWrongData, kQuick},
      {"nondeterministic", kMayCorrupt | kWrongData, kQuick},
      {"bias", kWrongData, kQuick},
      {"cliff", 0, kQuick},
      {"inverse", kMayCorrupt | kWrongData, kQuick},
      {"adjoint", kMayCorrupt | kWrongData, kQuick},
      {"not-refused", 0, kQuick},
      {"law", kMayCorrupt | kWrongData, kQuick},
      {"fake-shape", 0, kQuick},
      {"fake-dtype", 0, kQuick},
      {"fake-strides", 0, kQuick},
      {"fake-raises", 0, kQuick},
      {"opcheck", 0, kQuick},
      {"exception", kNoResult | kQuotesTarget, kQuick},
      {"launch-error", kNoResult, kQuick},
      {"grid-wrapped", kMayCorrupt, kQuick},
      {"device-fault", kMayCorrupt | kWrongData | kNoResult, kRestart},
      {"trap", kMayCorrupt, kQuick},
      {kBeyondEmulatorKind, kMayCorrupt, kQuick},
      {"out-of-bounds", kMayCorrupt | kWrongData, kQuick},
      {"use-after-free", kMayCorrupt, kQuick},
      {"misaligned", kMayCorrupt, kQuick},
      {"index-overflow", kMayCorrupt, kQuick},
      {"uninitialised", kMayCorrupt | kWrongData, kQuick},
      {"inactive-lane", kMayCorrupt, kQuick},
      {"race", kMayCorrupt | kWrongData, kQuick},
      {"divergent-barrier", kMayCorrupt, kQuick},
      {"staggered-barrier", 0, kQuick},
      {"unwaited-barrier", 0, kQuick},
      {"narrow-scope", 0, kQuick},
      {"endless", kMayCorrupt, kRestart},
      {"wrong-stream", kMayCorrupt, kQuick},
      {"wrong-device", kMayCorrupt, kQuick},
      {"uncapturable", 0, kQuick},
      {"graph-dependent", kMayCorrupt, kQuick},
      {"crash", kMayCorrupt | kNoResult | kQuotesTarget | kLosesWorker, kRestart},
      {"hang", kMayCorrupt | kNoResult | kQuotesTarget | kLosesWorker, kLongWait},
      {kSkippedKind, kNeverRan, kQuick},
      {kUncheckedKind, kNeverRan, kQuick},
  });
}();

/// A name that the table lacks, as a later release's journal may have, gets the cautious row.
constexpr FindingKind kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kFindingKinds, name, &FindingKind::name);
  if (found != kFindingKinds.end()) return *found;
  return {"", FindingKind::kMayCorrupt, FindingKind::kQuick};
}

}  // namespace wavecheck
