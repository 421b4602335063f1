#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "harness/emulator/execution/access.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// Moves one part between memory, where it has `Size` bytes, and its register. The hardware takes
/// any alignment, and so does this.
template <std::size_t Size>
struct Mover {
  using Lane = std::conditional_t<(Size > sizeof(uint32_t)), uint64_t, uint32_t>;

  static Lane read(const std::byte* from) {
    if constexpr (Size == 1) {
      return static_cast<std::uint8_t>(*from);
    } else {
      std::conditional_t<Size == 2, std::uint16_t, Lane> value = 0;
      std::memcpy(&value, from, Size);
      return value;
    }
  }

  static void write(std::byte* to, Lane value) {
    const std::conditional_t<Size <= 2, std::uint16_t, Lane> narrowed = value;
    std::memcpy(to, &narrowed, Size);
  }

  /// Calls `move(lane, host address)` for each lane.
  template <typename Move>
  static void visit(Wave& wave, const Op& op, const Part& part, const MemoryAccess& access,
                    HostView view, const Move& move) {
    const auto* pointers = wave[op.in[0]].read<uint64_t>();
    const uint64_t offset = part.offset;
    for_each_lane(access.lanes,
                  [=](int lane) { move(lane, view.at(pointers[lane] + offset, lane)); });
  }

  static void load(Wave& wave, const Op& op, const Part& part, const MemoryAccess& access,
                   HostView view) {
    if (access.lowest == access.highest && access.lanes == wave.active && view.common()) {
      const auto pointer = access.pointers->get<uint64_t>(first_lane(access.lanes));
      wave[part.reg].set_uniform(read(view.at(pointer + part.offset, 0)));
      return;
    }
    auto* out = wave[part.reg].write<Lane>();
    visit(wave, op, part, access, view,
          [out](std::size_t lane, const std::byte* from) { out[lane] = read(from); });
  }

  /// Where lanes store to one address, the highest lane's value stays.
  static void store(Wave& wave, const Op& op, const Part& part, const MemoryAccess& access,
                    HostView view) {
    const auto* in = wave[part.reg].read<Lane>();
    visit(wave, op, part, access, view,
          [in](std::size_t lane, std::byte* to) { write(to, in[lane]); });
  }
};

template <AccessKind Kind, std::size_t Size>
constexpr auto kMover = Kind == AccessKind::kRead ? Mover<Size>::load : Mover<Size>::store;

template <AccessKind Kind>
void load_or_store(Wave& wave, const Op& op) {
  static constexpr std::array kBySize = {kMover<Kind, 1>, kMover<Kind, 2>, kMover<Kind, 3>,
                                         kMover<Kind, 4>, kMover<Kind, 5>, kMover<Kind, 6>,
                                         kMover<Kind, 7>, kMover<Kind, 8>};
  MemoryAccess whole = access_through(wave, op, 0, Kind);
  whole.displacement = op.immediate;
  perform_access(wave, op, whole, [&](const MemoryAccess& access, HostView view) {
    for (const Part& part : op.parts) kBySize[part.size - 1](wave, op, part, access, view);
  });
}

/// Calls `visit(lanes, size)` for each set of active lanes that copy or fill as many bytes.
template <typename Visit>
void for_each_size(Wave& wave, const Op& op, const Visit& visit) {
  const Register& sizes = wave[op.in[4]];
  const auto visit_unless_empty = [&](LaneMask lanes) {
    const auto size = sizes.get<uint64_t>(first_lane(lanes));
    if (size != 0) visit(lanes, size);
  };
  if (sizes.uniform()) {
    visit_unless_empty(wave.active);
  } else {
    for_each_lane(wave.active, [&](int lane) { visit_unless_empty(lane_bit(lane)); });
  }
}

using HostPointers = std::array<std::byte*, kMaxLanes>;

/// Announces one side of a copy or a fill, and gives each lane's host address.
void resolve(Wave& wave, const Op& op, int pointer, AccessKind kind, LaneMask lanes, uint64_t size,
             HostPointers& out) {
  MemoryAccess whole = access_through(wave, op, pointer, kind);
  whole.lanes = lanes;
  whole.size = size;
  const auto* pointers = wave[op.in[pointer]].read<uint64_t>();
  perform_access(wave, op, whole, [&](const MemoryAccess& access, HostView view) {
    for_each_lane(access.lanes, [&](int lane) { out[lane] = view.at(pointers[lane], lane); });
  });
}

/// Assigning a small struct is one load and one store on the GPU: every lane reads before any
/// writes, which shows when lanes shift an array by one place.
template <std::size_t Capacity>
void copy_in_lockstep(const HostPointers& to, const HostPointers& from, LaneMask lanes,
                      std::size_t size) {
  std::array<std::array<std::byte, Capacity>, kMaxLanes> held;  // NOLINT(*-member-init)
  for_each_lane(lanes, [&](int lane) { std::memcpy(held[lane].data(), from[lane], size); });
  for_each_lane(lanes, [&](int lane) { std::memcpy(to[lane], held[lane].data(), size); });
}

void copy(Wave& wave, const Op& op) {
  constexpr std::size_t kQuadBytes = 16;
  constexpr std::size_t kMaxLockstepBytes = 256;
  for_each_size(wave, op, [&](LaneMask lanes, uint64_t size) {
    HostPointers from;  // NOLINT(*-member-init): only the lanes that `resolve` sets are read.
    HostPointers to;    // NOLINT(*-member-init)
    resolve(wave, op, 2, AccessKind::kRead, lanes, size, from);
    resolve(wave, op, 0, AccessKind::kWrite, lanes, size, to);
    if (size == kQuadBytes) {
      copy_in_lockstep<kQuadBytes>(to, from, lanes, kQuadBytes);
    } else if (size <= kMaxLockstepBytes) {
      copy_in_lockstep<kMaxLockstepBytes>(to, from, lanes, size);
    } else {
      for_each_lane(lanes, [&](int lane) { std::memmove(to[lane], from[lane], size); });
    }
  });
}

void fill(Wave& wave, const Op& op) {
  for_each_size(wave, op, [&](LaneMask lanes, uint64_t size) {
    HostPointers to;  // NOLINT(*-member-init): only the lanes that `resolve` sets are read.
    resolve(wave, op, 0, AccessKind::kWrite, lanes, size, to);
    for_each_lane(lanes,
                  [&](int lane) { std::memset(to[lane], wave[op.in[2]].get<int>(lane), size); });
  });
}

}  // namespace

Handler memory_ops(const Op& op) {
  switch (op.code) {
    case Opcode::kLoad: return load_or_store<AccessKind::kRead>;
    case Opcode::kStore: return load_or_store<AccessKind::kWrite>;
    case Opcode::kCopy: return copy;
    case Opcode::kFill: return fill;
    default: return nullptr;
  }
}

}  // namespace wavecheck::emulator
