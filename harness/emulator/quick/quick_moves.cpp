// Loads and stores of whole words. The lanes' bytes are first brought side by side, unless memory
// has them so, and from there loops of a constant stride deal them to the registers.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "harness/emulator/execution/access.hpp"
#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/quick/familiar.hpp"
#include "harness/emulator/quick/handlers.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// A lane's access is made in pieces of up to this many bytes.
constexpr uint32_t kMaxPiece = 16;

template <std::size_t Bytes>
using Unsigned =
    std::conditional_t<Bytes == 1, std::uint8_t,
                       std::conditional_t<Bytes == 2, std::uint16_t,
                                          std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

/// `Piece` bytes at `offset` of each lane's access.
template <uint32_t Piece>
struct Pieces {
  const Wave& wave;
  const MemoryAccess& access;
  HostView view;
  uint32_t offset = 0;

  [[nodiscard]] std::byte* lowest() const {
    return view.at(access.lowest - access.displacement + offset, 0);
  }
  [[nodiscard]] bool lie_side_by_side() const {
    return access.contiguous && access.size == Piece && view.common();
  }
  [[nodiscard]] bool fill_wave() const { return access.lanes == first_lanes(wave.width); }

  /// Calls `move(place in rows, host address, bytes)` for all of them, in the order of the lanes.
  template <typename Move>
  [[gnu::always_inline]] void visit(const Move& move) const {
    const Pattern* pattern = view.common() ? access.pattern : nullptr;
    std::byte* start = lowest();
    if (lie_side_by_side()) {
      move(first_lane(access.lanes) * Piece, start, std::popcount(access.lanes) * Piece);
    } else if (access.lowest == access.highest) {
      const std::size_t step = view.lane_stride();
      for_each_lane(access.lanes,
                    [=](int lane) { move(lane * Piece, start + (lane * step), Piece); });
    } else if (pattern != nullptr && !fill_wave()) {
      for_each_lane(access.lanes,
                    [=](int lane) { move(lane * Piece, start + pattern->offsets[lane], Piece); });
    } else if (pattern == nullptr) {
      const auto* pointers = access.pointers->varying<uint64_t>();
      for_each_lane(access.lanes, [&, view = view, offset = offset](int lane) {
        move(lane * Piece, view.at(pointers[lane] + offset, lane), Piece);
      });
    } else if (pattern->groups == Pattern::Groups::kContiguous && access.size == Piece) {
      for (std::size_t lane = 0; lane < kMaxLanes; lane += Pattern::kGroup) {
        if (lane == kLanesAtOnce && wave.width == kLanesAtOnce) break;
        move(lane * Piece, start + pattern->offsets[lane], Pattern::kGroup * Piece);
      }
    } else {
      for (int base = 0; base < wave.width; base += kLanesAtOnce) {
        const std::size_t first = base % kMaxLanes;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < kLanesAtOnce; ++i)
          move((first + i) * Piece, start + pattern->offsets[first + i], Piece);
      }
    }
  }
};

/// `Piece / Size` parts of `Size` bytes each.
template <uint32_t Piece, uint32_t Size>
struct Dealer {
  static constexpr uint32_t kParts = Piece / Size;
  using Lane = Unsigned<std::max(Size, 4U)>;
  /// What the rows are read as: several narrow parts come out of one word.
  using Word = Unsigned<std::min<std::size_t>(Piece, sizeof(Lane))>;
  using UnalignedWord [[gnu::aligned(1)]] = Word;
  static constexpr uint32_t kWords = Piece / sizeof(Word);
  static constexpr uint32_t kInWord = sizeof(Word) / Size;
  using Rows = std::array<std::byte, std::size_t{kMaxLanes} * Piece>;

  static Lane part_of(Word word, uint32_t part) {
    return static_cast<Unsigned<Size>>(word >> (8 * Size * (part % kInWord)));
  }

  [[gnu::always_inline]] static void deal(Wave& wave, const Part* parts, const std::byte* rows) {
    std::array<Lane*, kParts> out;  // NOLINT(*-member-init): assigned on the next line.
    for (uint32_t part = 0; part < kParts; ++part) out[part] = wave[parts[part].reg].write<Lane>();
    const auto* words = reinterpret_cast<const UnalignedWord*>(rows);
    for_wave(wave.width, [&](std::size_t lane) {
#pragma GCC unroll 16
      for (uint32_t part = 0; part < kParts; ++part)
        out[part][lane] = part_of(words[(lane * kWords) + (part / kInWord)], part);
    });
  }

  [[gnu::always_inline]] static void collect(Wave& wave, const Part* parts, std::byte* rows) {
    std::array<const Lane*, kParts> in;  // NOLINT(*-member-init): assigned on the next line.
    for (uint32_t part = 0; part < kParts; ++part) in[part] = wave[parts[part].reg].read<Lane>();
    auto* words = reinterpret_cast<UnalignedWord*>(rows);
    for_wave(wave.width, [&](std::size_t lane) {
#pragma GCC unroll 4
      for (uint32_t word = 0; word < kWords; ++word) {
        Lane bits = 0;
#pragma GCC unroll 4
        for (uint32_t i = 0; i < kInWord; ++i)
          bits |= Lane{static_cast<Unsigned<Size>>(in[(word * kInWord) + i][lane])}
                  << (8 * Size * i);
        words[(lane * kWords) + word] = bits;
      }
    });
  }

