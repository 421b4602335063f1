#include "harness/emulator/diagnostic.hpp"

namespace wavecheck::emulator {

std::string Diagnostic::message() const {
  using std::to_string;
  std::string text = what;
  if (!kernel.empty()) text += ", in " + kernel;
  if (!source.file.empty()) text += " at " + source.file + ":" + to_string(source.line);
  if (!source.called_from.empty()) text += " (called from " + source.called_from + ")";
  if (thread) {
    const Dim3 block = thread->block;
    text += ", block (" + to_string(block.x) + "," + to_string(block.y) + "," + to_string(block.z) +
            ") wave " + to_string(thread->wave) + " lane " + to_string(thread->lane);
  }
  return text;
}

}  // namespace wavecheck::emulator
