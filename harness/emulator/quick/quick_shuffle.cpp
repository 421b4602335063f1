// A shuffle by a whole wave, which no observer asks for.
#include <cstdint>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/observer.hpp"
#include "harness/emulator/quick/handlers.hpp"

namespace wavecheck::emulator {
namespace {

void permute_lanes(std::uint32_t* out, const std::uint32_t* values, const std::uint32_t* sources,
                   int width) {
#if defined(__AVX512F__)
  // NOLINTBEGIN(portability-simd-intrinsics): compilers do not find this form by themselves.
  const auto* quarters = reinterpret_cast<const __m512i*>(values);
  const __m512i upper = _mm512_set1_epi32(width - kLanesAtOnce);
  for (int lane = 0; lane < width; lane += sizeof(__m512i) / sizeof *values) {
    const __m512i from = _mm512_load_si512(sources + lane);
    _mm512_store_si512(out + lane, _mm512_mask_blend_epi32(
                                       _mm512_test_epi32_mask(from, upper),
                                       _mm512_permutex2var_epi32(quarters[0], from, quarters[1]),
                                       _mm512_permutex2var_epi32(quarters[2], from, quarters[3])));
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  assign_lanes(out, width, [=](int lane) { return values[sources[lane] & (width - 1)]; });
#endif
}

void shuffle_whole_wave(Wave& wave, const Op& op) {
  if (wave.active != first_lanes(wave.width) || wave[op.in[1]].uniform() ||
      !wave.launch->observers.of(Event::kShuffle).empty()) {
    op.run(wave, op);
    return;
  }
  permute_lanes(wave[op.result].write<std::uint32_t>(), wave[op.in[0]].read<std::uint32_t>(),
                wave[op.in[1]].varying<std::uint32_t>(), wave.width);
}

}  // namespace

Handler quick_shuffle(const Op& op) {
  return op.code == Opcode::kShuffle ? shuffle_whole_wave : nullptr;
}

}  // namespace wavecheck::emulator
