// Compiled with -fgpu-flush-denormals-to-zero and -fapprox-func.
#include "harness/tests/emulator/instructions/probe.hpp"

namespace wavecheck::emulator::tests {
namespace {

PROBE(flushed_product, (x * y));
PROBE(flushed_copy, x);
PROBE(fast_quotient, x / y);

}  // namespace
}  // namespace wavecheck::emulator::tests
