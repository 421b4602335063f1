"""The flash-attn package, and what every FlashAttention asks of its inputs."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.torch_version import TorchVersion

from wavecheck.adapters._packages import fell_back, require
from wavecheck.provenance import declare_backend
from wavecheck.support import supports
from wavecheck.targets import Functions

_FIRST_WITH_PACKED_LSE = "2.6"


def flash_contract(
    function: Callable[..., Any], *, lse: str, rows: Sequence[str] = ()
) -> Callable[..., Any]:
    """`rows` are the entry point's own demands on the layouts of q, k and v."""
    # NVIDIA's kernels copy 16 bytes at a time, and fault on any other address.
    aligned = [] if torch.version.hip else ["aligned"]
    layouts = {name: [*rows, *aligned] for name in "qkv"} | {"grad": aligned}
    layouts |= {"cu_q": ["contiguous"], "cu_k": ["contiguous"]}
    declare = supports(
        dtypes=["fp16", "bf16"], layouts=layouts, forms={"lse": lse}, rounds_each_step=True
    )
    return declare(function)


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
        # Without dropout it computes no probabilities, and only adds the log-sum-exp.
        return package.flash_attn_varlen_func(
            *arguments,
            softmax_scale=scale,
            causal=causal,
            window_size=window,
            return_attn_probs=True,
        )[:2]

    version = getattr(require("flash-attn", "flash_attn"), "__version__", _FIRST_WITH_PACKED_LSE)
    lse = "batched" if TorchVersion(version) < _FIRST_WITH_PACKED_LSE else "packed"
    # The package pads its heads, and copies a tensor whose last stride is not 1.
    return [("varlen_attention", flash_contract(varlen_attention, lse=lse))]
