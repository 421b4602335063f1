// Values are placed in registers by the calculator's figures, never by the emulator's formulas.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ostream>
#include <random>
#include <string>

#include "harness/emulator/cost/cost_model.hpp"
#include "harness/tests/emulator/fixture.hpp"
#include "harness/tests/emulator/matrix_figures.hpp"
#include "harness/tests/emulator/matrix_kernels.hpp"

namespace wavecheck::emulator::tests {

void PrintTo(const InstructionFigures& instruction, std::ostream* out) {
  *out << instruction.name;
}

namespace {

constexpr int kLanes = 64;
constexpr std::uint64_t kAllLanes = ~std::uint64_t{0};
constexpr float kLeastNormal = 0x1p-126F;

bool is_cdna2() {
  hipDeviceProp_t properties;
  EXPECT_EQ(hipGetDeviceProperties(&properties, 0), hipSuccess);
  return std::string(properties.gcnArchName).starts_with("gfx90a");
}

/// Whether a report's cause is a line that has the mark.
bool blames(const Diagnostic& fault, const std::string& verb, const std::string& mark) {
  return std::ranges::any_of(marked_lines("matrix_kernels.hip", mark), [&](unsigned line) {
    const std::string at =
        verb + " at harness/tests/emulator/matrix_kernels.hip:" + std::to_string(line);
    return fault.what.find(at) != std::string::npos;
  });
}

/// Of a positive value that fp16 holds exactly.
std::uint32_t half_bits(float value) {
  if (value < 0x1p-14F) return static_cast<std::uint32_t>(value * 0x1p24F);
  return (std::bit_cast<std::uint32_t>(value) >> 13) - ((127 - 15) << 10);
}

/// A wave's registers for one matrix. They start as zeros.
class Registers {
 public:
  Registers(int elements, const std::string& type)
      : type_(type), width_(type == "f32" ? 4 : 2), bytes_(elements * width_) {}

  void put(RegisterPlace place, float value) { put_at(offset(place), value); }
  void fill_lane(int lane, float value) {
    for (std::size_t at = 0; at < lane_bytes(); at += width_) put_at(offset({0, lane}) + at, value);
  }
  void fill(float value) {
    for (int lane = 0; lane < kLanes; ++lane) fill_lane(lane, value);
  }
  void leave_unset(RegisterPlace place) { unset_ = offset(place); }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  void copy_to(char* device) const {
    const auto copy = [&](std::size_t begin, std::size_t end) {
      if (begin >= end) return;
      EXPECT_EQ(hipMemcpy(device + begin, &bytes_[begin], end - begin, hipMemcpyHostToDevice),
                hipSuccess);
    };
    copy(0, unset_.value_or(size()));
    copy(unset_.value_or(size()) + width_, size());
  }

 private:
  [[nodiscard]] std::size_t lane_bytes() const { return size() / kLanes; }
  [[nodiscard]] std::size_t offset(RegisterPlace place) const {
    return (place.lane * lane_bytes()) + (place.reg * 4) + (place.half * 2);
  }
  void put_at(std::size_t at, float value) {
    auto bits = std::bit_cast<std::uint32_t>(value);
    if (width_ == 2) bits = type_ == "f16" ? half_bits(value) : bits >> 16;
    std::memcpy(&bytes_.at(at), &bits, width_);
  }

  std::string type_;
  std::size_t width_;
  std::vector<char> bytes_;
  std::optional<std::size_t> unset_;
};

struct Operands {
  Registers a;
  Registers b;
  Registers c;
  std::uint64_t active = kAllLanes;
  unsigned threads = kLanes;
};

struct Product {
  Diagnostic fault;
  Floats d;
};

class Matrix : public Emulated, public testing::WithParamInterface<InstructionFigures> {
 protected:
  [[nodiscard]] Operands zeros() const {
    const Registers factor(size * depth, type);
    return {factor, factor, Registers(results, "f32")};
  }

  [[nodiscard]] int index(RegisterPlace place) const {
    return (place.lane * results / kLanes) + place.reg;
  }

  [[nodiscard]] Product run(const Operands& in, const Ints& kept) const {
    const DeviceArray<char> a(in.a.size());
    const DeviceArray<char> b(in.b.size());
    const DeviceArray<char> c(in.c.size());
    in.a.copy_to(a.data());
    in.b.copy_to(b.data());
    in.c.copy_to(c.data());
    const DeviceArray<float> d(results);
    describe_allocation(d.data(), {TensorView::Role::kOutput, 0, sizeof(float), {results}, {1}});
    const DeviceArray chosen(kept);
    launch(kernels.once, {1, in.threads}, a.data(), b.data(), c.data(), d.data(), chosen.data(),
           in.active);
    return {outcome(), d.read()};
  }

  [[nodiscard]] Floats multiply(const Operands& in) const {
    const Product product = run(in, Ints(results, 1));
    EXPECT_EQ(product.fault.kind, "") << product.fault.message();
    return product.d;
  }

