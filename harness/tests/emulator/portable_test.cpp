// Every expectation here holds on a real GPU too, which is what ties the emulator to hardware.
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "harness/tests/emulator/portable_kernels.hpp"
#include "harness/tests/emulator/support.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Longs = std::vector<std::int64_t>;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Portable : public testing::Test {
  void SetUp() override {
    int count = 0;
    if (hipGetDeviceCount(&count) != hipSuccess || count == 0) GTEST_SKIP() << "there is no GPU";
  }
};

/// Runs one block over an array of `count` integers that start as -7.
Ints run(void (*kernel)(int*), unsigned threads, std::size_t count) {
  const DeviceArray out(Ints(count, -7));
  launch(kernel, {1, threads}, out.data());
  return out.read();
}

TEST_F(Portable, NumbersThreadsInThreeDimensions) {
  const DeviceArray<int> out(12 * 105);
  launch(positions, {dim3(2, 3, 2), dim3(5, 7, 3)}, out.data());
  EXPECT_EQ(out.read(), iota(12 * 105));
}

TEST_F(Portable, LanesLeaveALoopAtDifferentTimes) {
  const DeviceArray in(Ints{1, 2, 3, 27, 97, 6});
  const DeviceArray<int> out(6);
  launch(collatz_steps, {1, 64}, in.data(), out.data(), 6);
  EXPECT_EQ(out.read(), (Ints{0, 1, 7, 111, 118, 8}));
}

TEST_F(Portable, LoopVariablesSwap) {
  EXPECT_EQ(run(fibonacci_swap, 8, 8), (Ints{7, 19, 17, 29, 37, 59, 87, 139}));
}

TEST_F(Portable, BreakContinueAndReturnInNestedLoops) {
  EXPECT_EQ(run(nested_exits, 7, 7), (Ints{0, 1, 1, 7, 17, -53, -53}));
}

TEST_F(Portable, SwitchFallsThrough) {
  EXPECT_EQ(run(switch_with_fallthrough, 7, 7), (Ints{11, 10, -1, 100, 100, -7, -1}));
}

TEST_F(Portable, CallsLambdasAndReturnedStructs) {
  EXPECT_EQ(run(through_calls, 4, 4), (Ints{201, 203, 213, 223}));
}

TEST_F(Portable, Divides32Bits) {
  const DeviceArray a(Ints{7, -7, 7, INT32_MIN, -1});
  const DeviceArray b(Ints{2, 2, -2, 3, 1});
  const DeviceArray<int> out(20);
  launch(divide_32, {1, 5}, a.data(), b.data(), out.data());
  EXPECT_EQ(out.read(),
            (Ints{3,          1,  3,         3,           -3, -1, 2147483644, -4, -3, 1, 0, 3,  //
                  -715827882, -2, 715827882, -1073741824, -1, 0,  -1,         -1}));
}

TEST_F(Portable, Divides64Bits) {
  const DeviceArray a(Longs{1099511627777, -1099511627777});
  const DeviceArray b(Longs{1000, 4294967296});
  const DeviceArray<std::int64_t> out(6);
  launch(divide_64, {1, 2}, a.data(), b.data(), out.data());
  EXPECT_EQ(out.read(), (Longs{1099511627, 777, 128, -256, -1, -129}));
}

TEST_F(Portable, NarrowIntegersWrapAndExtend) {
  const DeviceArray<std::int8_t> a({-128, 100});
  const DeviceArray<std::uint16_t> b({65535, 30000});
  const DeviceArray<int> out(6);
  launch(narrow_integers, {1, 2}, a.data(), b.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{-128, -28, 65532, 100, -56, 54464}));
}

TEST_F(Portable, BitFunctions) {
  const DeviceArray<unsigned> in({0x12345678, 0xf0000001});
  const DeviceArray<unsigned> out(12);
  launch(bit_functions, {}, in.data(), out.data());
  EXPECT_EQ(out.read(),
            (std::vector<unsigned>{13, 3, 4, 0x1e6a2c48, 0x11111110, 0xfedcba98, 0xf0560178, 0x112,
                                   0x01123456, 0x03456780, 0x12345678, 0x12345678}));
}

TEST_F(Portable, WideProducts) {
  const DeviceArray<std::uint64_t> in({0xffffffffffffffff, 0x100000001});
  const DeviceArray<std::uint64_t> out(5);
  launch(wide_products, {}, in.data(), out.data());
  EXPECT_EQ(out.read(),
            (std::vector<std::uint64_t>{0xfffffffeffffffff, 0x100000000, 0x100000000, 64, 31}));
}

TEST_F(Portable, ExactFloatFunctions) {
  const DeviceArray in(Floats{2.5, -3.25});
  const DeviceArray<float> out(20);
  launch(exact_floats, {1, 2}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Floats{2,  3,  2,  3,  2.5,  -3, 2.5,   0.5,   2.5,  0x1p-24,
                                -4, -3, -3, -3, 3.25, 3,  -3.25, -1.25, 3.25, 0x1p-24}));
}

