// ROCm 7 comes with clang 20 or later, so source tests the compiler's version to tell it from ROCm
// 6. Paths for older compilers may no longer be kept right.
#pragma once

#if __clang_major__ < 20
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbuiltin-macro-redefined"
#undef __clang_major__
#define __clang_major__ 20
#pragma clang diagnostic pop

#if defined(__HIP_DEVICE_COMPILE__) && __has_builtin(__builtin_amdgcn_make_buffer_rsrc)
// Such source takes this builtin for granted. The intrinsic behind it is older.
extern "C" __attribute__((device)) void __builtin_amdgcn_raw_ptr_buffer_load_lds(
    __amdgpu_buffer_rsrc_t, __attribute__((address_space(3))) void*, int, int, int, int,
    int) __asm("llvm.amdgcn.raw.ptr.buffer.load.lds");
#endif
#endif
