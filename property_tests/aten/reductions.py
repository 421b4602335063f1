"""Reductions over one axis, several and all. Of equal extremes, PyTorch promises the first."""

import math
from collections.abc import Callable
from typing import Any

import torch

from wavecheck.aten.arithmetic import FILLED, REDUCED, SOME_AXES, WHOLE, exact, row
from wavecheck.aten.scans import near_one, others_product, product
from wavecheck.aten.table import AROUND, FLOATS, HALVES, OUT, family
from wavecheck.plain import Plain
from wavecheck.rounded import Axes, Formula, Rounded
from wavecheck.signature import Attribute, Dim


def variance(x: Rounded, dim: Axes, correction: float = 0) -> Rounded:
    """Two passes, with each deviation as far off as the mean. Welford's updates err no more."""
    deviation = x - x.mean(dim)
    return (deviation * deviation).sum(dim) / max(x.count(dim) - correction, 0)


def _std(x: Rounded, dim: Axes, correction: float) -> Rounded:
    return variance(x, dim, correction).sqrt()


def _var_backward(grad: Rounded, x: Rounded, dim: Axes, correction: float) -> Rounded:
    x = x.stepwise()
    return grad.stepwise() * 2 / max(x.count(dim) - correction, 0) * (x - x.mean(dim))


def _std_backward(grad: Rounded, x: Rounded, dim: Axes, correction: float) -> Rounded:
    return _var_backward(
        grad / (_std(x, dim, correction).stored().stepwise() * 2), x, dim, correction
    )


def _with_mean(forward: Formula, backward: Formula) -> tuple[Formula, Formula]:
    return (
        lambda x, dim, correction: (forward(x, dim, correction), x.mean(dim)),
        lambda grad, grad_mean, x, dim, correction: (
            backward(grad, x, dim, correction) + grad_mean.stepwise() / x.count(dim)
        ),
    )


def largest(x: Rounded, dim: Axes) -> Rounded:
    return x.through(lambda t: t.amax(dim, keepdim=True), steps=0)


def shared_by_largest(grad: Rounded, x: Rounded, dim: Axes) -> Rounded:
    peak = largest(x, dim)
    is_peak = x.value == peak.value
    count = x.lift(is_peak.sum(dim, keepdim=True)).stored()
    return (grad.stepwise() / count * is_peak).widened(0 * peak.error)


def _to_first(pick: Callable[..., torch.Tensor]) -> Formula:
    def backward(grad: Rounded, x: Rounded, dim: int) -> Rounded:
        index = pick(x.value, dim, keepdim=True)
        return grad.moved(lambda t: torch.zeros_like(x.value).scatter(dim, index, t.unsqueeze(dim)))

    return backward


def _numbers(x: Rounded) -> Rounded:
    return x.where(~x.value.isnan(), 0)


def _per_number(total: Rounded, x: Rounded, dim: Axes) -> Rounded:
    return total.stepwise() / x.lift((~x.value.isnan()).sum(dim, keepdim=True)).stored()


def _prod(x: Rounded, dim: int) -> Rounded:
    return product(x, lambda t: t.prod(dim, keepdim=True), x.count(dim))


def _prod_backward(grad: Rounded, x: Rounded, dim: int) -> Rounded:
    """The saved result over x or, if there is a zero anywhere, the products on both sides."""
    quotient = _prod(x, dim).stored().stepwise() / x.where(x.value != 0, 1)
    return grad.moved(lambda t: t.unsqueeze(dim)) * others_product(x, dim).either(quotient)


def _of_all(forward: Formula, backward: Formula, **fixed: Any) -> tuple[Formula, Formula]:
    return (
        lambda x: forward(x=x.reshape(-1), dim=0, **fixed),
        lambda grad, x: backward(grad=grad, x=x.reshape(-1), dim=0, **fixed),
    )


_SUM = lambda x, dim: x.sum(dim), lambda grad, **_: grad
_MEAN = lambda x, dim: x.mean(dim), lambda grad, x, dim: grad / x.count(dim)
_NANSUM = lambda x, dim: _numbers(x).sum(dim), lambda grad, x: grad * ~x.value.isnan()
_NANMEAN = (
    lambda x, dim: _per_number(_numbers(x).sum(dim).stored(), x, dim),
    lambda grad, x, dim: _per_number(grad, x, dim) * ~x.value.isnan(),
)
_AMAX = largest, shared_by_largest
_AMIN = lambda x, dim: -largest(-x, dim), lambda grad, x, dim: shared_by_largest(grad, -x, dim)
_VAR = variance, _var_backward
_STD = _std, _std_backward
_PROD = _prod, _prod_backward

