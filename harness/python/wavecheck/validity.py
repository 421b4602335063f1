"""Judges results that have several right values, with the operator's own `valid`."""

from collections.abc import Mapping
from typing import Any

import torch

from wavecheck.bounds.reference import widened
from wavecheck.errors import Failure, describe
from wavecheck.operators import Operator
from wavecheck.passes import Tensors

_WRONG_DATA = (AssertionError, IndexError)
"""A result that is no index in range makes the second, where `valid` looks something up with it."""


def _complaint(operator: Operator, values: Mapping[str, Any]) -> str | None:
    assert operator.valid is not None
    try:
        answer = operator.call(operator.valid, values)
    except _WRONG_DATA as error:
        return describe(error).removeprefix("AssertionError: ")
    except RuntimeError as error:
        if "out of bounds" in str(error):
            return describe(error)
        raise
    if answer is None or isinstance(answer, str):
        return answer or None
    return None if torch.as_tensor(answer).all() else "valid returned False"


def require_valid(operator: Operator, values: Mapping[str, Any], results: Tensors) -> None:
    """`values` has the inputs as they were before the call, the dimensions and the attributes."""
    values = {name: widened(v) if torch.is_tensor(v) else v for name, v in values.items()}
    results = {name: widened(result) for name, result in results.items()}
    in_order = tuple(operator.gathered(results, result.name) for result in operator.returns)
    if complaint := _complaint(operator, {**results, **values, "results": in_order}):
        names = " and ".join(result.name for result in operator.returns if result.has("any"))
        raise Failure("invalid", names, f"no right answer is given in {names}: {complaint}")
