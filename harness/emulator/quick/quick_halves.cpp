// Conversions of fp16 by the host's own instructions, which differ only in the bits of a NaN.
#include <cstdint>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/quick/handlers.hpp"

namespace wavecheck::emulator {

#if defined(__AVX512F__)
namespace {

// NOLINTBEGIN(portability-simd-intrinsics): no portable form compiles to them.
template <bool Widens>
void convert_halves(Wave& wave, const Op& op) {
  constexpr __mmask16 kAll = 0xffff;
  const Register& input = wave[op.in[0]];
  __mmask16 nans = input.uniform() ? kAll : 0;
  const auto* in = input.varying<__m512i>();
  auto* out = wave[op.result].write<__m512i>();
  for (int i = 0; nans == 0 && i * 16 < wave.width; ++i) {
    __m512 floats = _mm512_castsi512_ps(in[i]);
    if constexpr (Widens) {
      floats = _mm512_maskz_cvtph_ps(kAll, _mm512_maskz_cvtepi32_epi16(kAll, in[i]));
      out[i] = _mm512_castps_si512(floats);
    } else {
      out[i] = _mm512_maskz_cvtepu16_epi32(
          kAll, _mm512_maskz_cvtps_ph(kAll, floats, _MM_FROUND_TO_NEAREST_INT));
    }
    nans = _mm512_cmp_ps_mask(floats, floats, _CMP_UNORD_Q);
  }
  if (nans != 0) op.run(wave, op);
}
// NOLINTEND(portability-simd-intrinsics)

}  // namespace
#endif

Handler quick_halves([[maybe_unused]] const Op& op) {
#if defined(__AVX512F__)
  if (op.code == Opcode::kHalfToFloat) return convert_halves<true>;
  if (op.code == Opcode::kFloatToHalf) return convert_halves<false>;
#endif
  return nullptr;
}

}  // namespace wavecheck::emulator
