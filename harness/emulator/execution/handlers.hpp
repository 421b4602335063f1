// The code behind each operation, one file a family. A family gives null for what is not its own.
#pragma once

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

Handler integer_handler(const Op& op);
Handler float_handler(const Op& op);
Handler conversion_handler(const Op& op);
Handler wave_handler(const Op& op);
Handler matrix_handler(const Op& op);
Handler memory_handler(const Op& op);
Handler atomic_handler(const Op& op);

inline Handler find_handler(const Op& op) {
  for (const auto family : {integer_handler, float_handler, conversion_handler, wave_handler,
                            matrix_handler, memory_handler, atomic_handler}) {
    if (const Handler handler = family(op)) return handler;
  }
  return nullptr;
}

}  // namespace wavecheck::emulator
