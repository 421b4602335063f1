// Generated cases for RapidCheck, in the test's own process. See docs/reference/rapidcheck.md.
//
//   RC_GTEST_PROP(Scale, Doubles, ()) {
//     const Case subject = *wavecheck::gen::cases(signature);
//     const StridedTensor x = strided_inputs(signature, subject).at("x");
//   }
#pragma once

#include <rapidcheck.h>

#include <algorithm>
#include <numeric>
#include <ostream>

#include "harness/case/data.hpp"
#include "harness/case/seed.hpp"
#include "harness/generate/generator.hpp"
#include "harness/generate/shrink.hpp"

namespace wavecheck {

/// A tensor in the layout of its case, in the host's memory.
struct StridedTensor {
  HostTensor values;  ///< Dense and row-major.
  Integers strides;
  std::int64_t offset = 0;
  std::vector<std::byte> storage = {};  ///< Its gaps hold NaN, or -1 in an integer type.

  /// The first element.
  template <typename Element = void>
  Element* data() {
    return reinterpret_cast<Element*>(storage.data() + offset * size_of(values.dtype));
  }
};

/// By name, the upstream gradients included.
inline std::map<std::string, StridedTensor> strided_inputs(const Signature& signature,
                                                           const Case& subject) {
  std::map<std::string, StridedTensor> tensors;
  for (const auto& [name, values] : make_inputs(signature, subject)) {
    const Layout& layout = subject.tensor(name).layout;
    const std::size_t size = size_of(values.dtype);
    StridedTensor& tensor =
        tensors[name] = {values, strides_of(layout, values.shape), layout.offset};
    tensor.storage.assign((layout.offset + span_of(values.shape, tensor.strides)) * size,
                          std::byte{0xff});
    for (std::size_t index = 0; index < values.count(); ++index) {
      const Integers at = coordinates_of(static_cast<std::int64_t>(index), values.shape);
      const std::int64_t place =
          std::inner_product(at.begin(), at.end(), tensor.strides.begin(), std::int64_t{0});
      std::ranges::copy(values.element(index), tensor.data<std::byte>() + place * size);
    }
  }
  return tensors;
}

/// How RapidCheck prints a counterexample.
// NOLINTNEXTLINE(readability-identifier-naming)
inline void showValue(const Case& subject, std::ostream& stream) {
  for (const std::string& line : describe(subject)) stream << line << '\n';
}

namespace gen {

/// The ordinary cases of a run, which shrink by the moves that a finding does. RapidCheck's size
/// has no part in them: `cap` keeps them small. None has strides that are too large to allocate.
inline rc::Gen<Case> cases(Signature signature, Cap cap = {}) {
  return [shared = std::make_shared<const Signature>(std::move(signature)), cap](rc::Random random,
                                                                                 int /*size*/) {
    // A run's first case is an ordinary one.
    Case first = generate_case(*shared, seed_for(random.next(), shared->name, 0, Tier::quick, cap));
    return rc::shrinkable::shrinkRecur(std::move(first), [shared](const Case& subject) {
      return rc::seq::map(rc::seq::fromContainer(shrink_moves(*shared, subject)),
                          [](Move&& move) { return std::move(move.result); });
    });
  };
}

}  // namespace gen
}  // namespace wavecheck
