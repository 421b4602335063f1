#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

const PropertyRegistration kGradient({
    .name = "gradient",
    .summary = "Gradients match the reference's autograd.",
    .rank = 10,  // First in its pass, so that any trouble in a backward kernel says so by its name.
    .passes = {Pass::backward},
    .needs = Property::Needs::results,
    .check = agrees_with_reference,
});

}  // namespace
}  // namespace wavecheck
