// The kinds of finding, what each means and how it is treated.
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
  std::string_view meaning;  ///< Whole sentences, for `list kinds`, the manual and bug reports.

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
      {"mismatch", kMayCorrupt | kWrongData | kWrongElements, kQuick,
       "A result or a gradient differs from the reference by more than its tolerance."},
      {"masked", kMayCorrupt | kWrongElements, kQuick,
       "A result is wrong only where it depends on an input of -infinity, as from a mask."},
      {"invalid", kMayCorrupt | kWrongData, kQuick,
       "A result that has several valid values, such as top-k indices, is none of them."},
      {"shape", kMayCorrupt, kQuick, "A result is missing, or has the wrong shape."},
      {"dtype", 0, kQuick, "A result has the wrong dtype."},
      {"device", 0, kQuick, "A result is on the wrong device."},
      {"strides", 0, kQuick, "A result lacks the strides that the operator promises."},
      {"aliasing", kMayCorrupt, kQuick,
       "A result that should be a new tensor shares memory with an input, or the reverse."},
      {"unwritten", kMayCorrupt | kWrongData | kWrongElements, kQuick,
       "An element of a result was never written."},
      {"stray-write", kMayCorrupt | kWrongData, kQuick,
       "Memory before a tensor, after it or between the elements of a view was written."},
      {"input-modified", kMayCorrupt, kQuick, "An input that should only be read was written."},
      {"layout-dependent", kMayCorrupt | kWrongData, kQuick,
       "The result changes when the same values are given with other strides."},
      {"batch-dependent", kMayCorrupt | kWrongData, kQuick,
       "The result for one row or sequence changes with the others in its batch."},
      {"nondeterministic", kMayCorrupt | kWrongData, kQuick,
       "Two calls with the same inputs give different results."},
      {"bias", kWrongData, kQuick,
       "Rounding errors are systematically in one direction, as when a cast truncates."},
      {"cliff", 0, kQuick,
       "A case takes at least 4 times as long as a similar case with equal work."},
      {"inverse", kMayCorrupt | kWrongData, kQuick,
       "The inverse of the operator does not restore its input."},
      {"adjoint", kMayCorrupt | kWrongData, kQuick,
       "The backward pass of a linear operator is not the transpose of its forward pass."},
      {"not-refused", 0, kQuick,
       "An invalid input, such as an index out of range, raised no error that says so."},
      {"law", kMayCorrupt | kWrongData, kQuick,
       "An identity that the operator declares, such as that a softmax sums to 1, is broken."},
      {"fake-shape", 0, kQuick,
       "An operator's fake (meta) implementation gives another shape than the real one."},
      {"fake-dtype", 0, kQuick,
       "An operator's fake (meta) implementation gives another dtype than the real one."},
      {"fake-strides", 0, kQuick,
       "An operator's fake (meta) implementation gives other strides than the real one."},
      {"fake-raises", 0, kQuick,
       "An operator's fake (meta) implementation raises on a call that the real one accepts."},
      {"opcheck", 0, kQuick, "A registered operator fails torch.library.opcheck."},
      {"exception", kNoResult | kQuotesTarget, kQuick,
       "The call raised an exception on a valid input."},
      {"launch-error", kNoResult, kQuick,
       "The device refused a kernel launch, or the host code returned an error."},
      {"grid-wrapped", kMayCorrupt, kQuick,
       "A launch of 2^32 threads or more reported success, but ran only part of its grid."},
      {"device-fault", kMayCorrupt | kWrongData | kNoResult, kRestart,
       "A kernel faulted on the GPU."},
      {"trap", kMayCorrupt, kQuick,
       "A kernel failed an assert, trapped or reached unreachable code."},
      {kBeyondEmulatorKind, kMayCorrupt, kQuick,
       "A kernel reached code that the emulator cannot execute. This is no finding: it makes the "
       "run incomplete."},
      {"out-of-bounds", kMayCorrupt | kWrongData, kQuick,
       "A kernel accessed memory outside its tensor, allocation or variable."},
      {"use-after-free", kMayCorrupt, kQuick, "A kernel accessed memory that had been freed."},
      {"misaligned", kMayCorrupt, kQuick,
       "An address is less aligned than the type of the access requires."},
      {"index-overflow", kMayCorrupt, kQuick,
       "An address was computed from an integer that overflowed."},
      {"uninitialised", kMayCorrupt | kWrongData, kQuick,
       "An uninitialised value reached an output, an address or a branch."},
      {"inactive-lane", kMayCorrupt, kQuick,
       "A value from an inactive lane of the wavefront reached an output, an address or a branch."},
      {"race", kMayCorrupt | kWrongData, kQuick,
       "Two threads access the same memory, one of them writes, and nothing orders them."},
      {"divergent-barrier", kMayCorrupt, kQuick,
       "Some threads of a thread block miss a barrier that the others wait at."},
      {"staggered-barrier", 0, kQuick,
       "The wavefronts of a thread block meet at different calls of __syncthreads. This is a "
       "warning by default."},
      {"unwaited-barrier", 0, kQuick,
       "A memory access may still be in flight at a bare s_barrier. This is a warning by default."},
      {"narrow-scope", 0, kQuick,
       "Several thread blocks share an atomic whose scope is one block. This is a warning by "
       "default."},
      {"endless", kMayCorrupt, kRestart,
       "A kernel has stopped making progress, as in an infinite loop or a deadlock."},
      {"wrong-stream", kMayCorrupt, kQuick,
       "Work is not ordered with the caller's stream, or with other work on the same memory."},
      {"wrong-device", kMayCorrupt, kQuick,
       "A call used another device's memory, gave another result on a second device, or changed "
       "the current device."},
      {"uncapturable", 0, kQuick,
       "A function that is declared capturable cannot be captured in a graph."},
      {"graph-dependent", kMayCorrupt, kQuick,
       "A captured graph gives another result on new data than a plain call does."},
      {"crash", kMayCorrupt | kNoResult | kQuotesTarget | kLosesWorker, kRestart,
       "The process that made the call died."},
      {"hang", kMayCorrupt | kNoResult | kQuotesTarget | kLosesWorker, kLongWait,
       "The call did not return within the timeout."},
      {kSkippedKind, kNeverRan, kQuick,
       "The target declined one of the release tier's largest cases. This is no finding: only "
       "waivers use the name."},
      {kUncheckedKind, kNeverRan, kQuick,
       "A case was not compared with the reference. This is no finding: only waivers use the "
       "name."},
  });
}();

/// A name that the table lacks, as a later release's journal may have, gets the cautious row.
constexpr FindingKind kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kFindingKinds, name, &FindingKind::name);
  if (found != kFindingKinds.end()) return *found;
  return {"", FindingKind::kMayCorrupt, FindingKind::kQuick, ""};
}

}  // namespace wavecheck
