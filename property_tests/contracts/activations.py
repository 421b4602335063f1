"""Gated activations. The first half of a row is the gate."""

import torch.nn.functional as F
from torch import Tensor

from wavecheck.contracts.extents import ROWS
from wavecheck.operators import Operator

_HALVES = "x[rows, 2 * n] -> y[rows, n]"


def _silu_and_mul(x: Tensor, n: int) -> Tensor:
    return F.silu(x[:, :n]) * x[:, n:]


def _gelu_and_mul(x: Tensor, n: int, approximate: str) -> Tensor:
    return F.gelu(x[:, :n], approximate=approximate) * x[:, n:]


def silu_and_mul() -> Operator:
    return Operator(
        "silu_and_mul", _HALVES, _silu_and_mul, dims=ROWS, batch="rows", takes_masks=False
    )


def gelu_and_mul() -> Operator:
    return Operator(
        "gelu_and_mul",
        _HALVES,
        _gelu_and_mul,
        dims=ROWS,
        attributes={"approximate": ["none", "tanh"]},
        batch="rows",
        takes_masks=False,
    )


CONTRACTS = silu_and_mul, gelu_and_mul
