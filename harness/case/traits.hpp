// What a case is an example of, as a set of bits: the measure of what the generators covered.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "harness/case/case.hpp"

namespace wavecheck {

struct Trait {
  std::string_view group;  ///< dtype, layout, gradient, boundary, values or strength.
  std::string_view name;
};

/// Bit i of a set is the i-th. Journals store the bits: append, never reorder.
std::span<const Trait> all_traits();

using Traits = std::uint64_t;

/// Throws std::out_of_range if there is no such trait.
Traits trait_bit(std::string_view group, std::string_view name);

struct Signature;

/// `most_blocks` is of the case's largest launch.
Traits traits_of(const Signature& signature, const Case& subject, std::uint64_t most_blocks);

}  // namespace wavecheck
