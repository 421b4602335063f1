// An access less aligned than its type claims. AMD's hardware mostly lets it pass, and NVIDIA's
// faults; either compiler may rely on the claim.
#include <fmt/format.h>

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/wording.hpp"

namespace wavecheck::emulator {
namespace {

/// The OR of all lanes' addresses, inactive ones included if that is quicker.
std::uint64_t address_bits(const Wave& wave, const MemoryAccess& access) {
  if (access.lowest == access.highest) return access.lowest;
  if (access.contiguous) return access.lowest | access.size;
  const auto* pointers = access.pointers->varying<std::uint64_t>();
  std::uint64_t bits = access.displacement;
  for (int lane = 0; lane < wave.width; ++lane) bits |= pointers[lane];
  return bits;
}

[[gnu::noinline]] void check_alignment(const Wave& wave, const Op& op, const MemoryAccess& access,
                                       std::uint64_t claimed) {
  for_each_lane(access.lanes, [&](int lane) {
    const std::uint64_t address = access.address(lane);
    if (address % claimed == 0) return;
    const Region& region = *access.region;
    // Such an access is the first piece of a vector or a struct, whose size is no longer known.
    const std::string action = access.size < claimed ? std::string(verb_of(access.kind))
                                                     : describe_access(access.kind, access.size);
    throw Fault("misaligned",
                fmt::format("{} at {} claims an alignment of {}, and has only {}", action,
                            describe_place(region, address), claimed,
                            std::uint64_t{1} << std::countr_zero(address)),
                wave, op.site, lane, position_in(region, address));
  });
}

class AlignmentChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const bool is_source = op.row().addresses == 2 && access.kind == AccessKind::kRead;
    const std::uint64_t claimed = is_source ? op.source_alignment : op.alignment;
    if (claimed > 1 && (address_bits(wave, access) & (claimed - 1)) != 0) {
      check_alignment(wave, op, access, claimed);
    }
  }
};

const CheckerRegistration<AlignmentChecker> kAlignmentChecker("alignment", 5);

}  // namespace
}  // namespace wavecheck::emulator
