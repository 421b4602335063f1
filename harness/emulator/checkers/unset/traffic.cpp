#include "harness/emulator/checkers/unset/traffic.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace wavecheck::emulator {
namespace {

using std::uint64_t;

constexpr uint64_t kWord = UnsetBytes::kWord;

}  // namespace

inline UnsetTraffic::Piece UnsetTraffic::read(Step& step, int lane, uint64_t offset,
                                              uint64_t size) {
  if (step.address.bits(lane) != 0)
    return {lane, offset, size, low_bytes(size), step.address.origin(lane)};
  const uint64_t at = step.shadow.offset(step.access, lane) + offset;
  Piece piece{lane, offset, size, step.shadow.bytes->read(at, size)};
  if (piece.bits == 0) return piece;
  const uint64_t first_unset = std::countr_zero(piece.bits) / 8;
  piece.origin = step.shadow.bytes->origin(at + first_unset);
  if (piece.origin.source != 0) return piece;
  const Region* region = step.access.region;
  if (step.source.source == 0) step.source = origins_.of(step.wave, step.op, region);
  piece.origin = {step.source.source,
                  step.access.address(lane) - region->address + offset + first_unset};
  return piece;
}

void UnsetTraffic::write(const Step& step, const Piece& piece) {
  if (piece.bits == 0) return;
  if (step.shadow.bytes == nullptr) throw NotInParts();
  const uint64_t at = step.shadow.offset(step.access, piece.lane) + piece.offset;
  step.shadow.write(at, piece.size, piece.bits, piece.origin);
  outputs_.note(step.wave, step.op, piece.lane, *step.access.region, at, piece.bits, piece.origin);
}

bool UnsetTraffic::load_unwritten(Step& step, const Part& part) {
  const MemoryAccess& access = step.access;
  UnsetLanes& result = step.registers[part.reg];
  if (step.wave.launch->shortcuts == nullptr || access.pattern == nullptr || result.lanes() != 0 ||
      (step.address.lanes() & access.lanes) != 0 || step.shadow.lane_stride != 0 ||
      !step.shadow.is_unwritten) {
    return false;
  }
  if (step.source.source == 0) step.source = origins_.of(step.wave, step.op, access.region);
  const uint64_t start = access.lowest - access.region->address + part.offset;
  const auto first = std::bit_cast<uint64_t>(Origin{step.source.source, start});
  const auto next = std::bit_cast<uint64_t>(Origin{0, 1});
  result.assign(step.shadow.unset, low_bytes(part.size),
                [=, offsets = access.pattern->wide_offsets.data()](int lane) {
                  return std::bit_cast<Origin>(first + (offsets[lane] * next));
                });
  return true;
}

void UnsetTraffic::load(Step& step) {
  const LaneMask lanes = step.access.lanes;
  for (const Part& part : step.op.parts) {
    UnsetLanes& result = step.registers[part.reg];
    result.set(lanes | ~step.wave.active);
    if (load_unwritten(step, part)) continue;
    for_each_lane(step.doubtful(), [&](int lane) {
      const Piece piece = read(step, lane, part.offset, part.size);
      result.add(lane, piece.bits, piece.origin);
    });
  }
}

void UnsetTraffic::store(const Step& step) {
  step.shadow.set(step.access);
  for (const Part& part : step.op.parts) {
    const UnsetLanes& value = step.registers[part.reg];
    if ((value.lanes() & step.access.lanes) == 0) continue;
    if (step.shadow.bytes == nullptr) throw NotInParts();
    // In the lanes' order, for where they store to one address the highest one's value stays.
    for_each_lane(step.access.lanes, [&](int lane) {
      step.shadow.bytes->set(step.shadow.offset(step.access, lane) + part.offset, part.size);
      write(step, {lane, part.offset, part.size, value.bits(lane) & low_bytes(part.size),
                   value.origin(lane)});
    });
  }
}

void UnsetTraffic::update(Step& step) {
  const Op& op = step.op;
  const MemoryAccess& access = step.access;
  UnsetLanes& result = step.registers[op.result];
  const UnsetLanes& values = step.registers[op.in[2]];
  result.set(access.lanes | ~step.wave.active);
  if ((step.shadow.unset | (values.lanes() & access.lanes)) == 0) return;

  const auto kind = static_cast<AtomicKind>(op.immediate);
  const uint64_t whole = low_bytes(op.size);
  for_each_lane(access.lanes, [&](int lane) {
    const Piece old = read(step, lane, 0, op.size);
    result.add(lane, old.bits, old.origin);
    const uint64_t given = values.bits(lane) & whole;
    const uint64_t value = step.wave[op.in[2]].bits(lane, is_wide(op.type));
    uint64_t kept = old.bits;
    // A swap that fails is taken for one that succeeds: it is as a rule tried again until it does.
    if (kind == AtomicKind::kExchange || kind == AtomicKind::kCompareSwap) kept = 0;
    if (kind == AtomicKind::kAnd) kept &= value;
    if (kind == AtomicKind::kOr) kept &= ~value;
    step.shadow.bytes->set(step.shadow.offset(access, lane), op.size);
    write(step, {lane, 0, op.size, kept | given, kept != 0 ? old.origin : values.origin(lane)});
  });
}

void UnsetTraffic::copy(Step& step) {
  const MemoryAccess& access = step.access;
  const auto for_each_word = [&](LaneMask lanes, const auto& visit) {
    for_each_lane(lanes, [&](int lane) {
      for (uint64_t at = 0; at < access.size; at += kWord) {
        visit(lane, at, std::min(kWord, access.size - at));
      }
    });
  };
  if (access.kind == AccessKind::kRead) {
    for_each_word(step.doubtful(), [&](int lane, uint64_t at, uint64_t size) {
      in_flight_.push_back(read(step, lane, at, size));
    });
    return;
  }
  step.shadow.set(access);
  if (step.op.code == Opcode::kFill) {
    constexpr uint64_t kEveryByte = 0x0101010101010101;
    const UnsetLanes& value = step.registers[step.op.in[2]];
    for_each_word(value.lanes() & access.lanes, [&](int lane, uint64_t at, uint64_t size) {
      const uint64_t bits = (value.bits(lane) & low_bytes(1)) * kEveryByte;
      write(step, {lane, at, size, bits & low_bytes(size), value.origin(lane)});
    });
  }
  const auto arrives = [&](const Piece& piece) {
    return (access.lanes & lane_bit(piece.lane)) != 0;
  };
  for (const Piece& piece : in_flight_) {
    if (arrives(piece)) write(step, piece);
  }
  std::erase_if(in_flight_, arrives);
}

void UnsetTraffic::follow(const Wave& wave, const Op& op, const MemoryAccess& access,
                          const AccessShadow& shadow, UnsetRegisters registers) {
  Step step{wave,      op,     access,
            registers, shadow, registers[static_cast<Reg>(access.pointers - wave.registers)]};
  switch (op.code) {
    case Opcode::kLoad: load(step); break;
    case Opcode::kStore: store(step); break;
    case Opcode::kAtomic: update(step); break;
    case Opcode::kCopy:
    case Opcode::kFill: copy(step); break;
    default: throw std::logic_error("an opcode whose rule is kTraffic is not followed");
  }
}

}  // namespace wavecheck::emulator
