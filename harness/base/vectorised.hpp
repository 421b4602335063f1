// Marks a function whose loops gain from wide vectors. It is compiled once for each kind of
// processor, and the loader picks one. Every copy gives the same bits.
#pragma once

// ThreadSanitizer would instrument the code that picks, which runs before its runtime starts.
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__)
#define WAVECHECK_VECTORISED
#elif __GNUC__ < 12  // It cannot pick by level.
#define WAVECHECK_VECTORISED [[gnu::flatten, gnu::target_clones("avx2", "default")]]
#else
#define WAVECHECK_VECTORISED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif
