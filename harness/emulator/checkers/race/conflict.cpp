// The slow side of the race checker: judging two accesses that may conflict, and the report.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string_view>

#include "harness/emulator/checkers/race/stamping.hpp"
#include "harness/emulator/checkers/wording.hpp"
#include "harness/emulator/execution/access.hpp"

namespace wavecheck::emulator::race {
namespace {

/// What `lane` is about to put at `address`. Nothing for the padding of a struct.
std::optional<std::byte> stored_byte(const Current& current, int lane, std::uint64_t address) {
  const auto& [wave, op, access, kind, cached] = current;
  const std::uint64_t offset = address - access.address(lane);
  if (op.code == Opcode::kFill) return static_cast<std::byte>(wave[op.in[2]].get<int>(lane));
  if (op.code == Opcode::kCopy) {
    const auto source = wave[op.in[2]].get<std::uint64_t>(lane);
    return HostView(wave, {.region = wave.launch->find(source)}).at(source, lane)[offset];
  }
  for (const Part& part : op.parts) {
    if (offset - part.offset >= part.size) continue;
    const std::uint64_t value = wave[part.reg].bits(lane, part.size > sizeof(std::uint32_t));
    return static_cast<std::byte>(value >> (8 * (offset - part.offset)));
  }
  return std::nullopt;
}

/// Whether `lane` stores another value than `other_byte` gives for those addresses. Copies of one
/// sum may differ in the order of its terms, and so in which NaN they hold.
template <typename OtherByte>
bool stores_otherwise(const Current& current, int lane, std::uint64_t address, std::uint64_t size,
                      const OtherByte& other_byte) {
  const std::uint64_t infinity = current.op.infinity;
  const auto own_byte = [&](std::uint64_t at) { return stored_byte(current, lane, at); };
  const auto is_nan = [&](const auto& byte_at, std::uint64_t inside) {
    const int width = std::bit_width(infinity);  // Without the sign.
    const std::uint64_t bytes = (width + 1) / 8;
    const std::uint64_t start = inside - ((inside - current.access.address(lane)) % bytes);
    std::uint64_t bits = 0;
    for (std::uint64_t i = 0; i < bytes; ++i)
      bits |= std::to_integer<std::uint64_t>(byte_at(start + i).value_or(std::byte{})) << (8 * i);
    return (bits & ((std::uint64_t{1} << width) - 1)) > infinity;
  };
  for (std::uint64_t at = address; at < address + size; ++at) {
    if (!own_byte(at) || own_byte(at) == other_byte(at)) continue;
    if (infinity == 0 || !is_nan(own_byte, at) || !is_nan(other_byte, at)) return true;
  }
  return false;
}

bool changes_memory(const Current& current, int lane, std::uint64_t address, std::uint64_t size) {
  const Region& region = *current.access.region;
  if (stores_what_is_there(current.wave, current.op, current.access, lane_bit(lane))) return false;
  return stores_otherwise(current, lane, address, size, [&](std::uint64_t at) {
    return std::optional(region.data[at - region.address]);
  });
}

/// Whether one of the cell's plain writes is that of the read's own block, and came before it.
bool follows_own_write(const Order& order, const Page& page, std::uint64_t cell, Stamp launch,
                       Stamp read, Dim3 reader) {
  return std::ranges::any_of(std::array<int, 2>{kWrite, kWrite + kKinds}, [&](int layer) {
    if ((page.used >> layer & 1) == 0) return false;
    const Stamp write = page.layers[layer][cell];
    return write >= launch && tick_of(write) < tick_of(read) && order.block_of(write) == reader;
  });
}

/// `reason` says why what seems to order the two does not.
[[noreturn]] void report(const Current& current, int lane, std::uint64_t address,
                         std::string_view other, std::uint32_t other_site,
                         const ThreadPosition& other_thread, std::string_view reason = {}) {
  const auto& [wave, op, access, kind, cached] = current;
  throw Fault("race",
              fmt::format("{} at {}, {}, races at {} with this {}{}", other,
                          wave.launch->program.sites[other_site].text(), other_thread.text(),
                          describe_place(*access.region, address),
                          describe_access(access.kind, access.size), reason),
              wave, op.site, lane, position_in(*access.region, address));
}

/// One cell of one lane's access, and an earlier access to it.
struct Meeting {
  Order& order;
  const Current& current;
  int lane;
  std::uint64_t address;
  Layer earlier_kind;
  Stamp earlier;

  [[nodiscard]] ThreadPosition earlier_thread() const {
    return {order.block_of(earlier), wave_of(earlier), lane_of(earlier)};
  }
  [[nodiscard]] bool is_within_block() const {
    return order.block_of(earlier) == current.wave.block;
  }

  [[noreturn]] void report_race(std::string_view reason = {}) const {
    constexpr std::array<std::string_view, kKinds> kNames = {"a write",         "a read",
                                                             "an atomic write", "an atomic read",
                                                             "an atomic write", "an atomic read"};
    report(current, lane, address, kNames[earlier_kind], site_of(earlier), earlier_thread(),
           reason);
  }

  /// The earlier one is a plain write of the same wave, with nothing to restrain the compiler
  /// since.
  void judge_lockstep() {
    const MemoryAccess& access = current.access;
    const LaneMask readers = access.lowest == access.highest ? access.lanes : lane_bit(lane);
    const LaneMask others = readers & ~lane_bit(lane_of(earlier));
    if (others == 0) return;
    // Triton's stores are under no branch, so what keeps the order for the writer keeps it for all.
    const int writer = lane_of(earlier);
    if (current.wave.launch->program.has_tiles && (access.lanes & lane_bit(writer)) != 0 &&
        address - access.address(writer) < access.size)
      return;
    lane = first_lane(others);
    report_race(" (no volatile, wave barrier or fence keeps the compiler from reading first)");
  }

