#include <algorithm>
#include <cstdint>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/overflow_tests.hpp"
#include "harness/emulator/quick/handlers.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// `Arithmetic` is one of overflow_tests.hpp.
template <typename U, typename Arithmetic>
void grow_with_doubts(Wave& wave, const Op& op) {
  Register& first = wave[op.in[0]];
  Register& second = wave[op.in[1]];
  U doubts = 0;
  if (first.uniform() && second.uniform()) {
    doubts = Arithmetic::doubt(first.scalar<U>(), second.scalar<U>());
    wave[op.result].set_uniform(Arithmetic::result(first.scalar<U>(), second.scalar<U>()));
  } else {
    const U* a = first.read<U>();
    const U* b = second.read<U>();
    assign_lanes(wave[op.result].write<U>(), wave.width, [&](int lane) {
      doubts |= Arithmetic::doubt(a[lane], b[lane]);
      return Arithmetic::result(a[lane], b[lane]);
    });
  }
  if (has_top_bit(doubts)) wave.alerts |= Wave::kDoubts;
}

void cut_with_doubts(Wave& wave, const Op& op) {
  const Register& input = wave[op.in[0]];
  uint64_t bits = 0;
  if (input.uniform()) {
    bits = input.scalar<uint64_t>();
    wave[op.result].set_uniform(static_cast<uint32_t>(bits));
  } else {
    const auto* values = input.varying<uint64_t>();
    assign_lanes(wave[op.result].write<uint32_t>(), wave.width, [&](int lane) {
      bits |= values[lane];
      return static_cast<uint32_t>(values[lane]);
    });
  }
  if (has_top_bit(doubt_of_cut(bits))) wave.alerts |= Wave::kDoubts;
}

void always_doubt(Wave& wave, const Op& op) {
  op.quick(wave, op);
  wave.alerts |= Wave::kDoubts;
}

void doubt_inactive_lanes(Wave& wave, const Op& op) {
  const auto is_marked = [&](const Part& part) { return wave.marks(part.reg) != 0; };
  if (wave.active != first_lanes(wave.width) ||
      (wave.alerts != 0 && std::ranges::any_of(op.parts, is_marked))) {
    wave.alerts |= Wave::kDoubts;
  }
  op.quick(wave, op);
}

}  // namespace

Handler doubting(const Op& op) {
  const OpcodeRow& row = op.row();
  if (row.unset == UnsetRule::kStarts) return always_doubt;
  if (row.unset == UnsetRule::kCrosses || row.unset == UnsetRule::kProduct)
    return doubt_inactive_lanes;
  if (!op.flows.index || !overflow_matters(op)) return nullptr;
  if (row.overflow == OverflowRule::kCuts) return cut_with_doubts;
  return with_arithmetic<Handler>(
      op, []<typename U, typename Arithmetic>() { return grow_with_doubts<U, Arithmetic>; });
}

void choose_quick_handlers(Op& op) {
  op.quick = op.run;
  for (Family* family : {quick_division, quick_halves, quick_math, quick_moves, quick_shuffle}) {
    if (const Handler handler = family(op)) op.quick = handler;
  }
  const Handler handler = doubting(op);
  op.watched = handler != nullptr ? handler : op.quick;
}

}  // namespace wavecheck::emulator
