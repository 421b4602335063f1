// Oversized cases that every operator can have: a count past 2^31 or 2^32, or one long axis.
#pragma once

#include <vector>

#include "harness/case/seed.hpp"
#include "harness/generate/slots.hpp"

namespace wavecheck {

/// Along a long extent, `repeated` values have this period. It divides no power of two, so an index
/// that is cut short lands on another value.
inline constexpr std::int64_t kRepeatPeriod = 11;

/// The extents along which a case's `repeated` values repeat.
std::vector<Slot> long_slots(const Signature& signature, const Case& subject);

/// How many of the operator's extents may pass 65,535. Its cases of the class `axis` take them in
/// turn.
int long_axis_count(const Signature& signature);

/// Whether an extent is past the `most` that its dimension declares.
bool exceeds_most(const Signature& signature, const Case& subject);

namespace draw {

/// The case of a seed of the class `count` or `axis`, or of a stand-in for one that `exceeds_most`.
Case oversized_case(const Signature& signature, const Seed& seed);

}  // namespace draw
}  // namespace wavecheck
