// References that compute whole tensors, for operators in which an element depends on too many
// inputs to be computed alone. They cannot check a streamed case.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "references/arguments.hpp"
#include "references/elements.hpp"

namespace wavecheck::references {

/// By the signature's names.
using Results = std::map<std::string, Elements>;

/// Every result of the pass.
using WholeFormula = Results (*)(Arguments& arguments, Pass pass);

std::shared_ptr<const Oracle> whole_reference(WholeFormula formula);

}  // namespace wavecheck::references
