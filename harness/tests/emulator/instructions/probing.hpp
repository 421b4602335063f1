#pragma once

#include <array>
#include <bit>
#include <string>
#include <vector>

#include "harness/tests/emulator/fixture.hpp"
#include "harness/tests/emulator/instructions/kernels.hpp"

namespace wavecheck::emulator::tests {

inline constexpr Word kEveryLane = ~Word{0};

/// An input of a probe.
struct Input {
  Input() = default;
  Input(int value) : word(static_cast<unsigned>(value)) {}
  Input(unsigned value) : word(value) {}
  Input(Word value) : word(value) {}
  Input(float value) : word(std::bit_cast<unsigned>(value)) {}
  Input(double value) : word(std::bit_cast<Word>(value)) {}

  Word word = 0;
};
using Inputs = std::array<Input, 3>;

struct Probed {
  Diagnostic fault;
  std::vector<Word> out;  ///< Of a lane that stores nothing, 0.

  /// The low halves of `count` lanes.
  [[nodiscard]] Ints ints(int first, int count) const {
    return {out.begin() + first, out.begin() + first + count};
  }
};

/// Runs a probe on as many lanes as there are inputs.
inline Probed run_probe(const std::string& name, const std::vector<Inputs>& inputs,
                        Word active = kEveryLane, Word kept = kEveryLane) {
  const DeviceArray in(inputs);
  const DeviceArray out(std::vector<Word>(inputs.size()));
  describe_allocation(out.data(),
                      {TensorView::Role::kInPlace, 0, sizeof(Word), {std::ssize(inputs)}, {1}});
  launch(probes().at(name), {1, static_cast<unsigned>(inputs.size())},
         reinterpret_cast<const Word*>(in.data()), out.data(), active, kept);
  return {outcome(), out.read()};
}

/// The result of one lane, which no checker may object to.
inline Word result_of(const std::string& name, Input a, Input b = {}, Input c = {}) {
  const Probed probed = run_probe(name, {{a, b, c}});
  EXPECT_EQ(probed.fault.message(), "") << name;
  return probed.out[0];
}

inline float float_of(const std::string& name, Input a, Input b = {}, Input c = {}) {
  return std::bit_cast<float>(static_cast<unsigned>(result_of(name, a, b, c)));
}

inline int int_of(const std::string& name, Input a, Input b = {}, Input c = {}) {
  return static_cast<int>(result_of(name, a, b, c));
}

inline Word pair_of(Input low, Input high) {
  return low.word | (high.word << 32);
}

/// A whole wave, in which lane i has i + 1, as in the figures of AMD's guides, and the old value
/// -1.
inline Probed run_numbered(const std::string& name, Word active = kEveryLane,
                           Word kept = kEveryLane) {
  std::vector<Inputs> inputs;
  inputs.reserve(wave_size());
  for (int lane = 0; lane < wave_size(); ++lane) inputs.push_back({lane + 1, -1});
  return run_probe(name, inputs, active, kept);
}

inline bool mentions(const Diagnostic& fault, const std::string& text) {
  return fault.what.find(text) != std::string::npos;
}

}  // namespace wavecheck::emulator::tests