  /// Each of the results that are not 0 in `fed` must be reported, and none of the others.
  template <typename Check>
  void expect_spoiled(const Operands& in, const Floats& fed, const Check& check) const {
    Ints others(results, 1);
    for (int at = 0; at < results; ++at) {
      if (fed[at] == 0) continue;
      others[at] = 0;
      Ints alone(results);
      alone[at] = 1;
      check(run(in, alone).fault);
    }
    EXPECT_EQ(run(in, others).fault.kind, "");
  }

  /// Of A[i][k] B[k][j] + C[i][j], with zeros elsewhere.
  [[nodiscard]] float one_term(float a, float b, float c) const {
    Operands in = zeros();
    in.a.put(sample.a, a);
    in.b.put(sample.b, b);
    in.c.put(sample.d, c);
    return multiply(in)[index(sample.d)];
  }

  const std::vector<Figure>& figures = GetParam().figures;
  const Figure sample = figures[5];
  const int size = GetParam().size;
  const int depth = GetParam().depth;
  const int results = size * size;
  const std::string type = GetParam().name.substr(GetParam().name.find('_') + 1);
  const MatrixKernels kernels = matrix_kernels(GetParam().name);
};

INSTANTIATE_TEST_SUITE_P(Mfma, Matrix, testing::ValuesIn(kCalculatorFigures));

TEST_P(Matrix, ElementsLieWhereTheCalculatorSays) {
  for (const Figure& figure : figures) {
    Operands in = zeros();
    in.a.put(figure.a, 2);
    in.b.put(figure.b, 3);
    in.c.put(figure.d, 1);
    Floats expected(results);
    expected[index(figure.d)] = 7;
    EXPECT_EQ(multiply(in), expected) << figure.i << " " << figure.k << " " << figure.j;
  }
}

TEST_P(Matrix, OnlyElementsOfOneKMeet) {
  for (const Figure& left : figures) {
    for (const Figure& right : figures) {
      Operands in = zeros();
      in.a.put(left.a, 1);
      in.b.put(right.b, 1);
      EXPECT_EQ(std::ranges::count(multiply(in), 0), results - (left.k == right.k ? 1 : 0));
    }
  }
}

TEST_P(Matrix, TilesGiveTheHostsProduct) {
  constexpr int kSide = 64;
  constexpr int kDepth = 48;
  std::minstd_rand random(1);  // NOLINT(*-random-generator-seed)
  // Every format holds these, and no sum rounds.
  const auto draw = [&](int count) {
    Floats values(count);
    for (float& value : values) value = (static_cast<float>(random() % 511) - 255) / 16;
    return values;
  };
  const Floats a = draw(kSide * kDepth);
  const Floats b = draw(kDepth * kSide);
  const Floats c = draw(kSide * kSide);
  Floats expected = c;
  for (int at = 0; at < kSide * kSide; ++at) {
    for (int k = 0; k < kDepth; ++k) {
      expected[at] += a[(at / kSide * kDepth) + k] * b[(k * kSide) + (at % kSide)];
    }
  }
  const DeviceArray left(a);
  const DeviceArray right(b);
  const DeviceArray addend(c);
  const DeviceArray<float> d(c.size());
  const unsigned tiles = kSide / size;
  launch(kernels.tiled, {tiles, tiles * kLanes}, left.data(), right.data(), addend.data(), d.data(),
         kSide, kDepth);
  EXPECT_EQ(outcome().message(), "");
  EXPECT_EQ(d.read(), expected);
}

TEST_P(Matrix, AProductIsExactAndEachSumRounds) {
  const float step = type == "f32" ? 0x1p-23F : 0x1p-7F;
  EXPECT_EQ(one_term(1 + step, 1 + step, -1 - (2 * step)), step * step);

  // 2^24 + 1 is a tie, which goes to the even side however many ones are added.
  Operands in = zeros();
  in.a.fill(1);
  in.b.fill(1);
  in.c.fill(0x1p24F);
  EXPECT_EQ(multiply(in), Floats(results, 0x1p24F));
}

TEST_P(Matrix, OnlyCdna2FlushesSubnormalsAndOnlyWithSmallFactors) {
  const float kept = is_cdna2() && type != "f32" ? 0 : 1;
  const float least = type == "f16" ? 0x1p-14F : kLeastNormal;
  EXPECT_EQ(one_term(least, 1, 0), least);
  EXPECT_EQ(one_term(least / 2, 4, 0), kept * least * 2);
  EXPECT_EQ(one_term(4, least / 2, 0), kept * least * 2);
  EXPECT_EQ(one_term(0, 0, kLeastNormal / 2), kept * kLeastNormal / 2);
  if (type == "f16") return;  // Its products are too large for the rest.
  EXPECT_EQ(one_term(least, 0.5F, 0), kept * least / 2);
  EXPECT_EQ(one_term(least, 1, least / 2), least + (kept * least / 2));
}

TEST_P(Matrix, InstructionsFollowTheTargetOfTheCodeOnANewerDevice) {
  const float kept = is_cdna2() && type != "f32" ? 0 : 1;
  Config config;
  config.target = "gfx950";
  configure(config);
  EXPECT_EQ(one_term(0, 0, kLeastNormal / 2), kept * kLeastNormal / 2);
}

TEST_P(Matrix, AnUnsetElementSpoilsExactlyWhatItFeeds) {
  struct Case {
    Registers Operands::* operand;
    RegisterPlace place;
    int fed;
  };
  for (const auto& [operand, place, count] :
       {Case{&Operands::a, sample.a, size}, Case{&Operands::b, sample.b, size},
        Case{&Operands::c, sample.d, 1}}) {
    Operands in = zeros();
    if (operand == &Operands::a) in.b.fill(1);
    if (operand == &Operands::b) in.a.fill(1);
    (in.*operand).put(place, 1);
    const Floats fed = multiply(in);
    ASSERT_EQ(std::ranges::count(fed, 1), count);
    (in.*operand).leave_unset(place);
    expect_spoiled(in, fed, [](const Diagnostic& fault) {
      EXPECT_EQ(fault.kind, "uninitialised");
      EXPECT_TRUE(blames(fault, "read", "operand")) << fault.message();
    });
  }
}

TEST_P(Matrix, AnInactiveLaneSpoilsExactlyWhatItFeeds) {
  const int lane = sample.a.lane;
  Operands by_a = zeros();
  by_a.a.fill_lane(lane, 1);
  by_a.b.fill(1);
  Floats fed = multiply(by_a);
  const Floats by_b = multiply({by_a.b, by_a.a, by_a.c});
  for (int at = 0; at < results; ++at) {
    fed[at] = at * kLanes / results == lane ? 0 : fed[at] + by_b[at];
  }
  ASSERT_GE(results - std::ranges::count(fed, 0), size);

  Operands in = zeros();
  in.active = ~(std::uint64_t{1} << lane);
  expect_spoiled(in, fed, [&](const Diagnostic& fault) {
    EXPECT_EQ(fault.kind, "inactive-lane");
    const std::string verb = "lane " + std::to_string(lane) + ", read by a matrix instruction";
    EXPECT_TRUE(blames(fault, verb, "mfma")) << fault.message();
  });

  // Without the checker, the values show it.
  Config config;
  config.only_bounds = true;
  configure(config);
  const Floats d = multiply(in);
  for (int at = 0; at < results; ++at) ASSERT_EQ(std::isnan(d[at]), fed[at] != 0) << at;
}

TEST_P(Matrix, APartialWaveIsReported) {
  Operands in = zeros();
  in.threads = kLanes - 1;
  const Diagnostic fault = run(in, Ints(results, 1)).fault;
  EXPECT_EQ(fault.kind, "inactive-lane");
  EXPECT_NE(fault.what.find("inactive lane 63,"), std::string::npos) << fault.message();
}

TEST_P(Matrix, CostsTheCalculatorsCycles) {
  const DeviceArray<float> d(kLanes);
  const DeviceArray<int> count(kLanes);
  const auto instructions = [&](int turns) {
    CostModel model(*find_profile(is_cdna2() ? "gfx90a" : "gfx942"));
    const Attachment attachment(model);
    launch(kernels.repeat, {1, kLanes}, d.data(), count.data(), turns);
    EXPECT_EQ(outcome().message(), "");
    EXPECT_EQ(d.read(), Floats(kLanes, static_cast<float>(2 * turns * depth)));
    return model.estimate().counts().vector_instructions;
  };
  // A turn also has an address and a store. A plain instruction takes 4 cycles.
  const unsigned cycles = is_cdna2() ? GetParam().cdna2_cycles : GetParam().cdna3_cycles;
  EXPECT_EQ(instructions(3) - instructions(2), 2 + (2 * cycles / 4));
}

using MatrixFaults = Emulated;

TEST_F(MatrixFaults, AnEndlessLoopOfProductsIsStoppedInFewerTurns) {
  const DeviceArray<float> d(kLanes);
  const DeviceArray<int> count(kLanes);
  launch(matrix_kernels("16x16x4_f32").repeat, {1, kLanes}, d.data(), count.data(), -1);
  EXPECT_EQ(outcome().kind, "endless");
  EXPECT_LT(count.read().front(), (1 << 26) / (2 * 48));
}

TEST_F(MatrixFaults, ModifiersThatAShapeLacksAreRefusedByName) {
  const DeviceArray<float> out(kLanes);
  int which = 0;
  launch(refused_matrix, {1, kLanes}, out.data(), which);
  EXPECT_EQ(outcome().message(), "");
  for (const std::string name :
       {"16x16x4f32 whose cbsz is 1", "16x16x4f32 whose abid is 1", "4x4x1f32 whose abid is 4"}) {
    launch(refused_matrix, {1, kLanes}, out.data(), ++which);
    const Diagnostic fault = expect_fault(hipErrorNotSupported);
    EXPECT_EQ(fault.what, "the emulator cannot execute a call of llvm.amdgcn.mfma.f32." + name);
    EXPECT_EQ(std::set{fault.source.line},
              marked_lines("matrix_kernels.hip", "refused " + std::to_string(which)));
  }
}

}  // namespace
}  // namespace wavecheck::emulator::tests
