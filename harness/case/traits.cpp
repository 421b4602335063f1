#include "harness/case/traits.hpp"

#include <array>
#include <bit>
#include <stdexcept>

#include "harness/case/signature.hpp"

namespace wavecheck {
namespace {

constexpr auto kTraits = std::to_array<Trait>({
    {"dtype", "fp32"},
    {"dtype", "fp16"},
    {"dtype", "bf16"},
    {"dtype", "fp64"},
    {"dtype", "uint8"},
    {"dtype", "int32"},
    {"dtype", "int64"},
    {"dtype", "complex128"},
    {"dtype", "bool"},
    {"layout", "dense"},
    {"layout", "transposed"},
    {"layout", "permuted"},
    {"layout", "sliced"},
    {"layout", "stepped"},
    {"layout", "expanded"},
    {"layout", "unit-stride"},
    {"layout", "sparse"},
    {"layout", "offset"},
    {"layout", "misaligned"},
    {"gradient", "dense"},
    {"gradient", "strided"},
    {"gradient", "expanded"},
    {"boundary", "empty"},
    {"boundary", "extent of 1"},
    {"boundary", "extent of 2^k - 1"},
    {"boundary", "extent of 2^k"},
    {"boundary", "extent of 2^k + 1"},
    {"boundary", "extent past 65,535"},
    {"boundary", "several blocks"},
    {"boundary", "offset past 2^31"},
    {"boundary", "offset past 2^32"},
    {"boundary", "count past 2^31"},
    {"boundary", "count past 2^32"},
    {"values", "normal"},
    {"values", "integers"},
    {"values", "wide"},
    {"values", "nonfinite"},
    {"strength", "ordinary"},
    {"strength", "sparse"},
    {"strength", "sampled"},
    {"strength", "full"},
    {"strength", "timed"},
    {"strength", "model"},
    {"values", "masked"},
    {"values", "zeros"},
    {"values", "constant"},
    {"values", "offset"},
    {"values", "large"},
    {"values", "peaked"},
    {"values", "repeated"},
    {"dtype", "int8"},
    {"dtype", "int16"},
    {"dtype", "uint16"},
    {"dtype", "uint32"},
    {"dtype", "uint64"},
    {"dtype", "fp8_e4m3fn"},
    {"dtype", "fp8_e4m3fnuz"},
    {"dtype", "fp8_e5m2"},
    {"dtype", "fp8_e5m2fnuz"},
});
static_assert(kTraits.size() <= 8 * sizeof(Traits));

/// Below half a wave, nearly every extent is next to a power of two.
constexpr std::uint64_t kLeastPower = 16;
/// The most blocks along a grid's second or third axis.
constexpr std::int64_t kGridAxis = 65535;
constexpr std::int64_t k2To31 = std::int64_t{1} << 31;
constexpr std::int64_t k2To32 = std::int64_t{1} << 32;

Traits boundary(bool holds, std::string_view name) {
  return holds ? trait_bit("boundary", name) : 0;
}

Traits boundaries_of(const TensorSpec& tensor) {
  const std::int64_t count = element_count(tensor.shape);
  const std::int64_t span = span_of(tensor.shape, strides_of(tensor.layout, tensor.shape));
  return boundary(span > k2To31, "offset past 2^31") | boundary(span > k2To32, "offset past 2^32") |
         boundary(count > k2To31, "count past 2^31") | boundary(count > k2To32, "count past 2^32");
}

Traits boundaries_of(std::int64_t extent) {
  const auto is_power = [](std::uint64_t n) { return n >= kLeastPower && std::has_single_bit(n); };
  return boundary(extent == 1, "extent of 1") |
         boundary(is_power(extent + 1), "extent of 2^k - 1") |
         boundary(is_power(extent), "extent of 2^k") |
         boundary(is_power(extent - 1), "extent of 2^k + 1") |
         boundary(extent > kGridAxis, "extent past 65,535");
}

}  // namespace

std::span<const Trait> all_traits() {
  return kTraits;
}

Traits trait_bit(std::string_view group, std::string_view name) {
  for (std::size_t bit = 0; bit < kTraits.size(); ++bit) {
    if (kTraits[bit].name == name && kTraits[bit].group == group) return Traits{1} << bit;
  }
  throw std::out_of_range("there is no trait " + std::string(name));
}

Traits traits_of(const Signature& signature, const Case& subject, std::uint64_t most_blocks) {
  const TensorSpec& main = subject.tensor(signature.main_tensor().name);
  Traits traits = trait_bit("dtype", name_of(subject.tensors.front().dtype)) |
                  trait_bit("values", name_of(subject.values)) |
                  trait_bit("strength", name_of(subject.strength)) |
                  boundary(work_of(signature, subject) == 0, "empty") |
                  boundary(most_blocks > 1, "several blocks");
  for (const std::int64_t extent : main.shape) traits |= boundaries_of(extent);
  bool all_dense = true;
  for (const TensorSpec& tensor : subject.tensors) {
    const bool is_gradient = !signature.is_given(tensor.name, Pass::forward);
    if (is_gradient && !has_backward(signature, subject)) continue;
    traits |= boundaries_of(tensor);
    if (tensor.layout.is_dense()) {
      if (is_gradient) traits |= trait_bit("gradient", "dense");
      continue;
    }
    all_dense &= is_gradient;
    for (const std::string& word : layout_words(tensor.layout, size_of(tensor.dtype))) {
      traits |= is_gradient ? trait_bit("gradient", word == "expanded" ? "expanded" : "strided")
                            : trait_bit("layout", word);
    }
  }
  return traits | (all_dense ? trait_bit("layout", "dense") : 0);
}

}  // namespace wavecheck
