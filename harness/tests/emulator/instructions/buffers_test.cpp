#include "harness/tests/emulator/instructions/probing.hpp"

namespace wavecheck::emulator::tests {
namespace {

constexpr unsigned kCdnaFlags = 0x00020000;
constexpr unsigned kRdnaFlags = 0x31004000;

class Buffers : public Emulated {
 protected:
  /// A size, with the fourth word that libraries use on this chip.
  static Word sized(int bytes) {
    return pair_of(bytes, wave_size() == 64 ? kCdnaFlags : kRdnaFlags);
  }

  const DeviceArray<int> words{Ints{1, 2, 3, 4}};
  const Word base = reinterpret_cast<Word>(words.data());
};
using RdnaBuffers = Buffers;

TEST_F(Buffers, EachDwordPastTheLimitReadsZero) {
  EXPECT_EQ(result_of("buffer_load", base, sized(12), 4), pair_of(2, 3));
  EXPECT_EQ(result_of("buffer_load", base, sized(12), 8), pair_of(3, 0));
  EXPECT_EQ(result_of("buffer_load", base, sized(12), pair_of(4, 4)), pair_of(3, 0));
  EXPECT_EQ(result_of("buffer_load", base, sized(11), 8), 0);
  EXPECT_EQ(result_of("buffer_load", base, sized(12), -4), 0);
}

TEST_F(Buffers, EachDwordPastTheLimitIsDropped) {
  result_of("buffer_store", base, sized(16), 0x80000000U);
  result_of("buffer_store", base, sized(12), 4);
  EXPECT_EQ(words.read(), (Ints{1, 5, 6, 4}));
  result_of("buffer_store", base, sized(16), 0);
  EXPECT_EQ(words.read(), (Ints{5, 6, 7, 8}));
}

TEST_F(Buffers, ALimitThatIsTooLargeExcusesNothing) {
  EXPECT_EQ(run_probe("buffer_load", {{base, sized(32), 12}}).fault.kind, "out-of-bounds");
  EXPECT_EQ(run_probe("buffer_words", {{base, sized(32), 16}}).fault.kind, "out-of-bounds");
}

TEST_F(Buffers, DescriptorsAreValues) {
  EXPECT_EQ(int_of("buffer_words", base, sized(16), 12), 4);
  EXPECT_EQ(int_of("buffer_words", base, sized(12), 12), 0);
  EXPECT_EQ(int_of("buffer_chosen", base, sized(8), 1), 2);
  EXPECT_EQ(int_of("buffer_chosen", base, sized(4), 1), 0);
}

TEST_F(Buffers, AtomicsKeepToTheLimit) {
  EXPECT_EQ(int_of("buffer_add", base, sized(12), 8), 3);
  EXPECT_EQ(int_of("buffer_add", base, sized(12), 12), 0);
  EXPECT_EQ(int_of("buffer_swap", base, sized(12), 0), 1);
  EXPECT_EQ(int_of("buffer_swap", base, sized(12), 4), 2);
  EXPECT_EQ(words.read(), (Ints{1, 50, 13, 4}));
}

TEST_F(Buffers, TheFourthWordMustDescribeABuffer) {
  EXPECT_EQ(result_of("buffer_load", base, pair_of(16, 0)), 0);
  EXPECT_EQ(result_of("buffer_load", base, pair_of(16, -1)), 0);
  const Word by_lane = sized(16) | pair_of(0, 1 << 23);
  EXPECT_EQ(run_probe("buffer_load", {{base, by_lane}}).fault.what,
            "the emulator cannot execute an access to a swizzled buffer");
}

TEST_F(RdnaBuffers, TheFourthWordChoosesTheCheck) {
  EXPECT_EQ(result_of("buffer_load", base, pair_of(16, kCdnaFlags)), 0);
  EXPECT_EQ(result_of("buffer_load", base, pair_of(4, 0x21004000), 8), pair_of(3, 4));
}

}  // namespace
}  // namespace wavecheck::emulator::tests
