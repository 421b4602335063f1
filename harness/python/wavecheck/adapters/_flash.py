"""The flash-attn package, and what every FlashAttention asks of its inputs."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from wavecheck.adapters._packages import fell_back, require
from wavecheck.provenance import declare_backend
from wavecheck.support import supports
from wavecheck.targets import Functions

_HEAD_MULTIPLE = 8


def flash_contract(function: Callable[..., Any], lse: str = "packed") -> Callable[..., Any]:
    # NVIDIA's kernels copy 16 bytes at a time, and fault on any other address.
    rows = ["unit-last-stride", *([] if torch.version.hip else ["aligned"])]
    layouts = dict.fromkeys("qkv", rows) | {"cu_q": ["contiguous"], "cu_k": ["contiguous"]}
    layouts["grad"] = rows[1:]

    @supports(dtypes=["fp16", "bf16"], layouts=layouts, forms={"lse": lse}, rounds_each_step=True)
    @wraps(function)
    def checked(q: Tensor, *others: Any, **options: Any) -> Any:
        if q.shape[-1] % _HEAD_MULTIPLE != 0:
            raise NotImplementedError("FlashAttention needs heads of a multiple of 8 channels")
        return function(q, *others, **options)

    return checked


def flash_attn(*, triton: bool) -> Functions:
    os.environ["FLASH_ATTENTION_TRITON_AMD_ENABLE"] = str(triton).upper()
    package = require("flash-attn", "flash_attn.flash_attn_interface")
    if getattr(package, "USE_TRITON_ROCM", False) != triton:
        wanted, found = ("Triton", "compiled") if triton else ("of compiled kernels", "Triton")
        raise fell_back(wanted, f"flash-attn chose its {found} kernels")
    compiled = "CK" if torch.version.hip else "CUDA"
    declare_backend(f"flash-attn on {'Triton' if triton else compiled} kernels")

    def varlen_attention(
        *arguments: Any, scale: float | None = None, window: tuple[int, int] = (-1, -1)
    ) -> Any:
        causal = window == (-1, 0)
        window = (-1, -1) if causal else window
        return package.flash_attn_varlen_func(
            *arguments, softmax_scale=scale, causal=causal, window_size=window
        )

    return [("varlen_attention", flash_contract(varlen_attention))]
