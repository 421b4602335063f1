"""Activations, and their backward operators. Thresholds are exact in every dtype."""

import math
from functools import partial
from typing import Any

import torch

from wavecheck.aten.arithmetic import row
from wavecheck.aten.table import AROUND, FLOATS, GRAD_INPUT, OUT, SAME, Row, family
from wavecheck.rounded import Formula, Operand, Rounded
from wavecheck.signature import Attribute, Dim

_SELU: dict[str, Any] = {"alpha": 1.6732632423543772, "scale": 1.0507009873554805}
_GELU_CUBIC = 0.044715
_ERF_ROUNDOFFS = 16
"""The CPU's vector erf is a fit whose error is absolute: 1.5e-7, and that of evaluating it."""


def _pieces(x: Rounded, condition: torch.Tensor, then: Operand, otherwise: Operand) -> Rounded:
    """Unconstrained wherever x is, since a NaN may take either branch."""
    return x.lift(then).where(condition, otherwise).widened(0 * x.error)


def _clamp(x: Rounded, low: float = 0, high: float = math.inf) -> Rounded:
    return x.through(lambda t: t.clamp(low, high), steps=0)


def _inside(grad: Rounded, x: Rounded, low: float = 0, high: float = math.inf) -> Rounded:
    return grad * _pieces(x, (low < x.value) & (x.value < high), 1, 0)


def _outside(grad: Rounded, x: Rounded, lambd: float) -> Rounded:
    return grad * _pieces(x, x.value.abs() > lambd, 1, 0)


def _leaky(grad: Rounded, x: Rounded, slope: Operand) -> Rounded:
    return grad * _pieces(x, x.value > 0, 1, slope)


def _elu(x: Rounded, alpha: float, scale: float = 1, rate: float = 1) -> Rounded:
    below = (_clamp(x, -math.inf, 0) * rate).through(torch.expm1) * alpha
    return _pieces(x, x.value > 0, x, below) * scale


def _elu_backward(
    grad: Rounded, x: Rounded, alpha: float, scale: float = 1, rate: float = 1, *, in_place: bool
) -> Rounded:
    """Kernels scale the gradient first, which may overflow where the slope is 0."""
    below = grad * rate * (alpha * scale) * (_clamp(x, -math.inf, 0) * rate).exp()
    if in_place:
        below = grad * rate * (_elu(x, alpha, scale, rate).stored() + alpha * scale)
    return _pieces(x, x.value > 0, grad * scale, below)


def _celu_backward(grad: Rounded, x: Rounded, alpha: float, *, in_place: bool) -> Rounded:
    return _elu_backward(grad, x, alpha, 1, 1 / alpha, in_place=in_place)


def _sigmoid(x: Rounded) -> Rounded:
    return x.widened(2 * x.value.abs()).through(torch.sigmoid)


def _sigmoid_backward(grad: Rounded, y: Rounded) -> Rounded:
    return grad * (1 - y.stepwise()) * y


def _tanh_backward(grad: Rounded, y: Rounded) -> Rounded:
    return grad * (1 - y.stepwise() * y)


def _gelu_parts(x: Rounded, approximate: str) -> tuple[Rounded, Rounded]:
    """The gate, and its slope."""
    if approximate == "none":
        erf = (x * math.sqrt(0.5)).through(torch.erf).widened(_ERF_ROUNDOFFS)
        return (erf + 1) * 0.5, (x * x * -0.5).exp() * (2 * math.pi) ** -0.5
    factor = math.sqrt(2 / math.pi)
    tanh = ((x + x * x * x * _GELU_CUBIC) * factor).through(torch.tanh)
    return (tanh + 1) * 0.5, (1 - tanh * tanh) * (x * x * (3 * _GELU_CUBIC) + 1) * (factor / 2)


def _gelu(x: Rounded, approximate: str) -> Rounded:
    return x * 2 * _gelu_parts(x, approximate)[0] * 0.5  # Some kernels halve last.


def _gelu_backward(grad: Rounded, x: Rounded, approximate: str) -> Rounded:
    gate, slope = _gelu_parts(x, approximate)
    return grad * (gate + x * slope)


def _silu_backward(grad: Rounded, x: Rounded) -> Rounded:
    gate = _sigmoid(x)
    return grad * gate * (x * (1 - gate) + 1)


