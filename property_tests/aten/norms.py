"""Layer, RMS, group, instance and batch norm, and vector norms."""

import math
from typing import Any

import torch

from wavecheck.aten.arithmetic import ALL_BUT_BIAS, FILLED, REDUCED, SOME_AXES, WHOLE, row
from wavecheck.aten.normalising import BATCH, GROUP, INSTANCE, LAYER, Results, inverse_root
from wavecheck.aten.reductions import largest, off_centre, shared_by_largest
from wavecheck.aten.table import FLOATS, HALVES, OUT, family
from wavecheck.plain import Plain
from wavecheck.rounded import Axes, Rounded
from wavecheck.signature import Dim

_ROOT_STEPS = 32
"""The exponent 1 / p is rounded, which costs a roundoff for each unit of the logarithm."""


def _rms_parts(x: Rounded, w: Rounded, eps: float) -> tuple[Rounded, Rounded, Rounded]:
    x = x.reshape(-1, w.value.numel())
    return x, w.reshape(-1), inverse_root((x * x).mean(1), eps)


def _rms(x: Rounded, w: Rounded, eps: float, affine: str) -> Rounded:
    """Some releases apply the weight with a kernel of its own."""
    x, w, rstd = _rms_parts(x, w, eps)
    return (x * rstd).stored() * w if "w" in affine else x * rstd


def _rms_backward(grad: Rounded, x: Rounded, w: Rounded, eps: float, affine: str) -> Results:
    x, w, rstd = _rms_parts(x, w, eps)
    grad = grad.reshape(*x.value.shape)
    scaled = (grad * w).stored() if "w" in affine else grad.rounded()
    dx = (scaled - x * (scaled * x).mean(1) * rstd * rstd) * rstd
    return dx, (grad * (x * rstd).stored()).stored().sum(0) if "w" in affine else None


def _vector_norm(x: Rounded, order: str, dim: Axes) -> Rounded:
    p = float(order)
    if math.isinf(p):
        return largest(abs(x), dim) if p > 0 else -largest(-abs(x), dim)
    total = abs(x).through(lambda t: t**p).sum(dim)
    return total.through(lambda t: t.clamp(min=0) ** (1 / p), _ROOT_STEPS)


def _vector_norm_backward(grad: Rounded, x: Rounded, order: str, dim: Axes) -> Rounded:
    p = float(order)
    if math.isinf(p):
        return shared_by_largest(grad, abs(x) if p > 0 else -abs(x), dim) * x.value.sign()
    size, norm = abs(x).stepwise(), _vector_norm(x, order, dim).stored().stepwise()
    top, bottom = (t.through(lambda t: t.clamp(min=0) ** (p - 1)) for t in (size, norm))
    return (top * (grad / bottom)).either(top / bottom * grad) * x.value.sign()


def _positive_var(x: torch.Tensor, var: torch.Tensor, offset: int = 0) -> dict[str, torch.Tensor]:
    return off_centre(x, offset) | {"var": var.abs()}


_AFFINE = 'w if "w" in affine else None, b if "b" in affine else None'
_EPS = {"eps": [1e-5, 0.1]}
_OPTIONS = _EPS | {"affine": ["wb", "wb", "w", "b", "none"], "offset": [0, 0, 0, 512]}
_MOMENTUM = {"momentum": [0.1, 1, 0.5]}
_FILLED_LIST = Dim(least=1, entries=(0, 3))
_LAYERS = {"a": Dim(entries=(0, 1)), "s": Dim(least=1, entries=(1, 2))}
_GROUPS = {"groups": Dim(least=1), "width": Dim(least=1), "s": _FILLED_LIST}
_CHANNELS = {"n": Dim(least=2), "c": Dim(least=1), "s": _FILLED_LIST}

_X, _GROUPED, _ROWS = "[n, c, *s]", "[n, groups * width, *s]", "[n, *a, *s]"
_RUNNING = f"x{_X}, w[c]: P, b[c]: P, mean[c]: P const, var[c]: P const -> y{_X}"
_SAME_TYPE = _RUNNING.replace(": P,", ",").replace(": P", ":")
_MIXED: dict[str, Any] = {"dtypes": HALVES, "types": {"P": ["fp32"]}}
_BATCH_ARGUMENTS = f"x, {_AFFINE}, mean, var"
_TRAINING = BATCH.training, BATCH.backward
_EVALUATING = BATCH.evaluating, BATCH.evaluating_backward
_ALWAYS_WEIGHTED = (
    'aten.group_norm(x, groups, w if "w" in affine else torch.ones_like(w), '
    'b if "b" in affine else None, eps)'
)
"""Some releases raise on the gradient of a bias without a weight, and the oracle must not."""
_ALL_THREE = "[True, True, True]"


