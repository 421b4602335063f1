"""The operators that ATen calls for a GPU's tensors, and that the CPU's kernels cannot serve."""

import warnings
from functools import partial

import torch
from torch import Tensor

_library = torch.library.Library("aten", "IMPL")


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _thnn_fused_lstm_cell(
    inputs: Tensor,
    hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(inputs, input_bias) + _biased(hidden, hidden_bias)
    enter, forget, candidate, leave = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell, gates


def _thnn_fused_gru_cell(
    inputs: Tensor,
    hidden: Tensor,
    state: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    reset, update, candidate = _biased(inputs, input_bias).chunk(3, 1)
    kept_reset, kept_update, kept = _biased(hidden, hidden_bias).chunk(3, 1)
    candidate = (candidate + (reset + kept_reset).sigmoid() * kept).tanh()
    return candidate + (update + kept_update).sigmoid() * (state - candidate), candidate


def layer_norm(
    x: Tensor,
    shape: list[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    _uses_cudnn: bool = True,
) -> Tensor:
    """A GPU keeps the statistics and the weight's gradient in fp32, and the CPU in a half type."""
    if x.dtype not in (torch.float16, torch.bfloat16):
        return torch.native_layer_norm(x, shape, weight, bias, eps)[0]
    weight, bias = (None if each is None else each.float() for each in (weight, bias))
    return torch.native_layer_norm(x.float(), shape, weight, bias, eps)[0].to(x.dtype)


def _rounded_once(name: str, x: Tensor) -> Tensor:
    dtype = x.dtype if x.is_floating_point() or x.is_complex() else torch.get_default_dtype()
    wide = x.double() if x.dtype == torch.float32 else x
    out = torch.empty_like(wide, dtype=dtype if wide is x else wide.dtype)
    result: Tensor = getattr(torch.ops.aten, name).out(wide, out=out)
    return result.to(dtype)


def share_math_with_kernels() -> None:
    """On a GPU, ATen and a user's kernel have one math library, and a test may ask for equal bits.

    The emulator computes these functions in fp64, and rounds once.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in (
            "sin",
            "cos",
            "tan",
            "tanh",
            "exp",
            "exp2",
            "expm1",
            "log",
            "log2",
            "log1p",
            "erf",
        ):
            _library.impl(name, partial(_rounded_once, name), "CUDA")


def install() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of kernels that are replaced.
        for key in ("CUDA", "AutogradCUDA"):
            for function in (_thnn_fused_lstm_cell, _thnn_fused_gru_cell, layer_norm):
                _library.impl(function.__name__, function, key)
        for name in ("_use_cudnn_ctc_loss", "_use_miopen_ctc_loss"):
            if hasattr(torch.ops.aten, name):
                for overload in (name, f"{name}.Tensor"):
                    _library.impl(overload, lambda *_: False, "CUDA")
