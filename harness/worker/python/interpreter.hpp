#pragma once

namespace wavecheck::python {

/// Starts, in this process, the interpreter whose PyTorch this build links, and has it import the
/// package's end of the bridge. A second call does nothing. Throws Unavailable.
void start_interpreter();

}  // namespace wavecheck::python
