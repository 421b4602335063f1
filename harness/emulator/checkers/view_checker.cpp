// Holds accesses to the tensor that an allocation was said to hold. Nothing may be touched before
// its first element or after its last, and only the elements of a result may be written. A gap may
// be read, as a vector load does.
#include <fmt/format.h>

#include <unordered_map>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/enclosing_word.hpp"
#include "harness/emulator/checkers/wording.hpp"
#include "harness/emulator/element_map.hpp"
#include "harness/emulator/work.hpp"

namespace wavecheck::emulator {
namespace {

struct Breach {
  const char* kind;
  const char* where;
  std::int64_t offset;
};

std::optional<Breach> breach_in(const Region& region, const ElementMap& map, AccessKind kind,
                                std::int64_t begin, std::int64_t end) {
  constexpr const char* kOutside = "outside the elements of";
  if (kind == AccessKind::kRead) {
    const auto outside = map.first_outside(begin, end);
    return outside ? std::optional(Breach{"out-of-bounds", kOutside, *outside}) : std::nullopt;
  }
  const auto stray = map.first_stray(begin, end);
  if (stray != begin && region.tensor && region.tensor->role == TensorView::Role::kInput) {
    return Breach{"input-modified", "to the input", begin};
  }
  return stray ? std::optional(Breach{"stray-write", kOutside, *stray}) : std::nullopt;
}

std::string describe_breach(const Breach& breach, const Region& region, AccessKind kind,
                            std::uint64_t size) {
  return fmt::format("{} {} {}", describe_access(kind, size), breach.where, region.label);
}

class ViewChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }
  std::unique_ptr<Observer> split() override { return std::make_unique<ViewChecker>(); }

  void on_describe(const Region& region) override { maps_.erase(region.serial); }
  void on_free(const Region& region) override { maps_.erase(region.serial); }

  void on_work_begin(const Work& work) override {
    work_name_ = work.name;
    in_call_ = work.tie != Work::Tie::kOutsideCall;
  }

  /// Outside a call the tensor is the caller's to fill and to inspect.
  void on_transfer(const Region& region, AccessKind kind, std::uint64_t offset,
                   std::uint64_t size) override {
    if (!in_call_ || !region.tensor) return;
    // PyTorch clones a view that must keep its layout by copying the whole storage.
    if (kind == AccessKind::kRead && work_name_.starts_with("aten::")) return;
    const auto begin = static_cast<std::int64_t>(offset);
    const auto breach = breach_in(region, map_of(region, *region.tensor), kind, begin,
                                  begin + static_cast<std::int64_t>(size));
    if (!breach) return;
    throw Fault(
        {.kind = breach->kind,
         .what = fmt::format("{}, by {}", describe_breach(*breach, region, kind, size), work_name_),
         .memory = MemoryPosition{region.label, breach->offset, region.size}});
  }

  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& access) override {
    const Region& region = *access.region;
    if (!region.tensor) return kEverywhere;
    const ElementMap& map = map_of(region, *region.tensor);
    if (access.kind != AccessKind::kRead &&
        (map.has_gaps() || region.tensor->role == TensorView::Role::kInput)) {
      return std::nullopt;
    }
    return Span{region.address + map.begin(), region.address + map.end()};
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const Region& region = *access.region;
    if (!region.tensor) return;
    const ElementMap& map = map_of(region, *region.tensor);
    const auto breach_between = [&](std::uint64_t first, std::uint64_t last) {
      return breach_in(region, map, access.kind, static_cast<std::int64_t>(first - region.address),
                       static_cast<std::int64_t>(last - region.address + access.size));
    };
    if (!breach_between(access.lowest, access.highest)) return;
    const bool is_allowed =
        access.kind == AccessKind::kRead || region.tensor->role != TensorView::Role::kInput;
    const auto owns = [&](std::uint64_t offset) {
      const auto at = static_cast<std::int64_t>(offset);
      return is_allowed && !map.first_stray(at, at + 1);
    };
    for_each_lane(access.lanes, [&](int lane) {
      const auto breach = breach_between(access.address(lane), access.address(lane));
      if (!breach || only_encloses(wave, op, access, lane, owns)) return;
      throw Fault(breach->kind, describe_breach(*breach, region, access.kind, access.size), wave,
                  op.site, lane, MemoryPosition{region.label, breach->offset, region.size});
    });
  }

 private:
  const ElementMap& map_of(const Region& region, const TensorView& tensor) {
    return maps_.try_emplace(region.serial, tensor).first->second;
  }

  std::unordered_map<std::uint64_t, ElementMap> maps_;  ///< By the allocation's serial.
  std::string_view work_name_;
  bool in_call_ = false;
};

const CheckerRegistration<ViewChecker> kViewChecker("view", 7);

}  // namespace
}  // namespace wavecheck::emulator
