"""Softmax and its kin. A logit of -inf is an everyday value here: its weight is 0."""

import math

import torch

from wavecheck.aten.arithmetic import ALL_BUT_BIAS, ONE_AXIS, REDUCED, SHAPE, SOME_AXES, WHOLE, row
from wavecheck.aten.table import FLOATS, GRAD_INPUT, HALVES, OUT, SAME, family
from wavecheck.plain import Plain
from wavecheck.rounded import Axes, Rounded
from wavecheck.signature import Dim


def _shifted(x: Rounded, dim: Axes) -> tuple[torch.Tensor, Rounded]:
    """The peak, and the exponentials below it."""
    peak = x.value.amax(dim, keepdim=True).nan_to_num(neginf=0)
    return peak, (x - peak).exp().where(x.value != -math.inf, 0)


def softmax(x: Rounded, dim: Axes = -1) -> Rounded:
    """A kernel may park the exponentials in its result until it has their sum."""
    _, weights = _shifted(x, dim)
    return weights.stored() / weights.sum(dim)


def safe_softmax(x: Rounded, dim: Axes = -1) -> Rounded:
    return softmax(x, dim).where((x.value != -math.inf).sum(dim, keepdim=True) > 0, 0)


def logsumexp(x: Rounded, dim: Axes) -> Rounded:
    peak, weights = _shifted(x, dim)
    return weights.sum(dim).through(torch.log) + peak


def _log_softmax(x: Rounded, dim: Axes = -1) -> Rounded:
    peak, weights = _shifted(x, dim)
    return x - peak - weights.sum(dim).through(torch.log)


def _masked(x: Rounded, mask: torch.Tensor, dim: int) -> Rounded:
    y = softmax(x.stepwise().where(~mask, -math.inf), dim)
    return y.widened(0 * x.error.sum(dim, keepdim=True))


def _backward(grad: Rounded, y: Rounded, dim: Axes = -1) -> Rounded:
    # On a GPU the product is a kernel of its own.
    product = (grad * y).stored()
    return product - y * product.sum(dim)


def _log_backward(grad: Rounded, y: Rounded, dim: Axes = -1) -> Rounded:
    return grad - y.exp() * grad.sum(dim)


def _hide_some(x: torch.Tensor) -> dict[str, torch.Tensor]:
    """Half of the small integers, and so whole short rows; hardly any normal value."""
    return {"x": x.masked_fill((x <= 0) & (x.frac() == 0), -math.inf)}


_SOFTMAX = softmax, lambda grad, x, dim=-1: _backward(grad, softmax(x, dim).stored(), dim)
_LOG = _log_softmax, lambda grad, x, dim=-1: _log_backward(grad, _log_softmax(x, dim).stored(), dim)
_SAFE = safe_softmax, lambda grad, x, dim: _backward(grad, safe_softmax(x, dim).stored(), dim)
_MASKED = _masked, lambda grad, x, mask, dim: _backward(grad, _masked(x, mask, dim).stored(), dim)
_LOGSUMEXP = (
    lambda x, dim: logsumexp(x.stepwise(), dim),
    lambda grad, x, dim: grad * (x - logsumexp(x.stepwise(), dim)).exp(),
)


def _sums_to_one(results: tuple[torch.Tensor], x: torch.Tensor) -> None:
    """Each weight is rounded once to its type, on top of an fp32 sum."""
    y, info = results[0], torch.finfo(results[0].dtype)
    allowed = info.eps + y.shape[-1] * (info.eps * info.tiny + 4 * torch.finfo(torch.float32).eps)
    off = (y.double().sum(-1) - 1).abs()[x.isfinite().all(-1)]
    assert (off <= allowed).all(), f"a row's weights sum to 1 +/- {off.max():.3g}"


_WIDER = "x[*s] -> y[*s]: fp32"
_BACKWARD = "grad[*s]: const, y[*s]: const -> dx[*s]"
_ROWS = "x[rows, n] -> y[rows, n]"

# fmt: off
OPERATORS = family(
    [
        row("softmax", SAME, "x, dim", _SOFTMAX, out=OUT),
        row("log_softmax", SAME, "x, dim", _LOG, out=OUT),
        row("_softmax", SAME, "x, dim, False", _SOFTMAX, out=OUT, prepare=_hide_some),
        row("_log_softmax", SAME, "x, dim, False", _LOG, out=OUT),
        row("softmax.to_fp32", _WIDER, "x, dim, torch.float32", _SOFTMAX, dtypes=HALVES,
            reference=Plain("aten.softmax(x, dim)")),
        row("log_softmax.to_fp32", _WIDER, "x, dim, torch.float32", _LOG, dtypes=HALVES,
            reference=Plain("aten.log_softmax(x, dim)")),
        row("_safe_softmax", SAME, "x, dim", _SAFE, prepare=_hide_some),
        row("_masked_softmax", "x[*s], mask[*s]: bool -> y[*s]", "x, mask, dim % x.dim(), 2",
            _MASKED, properties=ALL_BUT_BIAS),
        row("_softmax_backward_data", _BACKWARD, "grad, y, dim, y.dtype", [_backward],
            out=GRAD_INPUT, prepare=lambda y, dim: {"y": y.double().softmax(dim)}),
        row("_log_softmax_backward_data", _BACKWARD, "grad, y, dim, y.dtype", [_log_backward],
            out="out=out_dx", prepare=lambda y, dim: {"y": y.double().log_softmax(dim)}),
    ],
    dims=SHAPE, attributes=ONE_AXIS, dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("softmax.rows", _ROWS, "x, -1", _SOFTMAX, law=_sums_to_one),
        row("log_softmax.rows", _ROWS, "x, -1", _LOG),
    ],
    dims={"n": Dim(least=1)}, dtypes=FLOATS, batch="rows", by_items=True,
) + family(
    [row("logsumexp", f"x{WHOLE} -> y{REDUCED}", "x, dim, True", _LOGSUMEXP, out=OUT)],
    attributes=SOME_AXES, dtypes=FLOATS, channels_last=True,
)
# fmt: on
