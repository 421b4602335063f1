#include "harness/tests/emulator/instructions/probe.hpp"

#include <hip/hip_fp16.h>

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
extern "C" {
__device__ int __ockl_wfred_min_i32(int);
__device__ float __ockl_wfred_add_f32(float);
__device__ unsigned __ockl_wfscan_add_u32(unsigned, bool);
}
using Int4 = wavecheck::emulator::tests::Vector<int, 4>;
__device__ int load_buffer(Int4, int, int, int) asm("llvm.amdgcn.raw.buffer.load.i32");
__device__ int add_to_buffer(int, Int4, int, int, int) asm("llvm.amdgcn.raw.buffer.atomic.add.i32");
__device__ int swap_in_buffer(int, int, Int4, int, int,
                              int) asm("llvm.amdgcn.raw.buffer.atomic.cmpswap.i32");
__device__ int write_lane(int, int, int) asm("llvm.amdgcn.writelane.i32");
__device__ double update_dpp_f64(double, double, int, int, int,
                                 bool) asm("llvm.amdgcn.update.dpp.f64");

namespace wavecheck::emulator::tests {
namespace {

#define AMD(name) __builtin_amdgcn_##name
#if defined(__HIP_DEVICE_COMPILE__) && __AMDGCN_WAVEFRONT_SIZE == 32
#define ON_RDNA(...) __VA_ARGS__
#else
#define ON_RDNA(...) 0
#endif
#if defined(__gfx942__)
#define ON_CDNA3(...) __VA_ARGS__
#else
#define ON_CDNA3(...) 0
#endif
#if defined(__gfx1100__)
#define ON_RDNA3(...) __VA_ARGS__
#else
#define ON_RDNA3(...) 0
#endif
#if defined(__gfx1201__)
#define ON_RDNA4(...) __VA_ARGS__
#else
#define ON_RDNA4(...) 0
#endif
#if defined(__gfx942__) || defined(__gfx1201__)
#define WITH_FLOAT8(...) __VA_ARGS__
#else
#define WITH_FLOAT8(...) 0
#endif

using Float2 = Vector<float, 2>;
using Half2 = Vector<_Float16, 2>;
using Short2 = Vector<short, 2>;

// Moves between lanes. The value is a, and the old one b.
#define DPP(control) PROBE(dpp_##control, AMD(update_dpp)(b, a, control, 0xf, 0xf, false))
DPP(0x1b);
DPP(0x103);
DPP(0x113);
DPP(0x123);
DPP(0x130);
DPP(0x134);
DPP(0x138);
DPP(0x13c);
DPP(0x140);
DPP(0x141);
DPP(0x142);
DPP(0x143);
DPP(0x155);
DPP(0x166);
PROBE(dpp_masked, AMD(update_dpp)(b, a, 0x111, 0x2, 0x9, true));
PROBE(dpp_bound, AMD(update_dpp)(b, a, 0x113, 0xf, 0xf, true));
PROBE(dpp_double, update_dpp_f64(q.as<double>(), p.as<double>(), 0x111, 0xf, 0xf, false));
PROBE(dpp_move, AMD(mov_dpp)(a, 0x111, 0xf, 0xf, false));
PROBE(dpp_eight, ON_RDNA(AMD(mov_dpp8)(a, 001234567)));
#define SWIZZLE(pattern) PROBE(swizzle_##pattern, AMD(ds_swizzle)(a, pattern))
SWIZZLE(0x401f);
SWIZZLE(0x0078);
SWIZZLE(0x801b);
SWIZZLE(0xc020);
SWIZZLE(0xc420);
SWIZZLE(0xe000);
SWIZZLE(0xe010);
PROBE(push, AMD(ds_permute)(b, a));
PROBE(read_lane, AMD(readlane)(a, 5));
PROBE(write_lane, write_lane(77, 2, a));
PROBE(rows, ON_RDNA(AMD(permlane16)(b, a, 0x89abcdef, 0x01234567, false, false)));
PROBE(across, ON_RDNA(AMD(permlanex16)(b, a, 0x76543210, 0xfedcba98, false, true)));
PROBE(across_inactive, ON_RDNA(AMD(permlanex16)(b, a, 0x76543210, 0xfedcba98, true, false)));
PROBE(wave_min, __ockl_wfred_min_i32(a));
PROBE(wave_sum, __ockl_wfred_add_f32(x));
PROBE(wave_scan, __ockl_wfscan_add_u32(a, b != 0));

struct Best {
  int key;
  float value;
};

__device__ const Best& better(const Best& a, const Best& b) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as `std::max` does.
  return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a;
}

/// As libraries reduce: the lanes that have no source compute on garbage, which nobody reads.
template <int Control>
__device__ Best best_so_far(Best own) {
  const int value = AMD(mov_dpp)(__float_as_int(own.value), Control, 0xf, 0xf, false);
  return better({AMD(mov_dpp)(own.key, Control, 0xf, 0xf, false), __int_as_float(value)}, own);
}
PROBE(best_of_four, best_so_far<0x112>(best_so_far<0x111>({b, x})).key);

// Arithmetic.
PROBE(median, AMD(fmed3f)(x, y, z));
PROBE(field, AMD(ubfe)(a, b, c));
PROBE(signed_field, AMD(sbfe)(a, b, c));
PROBE(saturating_sum, __builtin_elementwise_add_sat(a, b));
PROBE(saturating_difference, __builtin_elementwise_sub_sat(a, b));
PROBE(in_class, AMD(classf)(x, b));
PROBE(fraction, AMD(fractf)(x));
PROBE(pack_toward_zero, AMD(cvt_pkrtz)(x, y));
PROBE(two_over_pi, AMD(trig_preop)(p.as<double>(), b));
PROBE(product, (x * y));
PROBE(sine, sinf(x));
PROBE(fast_sine, __sinf(x));
PROBE(fast_cosine, __cosf(x));
PROBE(fast_power, __expf(x));
PROBE(fast_logarithm, AMD(logf)(x));
PROBE(to_byte, static_cast<unsigned char>(x));
PROBE(to_short, static_cast<short>(p.as<_Float16>()));
PROBE(to_long, static_cast<long long>(x));
PROBE(to_unsigned_long, static_cast<unsigned long long>(x));
PROBE(double_to_long, static_cast<long long>(p.as<double>()));
PROBE(middle_bits, static_cast<Word>((((__uint128_t{p.word} << 64) | q.word) << 8) >> 40));

template <int Mode>
__device__ float rounded_sum(float x, float y) {
  constexpr int kSingleRounding = 2049;
  AMD(s_setreg)(kSingleRounding, Mode);
  const float sum = x + y;
  AMD(s_setreg)(kSingleRounding, 0);
  return sum;
}
PROBE(rounded_sums, Float2{rounded_sum<1>(x, y), rounded_sum<2>(x, y)});
PROBE(saturated_half, (AMD(s_setreg)(1473, 1), static_cast<_Float16>(x)));

__device__ int read_by_low_word(int value, int index) {
  __shared__ int tile[2];
  tile[1] = value;
  using Shared = __attribute__((address_space(3))) int*;
  return *reinterpret_cast<Shared>(reinterpret_cast<std::uintptr_t>(tile) + (index * sizeof(int)));
}
PROBE(low_word, read_by_low_word(a, b));

__device__ bool wait_for(long long ticks) {
  const long long start = clock64();
  while (clock64() - start < ticks) AMD(s_sleep)(1);
  return true;
}
PROBE(waits, wait_for(a));

// Packed elements.
PROBE(from_fp8, WITH_FLOAT8(AMD(cvt_f32_fp8)(a, 1)));
PROBE(from_bf8_pair, WITH_FLOAT8(AMD(cvt_pk_f32_bf8)(a, true)));
PROBE(to_fp8, WITH_FLOAT8(AMD(cvt_pk_fp8_f32)(x, y, c, false)));
PROBE(to_bf8, WITH_FLOAT8(AMD(cvt_pk_bf8_f32)(x, y, c, true)));
PROBE(to_saturated_fp8, WITH_FLOAT8((AMD(s_setreg)(1473, 1), AMD(cvt_pk_fp8_f32)(x, y, 0, false))));
PROBE(to_random_fp8, WITH_FLOAT8(AMD(cvt_sr_fp8_f32)(x, b, 0, 2)));
PROBE(half_dot, __ockl_fdot2(p.as<Half2>(), q.as<Half2>(), z, false));
PROBE(byte_dot, __ockl_sdot4(p.as<Vector<char, 4>>(), q.as<Vector<char, 4>>(), c, false));
PROBE(saturating_dot, __ockl_udot8(a, b, c, true));
PROBE(mixed_dot, ON_RDNA(AMD(sudot4)(true, a, false, b, c, false)));
PROBE(bfloat_dot, ON_RDNA(AMD(fdot2_bf16_bf16)(p.as<Short2>(), q.as<Short2>(), r.as<short>())));
PROBE(float8_dot, ON_RDNA4(AMD(dot4_f32_fp8_bf8)(a, b, z)));

// Atomics, on the address p.
PROBE(add_bfloats, WITH_FLOAT8(AMD(flat_atomic_fadd_v2bf16)(p.as<Short2*>(), q.as<Short2>())));
PROBE(add_halves, WITH_FLOAT8(AMD(flat_atomic_fadd_v2f16)(p.as<Half2*>(), q.as<Half2>())));
PROBE(least_double, ON_CDNA3(AMD(flat_atomic_fmin_f64)(p.as<double*>(), q.as<double>())));
PROBE(increment, atomicInc(p.as<unsigned*>(), b));

// Buffers, at the address p. q has the size and the fourth word, and r the offsets of lane and
// wave.
__device__ int high_of(Bits bits) {
  return static_cast<int>(bits.word >> 32);
}
__device__ Int4 descriptor_words(Bits p, Bits q) {
  return {p.as<int>(), high_of(p), q.as<int>(), high_of(q)};
}
#define BUFFER AMD(make_buffer_rsrc)(p.as<void*>(), 0, b, high_of(q))
PROBE(buffer_load, AMD(raw_buffer_load_b64)(BUFFER, c, high_of(r), 0));
PROBE(buffer_store,
      (AMD(raw_buffer_store_b128)(Vector<unsigned, 4>{5, 6, 7, 8}, BUFFER, c, high_of(r), 0), 0));
PROBE(buffer_words, load_buffer(descriptor_words(p, q), c, 0, 0));
PROBE(buffer_add, add_to_buffer(10, descriptor_words(p, q), c, 0, 0));
PROBE(buffer_swap, swap_in_buffer(50, 2, descriptor_words(p, q), c, 0, 0));

/// Reads the first word of buffer `which`, of two that lie in an array.
__device__ unsigned read_chosen_buffer(int* words, int size, int flags, int which) {
  struct Holder {
    __amdgpu_buffer_rsrc_t descriptor;
  };
  const Holder both[2] = {{AMD(make_buffer_rsrc)(words, 0, size, flags)},
                          {AMD(make_buffer_rsrc)(words + 1, 0, size - 4, flags)}};
  return AMD(raw_buffer_load_b32)(both[which].descriptor, 0, 0, 0);
}
PROBE(buffer_chosen, read_chosen_buffer(p.as<int*>(), b, high_of(q), c));

__device__ int print_all(int number, float real) {
  const char word[] = {static_cast<char>('a' + number), 'z', 0};
  return printf("%d %5.2f|%-*s|%llx %hhu %c %% %s\n", -number, real, 4, word, 1ULL << 40, 257, 'q',
                "end");
}
PROBE(print, print_all(a, y));
PROBE(print_string, printf("%s", p.as<const char*>()));

// Matrix instructions, on the registers that p, q and r point at. The result replaces the last.
template <int Count>
using Floats = Vector<float, Count>;
template <int Count>
using Doubles = Vector<double, Count>;
template <int Count>
using Halves = Vector<_Float16, Count>;
template <int Count>
using Shorts = Vector<short, Count>;
template <int Count>
using Ints = Vector<int, Count>;
#define PRODUCT(name, Factor, Sums, ...)                                             \
  PROBE(name, [&] {                                                                  \
    [[maybe_unused]] const Factor left = *p.as<Factor*>(), right = *q.as<Factor*>(); \
    [[maybe_unused]] Sums& sums = *r.as<Sums*>();                                    \
    static_cast<void>(__VA_ARGS__);                                                  \
    return 0;                                                                        \
  }())
PRODUCT(cdna3_f32_32x32x1_2b_f32, float, Floats<32>,
        ON_CDNA3(sums = AMD(mfma_f32_32x32x1f32)(left, right, sums, 0, 0, 0)));
PRODUCT(cdna3_f32_16x16x4_4b_f16, Halves<4>, Floats<16>,
        ON_CDNA3(sums = AMD(mfma_f32_16x16x4f16)(left, right, sums, 1, 1, 3)));
PRODUCT(cdna3_f32_4x4x4_16b_f16, Halves<4>, Floats<4>,
        ON_CDNA3(sums = AMD(mfma_f32_4x4x4f16)(left, right, sums, 4, 5, 0)));
PRODUCT(cdna3_f32_4x4x4_16b_bf16, Shorts<4>, Floats<4>,
        ON_CDNA3(sums = AMD(mfma_f32_4x4x4bf16_1k)(left, right, sums, 0, 0, 6)));
PRODUCT(cdna3_f32_16x16x8_xf32, Floats<2>, Floats<4>,
        ON_CDNA3(sums = AMD(mfma_f32_16x16x8_xf32)(left, right, sums, 0, 0, 0)));
PRODUCT(cdna3_f64_16x16x4_f64, double, Doubles<4>,
        ON_CDNA3(sums = AMD(mfma_f64_16x16x4f64)(left, right, sums, 0, 0, 0)));
PRODUCT(cdna3_f64_4x4x4_4b_f64, double, double,
        ON_CDNA3(sums = AMD(mfma_f64_4x4x4f64)(left, right, sums, 0, 0, 0)));
PRODUCT(cdna3_i32_4x4x4_16b_i8, int, Ints<4>,
        ON_CDNA3(sums = AMD(mfma_i32_4x4x4i8)(left, right, sums, 0, 0, 2)));
PRODUCT(cdna3_i32_32x32x16_i8, long, Ints<16>,
        ON_CDNA3(sums = AMD(mfma_i32_32x32x16_i8)(left, right, sums, 0, 0, 0)));
PRODUCT(cdna3_f32_16x16x32_fp8_bf8, long, Floats<4>,
        ON_CDNA3(sums = AMD(mfma_f32_16x16x32_fp8_bf8)(left, right, sums, 0, 0, 0)));
PRODUCT(rdna3_f32_16x16x16_f16, Halves<16>, Floats<8>,
        ON_RDNA3(sums = AMD(wmma_f32_16x16x16_f16_w32)(left, right, sums)));
PRODUCT(rdna3_bf16_16x16x16_bf16, Shorts<16>, Shorts<16>,
        ON_RDNA3(sums = AMD(wmma_bf16_16x16x16_bf16_tied_w32)(left, right, sums, true)));
PRODUCT(rdna3_i32_16x16x16_iu8, Ints<4>, Ints<8>,
        ON_RDNA3(sums = AMD(wmma_i32_16x16x16_iu8_w32)(true, left, false, right, sums, true)));
PRODUCT(rdna4_f32_16x16x16_bf16, Shorts<8>, Floats<8>,
        ON_RDNA4(sums = AMD(wmma_f32_16x16x16_bf16_w32_gfx12)(left, right, sums)));
PRODUCT(rdna4_f16_16x16x16_f16, Halves<8>, Halves<8>,
        ON_RDNA4(sums = AMD(wmma_f16_16x16x16_f16_w32_gfx12)(left, right, sums)));
PRODUCT(rdna4_f32_16x16x16_bf8_fp8, Ints<2>, Floats<8>,
        ON_RDNA4(sums = AMD(wmma_f32_16x16x16_bf8_fp8_w32_gfx12)(left, right, sums)));
PRODUCT(rdna4_i32_16x16x32_iu4, Ints<2>, Ints<8>,
        ON_RDNA4(sums = AMD(wmma_i32_16x16x32_iu4_w32_gfx12)(true, left, false, right, sums,
                                                             true)));

// Inline assembly, with a result d of the given type, which starts as `first`.
#define ASSEMBLY(name, type, first, ...) \
  PROBE(name, [&] {                      \
    type d = first;                      \
    asm volatile(__VA_ARGS__);           \
    return d;                            \
  }())
ASSEMBLY(asm_empty, int, a, "" : "+v"(d) : : "memory");
ASSEMBLY(asm_modified, float, 0, "s_nop 0\n\tv_fma_f32 %0, -%1, |%2|, 0.5" : "=v"(d) : "v"(x),
         "v"(y));
ASSEMBLY(asm_max3, float, 0, "v_max3_f32 %0, %1, %2, %3\n" : "=v"(d) : "v"(x), "v"(y), "v"(z));
ASSEMBLY(asm_shift, int, 0, "v_lshlrev_b32_e32 %0, %2 %1 ; a comment" : "=v"(d) : "v"(a), "n"(4));
ASSEMBLY(asm_packed_floats, Float2, {},
         "v_pk_mul_f32 %0, %1, %2\n v_pk_add_f32 %0, %0, %1 op_sel:[0,1] op_sel_hi:[1,0] "
         "neg_hi:[0,1]" : "=&v"(d) : "v"(p.as<Float2>()),
         "v"(q.as<Float2>()));
ASSEMBLY(asm_packed_halves, int, 0, "v_pk_fma_f16 %0, %1, %2, %3" : "=v"(d) : "v"(a), "v"(b),
         "v"(c));
ASSEMBLY(asm_dot, float, z, "v_dot2c_f32_f16 %0, %2, %3" : "=v"(d) : "0"(d), "v"(a), "v"(b));
ASSEMBLY(asm_dpp, int, b, "v_add_u32_dpp %0, %1, %1 row_shr:1 bank_mask:0x1" : "+v"(d) : "v"(a));
ASSEMBLY(asm_dpp_bound, int, b, "v_add_u32 %0, %1, %1 row_shr:1 bound_ctrl:0" : "+v"(d) : "v"(a));
ASSEMBLY(asm_quad, int, 0, "v_mov_b32_dpp %0, %1 quad_perm:[1, 0, 3, 2]" : "=v"(d) : "v"(a));
ASSEMBLY(asm_choice, int, 0,
         "v_cmp_lt_i32 vcc, %1, %2\n v_cndmask_b32 %0, 7, 9, vcc" : "=v"(d) : "v"(a),
         "v"(b) : "vcc");
ASSEMBLY(asm_to_fp8, int, 0, "v_med3_f32 %1, %1, %2, -%2\n v_cvt_pk_fp8_f32 %0, %1, 1.0" : "=v"(d),
         "+v"(x) : "v"(y));
ASSEMBLY(asm_load, int, 0,
         "flat_load_sbyte %0, %1 offset:1 glc\n s_waitcnt vmcnt(%2)" : "=v"(d) : "v"(p.as<char*>()),
         "I"(0));
ASSEMBLY(asm_store, int, 0, "global_store_dwordx4 %0, %1, off" : : "v"(p.word),
         "v"(Vector<int, 4>{b, c, b, c}) : "memory");
ASSEMBLY(asm_clamp, float, 0, "s_nop 0\n v_add_f32 %0, %1, %1 clamp" : "=v"(d) : "v"(x));
ASSEMBLY(asm_register, int, 0, "v_mov_b32 %0, v7" : "=v"(d));

// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

}  // namespace

std::map<std::string, Probe>& probes() {
  static std::map<std::string, Probe> all;
  return all;
}

}  // namespace wavecheck::emulator::tests
