"""A target of five operators that are declared as users would, and the bare calls of them."""

import time
from collections.abc import Callable

import torch
import torch.nn.functional as F

import wavecheck

Function = Callable[..., torch.Tensor]

_ROWS, _COLUMNS = 64, 128
"""Of the bare calls. That is about the average size of a quick case."""
_ROUNDS = 500
_bare: list[tuple[Function, Function, list[tuple[int, ...]]]] = []


def _declared(name: str, signature: str, reference: Function, *more: tuple[int, ...]) -> Function:
    """Its kernel works in fp32. `more` has the shapes of a bare call's tensors after the first."""

    def kernel(*tensors: torch.Tensor) -> torch.Tensor:
        # The product makes it dense: PyTorch's own fail on strides of gigabytes.
        return (reference(*(tensor.float() * 1 for tensor in tensors)) * 1).to(tensors[0].dtype)

    _bare.append((kernel, reference, [(_ROWS, _COLUMNS), *more]))
    dims = {"n": wavecheck.Dim(least=1)}
    return wavecheck.operator(signature, reference=reference, name=name, dims=dims, batch="rows")(
        kernel
    )


rms_norm = _declared(
    "rms_norm",
    "x[rows, n], weight[n] -> y[rows, n]",
    lambda x, weight: x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt() * weight,
    (_COLUMNS,),
)
layer_norm = _declared(
    "layer_norm",
    "x[rows, n], weight[n], bias[n] -> y[rows, n]",
    lambda x, weight, bias: F.layer_norm(x, x.shape[-1:], weight, bias),
    (_COLUMNS,),
    (_COLUMNS,),
)
softmax = _declared("softmax", "x[rows, n] -> y[rows, n]", lambda x: x.softmax(-1))
swiglu = _declared(
    "swiglu",
    "gate[rows, n], up[rows, n] -> y[rows, n]",
    lambda gate, up: F.silu(gate) * up,
    (_ROWS, _COLUMNS),
)
row_dot = _declared(
    "row_dot", "a[rows, n], b[rows, n] -> y[rows]", lambda a, b: (a * b).sum(-1), (_ROWS, _COLUMNS)
)


def bare_calls_a_second() -> float:
    """One is both passes of a kernel in fp32, and of its reference in fp64."""
    torch.set_num_threads(1)
    calls = [
        (function, [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes])
        for kernel, reference, shapes in _bare
        for function, dtype in ((kernel, torch.float32), (reference, torch.float64))
    ]
    start = time.perf_counter()
    for _ in range(_ROUNDS):
        for function, tensors in calls:
            torch.autograd.grad(function(*tensors).sum(), tensors)
    return _ROUNDS * len(_bare) / (time.perf_counter() - start)