  /// The earlier one is a write that a flag has put before this plain read.
  void judge_freshness() const {
    const CachedLines::Fetch* fetch =
        current.cached.stale_fetch(order, address, earlier, earlier_kind == kAtomicWrite);
    if (fetch == nullptr || is_within_block()) return;
    report_race(fmt::format(" (the read at {} has cached the line, and no fence acquires since)",
                            current.wave.launch->program.sites[fetch->site].text()));
  }

  /// Both are atomic, and at least one is narrow.
  void judge_scopes() const {
    constexpr const char* kNarrowScope = "narrow-scope";
    if (is_within_block()) return;
    const bool was_narrow = earlier_kind >= kNarrowWrite;
    const bool is_narrow = current.kind >= kNarrowWrite;
    if ((was_narrow && (earlier & kExcused) == 0) || (is_narrow && !current.is_excused())) {
      report_race(" (they are in two blocks, and the scope of one is no wider than a block)");
    }
    const std::uint32_t site = is_narrow ? current.op.site : site_of(earlier);
    if (!is_new_warning(current.wave, kNarrowScope, site)) return;
    const Region& region = *current.access.region;
    Diagnostic warning =
        Fault(kNarrowScope,
              "an atomic update whose scope is no wider than a block meets another block's at " +
                  describe_place(region, address),
              current.wave, site, lane, position_in(region, address))
            .diagnostic();
    if (!is_narrow) warning.thread = earlier_thread();
    warn(*current.wave.launch, warning);
  }
};

}  // namespace

void judge_cell(Order& order, const Current& current, int lane, Page& page, std::uint64_t address) {
  const int wave = current.wave.index;
  const Space space = current.access.region->space;
  const Horizon horizon = order.horizon(wave, space);
  const bool is_plain_read = current.kind == kRead && !current.op.promises.is_volatile;
  const std::uint64_t cell = (address % kPageBytes) >> page.cell_shift;
  const auto changes = [&] {
    return changes_memory(current, lane, address, std::uint64_t{1} << page.cell_shift);
  };
  // Blocks may each write one value and read it back, since no order shows them another.
  const auto reads_back = [&](Layer kind, Stamp& earlier) {
    if (space != Space::kGlobal || order.block_of(earlier) == current.wave.block) return false;
    if (current.kind == kRead && kind == kWrite) {
      return std::ranges::any_of(std::array<int, 2>{kWrite, kWrite + kKinds}, [&](int layer) {
        return (page.used >> layer & 1) != 0 && page.layers[layer][cell] >= horizon.block &&
               horizon.orders(page.layers[layer][cell]);
      });
    }
    if (current.kind != kWrite || kind != kRead || changes()) return false;
    if (follows_own_write(order, page, cell, horizon.memory, earlier, order.block_of(earlier)))
      earlier |= kExcused;  // This write may take the place of that one's stamp.
    return (earlier & kExcused) != 0;
  };
  for (unsigned layers = rivals_of(current.kind) & page.used; layers != 0; layers &= layers - 1) {
    const int layer = std::countr_zero(layers);
    const auto kind = static_cast<Layer>(layer % kKinds);
    Stamp& earlier = page.layers[layer][cell];
    Meeting meeting = {order, current, lane, address, kind, earlier};
    if (horizon.orders(earlier)) {
      if (is_plain_read && layer == kWrite && horizon.is_loose(earlier)) meeting.judge_lockstep();
    } else if (order.has_acquired(wave, earlier, kind == kAtomicWrite)) {
      if (is_plain_read && space == Space::kGlobal) meeting.judge_freshness();
      // Whatever races with that access now races with this write, so the search is not repeated.
      if (current.kind == kWrite) earlier = 0;
    } else if (current.kind >= kAtomicWrite && kind >= kAtomicWrite) {
      meeting.judge_scopes();
    } else if (current.kind == kWrite && kind == kWrite ? changes() : !reads_back(kind, earlier)) {
      meeting.report_race();
    }
  }
}

bool stores_what_is_there(const Wave& wave, const Op& op, const MemoryAccess& access,
                          LaneMask lanes) {
  if (op.code != Opcode::kStore) return false;
  const Region& region = *access.region;
  std::uint64_t differences = 0;
  const auto compare = [&]<typename Held>(const Part& part) {
    for_each_lane(lanes, [&](int lane) {
      Held held = 0;
      std::memcpy(&held, region.data + (access.address(lane) - region.address) + part.offset,
                  sizeof held);
      differences |=
          held ^ static_cast<Held>(wave[part.reg].bits(lane, sizeof held > sizeof(float)));
    });
  };
  for (const Part& part : op.parts) {
    switch (part.size) {
      case 1: compare.operator()<std::uint8_t>(part); break;
      case 2: compare.operator()<std::uint16_t>(part); break;
      case 4: compare.operator()<std::uint32_t>(part); break;
      case 8: compare.operator()<std::uint64_t>(part); break;
      default: return false;
    }
  }
  return differences == 0;
}

bool judge_lanes(const Current& current, int earlier_lane, int lane) {
  const auto& [wave, op, access, kind, cached] = current;
  const std::uint64_t address = access.address(lane);
  // The stamp may be that of an earlier turn of a loop.
  if ((access.lanes & lane_bit(earlier_lane)) == 0 || access.address(earlier_lane) != address)
    return false;
  const auto earlier_byte = [&](std::uint64_t at) {
    return stored_byte(current, earlier_lane, at);
  };
  if (stores_otherwise(current, lane, address, access.size, earlier_byte)) {
    report(current, lane, address, "a write of another value by the same instruction", op.site,
           {wave.block, wave.index, earlier_lane});
  }
  return true;
}

}  // namespace wavecheck::emulator::race