def _softplus(x: Rounded, beta: float = 1, limit: float = math.inf) -> Rounded:
    return _pieces(x, x.value * beta > limit, x, (x * beta).exp().through(torch.log1p) / beta)


def _softplus_backward(grad: Rounded, x: Rounded, beta: float, limit: float) -> Rounded:
    power = (x * beta).exp()
    return _pieces(x, x.value * beta > limit, grad, grad * power / (power + 1))


def _log_sigmoid_backward(grad: Rounded, x: Rounded) -> Rounded:
    saved = (-abs(x)).exp().stored()
    return grad * _pieces(x, x.value < 0, 1 - saved / (saved + 1), saved / (saved + 1))


def _mish_backward(grad: Rounded, x: Rounded) -> Rounded:
    gate = _softplus(x).through(torch.tanh)
    return grad * (gate + x * _sigmoid(x) * (1 - gate * gate))


def _hardswish_backward(grad: Rounded, x: Rounded) -> Rounded:
    return grad * _pieces(x, x.value.abs() < 3, x / 3 + 0.5, x.value > 0)


def _glu(x: Rounded, dim: int) -> Rounded:
    first, second = _halves(x, dim)
    return first * _sigmoid(second)


def _glu_backward(grad: Rounded, x: Rounded, dim: int) -> Rounded:
    first, second = _halves(x, dim)
    gate = _sigmoid(second).stored()  # The CPU makes it with a kernel of its own.
    left = grad * gate
    right = (_sigmoid_backward(first, gate) * grad).either(_sigmoid_backward(grad, gate) * first)
    return x.like(
        torch.cat([left.value, right.value], dim), torch.cat([left.error, right.error], dim)
    )


def _halves(x: Rounded, dim: int) -> tuple[Rounded, Rounded]:
    return x.moved(lambda t: t.chunk(2, dim)[0]), x.moved(lambda t: t.chunk(2, dim)[1])


def _prelu_backward(grad: Rounded, x: Rounded, w: Rounded) -> tuple[Rounded, Rounded]:
    grad, x = (t.reshape(*x.value.shape[:2], -1) for t in (grad, x))
    terms = (grad * _clamp(x, -math.inf, 0)).stored()
    return _leaky(grad, x, w.reshape(-1, 1)), terms.sum((0, 2))


_OF_INPUT = "grad[*s]: const, x[*s]: const -> dx[*s]"
_OF_RESULT = "grad[*s]: const, y[*s]: const -> dx[*s]"


def _forward(name: str, arguments: str, *formulas: Formula, **fields: Any) -> Row:
    fields = {"in_place": True, "out": OUT, **fields}
    return row(name, SAME, arguments, formulas, **fields)


def _backward(name: str, arguments: str, formula: Formula, **fields: Any) -> Row:
    signature = _OF_RESULT if arguments == "grad, y" else _OF_INPUT
    fields.setdefault("out", GRAD_INPUT)
    return row(f"{name}_backward", signature, arguments, [formula], **fields)


_RANGE = {"low": [-1, 0, -0.25], "high": [1, 6, 0.5]}
_THRESHOLD = {"low": [0, 1, -0.5]}
_SLOPE = {"slope": [0.01, 0.2, 0, 3]}
_ALPHA = {"alpha": [1, 0.3, 2]}
_ELU = _ALPHA | {"scale": [1, 1.7], "rate": [1, 0.6]}
_GELU = {"approximate": ["none", "tanh"]}
_SOFTPLUS = {"beta": [1, 2, 0.5], "limit": [20, 1]}
_SHRINK = {"lambd": [0.5, 0, 2]}
_AXIS = {"dim": Attribute(kind="formula", of="len(a)")}

