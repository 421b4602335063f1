// What Python declares as data: operators, and a target's support for one.
#pragma once

#include "harness/case/case_json.hpp"
#include "harness/check/operator.hpp"
#include "harness/targets/target.hpp"

namespace wavecheck::python {

/// From `Operator.declaration` in wavecheck/operators.py. Its reference and hooks stay in Python.
Operator declared_operator(const Json& declaration);

/// From `Implementation.declaration` in wavecheck/targets.py.
Support declared_support(const Json& declaration);

}  // namespace wavecheck::python
