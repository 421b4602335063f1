"""Makes PyTorch use the harness's memory and streams on a GPU, real or emulated."""

import ctypes
from functools import cache

import torch

from wavecheck import emulated
from wavecheck.device import Device, current_device
from wavecheck.errors import Unavailable

current_stream = ctypes.c_void_p()
"""For include/wavecheck/stream.hpp."""


def prepare(device: Device) -> None:
    if device.backend == "emu":
        emulated.start(device)
        return
    built_for = "amd" if torch.version.hip else "cuda" if torch.version.cuda else "the CPU"
    if built_for != device.backend:
        raise Unavailable(
            f"PyTorch {torch.__version__} is built for {built_for}, not for {device.backend}; "
            "set WAVECHECK_PYTHON, or use --device cpu"
        )
    # No path stands for the program itself, which has harness/worker/python/tensor_memory.cpp.
    allocator = torch.cuda.memory.CUDAPluggableAllocator(
        None,  # type: ignore[arg-type]
        "wavecheck_tensor_allocate",
        "wavecheck_tensor_free",
    )
    torch.cuda.memory.change_current_allocator(allocator)
    torch.cuda.set_device(device.index)
    # The bounds are those of fp32 arithmetic, which these would trade for speed.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


@cache
def _stream(handle: int, index: int) -> torch.cuda.Stream:
    return torch.cuda.ExternalStream(handle, index) if handle else torch.cuda.default_stream(index)


def use_stream(handle: int) -> None:
    """Makes it the current stream of its device, and leaves the current device as it is."""
    device = current_device()
    if device is not None and device.backend != "cpu":
        with torch.cuda.device(device.index):
            torch.cuda.set_stream(_stream(handle, device.index))
    current_stream.value = handle
