// Lets a plain struct list its members, for harness/case/records.hpp.
#pragma once

/// Defines `fields`, which calls `field(key, member)` for each of up to 32 members. A key is its
/// member's name, so where a struct is stored, renaming a member changes the format.
#define WAVECHECK_FIELDS(...)                                                      \
  static void fields([[maybe_unused]] auto& self, [[maybe_unused]] auto&& field) { \
    __VA_OPT__(WAVECHECK_RESCAN(WAVECHECK_RESCAN(WAVECHECK_FIELD(__VA_ARGS__))))   \
  }

// A macro cannot call itself, but each further scan expands the call that the last one left.
#define WAVECHECK_FIELD(name, ...) \
  field(#name, self.name);         \
  __VA_OPT__(WAVECHECK_NEXT_FIELD WAVECHECK_PARENTHESES(__VA_ARGS__))
#define WAVECHECK_NEXT_FIELD() WAVECHECK_FIELD
#define WAVECHECK_PARENTHESES ()
#define WAVECHECK_RESCAN(...) WAVECHECK_X4(WAVECHECK_X4(WAVECHECK_X4(WAVECHECK_X4(__VA_ARGS__))))
#define WAVECHECK_X4(...) WAVECHECK_X1(WAVECHECK_X1(WAVECHECK_X1(__VA_ARGS__)))
#define WAVECHECK_X1(...) __VA_ARGS__
