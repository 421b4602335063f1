"""The operators that ATen calls for a GPU's tensors, and that have no CPU kernel."""

import warnings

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


def install() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of kernels that are replaced.
        for key in ("CUDA", "AutogradCUDA"):
            for cell in (_thnn_fused_lstm_cell, _thnn_fused_gru_cell):
                _library.impl(cell.__name__, cell, key)
        for name in ("_use_cudnn_ctc_loss", "_use_miopen_ctc_loss"):
            if hasattr(torch.ops.aten, name):
                for overload in (name, f"{name}.Tensor"):
                    _library.impl(overload, lambda *_: False, "CUDA")
