// Empties --out of an earlier run before anything can fail, even the reading of the command line.
// Otherwise `compare`, or a CI system, would take that run's verdict for this one's.
#pragma once

#include <string>
#include <vector>

namespace wavecheck {

/// `words` are the program's arguments. Nothing moves that another of them names, nor does a run
/// that is to be resumed. A folder that is busy or cannot be written is left to the command to
/// refuse.
void clear_out_folder(const std::vector<std::string>& words);

}  // namespace wavecheck