  static Lane read_part(const std::byte* from, uint32_t part) {
    Unsigned<Size> value = 0;
    std::memcpy(&value, from + (std::size_t{part} * Size), Size);
    return value;
  }

  [[gnu::always_inline]] static void load(Wave& wave, const Part* parts,
                                          const Pieces<Piece>& from) {
    const MemoryAccess& access = from.access;
    const std::byte* start = from.lowest();
    if (access.lowest == access.highest && from.view.common()) {
      for (uint32_t part = 0; part < kParts; ++part)
        wave[parts[part].reg].set_uniform(read_part(start, part));
      return;
    }
    if (const Pattern* pattern = access.pattern; pattern != nullptr &&
                                                 pattern->groups == Pattern::Groups::kBroadcast &&
                                                 from.view.common()) {
      for (uint32_t part = 0; part < kParts; ++part) {
        auto* out = wave[parts[part].reg].write<Lane>();
        for (int lane = 0; lane < kMaxLanes; lane += Pattern::kGroup) {
          const Lane value = read_part(start + pattern->offsets[lane], part);
#pragma GCC unroll 1  // Or GCC unrolls it into scalars before it would vectorise.
          for (int i = 0; i < Pattern::kGroup; ++i) out[lane + i] = value;
        }
      }
      return;
    }
    alignas(kVectorBytes) Rows rows;  // NOLINT(*-member-init): inactive lanes mean nothing.
    if (!from.lie_side_by_side() || !from.fill_wave()) {
      std::byte* to = rows.data();
      constexpr bool kIsRegister = Piece == sizeof(Lane) && kParts == 1;
      if constexpr (kIsRegister) to = wave[parts->reg].write<std::byte>();
      from.visit([to](std::size_t at, const std::byte* host, std::size_t bytes) {
        std::memcpy(to + at, host, bytes);
      });
      if constexpr (kIsRegister) return;
      start = to;
    }
    deal(wave, parts, start);
  }

  [[gnu::always_inline]] static void store(Wave& wave, const Part* parts, const Pieces<Piece>& to) {
    alignas(kVectorBytes) Rows rows;  // NOLINT(*-member-init): `collect` fills it.
    const bool is_direct = to.lie_side_by_side() && to.fill_wave();
    collect(wave, parts, is_direct ? to.lowest() : rows.data());
    if (is_direct) return;
    to.visit([from = rows.data()](std::size_t at, std::byte* host, std::size_t bytes) {
      std::memcpy(host, from + at, bytes);
    });
  }

  template <AccessKind Kind>
  static void move(Wave& wave, const Op& op) {
    MemoryAccess access = access_through(wave, op, 0, Kind);
    access.displacement = op.immediate;
    if constexpr (Piece < kMaxPiece) access.size = Piece;
    Shortcuts& shortcuts = *wave.launch->shortcuts;
    Shortcut& shortcut = shortcuts[op.shortcut];
    // Of stores that overlap, the last part's stays, and not the last lane's.
    const auto keeps_order = [&] {
      return Kind == AccessKind::kRead || op.size == Size || access.is_disjoint() ||
             is_private_address(access.lowest);
    };
    if (bound_familiar(wave, op, shortcuts.placing(wave, op.shortcut), access) &&
        shortcut.span.holds(access) && is_ordinary(wave, op, access) && keeps_order()) [[likely]] {
      access.region = shortcut.region;
      announce_ordinary(wave, op, shortcut, access);
    } else if (locate(wave, op, access) && keeps_order()) {
      announce(wave, op, access);
    } else {
      op.run(wave, op);
      return;
    }
    Pieces<Piece> pieces = {wave, access, HostView(wave, access)};
    for (const Part* parts = op.parts.data(); pieces.offset < op.size; parts += kParts) {
      if constexpr (Kind == AccessKind::kRead) {
        load(wave, parts, pieces);
      } else {
        store(wave, parts, pieces);
      }
      if constexpr (Piece < kMaxPiece) break;
      pieces.offset += Piece;
    }
  }
};

template <uint32_t Size, uint32_t Piece = Size>
Handler dealer_of(const Op& op) {
  if (Piece == kMaxPiece ? op.size % Piece == 0 : op.size == Piece) {
    return op.code == Opcode::kLoad ? Dealer<Piece, Size>::template move<AccessKind::kRead>
                                    : Dealer<Piece, Size>::template move<AccessKind::kWrite>;
  }
  if constexpr (Piece < kMaxPiece) return dealer_of<Size, 2 * Piece>(op);
  return nullptr;
}

}  // namespace

Handler quick_moves(const Op& op) {
  if ((op.code != Opcode::kLoad && op.code != Opcode::kStore) || op.parts.empty()) return nullptr;
  const uint32_t size = op.parts.front().size;
  uint32_t end = 0;
  for (const Part& part : op.parts) {
    if (part.size != size || part.offset != end) return nullptr;
    end += size;
  }
  if (end != op.size) return nullptr;
  switch (size) {
    case 1: return dealer_of<1>(op);
    case 2: return dealer_of<2>(op);
    case 4: return dealer_of<4>(op);
    case 8: return dealer_of<8>(op);
    default: return nullptr;
  }
}

}  // namespace wavecheck::emulator
