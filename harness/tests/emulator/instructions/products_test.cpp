// The matrix instructions with several blocks, modifiers or other types than the matrix suite's.
#include <cstring>
#include <map>

#include "harness/tests/emulator/instructions/probing.hpp"
#include "harness/tests/emulator/instructions/product_figures.hpp"

namespace wavecheck::emulator::tests {
namespace {

constexpr int kLaneBytes = 128;

/// The bits of -2, 3, 1 and -5. A type has those that its operands need.
const std::map<std::string, std::array<Word, 4>> kEncodings = {
    {"f64", {Input(-2.0).word, Input(3.0).word, Input(1.0).word, Input(-5.0).word}},
    {"f32", {0xc0000000, 0x40400000, 0x3f800000, 0xc0a00000}},
    {"xf32", {0xc0001fff, 0x40401000}},  // With bits that the instruction drops.
    {"f16", {0xc000, 0x4200, 0x3c00, 0xc500}},
    {"bf16", {0xc000, 0x4040, 0x3f80, 0xc0a0}},
    {"fp8", {0xc0, 0x44}},
    {"bf8", {0xc0, 0x42}},
    {"fp8_fnuz", {0xc8, 0x4c}},
    {"bf8_fnuz", {0xc4, 0x46}},
    {"i32", {0, 0, 1, 0xfffffffb}},
    {"i8", {0xfe, 3}},
    {"u8", {0, 3}},
    {"i4", {0xe, 3}},
    {"u4", {0, 3}}};

/// A wave's registers, all 0 but for one element.
std::vector<char> registers_with(ElementPlace place, Word bits, bool in_both_halves = false) {
  std::vector<char> bytes(std::size_t{kLaneBytes} * wave_size() + sizeof(Word));
  bits <<= place.bit;
  for (int lane = place.lane; lane <= place.lane + (in_both_halves ? 16 : 0); lane += 16)
    std::memcpy(&bytes[(lane * kLaneBytes) + (place.reg * 4)], &bits, sizeof bits);
  return bytes;
}

Diagnostic multiply(const std::string& probe, const DeviceArray<char>& a,
                    const DeviceArray<char>& b, const DeviceArray<char>& sums,
                    Word active = kEveryLane) {
  std::vector<Inputs> inputs;
  for (int at = 0; at < kLaneBytes * wave_size(); at += kLaneBytes) {
    inputs.push_back({reinterpret_cast<Word>(a.data() + at), reinterpret_cast<Word>(b.data() + at),
                      reinterpret_cast<Word>(sums.data() + at)});
  }
  return run_probe(probe, inputs, active).fault;
}

void describe_sums(const DeviceArray<char>& sums) {
  describe_allocation(sums.data(),
                      {TensorView::Role::kInPlace, 0, 1, {std::ssize(sums.read())}, {1}});
}

void expect_figures(const std::vector<ProductFigures>& products, bool repeats_factors) {
  for (const ProductFigures& product : products) {
    SCOPED_TRACE(product.probe);
    const auto& sum_bits = kEncodings.at(product.d_type);
    for (const TermPlaces& term : product.terms) {
      const DeviceArray a(
          registers_with(term.a, kEncodings.at(product.a_type)[0], repeats_factors));
      const DeviceArray b(
          registers_with(term.b, kEncodings.at(product.b_type)[1], repeats_factors));
      const DeviceArray sums(registers_with(term.d, sum_bits[2]));
      describe_sums(sums);
      EXPECT_EQ(multiply(product.probe, a, b, sums).message(), "");
      EXPECT_TRUE(sums.read() == registers_with(term.d, sum_bits[3]));
    }

    const std::vector<char> zeros = registers_with({}, 0);
    const DeviceArray set(zeros);
    const DeviceArray<char> unset(zeros.size());
    const auto kind_with = [&](const DeviceArray<char>& b, Word active) {
      const DeviceArray sums(zeros);
      describe_sums(sums);
      return multiply(product.probe, set, b, sums, active).kind;
    };
    EXPECT_EQ(kind_with(unset, kEveryLane), "uninitialised");
    EXPECT_EQ(kind_with(set, ~Word{0x00100010}), "inactive-lane");
  }
}

using CdnaProducts = Emulated;
using Rdna3Products = Emulated;
using Rdna4Products = Emulated;

TEST_F(CdnaProducts, FollowTheCalculatorAndAreChecked) {
  expect_figures(kCdna3Products, /*repeats_factors=*/false);
}

TEST_F(Rdna3Products, FollowTheCalculatorAndAreChecked) {
  expect_figures(kRdna3Products, /*repeats_factors=*/true);
}

TEST_F(Rdna4Products, FollowTheCalculatorAndAreChecked) {
  expect_figures(kRdna4Products, /*repeats_factors=*/false);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
