"""PyTorch's flash attention for packed sequences. On ROCm it has two back ends."""

import inspect
from collections.abc import Callable, Collection
from functools import cache, wraps
from typing import Any

import torch

from wavecheck.adapters._flash import flash_contract
from wavecheck.adapters._packages import fell_back, require
from wavecheck.device import current_device
from wavecheck.errors import Unavailable, UsageError
from wavecheck.provenance import declare_backend
from wavecheck.targets import Functions

_KERNEL_WORDS = {"CK": ("ck_tile", "fmha"), "AOTriton": ("attn_fwd",)}
_PROBE_LENGTH = 16
_HEAD_MULTIPLE = 8


def varlen_attention(
    *arguments: Any, scale: float | None = None, window: tuple[int, int] = (-1, -1)
) -> Any:
    causal = window == (-1, 0)
    left, right = (None if causal or side < 0 else side for side in window)
    return torch.ops.aten._flash_attention_forward(
        *arguments, 0.0, causal, False, scale=scale, window_size_left=left, window_size_right=right
    )[:2]


def check_kernels(wanted: str, kernels: Collection[str]) -> None:
    """A preference is only that: PyTorch takes the other back end where it sees fit."""
    for kernel in kernels:
        for backend, words in _KERNEL_WORDS.items():
            if backend != wanted and any(word in kernel.lower() for word in words):
                raise fell_back(wanted, f"{backend} ran, as the kernel {kernel[:80]}")
    if not any(word in kernel.lower() for kernel in kernels for word in _KERNEL_WORDS[wanted]):
        raise Unavailable(
            f"cannot verify that {wanted} runs: PyTorch's profiler saw none of its kernels"
        )


def _within_limits(function: Callable[..., Any], lse: str = "packed") -> Functions:
    """PyTorch's entry point neither pads its heads nor copies its inputs."""

    @wraps(function)
    def checked(q: torch.Tensor, *others: Any, **options: Any) -> Any:
        if q.shape[-1] % _HEAD_MULTIPLE != 0:
            raise NotImplementedError("FlashAttention needs heads of a multiple of 8 channels")
        return function(q, *others, **options)

    return [("varlen_attention", flash_contract(checked, lse=lse, rows=["unit-last-stride"]))]


def _probe(function: Callable[..., Any]) -> Any:
    heads = torch.zeros(_PROBE_LENGTH, 1, 64, dtype=torch.float16, device="cuda")
    offsets = torch.tensor([0, _PROBE_LENGTH], dtype=torch.int32, device="cuda")
    return function(heads, heads, heads, offsets, offsets, _PROBE_LENGTH, _PROBE_LENGTH)


def _on_backend(function: Callable[..., Any], *, ck: bool) -> Functions:
    device = current_device()
    if device is not None and not device.is_gpu:
        raise UsageError("PyTorch has flash attention for packed sequences only on a GPU")
    if not torch.version.hip:
        if ck:
            raise fell_back("CK", "this PyTorch is not built for ROCm")
        return _within_limits(function)

    wanted = "CK" if ck else "AOTriton"
    chosen: Any = torch.backends.cuda.preferred_rocm_fa_library(wanted.lower())
    if chosen.name.lower() != wanted.lower():
        raise fell_back(wanted, f"PyTorch chose {chosen.name}")
    declare_backend(f"flash attention on {wanted}")

    @cache
    def kernels() -> set[str]:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            _probe(function)
            torch.cuda.synchronize()
        return {event.name for event in profile.events() or ()}

    @wraps(function)
    def verified(*arguments: Any, **options: Any) -> Any:
        check_kernels(wanted, kernels())
        return function(*arguments, **options)

    # AOTriton before 0.12 pads lse to a batch. Where there are no kernels, the cases will say so.
    try:
        lse = "batched" if _probe(function)[1].dim() > 2 else "packed"
    except RuntimeError:
        lse = "packed"
    return _within_limits(verified, lse)


def entry_points(*, ck: bool) -> Functions:
    return _on_backend(varlen_attention, ck=ck)


def varlen(*, ck: bool) -> Functions:
    module = require("torch.nn.attention.varlen, of PyTorch 2.10,", "torch.nn.attention.varlen")
    known = inspect.signature(module.varlen_attn).parameters

    def varlen_attention(
        *arguments: Any, scale: float | None = None, window: tuple[int, int] = (-1, -1)
    ) -> Any:
        options: dict[str, Any] = {} if scale is None else {"scale": scale}
        if "window_size" in known:
            options["window_size"] = window
        elif window != (-1, -1):
            options["is_causal" if window == (-1, 0) else "window_size"] = True
        if arguments[0].shape[1] != arguments[1].shape[1]:
            options["enable_gqa"] = True
        if lacking := sorted(options.keys() - known.keys()):
            raise NotImplementedError(f"this release of varlen_attn has no {lacking[0]}")
        return module.varlen_attn(*arguments, return_aux=module.AuxRequest(lse=True), **options)

    return _on_backend(varlen_attention, ck=ck)
