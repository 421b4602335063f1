#include "harness/emulator/runtime/store_reach.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <map>
#include <utility>

namespace wavecheck::emulator {
namespace {

using Wide = StoreReach::Wide;
using Interval = StoreReach::Interval;

/// Operations that all the questions about a launch may follow: a few tenths of a second.
constexpr std::uint64_t kMostReachSteps = std::uint64_t{1} << 22;
/// One question gets a part, since a loop over fewer blocks may have an end where this has none.
constexpr std::uint64_t kMostStepsForABox = kMostReachSteps / 8;

constexpr int kWordBits = 32;
constexpr int kPointerBits = 64;

Interval exactly(Wide value) {
  return {value, value};
}

bool is_exact(Interval numbers) {
  return numbers.least == numbers.most;
}

/// The same bits, read as numbers from `floor` up.
Interval read_from(Wide floor, Interval numbers, int bits) {
  const Wide count = Wide{1} << bits;
  const Wide above = (numbers.least - floor) & (count - 1);
  const Wide width = numbers.most - numbers.least;
  if (width >= count - above) return {floor, floor + count - 1};
  return {floor + above, floor + above + width};
}

Interval as_unsigned(Interval numbers, int bits) {
  return read_from(0, numbers, bits);
}

Interval as_signed(Interval numbers, int bits) {
  return read_from(-(Wide{1} << (bits - 1)), numbers, bits);
}

/// The reading with the fewest numbers. Two of those multiply without overflow.
Interval compact(Interval numbers, int bits) {
  const Interval with_sign = as_signed(numbers, bits);
  const Interval without = as_unsigned(numbers, bits);
  return without.most - without.least < with_sign.most - with_sign.least ? without : with_sign;
}

Interval hull(Interval a, Interval b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

Interval product(Interval a, Interval b) {
  std::array<Wide, 4> ends{};
  if (__builtin_mul_overflow(a.least, b.least, &ends[0]) ||
      __builtin_mul_overflow(a.least, b.most, &ends[1]) ||
      __builtin_mul_overflow(a.most, b.least, &ends[2]) ||
      __builtin_mul_overflow(a.most, b.most, &ends[3]))
    return {};
  const auto [least, most] = std::ranges::minmax(ends);
  constexpr Wide kLargest = Wide{1} << 126;  // Their difference must fit too.
  return -kLargest < least && most < kLargest ? Interval{least, most} : Interval{};
}

Interval truth(bool is_always, bool is_never) {
  return {is_always ? 1 : 0, is_never ? 0 : 1};
}

Interval quotient(Interval a, Interval b) {
  if (b.least <= 0) return {};
  return {std::min(a.least / b.least, a.least / b.most),
          std::max(a.most / b.least, a.most / b.most)};
}

Interval remainder_of(Interval a, Interval b) {
  if (a.least < 0 || b.least <= 0) return {};
  if (is_exact(b) && a.least / b.least == a.most / b.least)
    return {a.least % b.least, a.most % b.least};
  return {0, std::min(a.most, b.most - 1)};
}

/// All ones, up to the highest bit of an unsigned number.
Wide filled_below(Wide number) {
  return (Wide{1} << std::bit_width(static_cast<std::uint64_t>(number))) - 1;
}

Interval masked(Interval a, Interval mask) {
  if (is_exact(a) && is_exact(mask)) return exactly(a.least & mask.least);
  if (is_exact(a)) std::swap(a, mask);
  // One run of ones keeps the order of the numbers that agree above it.
  const Wide below = filled_below(mask.least);
  if (is_exact(mask) && (mask.least | (mask.least - 1)) == below &&
      (a.least | below) == (a.most | below))
    return {a.least & mask.least, a.most & mask.least};
  return {0, std::min(a.most, mask.most)};
}

/// What an operation makes of two integers of `bits`.
Interval combined(Opcode code, Interval a, Interval b, int bits) {
  const auto read = row_of(code).signs == Signs::kSigned ? as_signed : as_unsigned;
  const Interval x = read(a, bits);
  const Interval y = read(b, bits);
  const int count = static_cast<int>(b.least & (bits - 1));
  const bool are_same = is_exact(x) && is_exact(y) && x.least == y.least;
  const bool are_apart = x.most < y.least || y.most < x.least;
  switch (code) {
    case Opcode::kAdd: return {a.least + b.least, a.most + b.most};
    case Opcode::kSub: return {a.least - b.most, a.most - b.least};
    case Opcode::kMul: return product(compact(a, bits), compact(b, bits));
    case Opcode::kUMulHigh:
      if (bits != kWordBits) return {};
      return {(x.least * y.least) >> bits, (x.most * y.most) >> bits};
    case Opcode::kUDiv:
    case Opcode::kSDiv: return quotient(x, y);
    case Opcode::kURem:
    case Opcode::kSRem: return remainder_of(x, y);
    case Opcode::kShl:
      return is_exact(b) ? product(compact(a, bits), exactly(Wide{1} << count)) : Interval{};
    case Opcode::kLShr:
    case Opcode::kAShr:
      return is_exact(b) ? Interval{x.least >> count, x.most >> count} : Interval{};
    case Opcode::kAnd: return masked(x, y);
    case Opcode::kOr:
      if (is_exact(x) && is_exact(y)) return exactly(x.least | y.least);
      return {std::max(x.least, y.least), std::min(x.most + y.most, filled_below(x.most | y.most))};
    case Opcode::kXor:
      if (is_exact(x) && is_exact(y)) return exactly(x.least ^ y.least);
      return {0, filled_below(x.most | y.most)};
    case Opcode::kUMin:
    case Opcode::kSMin: return {std::min(x.least, y.least), std::min(x.most, y.most)};
    case Opcode::kUMax:
    case Opcode::kSMax: return {std::max(x.least, y.least), std::max(x.most, y.most)};
    case Opcode::kEqual: return truth(are_same, are_apart);
    case Opcode::kNotEqual: return truth(are_apart, are_same);
    case Opcode::kULess:
    case Opcode::kSLess: return truth(x.most < y.least, x.least >= y.most);
    case Opcode::kULessEqual:
    case Opcode::kSLessEqual: return truth(x.most <= y.least, x.least > y.most);
    default: return {};
  }
}

int result_width(const Op& op) {
  const ResultBits result = op.row().result;
  const bool wide = result == ResultBits::kBits64 || result == ResultBits::kMask ||
                    (result == ResultBits::kTyped && is_wide(op.type));
  return wide ? kPointerBits : kWordBits;
}

/// `least` is brought into the range of its width, so that sums stay small.
Interval stored_form(Interval numbers, int bits) {
  const Wide width = numbers.most - numbers.least;
  if (width >= (Wide{1} << bits) - 1) return {};
  const Wide least = as_signed(exactly(numbers.least), bits).least;
  return {least, least + width};
}

/// The address is in[`place`].
template <typename State>
bool may_reach(const Launch& launch, const Op& op, int place, const State& state,
               const Region& target, std::uint64_t bytes) {
  // An access that leaves the allocation of the pointer that it was derived from is a fault.
  if (const Reg base = op.in[place + 1]; base != kNoReg && is_exact(state[base])) {
    const Region* origin = launch.find(static_cast<std::uint64_t>(state[base].least));
    if (origin != nullptr && origin != &target) return false;
  }
  const Wide shift = op.code == Opcode::kStore || op.code == Opcode::kLoad ? op.immediate : 0;
  const Interval pointer = state[op.in[place]];
  const Interval first = as_unsigned({pointer.least + shift, pointer.most + shift}, kPointerBits);
  const bool is_bulk = op.code == Opcode::kCopy || op.code == Opcode::kFill;
  const Wide size = is_bulk ? as_unsigned(state[op.in[4]], kPointerBits).most : op.size;
  const Wide end = Wide{target.address} + target.size;
  return first.least < end && first.most + size > end - bytes;
}

}  // namespace

std::array<BlockBox, 2> BlockBox::halves() const {
  const auto length = [&](int axis) { return last.at(axis) - first.at(axis); };
  const int axis = std::ranges::max({0, 1, 2}, {}, length);
  BlockBox lower = *this;
  BlockBox upper = *this;
  lower.last.at(axis) = first.at(axis) + length(axis) / 2;
  upper.first.at(axis) = lower.last.at(axis) + 1;
  return {lower, upper};
}

void StoreReach::State::widen(const State& other) {
  // Most are alike, and memcmp sees that soonest.
  constexpr std::size_t kRun = 8;
  for (std::size_t begin = 0; begin < size(); begin += kRun) {
    const std::size_t end = std::min(begin + kRun, size());
    if (std::memcmp(&values_[begin], &other.values_[begin], (end - begin) * sizeof(Interval)) == 0)
      continue;
    for (std::size_t i = begin; i < end; ++i) values_[i] = hull(values_[i], other.values_[i]);
  }
}

StoreReach::StoreReach(const Launch& launch, std::span<const Register> registers)
    : launch_(launch), start_(launch.program) {
  const auto take = [&](Reg reg, bool wide) {
    if (reg == kNoReg || !registers[reg].uniform()) return;
    start_[reg] =
        stored_form(exactly(registers[reg].bits(0, wide)), wide ? kPointerBits : kWordBits);
  };
  for (const Op& op : launch.program.prologue) {
    take(op.result, result_width(op) == kPointerBits);
    for (const Part& part : parts_written(op)) take(part.reg, part.size > sizeof(std::uint32_t));
  }
}

/// Only the arguments are known to stay as they are.
Interval StoreReach::loaded(const Op& op, const Part& part, Interval pointer) const {
  if (op.code != Opcode::kLoad || !is_exact(pointer)) return {};
  const auto address = static_cast<std::uint64_t>(pointer.least + op.immediate + part.offset);
  const Region* region = launch_.find(address);
  if (region == nullptr || region->space != Space::kArgument ||
      !region->contains(address, part.size))
    return {};
  std::uint64_t value = 0;
  std::memcpy(&value, region->data + (address - region->address), part.size);
  return stored_form(exactly(value), part.size > sizeof(std::uint32_t) ? kPointerBits : kWordBits);
}

void StoreReach::execute(const Op& op, const BlockBox& box, State& state) const {
  const auto in = [&](int place) {
    return op.in[place] == kNoReg ? Interval{} : state[op.in[place]];
  };
  const Interval a = in(0);
  const Interval b = in(1);
  for (const Part& part : parts_written(op)) state[part.reg] = loaded(op, part, a);
  if (op.result == kNoReg) return;
  const int immediate = static_cast<int>(op.immediate);
  const auto indexed = [&](Interval index) {
    const Interval scaled = product(index, exactly(Wide{1} << immediate));
    return Interval{a.least + scaled.least, a.most + scaled.most};
  };
  Interval result;
  switch (op.code) {
    case Opcode::kConstant: result = exactly(op.immediate); break;
    case Opcode::kThreadId: result = {0, launch_.block[immediate] - 1}; break;
    case Opcode::kBlockId: result = {box.first.at(immediate), box.last.at(immediate)}; break;
    case Opcode::kLaneId: result = {0, launch_.program.wave_size - 1}; break;
    case Opcode::kMove:
    case Opcode::kTruncate: result = a; break;
    case Opcode::kZeroExtend: result = as_unsigned(a, kWordBits); break;
    case Opcode::kSignExtend: result = as_signed(a, kWordBits); break;
    case Opcode::kIndex: result = indexed(compact(b, kPointerBits)); break;
    case Opcode::kIndexSigned: result = indexed(as_signed(b, kWordBits)); break;
    case Opcode::kIndexUnsigned: result = indexed(as_unsigned(b, kWordBits)); break;
    case Opcode::kSelect: result = is_exact(a) ? in(a.least != 0 ? 1 : 2) : hull(b, in(2)); break;
    default: result = combined(op.code, a, b, is_wide(op.type) ? kPointerBits : kWordBits);
  }
  if (op.row().result == ResultBits::kBit && !is_exact(result)) result = {0, 1};
  state[op.result] = stored_form(result, result_width(op));
}

bool StoreReach::may_store_to_end(const BlockBox& box, const Region& target, std::uint64_t bytes) {
  const Test stores = [&](const Op& op, const State& state) {
    return op.row().writes_memory() && may_reach(launch_, op, 0, state, target, bytes);
  };
  return may_come_to(box, stores, std::min(steps_ + kMostStepsForABox, kMostReachSteps));
}

bool StoreReach::may_load_from_end(const Region& target, std::uint64_t bytes) {
  const Test loads = [&](const Op& op, const State& state) {
    if (op.code == Opcode::kRefuse) return true;  // It stands for code that the emulator lacks.
    return op.row().reads_memory() &&
           may_reach(launch_, op, op.code == Opcode::kCopy ? 2 : 0, state, target, bytes);
  };
  const std::uint64_t last_step = steps_ + kMostStepsForABox;
  std::vector<BlockBox> boxes{BlockBox::of(launch_.grid)};
  while (!boxes.empty()) {
    const BlockBox box = boxes.back();
    boxes.pop_back();
    if (!may_come_to(box, loads, last_step)) continue;
    if (box.is_one_block()) return true;
    std::ranges::copy(box.halves(), std::back_inserter(boxes));
  }
  return false;
}

bool StoreReach::may_come_to(const BlockBox& box, const Test& test, std::uint64_t last_step) {
  // As in a wave, the earliest basic block goes first, and so the ways that meet in one are joined.
  std::map<std::uint32_t, State> waiting{{0, start_}};
  const auto send = [&](std::uint32_t to, State state, std::span<const Carry> carries) {
    steps_ += state.size() / 16;
    for (const Carry& carry : carries) state[carry.to] = state[carry.from];
    if (const auto there = waiting.find(to); there != waiting.end()) {
      there->second.widen(state);
    } else {
      waiting.emplace(to, std::move(state));
    }
  };
  while (!waiting.empty()) {
    auto next = waiting.extract(waiting.begin());
    const BasicBlock& block = launch_.program.blocks[next.key()];
    State& state = next.mapped();
    steps_ += 1 + block.ops.size();
    if (steps_ > last_step) return true;
    for (const Op& op : block.ops) {
      if (test(op, state)) return true;
      execute(op, box, state);
    }
    if (block.ends_in_barrier) {
      send(next.key() + 1, std::move(state), {});
      continue;
    }
    for (const Exit& exit : block.exits) {
      const Interval holds =
          exit.condition == kNoReg ? exactly(1) : as_unsigned(state[exit.condition], kWordBits);
      if (holds.most == 0) continue;
      if (holds.least > 0) {
        send(exit.target, std::move(state), exit.carries);
        break;
      }
      send(exit.target, state, exit.carries);
    }
  }
  return false;
}

}  // namespace wavecheck::emulator
