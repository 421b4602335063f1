// Laws that many operators obey. An operator lists its own in its declaration.
#pragma once

#include <functional>

#include "harness/check/operator.hpp"

namespace wavecheck {

/// For an operator that is linear in its main tensor x: <f(x), grad> = <x, backward(grad)>.
Law adjoint_law();

/// For an operator that another call undoes. `invert` edits the attributes to make that call. The
/// second call must pass on an error in a row of its input no more than twice as large.
Law inverse_law(std::function<void(Case&)> invert);

/// For inputs that must be refused, with an exception that has one of `words` in it and with
/// nothing written. `spoil` makes them so, or returns false if it cannot.
Law refusal_law(std::function<bool(const Case&, HostTensors&)> spoil,
                std::vector<std::string> words);

}  // namespace wavecheck
