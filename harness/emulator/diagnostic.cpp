#include "harness/emulator/diagnostic.hpp"

namespace wavecheck::emulator {

using std::to_string;

std::string SourceLocation::text() const {
  if (file.empty()) return "an unknown line";
  const std::string caller = called_from.empty() ? "" : " (called from " + called_from + ")";
  return file + ":" + to_string(line) + caller;
}

std::string ThreadPosition::text() const {
  return "block (" + to_string(block.x) + "," + to_string(block.y) + "," + to_string(block.z) +
         ") wave " + to_string(wave) + " lane " + to_string(lane);
}

std::string Diagnostic::message() const {
  std::string text = what;
  if (!kernel.empty()) text += ", in " + kernel;
  if (!source.file.empty()) text += " at " + source.text();
  if (thread) text += ", " + thread->text();
  if (memory && !memory->element.empty()) text += "; the place is " + memory->element;
  return text;
}

std::string Diagnostic::cause() const {
  return source.file.empty() ? kernel : source.text();
}

}  // namespace wavecheck::emulator
