// Finds work that is on the wrong stream, from how it is ordered. A call's work may touch the
// caller's tensors only between the caller's earlier and later work, and two pieces of work that
// nothing orders may not touch the same bytes, unless both only read or both are atomic.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <list>
#include <unordered_map>
#include <utility>

#include "harness/emulator/checkers/byte_set.hpp"
#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/wording.hpp"
#include "harness/emulator/work.hpp"

namespace wavecheck::emulator {
namespace {

constexpr const char* kWrongStream = "wrong-stream";

/// What one line of one piece of work did to one allocation.
struct Footprint {
  Ticket ticket;
  std::uint32_t site = 0;
  AccessKind kind = AccessKind::kRead;
  std::string author;  ///< The kernel and the line, or the kind of transfer.
  /// Of one of the caller's tensors, until the end of the call has been checked.
  const Region* tensor = nullptr;
  ByteSet bytes = {};
};

/// What is wrong with an access, and at which byte.
struct Objection {
  std::string reason;
  std::uint64_t offset;
};

class StreamChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }

  std::unique_ptr<Observer> split() override {
    auto part = std::make_unique<StreamChecker>();
    part->whole_ = this;
    part->work_ = work_;
    return part;
  }

  void join(std::span<Observer* const> parts) override {
    for (Observer* part : parts) {
      for (auto& [serial, theirs] : static_cast<StreamChecker*>(part)->footprints_) {
        for (Footprint& each : theirs) {
          if (Footprint* own = find_footprint(serial, each.site, each.kind)) {
            own->bytes.add(each.bytes);
          } else {
            footprints_[serial].push_back(std::move(each));
          }
        }
      }
    }
  }

  /// No other allocation gets its serial, so `recent_` never leads to what is erased here.
  void on_free(const Region& region) override { footprints_.erase(region.serial); }

  void on_work_begin(const Work& work) override {
    work_ = work;
    recent_ = {};
    for (auto& [serial, footprints] : footprints_) {
      std::erase_if(footprints, [&](const Footprint& footprint) {
        return footprint.ticket.number <= work.past.all_until;
      });
    }
    std::erase_if(footprints_, [](const auto& entry) { return entry.second.empty(); });
  }

  /// Work may have run early, though nothing of the caller's waits for it.
  void on_call_end() override {
    const Footprint* stray = nullptr;
    const Region* region = nullptr;
    for (auto& [serial, footprints] : footprints_) {
      for (Footprint& each : footprints) {
        const Region* tensor = std::exchange(each.tensor, nullptr);
        if (tensor == nullptr || work_.past.holds(each.ticket)) continue;
        if (stray != nullptr && std::pair(stray->ticket.number, region->serial) <=
                                    std::pair(each.ticket.number, serial))
          continue;
        stray = &each;
        region = tensor;
      }
    }
    if (stray == nullptr) return;
    const std::uint64_t offset = stray->bytes.first_in(0, region->size).value_or(0);
    throw Fault({.kind = kWrongStream,
                 .what = fmt::format("{} of {} by {}, which the caller's stream does not wait for",
                                     verb_of(stray->kind), name_of(*region), stray->author),
                 .memory = position_in(*region, region->address + offset)});
  }

