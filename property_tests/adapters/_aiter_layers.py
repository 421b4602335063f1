"""aiter's RMS norms, gated activations and top-k gating, each under a contract."""

from typing import Any

import torch
from torch import Tensor

from wavecheck.contracts import contract
from wavecheck.support import supports
from wavecheck.targets import Functions

_DENSE = "contiguous", "aligned"
_ROWS = "unit-last-stride", "aligned"


def layer_functions(aiter: Any) -> Functions:
    """Those that this release has."""

    @contract("rms_norm", forward_only=True)
    @supports(layouts=_ROWS, flushes_subnormals=True)
    def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Any:
        return aiter.rms_norm(x, weight, eps)

    @contract("fused_add_rms_norm", forward_only=True)
    @supports(layouts=_ROWS, flushes_subnormals=True)
    def fused_add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> Any:
        y, total = x.new_empty(x.shape), x.new_empty(x.shape)
        aiter.rmsnorm2d_fwd_with_add(y, x, residual, total, weight, eps)
        return y, total

    @contract("silu_and_mul", forward_only=True)
    @supports(layouts=_DENSE, flushes_subnormals=True)
    def silu_and_mul(x: Tensor, n: int) -> Tensor:
        y = x.new_empty(len(x), n)
        aiter.silu_and_mul(y, x)
        return y

    @contract("gelu_and_mul", forward_only=True)
    @supports(layouts=_DENSE, flushes_subnormals=True)
    def gelu_and_mul(x: Tensor, n: int, approximate: str) -> Tensor:
        y = x.new_empty(len(x), n)
        (aiter.gelu_tanh_and_mul if approximate == "tanh" else aiter.gelu_and_mul)(y, x)
        return y

    @contract("topk_softmax", forward_only=True)
    @supports(layouts=_DENSE, flushes_subnormals=True)
    def topk_softmax(logits: Tensor, k: int, renormalize: bool) -> tuple[Tensor, Tensor]:
        weights = logits.new_empty(len(logits), k, dtype=torch.float32)
        ids, sources = (torch.empty_like(weights, dtype=torch.int32) for _ in range(2))
        aiter.topk_softmax(weights, ids, sources, logits, renormalize)
        return weights, ids

    callers: dict[str, Any] = {
        "rms_norm": rms_norm,
        "rmsnorm2d_fwd_with_add": fused_add_rms_norm,
        "silu_and_mul": silu_and_mul,
        "gelu_tanh_and_mul": gelu_and_mul,
        "topk_softmax": topk_softmax,
    }
    return [(call.__name__, call) for entry, call in callers.items() if hasattr(aiter, entry)]
