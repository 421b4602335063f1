"""Operators that make a tensor from numbers. x only lends them its shape, dtype and device."""

import math
from typing import Any

import torch

from wavecheck.aten.moving import NUMBERS, copied, stored_as, stored_error
from wavecheck.aten.table import FLOATS, Row, family
from wavecheck.bounds import Error, Reference

_ROUNDINGS = 4
"""Of the step, the index, their product and the sum. PyTorch does each in the storage type."""
_UNBIASED = ("launch", "memory", "reference", "repeat", "layout", "fake", "devices")
"""All elements share one rounded step, so their errors lean one way by right."""


def _stepped(reference: Reference) -> dict[str, Error]:
    """start + i * step, or `base` to that power."""
    ((name, value),) = reference.values.items()
    if not value.is_floating_point():
        return {}
    given, storage = reference.of.values, stored_as(reference)
    end = given["end"] if "end" in given else given["step"] * given["n"]
    # A step below the smallest normal number errs by a fixed amount, which the index multiplies.
    size = torch.tensor(abs(given["start"]) + abs(end) + given["n"] * storage.smallest_normal)
    slack = stored_error(size.double(), torch.tensor(_ROUNDINGS).double(), storage)
    if "base" in given:
        slack = value * torch.expm1(slack * abs(math.log(given["base"])))
    return {name: Error(value.abs(), _ROUNDINGS, slack)}


def _factory(name: str, shape: str, arguments: str, *, op: str = "", **fields: Any) -> Row:
    call = f"torch.{op or name}({arguments}"
    signature = f"x[{shape}]: const -> y[{shape}]"
    like = f"{call}, dtype=x.dtype, device=x.device)"
    return Row(name, signature, like, out=f"{call}, out=out_y)", **fields)


_ANY = "x[*s]: const -> y[*s]"
_VALUE = {"value": (3, 0)}
_ENDS = {"start": (0, -3, 1.5), "end": (1, 4, -2.5)}
_RANGE = "start, start + n * step, step"
_ROUNDED: dict[str, Any] = {"dtypes": FLOATS, "bound": _stepped, "properties": _UNBIASED}

OPERATORS = family(
    [
        _factory("eye", "m, n", "m, n"),
        _factory("full", "*s", "s, value", attributes=_VALUE),
        _factory("zeros", "*s", "s"),
        _factory("ones", "*s", "s"),
        _factory(
            "arange",
            "n",
            _RANGE,
            attributes={"start": _ENDS["start"], "step": (1, 0.25, -2)},
            **_ROUNDED,
        ),
        _factory(
            "arange_integers",
            "n",
            _RANGE,
            op="arange",
            attributes={"start": (0, -3, 2**31 - 2, 2**53 + 1), "step": (1, -2, 2**31 + 1)},
            dtypes=("int64",),
        ),
        _factory("linspace", "n", "start, end, n", attributes=_ENDS, **_ROUNDED),
        _factory(
            "logspace",
            "n",
            "start, end, n, base",
            attributes=_ENDS | {"base": (10, 2, 0.5)},
            **_ROUNDED,
        ),
        Row("zeros_like", _ANY, "torch.zeros_like(x)"),
        Row("ones_like", _ANY, "torch.ones_like(x)"),
        Row("full_like", _ANY, "torch.full_like(x, value)", attributes=_VALUE),
        Row("zero", _ANY, "x.clone().zero_()", in_place="x.zero_()"),
        Row(
            "fill",
            _ANY,
            "torch.fill(x, value)",
            in_place="x.fill_(value)",
            attributes=_VALUE,
        ),
        Row(
            "fill_diagonal",
            "x[m, n]: const -> y[m, n]",
            "x.clone().fill_diagonal_(value, wrap)",
            in_place="x.fill_diagonal_(value, wrap)",
            attributes=_VALUE | {"wrap": (False, True)},
        ),
    ],
    dtypes=NUMBERS,
    bound=copied,
    channels_last=True,
)
