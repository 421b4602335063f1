// An access less aligned than its type claims. Where AMD's hardware lets it pass, it is a warning.
// NVIDIA's faults.
#include <fmt/format.h>

#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/wording.hpp"

namespace wavecheck::emulator {
namespace {

constexpr const char* kMisaligned = "misaligned";

/// For an address that it knows to be unaligned, clang emits the same vector instructions as for
/// one that is aligned. That leaves atomics, variables that may become registers, and scalar loads,
/// which drop the two low bits of an address.
bool is_tolerated(const Op& op, const MemoryAccess& access, std::uint64_t claimed) {
  constexpr std::uint64_t kScalarAlignment = 4;
  const Space space = access.region->space;
  if (op.promises.is_atomic || (space != Space::kGlobal && space != Space::kShared)) return false;
  const bool may_be_scalar = op.may_be_scalar && space == Space::kGlobal &&
                             access.kind == AccessKind::kRead && claimed >= kScalarAlignment;
  return !may_be_scalar || access.lowest % kScalarAlignment == 0;
}

[[gnu::noinline]] void check_alignment(const Wave& wave, const Op& op, const MemoryAccess& access,
                                       std::uint64_t claimed) {
  LaneMask lanes = access.lanes;
  while (lanes != 0 && access.address(first_lane(lanes)) % claimed == 0) lanes &= lanes - 1;
  if (lanes == 0) return;
  const bool tolerated = is_tolerated(op, access, claimed);
  if (tolerated && !is_new_warning(wave, kMisaligned, op.site)) return;

  const int lane = first_lane(lanes);
  const std::uint64_t address = access.address(lane);
  const Region& region = *access.region;
  // Such an access is the first piece of a vector or a struct, whose size is no longer known.
  const std::string action = access.size < claimed ? std::string(verb_of(access.kind))
                                                   : describe_access(access.kind, access.size);
  Diagnostic diagnostic = Fault(kMisaligned,
                                fmt::format("{} at {} claims an alignment of {}, and has only {}",
                                            action, describe_place(region, address), claimed,
                                            std::uint64_t{1} << std::countr_zero(address)),
                                wave, op.site, lane, position_in(region, address))
                              .diagnostic();
  if (!tolerated) throw Fault(std::move(diagnostic));
  warn(*wave.launch, diagnostic);
}

class AlignmentChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }
  std::unique_ptr<Observer> split() override { return std::make_unique<AlignmentChecker>(); }

  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& /*access*/) override {
    return kEverywhere;
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const std::uint64_t claimed = claimed_alignment(op, access);
    if (claimed > 1 && (access.address_bits & (claimed - 1)) != 0) {
      check_alignment(wave, op, access, claimed);
    }
  }
};

const CheckerRegistration<AlignmentChecker> kAlignmentChecker("alignment", 5);

}  // namespace
}  // namespace wavecheck::emulator
