"""Scans along one axis, in any order of combining."""

import math

import torch

from wavecheck.aten.arithmetic import ONE_AXIS, SHAPE, exact, row
from wavecheck.aten.moving import gathered
from wavecheck.aten.table import FLOATS, HALVES, OUT, SAME, Row, family, with_out
from wavecheck.plain import Plain
from wavecheck.rounded import Change, Rounded
from wavecheck.signature import Dim

_FREE_FACTORS = 8
"""So many normal values multiply to something that fp16 can hold."""
_WHOLE_IN_BF16 = 256
_LOG_OF_NOTHING = -1e4


def near_one(x: torch.Tensor, dim: int | None = None) -> dict[str, torch.Tensor]:
    """Takes a root of the factors, so that a long product stays in range."""
    count = x.numel() if dim is None else x.shape[dim]
    return {"x": x.sign() * x.double().abs() ** (_FREE_FACTORS / max(count, _FREE_FACTORS))}


def _ranks(x: torch.Tensor, dim: int) -> dict[str, torch.Tensor]:
    """No ties: which of two equal elements a scan names is not specified."""
    return {"x": x.argsort(dim=dim, stable=True).argsort(dim=dim) - x.shape[dim] // 2}


def product(x: Rounded, multiply: Change, count: int) -> Rounded:
    """Unconstrained if the factors, in some order, leave the range of the arithmetic."""
    size, info = x.value.abs() + x.error, torch.finfo(x.arithmetic)
    most, least = multiply(size.clamp(min=1)), multiply(size.where(size != 0, 1).clamp(max=1))
    value = multiply(x.value)
    error = torch.zeros_like(value).where((most < info.max) & (least > info.tiny), math.nan)
    return x.like(value, error).rounded(count)


def _cumprod(x: Rounded, dim: int) -> Rounded:
    return product(x, lambda t: t.cumprod(dim), x.count(dim))


def _flipped(x: Rounded, dim: int) -> Rounded:
    return x.moved(lambda t: t.flip(dim))


def others_product(x: Rounded, dim: int) -> Rounded:
    """For each element, the product of the rest of its row, from two stored scans."""

    def before(x: Rounded) -> Rounded:
        is_later = torch.ones_like(x.value).cumsum(dim) > 1
        return _cumprod(x.moved(lambda t: t.roll(1, dim)).where(is_later, 1).stepwise(), dim)

    return before(x) * _flipped(before(_flipped(x, dim)), dim)


def _cumsum(x: Rounded, dim: int) -> Rounded:
    # Element i has i + 1 terms, so all but that share of the row's roundings are taken back.
    whole = x.total(lambda t: t.cumsum(dim), x.count(dim))
    least = x.total(lambda t: t.cumsum(dim), 1)
    share = torch.ones_like(x.value).cumsum(dim) / x.count(dim)
    return x.like(whole.value, least.error + share * (whole.error - least.error))


def _from_end(grad: Rounded, dim: int) -> Rounded:
    return _flipped(_cumsum(_flipped(grad, dim), dim), dim)


def _cumprod_backward(grad: Rounded, x: Rounded, dim: int) -> Rounded:
    """Before the first zero, a sum of results over x. At it, the same with 1 in its place."""
    zeros, nonzero = (x.value == 0).cumsum(dim), x.where(x.value != 0, 1).stepwise()
    terms = grad * _cumprod(nonzero, dim)
    before = _from_end(terms * (zeros == 0), dim) / nonzero
    # That one is made of two stored scans, either of which may leave the storage type's range.
    lead = _cumprod(nonzero.where(zeros == 0, 1), dim)
    rest = grad * _cumprod(nonzero.where(zeros > 0, 1), dim) * (zeros == 1)
    return before + _from_end(rest, dim) * lead * ((zeros == 1) & (x.value == 0))


def _logcumsumexp(x: Rounded, dim: int) -> Rounded:
    """A partial result p errs by a few roundoffs of |p| + 1, and counts for exp(p - y) of y."""
    y = x.through(lambda t: t.logcumsumexp(dim))
    return y.widened(4 * torch.ones_like(y.value).cumsum(dim) * (y.value.abs() + 2))


def _logcumsumexp_backward(grad: Rounded, x: Rounded, dim: int) -> Rounded:
    """PyTorch scans the logarithms of the positive and of the negative gradients."""
    y = _logcumsumexp(x, dim).stored()

    def part(grad: Rounded) -> Rounded:
        logs = grad.stepwise().through(torch.log).where(~(grad.value <= 0), _LOG_OF_NOTHING)
        return (_flipped(_logcumsumexp(_flipped(logs - y, dim), dim), dim) + x).exp()

    return part(grad) - part(-grad)


def _running_extreme(name: str) -> Row:
    """It copies elements, so its gradient is that of a gather."""
    return with_out(
        name,
        "x[*s]: distinct -> y[*s], index[*s]: int64",
        f"aten.{name}(x, dim)",
        "values=out_y, indices=out_index",
        dims={"s": Dim(most=2 * _WHOLE_IN_BF16, entries=(1, 5))},
        prepare=_ranks,
        bound=gathered,
    )


# fmt: off
OPERATORS = family(
    [
        row("cumsum", SAME, "x, dim", [_cumsum, _from_end], in_place=True, out=OUT, linear=True),
        row("cumsum.to_fp32", "x[*s]: const -> y[*s]: fp32", "x, dim, dtype=torch.float32",
            [_cumsum], dtypes=HALVES, reference=Plain("aten.cumsum(x, dim)")),
        row("cumsum.integers", f"{SAME}: int64", "x, dim", [exact], out=OUT,
            dtypes=["int32", "uint8", "bool"]),
        row("cumprod", SAME, "x, dim", [_cumprod, _cumprod_backward], in_place=True, out=OUT,
            prepare=near_one, tame=True),
        row("logcumsumexp", SAME, "x, dim", [_logcumsumexp, _logcumsumexp_backward], out=OUT,
            tame=True),
        _running_extreme("cummax"),
        _running_extreme("cummin"),
    ],
    dims=SHAPE, attributes=ONE_AXIS, dtypes=FLOATS, channels_last=True,
)
# fmt: on