# fmt: off
OPERATORS = family(
    [
        _forward("relu", "x", _clamp, _inside),
        _forward("relu6", "x", lambda x: _clamp(x, 0, 6), lambda grad, x: _inside(grad, x, 0, 6),
                 out=""),
        _forward("hardtanh", "x, low, high", _clamp, _inside, attributes=_RANGE),
        _forward("threshold", "x, low, -2", lambda x, low: _pieces(x, x.value > low, x, -2),
                 _inside, attributes=_THRESHOLD),
        _forward("leaky_relu", "x, slope", lambda x, slope: _leaky(x, x, slope), _leaky,
                 attributes=_SLOPE),
        _forward("elu", "x, alpha, scale, rate", _elu, _elu_backward, attributes=_ELU),
        _forward("selu", "x", partial(_elu, **_SELU), partial(_elu_backward, **_SELU), out=""),
        _forward("celu", "x, alpha", lambda x, alpha: _elu(x, alpha, 1, 1 / alpha), _celu_backward,
                 attributes=_ALPHA, out=""),
        _forward("gelu", "x, approximate=approximate", _gelu, _gelu_backward, attributes=_GELU),
        _forward("silu", "x", lambda x: x * _sigmoid(x), _silu_backward),
        _forward("mish", "x", lambda x: x * _softplus(x).through(torch.tanh), _mish_backward),
        _forward("sigmoid", "x", _sigmoid,
                 lambda grad, x: _sigmoid_backward(grad, _sigmoid(x).stored())),
        _forward("tanh", "x", lambda x: x.through(torch.tanh),
                 lambda grad, x: _tanh_backward(grad, x.through(torch.tanh).stored())),
        _forward("softplus", "x, beta, limit", _softplus, _softplus_backward, attributes=_SOFTPLUS,
                 in_place=False),
        _forward("log_sigmoid", "x", lambda x: _clamp(x, -math.inf, 0) - _softplus(-abs(x)),
                 _log_sigmoid_backward, in_place=False),
        _forward("hardsigmoid", "x", lambda x: _clamp(x + 3, 0, 6) / 6,
                 lambda grad, x: _inside(grad, x, -3, 3) / 6),
        _forward("hardswish", "x", lambda x: x * _clamp(x + 3, 0, 6) / 6, _hardswish_backward),
        _forward("hardshrink", "x, lambd", lambda x, lambd: _outside(x, x, lambd), _outside,
                 attributes=_SHRINK, in_place=False),
        _forward("softshrink", "x, lambd", lambda x, lambd: x - _clamp(x, -lambd, lambd), _outside,
                 attributes=_SHRINK, in_place=False),

        _backward("threshold", "grad, x, low", _inside, attributes=_THRESHOLD),
        _backward("hardtanh", "grad, x, low, high", _inside, attributes=_RANGE),
        _backward("leaky_relu", "grad, x, slope, False", _leaky, attributes=_SLOPE),
        _backward("elu", "grad, alpha, scale, rate, False, x", _elu_backward, attributes=_ELU),
        _backward("gelu", "grad, x, approximate=approximate", _gelu_backward, attributes=_GELU),
        _backward("silu", "grad, x", _silu_backward),
        _backward("mish", "grad, x", _mish_backward, out=""),
        _backward("sigmoid", "grad, y", _sigmoid_backward, prepare=lambda y: {"y": y.sigmoid()}),
        _backward("tanh", "grad, y", _tanh_backward, prepare=lambda y: {"y": y.tanh()}),
        _backward("softplus", "grad, x, beta, limit", _softplus_backward, attributes=_SOFTPLUS),
        _backward("hardsigmoid", "grad, x", lambda grad, x: _inside(grad, x, -3, 3) / 6),
        _backward("hardswish", "grad, x", _hardswish_backward, out=""),
        _backward("hardshrink", "grad, x, lambd", _outside, attributes=_SHRINK),
        _backward("softshrink", "grad, x, lambd", _outside, attributes=_SHRINK),
    ],
    dims={"s": Dim(entries=(0, 5))}, dtypes=FLOATS, channels_last=True,
) + family(
    [
        row("glu", "x[*a, 2 * n, *b] -> y[*a, n, *b]", "x, dim", [_glu, _glu_backward], out=OUT),
        row("glu_backward", "grad[*a, n, *b]: const, x[*a, 2 * n, *b]: const -> dx[*a, 2 * n, *b]",
            "grad, x, dim", [_glu_backward], out=GRAD_INPUT),
    ],
    dims=AROUND, attributes=_AXIS, dtypes=FLOATS,
    channels_last=True,
) + family(
    [
        row("prelu", "x[n, c, *s], w[c] -> y[n, c, *s]", "x, w",
            [lambda x, w: _prelu_backward(x, x, w)[0], _prelu_backward]),
    ],
    dims={"c": Dim(least=1)}, dtypes=FLOATS, channels_last=True, batch="n",
)
# fmt: on
