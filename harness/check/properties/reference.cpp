#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

const PropertyRegistration kReference({
    .name = "reference",
    .summary = "Values, shape, dtype and promised strides match the fp64 reference.",
    .rank = 40,
    .passes = {Pass::forward},
    .needs = Property::Needs::results,
    .check = agrees_with_reference,
});

}  // namespace
}  // namespace wavecheck
