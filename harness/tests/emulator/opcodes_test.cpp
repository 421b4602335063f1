#include "harness/emulator/opcodes.hpp"

#include <gtest/gtest.h>

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator::tests {
namespace {

TEST(Opcodes, EachHasAHandlerInItsFamily) {
  for (const OpcodeRow& row : kOpcodes) {
    for (const Type type : {Type::kI32, Type::kI64, Type::kF32, Type::kF64}) {
      const Op op{.code = row.code, .type = type};
      EXPECT_NE(row.family(op), nullptr) << "opcode " << static_cast<int>(row.code);
    }
  }
}

TEST(Opcodes, WhatTouchesMemoryHasAnAddressAndMovesUnsetBits) {
  for (const OpcodeRow& row : kOpcodes) {
    const bool touches = row.reads_memory() || row.writes_memory();
    EXPECT_EQ(row.addresses != 0, touches) << "opcode " << static_cast<int>(row.code);
    EXPECT_EQ(row.unset == UnsetRule::kTraffic, touches) << "opcode " << static_cast<int>(row.code);
  }
}

}  // namespace
}  // namespace wavecheck::emulator::tests
