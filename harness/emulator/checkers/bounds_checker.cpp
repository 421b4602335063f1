// Stops any access that leaves its allocation or variable by as much as a byte, touches freed
// memory or writes a constant.
#include <fmt/format.h>

#include <memory>
#include <string>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/enclosing_word.hpp"
#include "harness/emulator/checkers/wording.hpp"

namespace wavecheck::emulator {
namespace {

/// An aligned word never leaves the host's page that holds one of its bytes.
LaneMask stray_lanes(const Wave& wave, const Op& op, const MemoryAccess& access) {
  const Region* region = access.region;
  if (region == nullptr) return access.lanes;
  const auto owns = [&](std::uint64_t offset) {
    return region->space == Space::kGlobal && offset < region->size;
  };
  LaneMask stray = 0;
  for_each_lane(access.lanes, [&](int lane) {
    if (!region->contains(access.address(lane), access.size) &&
        !only_encloses(wave, op, access, lane, owns)) {
      stray |= lane_bit(lane);
    }
  });
  return stray;
}

bool is_forbidden(const MemoryAccess& access) {
  const Region* region = access.region;
  return region == nullptr || region->freed ||
         (region->read_only && access.kind != AccessKind::kRead);
}

[[gnu::noinline]] void check_bounds(const Wave& wave, const Op& op, const MemoryAccess& access) {
  const LaneMask stray = stray_lanes(wave, op, access);
  if (stray == 0 && !is_forbidden(access)) return;
  const int lane = first_lane(stray != 0 ? stray : access.lanes);
  const std::uint64_t address = access.address(lane);
  const std::string action = describe_access(access.kind, access.size);

  // A far overrun lies in another's window, or in none: blame what the pointer was derived from.
  const Region* region = access.region;
  if (region == nullptr || !region->contains(address, access.size)) {
    const Region* origin = wave.launch->find(access.origins->get<std::uint64_t>(lane));
    if (origin != nullptr) region = origin;
  }
  if (region == nullptr) {
    // A host address differs from run to run, and a message should not.
    constexpr std::uint64_t kNullReach = std::uint64_t{1} << 20;
    const bool is_null = address < kNullReach || access.origins->get<std::uint64_t>(lane) == 0;
    throw Fault("out-of-bounds",
                action + (is_null ? " through a null pointer" : " outside all device memory"), wave,
                op.site, lane);
  }

  std::string kind = "out-of-bounds";
  std::string reason = fmt::format("has {} bytes", region->size);
  if (region->freed) {
    kind = "use-after-free";
    reason = "was freed";
  } else if (region->contains(address, access.size)) {
    reason = "is read-only";
  }
  throw Fault(kind,
              fmt::format("{} at {}, which {}", action, describe_place(*region, address), reason),
              wave, op.site, lane, position_in(*region, address));
}

class BoundsChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }
  std::unique_ptr<Observer> split() override { return std::make_unique<BoundsChecker>(); }

  /// No shortcut reaches beyond its region.
  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& /*access*/) override {
    return kEverywhere;
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const Region* region = access.region;
    if (is_forbidden(access) || !region->contains(access.lowest, access.size) ||
        !region->contains(access.highest, access.size)) [[unlikely]] {
      check_bounds(wave, op, access);
    }
  }
};

}  // namespace

std::unique_ptr<Observer> make_bounds_checker() {
  return std::make_unique<BoundsChecker>();
}

}  // namespace wavecheck::emulator