def _direct(x: str, weight: str, saved: str, second: str = "rstd") -> str:
    """The signature of a backward operator."""
    return (
        f"x{x}: const, grad{x}: const, w{weight}: const, mean{saved}: const distinct, "
        f"{second}{saved}: const distinct -> dx{x}, dw{weight}, db{weight}"
    )


def _as_saved(*names: str) -> str:
    """A GPU saves the statistics of half types in fp32."""
    return ", ".join(f"{n}.float() if x.is_cuda and x.itemsize == 2 else {n}" for n in names)


# fmt: off
OPERATORS = family(
    [
        row("layer_norm", f"x{_ROWS}, w[*s], b[*s] -> y{_ROWS}", f"x, s, {_AFFINE}, eps",
            [LAYER.forward, LAYER.backward], tame=True, dims=_LAYERS, batch="n", by_items=True,
            properties=ALL_BUT_BIAS),
        row("rms_norm", f"x{_ROWS}, w[*s] -> y{_ROWS}", 'x, s, w if "w" in affine else None, eps',
            [_rms, _rms_backward], tame=True, dims=_LAYERS, batch="n", by_items=True),
        row("group_norm", f"x{_GROUPED}, w[groups * width], b[groups * width] -> y{_GROUPED}",
            f"x, groups, {_AFFINE}, eps", [GROUP.forward, GROUP.backward], tame=True,
            dims=_GROUPS, batch="n", by_items=True,
            reference=Plain(_ALWAYS_WEIGHTED), properties=ALL_BUT_BIAS),
        row("instance_norm", "x[n, c, *s, m], w[c], b[c] -> y[n, c, *s, m]",
            f"x, {_AFFINE}, None, None, True, 0.1, eps, True",
            [INSTANCE.forward, INSTANCE.backward], tame=True, batch="n",
            dims={"n": Dim(least=1), "c": Dim(least=1), "s": Dim(least=1, entries=(0, 2)),
             "m": Dim(least=2)}),
    ],
    attributes=_OPTIONS, prepare=off_centre, dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("batch_norm", f"{_SAME_TYPE}, mean, var",
            f"{_BATCH_ARGUMENTS}, True, momentum, eps, True",
            _TRAINING, tame=True, attributes=_MOMENTUM, also="mean, var"),
        row("batch_norm.mixed", f"{_RUNNING}, mean, var",
            f"{_BATCH_ARGUMENTS}, True, momentum, eps, True",
            _TRAINING, tame=True, attributes=_MOMENTUM, also="mean, var",
            **_MIXED),
        row("batch_norm.eval", _SAME_TYPE, f"{_BATCH_ARGUMENTS}, False, 0.1, eps, True",
            _EVALUATING, tame=True, batch="n"),
        row("batch_norm.eval_mixed", _RUNNING, f"{_BATCH_ARGUMENTS}, False, 0.1, eps, True",
            _EVALUATING, tame=True, batch="n", **_MIXED),
    ],
    dims=_CHANNELS, attributes=_OPTIONS, prepare=_positive_var, dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("native_layer_norm_backward", _direct("[n, m, d]", "[d]", "[n, m, 1]"),
            f"grad, x, [d], {_as_saved('mean', 'rstd')}, w, w, {_ALL_THREE}", [LAYER.from_saved],
            tame=True, dims={"d": Dim(least=1)}, prepare=LAYER.saved, batch="n"),
        row("native_group_norm_backward", _direct(_GROUPED, "[groups * width]", "[n, groups]"),
            f"grad, x, mean, rstd, w, n, groups * width, x[0, 0].numel(), groups, {_ALL_THREE}",
            [GROUP.from_saved], tame=True, dims=_GROUPS | {"n": Dim(least=1)},
            prepare=GROUP.saved, batch="n"),
        row("native_batch_norm_backward", _direct(_X, "[c]", "[c]"),
            f"grad, x, w, None, None, {_as_saved('mean', 'rstd')}, True, 1e-5, {_ALL_THREE}",
            [BATCH.from_saved], tame=True, dims=_CHANNELS, prepare=BATCH.saved),
    ],
    dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("linalg_vector_norm", f"x{WHOLE} -> y{REDUCED}", "x, float(order), dim, True",
            [_vector_norm, _vector_norm_backward], out=OUT, tame=True),
    ],
    dims=FILLED, attributes=SOME_AXES | {"order": ["2", "1", "inf", "-inf", "3", "1.5"]},
    dtypes=FLOATS, channels_last=True,
)
# fmt: on
