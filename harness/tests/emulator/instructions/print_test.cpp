#include "harness/tests/emulator/instructions/probing.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Printing = Emulated;

TEST_F(Printing, EachActiveLanePrintsItsWholeMessage) {
  testing::internal::CaptureStdout();
  const Probed probed = run_probe("print", {{1, 0.5F}, {2, 0.0F}, {3, 12.0F}}, 0b101);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "-1  0.50|bz  |10000000000 1 q % end\n-3 12.00|dz  |10000000000 1 q % end\n");
  EXPECT_EQ(probed.fault.message(), "");
}

TEST_F(Printing, AStringMustEndWithinItsAllocation) {
  const DeviceArray letters(std::vector{'a', 'b'});
  EXPECT_EQ(run_probe("print_string", {{reinterpret_cast<Word>(letters.data())}}).fault.kind,
            "out-of-bounds");
}

}  // namespace
}  // namespace wavecheck::emulator::tests
