#include "harness/worker/provenance.hpp"

#include "references/references.hpp"

namespace wavecheck {

Build describe_build(const Setup& /*setup*/, const Device& /*device*/,
                     const std::filesystem::path& /*modules*/) {
  return {.components = {{"torch", libtorch_version()}}};
}

}  // namespace wavecheck
