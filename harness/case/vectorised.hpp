// Marks a function whose loops gain from wide vectors. It is compiled once for each kind of
// processor, and the loader picks one. Every copy gives the same bits.
#pragma once

#if defined(__x86_64__) && !defined(__clang__)
#define WAVECHECK_VECTORISED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define WAVECHECK_VECTORISED
#endif
