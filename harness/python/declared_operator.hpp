// What Python declares as data: operators, and a target's support for one.
#pragma once

#include "harness/case/case_json.hpp"
#include "harness/targets/target.hpp"
#include "harness/trial/operator.hpp"

namespace wavecheck::python {

/// From `Operator.declaration` in wavecheck/operators.py. Its reference and hooks stay in Python.
Operator declared_operator(const Json& declaration);

/// From `Support.declaration` in wavecheck/support.py.
Support declared_support(const Json& declaration, const Operator& op);

}  // namespace wavecheck::python
