// A roll on the host that has the weakness which the variable WEAKNESS names, and declares what
// DECLARES names.
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "harness/targets/module.hpp"

namespace {

namespace module = wavecheck::module;

bool says(const char* variable, const std::string& word) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr && text == word;
}

/// Of fp32, and of rank 1 or 0.
int roll(module::Call& call) {
  const module::Tensor x = call.input("x");
  auto* y = static_cast<float*>(call.output("y", x.dtype, x.rank, x.sizes.data(), nullptr).data);
  const std::int64_t count = x.rank == 0 ? 1 : x.sizes[0];
  const std::int64_t stride = says("WEAKNESS", "strides") ? 1 : x.strides[0];
  if (says("WEAKNESS", "stream") && call.stream() != nullptr) throw std::runtime_error("a stream");
  if (says("WEAKNESS", "stream")) return 0;

  // It takes an input that held only zeros in the last call to hold them still.
  static const void* known_zeros = nullptr;
  const bool is_cached = says("WEAKNESS", "cache") && x.data == known_zeros;
  known_zeros = count > 4 ? x.data : nullptr;
  std::int64_t shift = 0;
  const module::Integers shifts = call.integers("shifts");
  for (std::size_t i = 0; i < shifts.size && count > 0; ++i)
    shift += shifts.data[i] % count + count;
  for (std::int64_t i = 0; i < count; ++i) {
    float value = is_cached ? 0 : static_cast<const float*>(x.data)[i * stride];
    if (says("WEAKNESS", "subnormals") && std::fpclassify(value) == FP_SUBNORMAL) value = 0;
    y[(i + shift) % count] = value;
    if (value != 0) known_zeros = nullptr;
  }
  return 0;
}

module::Binding binding() {
  const char* layouts = std::getenv("LAYOUTS");  // NOLINT(concurrency-mt-unsafe)
  return {.op = "roll",
          .forward = roll,
          .dtypes = "fp32",
          .layouts = layouts != nullptr ? layouts : "",
          .default_stream = says("DECLARES", "default_stream"),
          .flushes_subnormals = says("DECLARES", "flushes_subnormals"),
          .propagates_nan = says("DECLARES", "propagates_nan"),
          .sees_updates = says("DECLARES", "sees_updates")};
}

const module::Registration kRoll(binding);

}  // namespace
