// Attention's binding for a device with no matrix units, but with `out` saved in a half type, as a
// caller may. It is included, not linked, so that it has registered by the time that it is
// replaced.
#include "property_tests/bindings/attention.cpp"  // NOLINT(bugprone-suspicious-include)

#include "harness/targets/module.hpp"

namespace wavecheck::bindings {
namespace {

struct SavesHalves {
  SavesHalves() { module::binding_makers().back() = binding_that<true>; }
};

const SavesHalves kSavesHalves;

}  // namespace
}  // namespace wavecheck::bindings