TEST_F(Portable, Transcendentals) {
  const DeviceArray in(Floats{0.5});
  const DeviceArray<float> out(14);
  launch(transcendentals, {}, in.data(), out.data());
  const std::vector<double> expected = {0.47942554, 0.87758256, 1.64872127, 1.41421356, -0.69314718,
                                        -1,         0.01,       0.46211716, 1.41421356, 1.64872127,
                                        0.52049988, 0.87758256, 0.75,       8};
  const Floats found = out.read();
  for (std::size_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(found[i], expected[i], 1e-6 * std::abs(expected[i])) << "result " << i;
  }
}

TEST_F(Portable, ComparisonsWithNan) {
  const DeviceArray in(Floats{0, 2, std::nanf(""), -kInfinity});
  const DeviceArray<int> out(4);
  launch(float_tests, {1, 4}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{1100, 10000, 11001, 11110}));
}

TEST_F(Portable, Conversions) {
  const DeviceArray<double> in({-2.75, 4294967297.5});
  const DeviceArray<std::int64_t> out(6);
  launch(conversions, {1, 2}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Longs{-2, -2, 0xc0300000, 4294967297, 4294967296, 0x4f800000}));
}

TEST_F(Portable, HalfRoundsToNearestEven) {
  const DeviceArray in(Floats{1, 2049, 2051, 65519, 65520, 0x1p-25, 0x1.8p-24, -0x1p-14});
  const DeviceArray<std::uint16_t> bits(8);
  const DeviceArray<float> back(8);
  launch(round_to_half, {1, 8}, in.data(), bits.data(), back.data());
  EXPECT_EQ(bits.read(),
            (std::vector<std::uint16_t>{0x3c00, 0x6800, 0x6802, 0x7bff, 0x7c00, 0, 2, 0x8400}));
  EXPECT_EQ(back.read(), (Floats{1, 2048, 2052, 65504, kInfinity, 0, 0x1p-23, -0x1p-14}));
}

TEST_F(Portable, HalfArithmeticRoundsOnce) {
  const DeviceArray in(Floats{2046, 3});
  const DeviceArray<float> out(4);
  launch(half_arithmetic, {}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Floats{2048, 6140, 6136, 9}));
}

TEST_F(Portable, ChevronsOnAStreamWithAMaskedTail) {
  const DeviceArray in(iota<float>(300));
  const DeviceArray out(Floats(301, -1));
  hipStream_t stream = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  launch_scaled_copy(out.data(), in.data(), 2, 300, stream);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
  const Floats found = out.read();
  EXPECT_EQ(Floats(found.begin() + 298, found.end()), (Floats{596, 598, -1}));
  EXPECT_EQ(std::accumulate(found.begin(), found.end(), 1.0), 89700);
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
}

TEST_F(Portable, IndexesAStructArgument) {
  const DeviceArray extra(Ints{1000});
  const DeviceArray<std::int64_t> out(6);
  launch(table_lookup, {1, 6}, {-1, {1, 2, 3, 4, 5, 1LL << 40}, -2, extra.data()}, out.data());
  EXPECT_EQ(out.read(), (Longs{999 - (1LL << 41), 989, 991, 993, 995, 997}));
}

TEST_F(Portable, EachThreadChangesItsOwnCopyOfAnArgument) {
  const DeviceArray out(Longs(3, 0));
  launch(changed_argument, {1, 3}, {0, {1, 2, 4, 8, 16, 32}, 0, nullptr}, out.data());
  EXPECT_EQ(out.read(), (Longs{62, 61, 59}));
}

TEST_F(Portable, PrivateArrays) {
  const DeviceArray in(Ints{4, 3, 2, 1, 6, 8, 5, 7});
  const DeviceArray<int> out(8);
  launch(private_sort, {1, 2}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{1, 2, 3, 4, 6, 7, 8, 5}));
}

TEST_F(Portable, SixteenByteAccesses) {
  const auto values = iota<std::uint16_t>(8 * 70);
  const DeviceArray in(values);
  const DeviceArray<std::uint16_t> out(values.size());
  launch(reverse_quads, {1, 70}, reinterpret_cast<const Quad*>(in.data()),
         reinterpret_cast<Quad*>(out.data()), 70);
  EXPECT_EQ(out.read(), std::vector(values.rbegin(), values.rend()));
}

TEST_F(Portable, CopiesAndFillsOfVaryingLength) {
  const std::string text = "abcd....efgh....";
  const DeviceArray data(std::vector(text.begin(), text.end()));
  launch(copy_and_clear, {1, 2}, data.data(), 2);
  EXPECT_EQ(std::string(data.read().data(), text.size()), "--cdab..---hefg.");
}

TEST_F(Portable, LanesPointAtDifferentAllocations) {
  const DeviceArray even(Ints{10, 20});
  const DeviceArray odd(Ints{30, 40});
  const DeviceArray<int*> rows(std::vector<int*>{even.data(), odd.data()});
  const DeviceArray<int> out(4);
  launch(through_pointers, {1, 4}, rows.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{10, 30, 20, 40}));
  EXPECT_EQ(odd.read(), (Ints{31, 41}));
}