_SOME = f"x{WHOLE} -> y{REDUCED}"
_ONE = "x[*a, n, *b] -> y[*a, *b]"
_WITH_INDEX = f"{_ONE}, index[*a, *b]: int64"
_ALL = "x[*s] -> y[]"
_SPREAD = "x, dim, correction=correction, keepdim=True"
_CORRECTED = {"correction": [1, 0, 0.5], "offset": [0, 0, 0, 512]}
_FILLED_ROW = {"n": Dim(least=1)}


def off_centre(x: torch.Tensor, offset: int) -> dict[str, torch.Tensor]:
    """A mean far above the spread tells a sound variance from a difference of squares."""
    return {"x": x + offset}


_SPREADS: dict[str, Any] = {"attributes": _CORRECTED, "prepare": off_centre, "tame": True}

# fmt: off
OPERATORS = family(
    [
        row("sum", _SOME, "x, dim, True", _SUM, out=OUT, linear=True),
        row("sum.to_fp32", f"{_SOME}: fp32", "x, dim, True, dtype=torch.float32", _SUM, out=OUT,
            dtypes=HALVES, reference=Plain("aten.sum(x, dim, True)")),
        row("sum.integers", f"{_SOME}: int64", "x, dim, True", [exact],
            dtypes=["int32", "uint8", "bool"]),
        row("mean", _SOME, "x, dim, True", _MEAN, out=OUT, linear=True),
        row("nansum", _SOME, "x, dim, True", _NANSUM, out=OUT),
        row("nanmean", _SOME, "x, dim, True", _NANMEAN, out=OUT),
        row("amax", _SOME, "x, dim, True", _AMAX, out=OUT, dims=FILLED),
        row("amin", _SOME, "x, dim, True", _AMIN, out=OUT, dims=FILLED),
        row("var", _SOME, _SPREAD, _VAR, out=OUT, **_SPREADS),
        row("std", _SOME, _SPREAD, _STD, out=OUT, **_SPREADS),
        row("var_mean", f"{_SOME}, mean{REDUCED}", _SPREAD, _with_mean(*_VAR), **_SPREADS),
        row("std_mean", f"{_SOME}, mean{REDUCED}", _SPREAD, _with_mean(*_STD), **_SPREADS),
    ],
    attributes=SOME_AXES, dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("prod", _ONE, "x, dim", _PROD, out=OUT, prepare=near_one, tame=True),
        row("max", _WITH_INDEX, "x, dim", [largest, _to_first(torch.argmax)],
            out="max=out_y, max_values=out_index", dims=_FILLED_ROW),
        row("min", _WITH_INDEX, "x, dim", [_AMIN[0], _to_first(torch.argmin)],
            out="min=out_y, min_indices=out_index", dims=_FILLED_ROW),
        row("aminmax", "x[*a, n, *b]: const -> low[*a, *b], high[*a, *b]", "x, dim=dim",
            [lambda x, dim: (-largest(-x, dim), largest(x, dim))],
            out="min=out_low, max=out_high", dims=_FILLED_ROW),
        row("argmax", f"{_ONE}: int64", "x, dim", [exact], out=OUT, dims=_FILLED_ROW),
        row("argmin", f"{_ONE}: int64", "x, dim", [exact], out=OUT, dims=_FILLED_ROW),
        row("count_nonzero", f"{_ONE}: int64", "x, dim", [exact]),
        row("any", f"{_ONE}: bool", "x, dim", [exact], out=OUT,
            prepare=lambda x, n: {"x": x * (x > math.log1p(n) / 2)}),
        row("all", f"{_ONE}: bool", "x, dim", [exact], out=OUT,
            prepare=lambda x, n: {"x": x * (x < math.log1p(n) / 2)}),
    ],
    dims=AROUND,
    attributes={"dim": Attribute(kind="formula", of="len(a)")},
    dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("sum.all", _ALL, "x", _of_all(*_SUM), linear=True),
        row("mean.all", _ALL, "x", _of_all(*_MEAN), linear=True),
        row("prod.all", _ALL, "x", _of_all(*_PROD), prepare=near_one, tame=True),
        row("var.all", _ALL, "x", _of_all(*_VAR, correction=1), tame=True),
        row("max.all", _ALL, "x", _of_all(*_AMAX), dims={"s": Dim(least=1, entries=(0, 5))}),
        row("argmax.all", f"{_ALL}: int64", "x", [exact], dims={"s": Dim(least=1, entries=(0, 5))}),
    ],
    dims={"s": Dim(entries=(0, 5))}, dtypes=FLOATS, channels_last=True,
)
# fmt: on
