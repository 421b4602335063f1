// From clang 20 on, and so in ROCm 7, the DPP builtins move the bits of any number. Before, they
// convert it to an int without a word, and a float loses its fraction.
#pragma once

#if __clang_major__ < 20
template <int Control, int Rows, int Banks, bool Bound, typename Old, typename T>
__attribute__((device, always_inline, nodebug)) inline T wavecheck_dpp(Old old, T value) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  int words[kWords] = {};
  int olds[kWords] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  value = static_cast<T>(old);
  __builtin_memcpy(olds, &value, sizeof(T));
  for (int i = 0; i < kWords; ++i) {
    words[i] = __builtin_amdgcn_update_dpp(olds[i], words[i], Control, Rows, Banks, Bound);
  }
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

template <int Control, int Rows, int Banks, bool Bound, typename T>
__attribute__((device, always_inline, nodebug)) inline T wavecheck_dpp(T value) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  int words[kWords] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int i = 0; i < kWords; ++i) {
    words[i] = __builtin_amdgcn_mov_dpp(words[i], Control, Rows, Banks, Bound);
  }
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

#define __builtin_amdgcn_update_dpp(old, value, control, rows, banks, bound)                \
  wavecheck_dpp<static_cast<int>(control), static_cast<int>(rows), static_cast<int>(banks), \
                static_cast<bool>(bound)>(old, value)
#define __builtin_amdgcn_mov_dpp(value, control, rows, banks, bound)                        \
  wavecheck_dpp<static_cast<int>(control), static_cast<int>(rows), static_cast<int>(banks), \
                static_cast<bool>(bound)>(value)
#endif
