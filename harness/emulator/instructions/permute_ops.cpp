#include <cstdint>
#include <optional>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// V_PERM_B32: each byte of `selectors` picks a byte of the pair, a sign, or a constant.
uint32_t byte_permute(uint32_t high, uint32_t low, uint32_t selectors) {
  const uint64_t pair = (uint64_t{high} << 32) | low;
  uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const uint32_t selector = (selectors >> shift) & 0xff;
    uint64_t byte = selector == 12 ? 0 : 0xff;
    if (selector < 8) {
      byte = (pair >> (selector * 8)) & 0xff;
    } else if (selector < 12) {
      byte = ((pair >> (((selector - 8) * 16) + 15)) & 1) * 0xff;
    }
    result |= static_cast<uint32_t>(byte) << shift;
  }
  return result;
}

std::optional<Typed> lower_permute(Arithmetic& a, const LibraryCall& call) {
  if (call.name != "llvm.amdgcn.perm") return std::nullopt;
  const Scalars& in = call.arguments;
  return Typed{
      a.builder().pure(Opcode::kBytePermute, Type::kI32, {in[0].reg, in[1].reg, in[2].reg}),
      kInt32};
}

const LibraryRegistration kPermuteCalls(lower_permute);

}  // namespace

Handler permute_ops(const Op& op) {
  return op.code == Opcode::kBytePermute ? active_lanewise<byte_permute> : nullptr;
}

}  // namespace wavecheck::emulator