  void on_transfer(const Region& region, AccessKind kind, std::uint64_t offset,
                   std::uint64_t size) override {
    if (!is_in_reach(region)) return;
    if (const auto objection = objection_to(region, kind, offset, size)) {
      throw Fault({.kind = kWrongStream,
                   .what = what(region, kind, size, *objection),
                   .memory = position_in(region, region.address + objection->offset)});
    }
    footprint(region, 0, kind, [&] { return std::string(work_.name); }).add(offset, offset + size);
  }

  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& access) override {
    if (is_watched(*access.region)) return std::nullopt;
    return kEverywhere;
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const Region& region = *access.region;
    if (!is_watched(region)) return;
    Recent& recent = recent_[((region.serial * kSitesApart) + op.site) % recent_.size()];
    if (recent.serial != region.serial || recent.site != op.site || recent.kind != access.kind) {
      recent = look_up(wave.launch->program, region, op.site, access.kind);
    }
    if (recent.contested) check_lanes(wave, op, access);
    recent.bytes->add(access, -region.address);
  }

 private:
  /// A footprint of the running work.
  struct Recent {
    std::uint64_t serial = 0;
    std::uint32_t site = 0;
    AccessKind kind = AccessKind::kRead;
    bool contested = false;  ///< An access to some byte of the allocation would be a fault.
    ByteSet* bytes = nullptr;
  };
  /// In `recent_`, so that the allocations of neighbouring lines do not evict each other.
  static constexpr std::uint64_t kSitesApart = 13;

  [[gnu::noinline]] Recent look_up(const Program& program, const Region& region, std::uint32_t site,
                                   AccessKind kind) {
    ByteSet& bytes = footprint(region, site, kind, [&] {
      const SourceLocation& source = program.sites[site];
      return program.name +
             (source.file.empty() ? "" : fmt::format(" at {}:{}", source.file, source.line));
    });
    const auto known = whole_->footprints_.find(region.serial);
    const bool contested = (region.tensor && work_.tie != Work::Tie::kOrdered) ||
                           (known != whole_->footprints_.end() &&
                            std::ranges::any_of(known->second, [&](const auto& other) {
                              return is_rival(other, kind);
                            }));
    if (contested && whole_ != this) throw NotInParts();
    return {region.serial, site, kind, contested, &bytes};
  }

  [[gnu::noinline]] void check_lanes(const Wave& wave, const Op& op,
                                     const MemoryAccess& access) const {
    const Region& region = *access.region;
    for_each_lane(access.lanes, [&](int lane) {
      const std::uint64_t offset = access.address(lane) - region.address;
      if (const auto objection = objection_to(region, access.kind, offset, access.size)) {
        throw Fault(kWrongStream, what(region, access.kind, access.size, *objection), wave, op.site,
                    lane, position_in(region, region.address + objection->offset));
      }
    });
  }

  [[nodiscard]] bool is_rival(const Footprint& other, AccessKind kind) const {
    const bool agree = other.kind == kind && kind != AccessKind::kWrite;
    // A table that a first call fills, and later ones only read, is ready once a program has warmed
    // up. A workspace that every call writes is found at the write.
    const bool is_table = kind == AccessKind::kRead && other.ticket.number < work_.call_start;
    return !agree && !is_table && !work_.past.holds(other.ticket);
  }

  [[nodiscard]] bool is_in_reach(const Region& region) const {
    return work_.tie != Work::Tie::kOutsideCall && region.space == Space::kGlobal &&
           !region.read_only;
  }

  /// A kernel's accesses cost much to follow. With only the caller's stream at work, a tensor needs
  /// no watching. Other memory does, since it may outlive the call.
  [[nodiscard]] bool is_watched(const Region& region) const {
    if (!is_in_reach(region)) return false;
    return !region.tensor || work_.tie != Work::Tie::kOrdered || work_.has_company ||
           whole_->footprints_.contains(region.serial);
  }

  [[nodiscard]] std::optional<Objection> objection_to(const Region& region, AccessKind kind,
                                                      std::uint64_t offset,
                                                      std::uint64_t size) const {
    if (region.tensor && work_.tie == Work::Tie::kEarly) {
      return Objection{"does not wait for the caller's stream", offset};
    }
    if (region.tensor && work_.tie == Work::Tie::kUnjoined) {
      return Objection{"the caller's stream does not wait for", offset};
    }
    const auto found = footprints_.find(region.serial);
    if (found == footprints_.end()) return std::nullopt;
    for (const Footprint& other : found->second) {
      if (!is_rival(other, kind)) continue;
      if (const auto shared = other.bytes.first_in(offset, offset + size)) {
        const char* advice = other.ticket.number < work_.call_start
                                 ? " in an earlier call (keep a workspace for each stream)"
                                 : "";
        return Objection{fmt::format("is not ordered with another stream's {} of it by {}{}",
                                     verb_of(other.kind), other.author, advice),
                         *shared};
      }
    }
    return std::nullopt;
  }

  /// Of the running work.
  Footprint* find_footprint(std::uint64_t serial, std::uint32_t site, AccessKind kind) {
    std::list<Footprint>& known = footprints_[serial];
    for (auto each = known.rbegin();
         each != known.rend() && each->ticket.number == work_.ticket.number; ++each) {
      if (each->site == site && each->kind == kind) return &*each;
    }
    return nullptr;
  }

  template <typename Author>
  ByteSet& footprint(const Region& region, std::uint32_t site, AccessKind kind,
                     const Author& author) {
    if (Footprint* known = find_footprint(region.serial, site, kind)) return known->bytes;
    return footprints_[region.serial]
        .emplace_back(work_.ticket, site, kind, author(), region.tensor ? &region : nullptr)
        .bytes;
  }

  [[nodiscard]] std::string what(const Region& region, AccessKind kind, std::uint64_t size,
                                 const Objection& objection) const {
    // A stream's number depends on what the process ran before, and a message should not.
    return fmt::format("{} of {} by {}{} that {}", describe_access(kind, size), name_of(region),
                       work_.name, work_.ticket.stream == 0 ? " on the null stream" : "",
                       objection.reason);
  }

  const StreamChecker* whole_ = this;  ///< Another, if this is one thread's part.
  Work work_;
  /// By the allocation's serial, in the order in which the work ran.
  std::unordered_map<std::uint64_t, std::list<Footprint>> footprints_;
  std::array<Recent, 64> recent_ = {};
};

/// Work that runs out of turn sees memory in any state, so this goes before the other checkers.
const CheckerRegistration<StreamChecker> kStreamChecker("stream", -30);

}  // namespace
}  // namespace wavecheck::emulator
