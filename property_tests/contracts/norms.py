"""RMS norm, its fused add, and layer norm. Each is over the last axis."""

from torch import Tensor

from wavecheck.contracts.extents import ROWS
from wavecheck.errors import UsageError
from wavecheck.operators import Operator

_EPS = {"eps": [1e-5, 1e-6, 1e-2]}
"""The last is large enough to show where it is added."""


def _rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return x * (x.square().mean(-1, keepdim=True) + eps).rsqrt() * weight


def _add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = x + residual
    return _rms_norm(total, weight, eps), total


def _layer_norm(x: Tensor, weight: Tensor, bias: Tensor | None, eps: float) -> Tensor:
    y = _rms_norm(x - x.mean(-1, keepdim=True), weight, eps)
    return y if bias is None else y + bias


def rms_norm() -> Operator:
    return Operator(
        "rms_norm",
        "x[rows, n], weight[n] -> y[rows, n]",
        _rms_norm,
        dims=ROWS,
        attributes=_EPS,
        batch="rows",
        takes_masks=False,
    )


def fused_add_rms_norm(in_place: bool = False) -> Operator:
    if not isinstance(in_place, bool):
        raise UsageError(f"in_place is True or False, and not {in_place!r}")
    return Operator(
        "fused_add_rms_norm",
        "x[rows, n], residual[rows, n], weight[n] -> "
        + ("x, residual" if in_place else "y[rows, n], total[rows, n]"),
        _add_rms_norm,
        dims=ROWS,
        attributes=_EPS,
        batch="rows",
        takes_masks=False,
    )


def layer_norm() -> Operator:
    return Operator(
        "layer_norm",
        "x[rows, n], weight[n], bias[n]: optional -> y[rows, n]",
        _layer_norm,
        dims=ROWS,
        attributes=_EPS,
        batch="rows",
        takes_masks=False,
    )


CONTRACTS = rms_norm, fused_add_rms_norm, layer_norm
