// The slow side of the race checker: judging two accesses that may conflict, and the report.
#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "harness/emulator/checkers/race/stamping.hpp"
#include "harness/emulator/checkers/wording.hpp"
#include "harness/emulator/execution/access.hpp"

namespace wavecheck::emulator::race {
namespace {

/// What `lane` is about to put at `address`. Nothing for the padding of a struct.
std::optional<std::byte> stored_byte(const Current& current, int lane, std::uint64_t address) {
  const auto& [wave, op, access, kind] = current;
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

bool changes_memory(const Current& current, int lane, std::uint64_t address, std::uint64_t size) {
  const Region& region = *current.access.region;
  for (std::uint64_t at = address; at < address + size; ++at) {
    const std::byte old = region.data[at - region.address];
    if (stored_byte(current, lane, at).value_or(old) != old) return true;
  }
  return false;
}

[[noreturn]] void report(const Current& current, int lane, std::uint64_t address,
                         std::string_view other, std::uint32_t other_site,
                         const ThreadPosition& other_thread) {
  const auto& [wave, op, access, kind] = current;
  throw Fault("race",
              fmt::format("{} at {}, {}, races at {} with this {}", other,
                          wave.launch->program.sites[other_site].text(), other_thread.text(),
                          describe_place(*access.region, address),
                          describe_access(access.kind, access.size)),
              wave, op.site, lane, position_in(*access.region, address));
}

}  // namespace

void judge_cell(Order& order, const Current& current, int lane, Page& page, std::uint64_t address) {
  constexpr std::array<std::string_view, kKinds> kNames = {"a write", "a read", "an atomic write",
                                                           "an atomic read"};
  const int wave = current.wave.index;
  const Horizon horizon = order.horizon(wave, current.access.region->space);
  for (unsigned layers = rivals_of(current.kind) & page.used; layers != 0; layers &= layers - 1) {
    const int layer = std::countr_zero(layers);
    Stamp& earlier = page.layers[layer][(address % kPageBytes) >> page.cell_shift];
    if (horizon.orders(earlier)) continue;
    if (order.has_acquired(wave, earlier)) {
      // Whatever races with that access now races with this write, so the search is not repeated.
      if (current.kind == kWrite) earlier = 0;
    } else if (current.kind != kWrite || layer % kKinds != kWrite ||
               changes_memory(current, lane, address, std::uint64_t{1} << page.cell_shift)) {
      report(current, lane, address, kNames[layer % kKinds], site_of(earlier),
             {order.block_of(earlier), wave_of(earlier), lane_of(earlier)});
    }
  }
}

void judge_lanes(const Current& current, int earlier_lane, int lane) {
  const auto& [wave, op, access, kind] = current;
  const std::uint64_t address = access.address(lane);
  // The stamp may be that of an earlier turn of a loop.
  if ((access.lanes & lane_bit(earlier_lane)) == 0 || access.address(earlier_lane) != address)
    return;
  for (std::uint64_t at = address; at < address + access.size; ++at) {
    if (stored_byte(current, earlier_lane, at) == stored_byte(current, lane, at)) continue;
    report(current, lane, address, "a write of another value by the same instruction", op.site,
           {wave.block, wave.index, earlier_lane});
  }
}

}  // namespace wavecheck::emulator::race
