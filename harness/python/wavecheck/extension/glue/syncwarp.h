// ROCm has __syncwarp from release 7 on. It is a template here, so that a source's own comes first.
#pragma once

template <typename Mask = unsigned long long>
__attribute__((device)) inline void __syncwarp(Mask = {}) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
