#include "harness/worker/evidence.hpp"

namespace wavecheck {

Evidence gather_evidence(Trial& /*trial*/, const Verdict& /*verdict*/,
                         const std::filesystem::path& /*file*/, bool /*calls_target*/) {
  return {.note = "tensors are not kept yet"};
}

}  // namespace wavecheck
