// Attention's binding without its claim to the wider bound, for a device with no matrix units.
// It is included, not linked, so that it has registered by the time that the claim is withdrawn.
#include "property_tests/bindings/attention.cpp"  // NOLINT(bugprone-suspicious-include)

#include "harness/targets/module.hpp"

namespace wavecheck::bindings {
namespace {

struct RoundsOnce {
  RoundsOnce() {
    module::Binding& binding = module::bindings().back();
    binding.rounds_each_step = false;
    // A saved `out` in a half type would be a second rounding of dq and dk.
    binding.backward = [](module::Call& call) -> int { return run_backward(call, Scalar::f32); };
  }
};

const RoundsOnce kRoundsOnce;

}  // namespace
}  // namespace wavecheck::bindings