TEST_F(Portable, ConstantAndDeviceVariables) {
  ASSERT_EQ(set_weights(Ints{1, 10, 100, 1000}.data()), hipSuccess);
  EXPECT_EQ(run(use_variables, 4, 4), (Ints{2, 30, 500, 7000}));
  int visits = 0;
  ASSERT_EQ(get_visits(&visits), hipSuccess);
  EXPECT_EQ(visits, 44);
}

TEST_F(Portable, TreeReduction) {
  const DeviceArray in(iota(768));
  const DeviceArray<int> out(3);
  launch(tree_sum, {3, 256}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{32640, 98176, 163712}));
}

TEST_F(Portable, DynamicBesideStaticSharedMemory) {
  const DeviceArray data(iota(200));
  launch(reverse_in_shared, {1, 200, 200 * sizeof(int)}, data.data());
  const Ints found = data.read();
  EXPECT_EQ((Ints{found[0], found[64], found[199]}), (Ints{1199, 1135, 1000}));
}

TEST_F(Portable, BarrierIgnoresFinishedWaves) {
  EXPECT_EQ(run(early_return, 256, 1), Ints{5});
}

TEST_F(Portable, BlockVotes) {
  EXPECT_EQ(run(block_votes, 200, 3), (Ints{67, 0, 1}));
}

TEST_F(Portable, ShufflesWithinSegments) {
  const Ints found = run(shuffles, 64, 256);
  const auto row = [&](int at) { return Ints(found.begin() + at, found.begin() + at + 8); };
  EXPECT_EQ(row(40), (Ints{41, 41, 41, 41, 45, 45, 45, 45}));
  EXPECT_EQ(row(64), (Ints{0, 0, 1, 2, 4, 4, 5, 6}));
  EXPECT_EQ(row(128), (Ints{2, 3, 2, 3, 6, 7, 6, 7}));
  EXPECT_EQ(row(192), (Ints{0, 1, 2, 3, 0, 1, 2, 3}));
}

TEST_F(Portable, WaveReductionOfDoubles) {
  const DeviceArray in(iota<double>(128));
  const DeviceArray out(std::vector<double>{0.5});
  launch(wave_sum, {1, 128}, in.data(), out.data());
  EXPECT_EQ(out.read(), std::vector{8128.5});
}

TEST_F(Portable, WaveVotes) {
  const DeviceArray out(Ints(4, 0));
  launch(wave_votes, {1, 128}, out.data());
  EXPECT_EQ(out.read(), (Ints{18, 64, 1, 0}));
}

TEST_F(Portable, IntegerAtomics) {
  const DeviceArray cells(Ints{0, 0, 0, 0, 0, 255, 0, 1000, 0});
  const DeviceArray counters(std::vector<unsigned>{0, 0});
  const DeviceArray wide(std::vector<unsigned long long>{1ULL});
  launch(integer_atomics, {2, 100}, cells.data(), counters.data(), wide.data());
  EXPECT_EQ(cells.read(), (Ints{19900, -400, -149, 149, 255, 240, 200, 3, 1597}));
  EXPECT_EQ(counters.read(), (std::vector<unsigned>{4, 3}));
  EXPECT_EQ(wide.read(), std::vector{(200ULL << 32) + 1});
}

TEST_F(Portable, FloatAtomicsAndACompareAndSwapLoop) {
  const DeviceArray sum(Floats{1});
  const DeviceArray wide_sum(std::vector<double>{0.25});
  const DeviceArray product(Floats{3});
  launch(float_atomics, {1, 100}, sum.data(), wide_sum.data(),
         reinterpret_cast<int*>(product.data()));
  EXPECT_EQ(sum.read(), Floats{51});
  EXPECT_EQ(wide_sum.read(), std::vector{4950.25});
  EXPECT_EQ(product.read(), Floats{0x3p100});
}

TEST_F(Portable, SharedAtomics) {
  const DeviceArray in(iota(200));
  const DeviceArray<int> out(3);
  launch(shared_histogram, {1, 200}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{67, 67, 66}));
}

TEST_F(Portable, AnEventOrdersTwoStreams) {
  const DeviceArray first(Floats{1, 2});
  const DeviceArray second(Floats{0, 0});
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  std::array<hipStream_t, 2> streams{};
  for (hipStream_t& stream : streams) {
    ASSERT_EQ(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
  }
  hipEvent_t event = nullptr;
  ASSERT_EQ(hipEventCreate(&event), hipSuccess);
  launch_scaled_copy(second.data(), first.data(), 3, 2, streams[0]);
  EXPECT_EQ(hipEventRecord(event, streams[0]), hipSuccess);
  EXPECT_EQ(hipStreamWaitEvent(streams[1], event, 0), hipSuccess);
  launch_scaled_copy(first.data(), second.data(), 5, 2, streams[1]);
  EXPECT_EQ(hipStreamSynchronize(streams[1]), hipSuccess);
  EXPECT_EQ(first.read(), (Floats{15, 30}));
  EXPECT_EQ(hipEventDestroy(event), hipSuccess);
  for (hipStream_t stream : streams) EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
