"""Gives `torch.cuda` the native functions that a ROCm build has. Its own Python then runs."""

import ctypes
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from wavecheck.emulated import streams


def _check_index(index: int) -> int:
    """It returns the device that was current."""
    if index > 0:
        raise RuntimeError("HIP error: invalid device ordinal")
    return 0 if index == 0 else -1


def _nothing(*_: object) -> None:
    return None


def _native_functions(runtime: ctypes.CDLL, chip: str) -> dict[str, Callable[..., Any]]:
    def memory_stats(_index: int) -> dict[str, Any]:
        now, peak = (runtime.wavecheck_torch_allocated_bytes(at_peak) for at_peak in (False, True))
        kinds = ("allocated_bytes", "reserved_bytes", "active_bytes", "requested_bytes")
        return {kind: {"all": {"current": now, "peak": peak}} for kind in kinds}

    def set_stream(stream_id: int, device_index: int, device_type: int) -> None:
        runtime.wavecheck_torch_set_stream(stream_id)

    return {
        "init": _nothing,
        "getDeviceCount": lambda: 1,
        "getDevice": lambda: 0,
        "setDevice": _check_index,
        "exchangeDevice": _check_index,
        "maybeExchangeDevice": _check_index,
        "hasPrimaryContext": lambda _index: True,
        "canDeviceAccessPeer": lambda _index, _peer: False,
        "getArchFlags": lambda: chip,
        "synchronize": lambda: torch._C._accelerator_synchronizeDevice(0),
        "getCurrentStream": lambda _index: (runtime.wavecheck_torch_stream(), 0, streams.CUDA),
        "getCurrentRawStream": lambda _index: runtime.wavecheck_torch_stream(),
        "getDefaultStream": lambda _index: (0, 0, streams.CUDA),
        "getStreamFromExternal": lambda stream, _index: (stream, 0, streams.CUDA),
        "setStream": set_stream,
        "isCurrentStreamCapturing": lambda: False,
        "emptyCache": _nothing,
        "ipc_collect": _nothing,
        "clearCublasWorkspaces": _nothing,
        "memoryStats": memory_stats,
        "resetPeakMemoryStats": lambda _index: runtime.wavecheck_torch_reset_peak(),
        "resetAccumulatedMemoryStats": _nothing,
    }


def _memory_info(runtime: ctypes.CDLL) -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    runtime.hipMemGetInfo(ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def _new_storage(kind: type[torch.UntypedStorage], *given: Any, **options: Any) -> Any:
    """The native constructor knows a GPU only through the library that it was built with."""
    device = options.get("device")
    if device is None or torch.device(device).type != "cuda":
        return torch._C.StorageBase.__new__(kind, *given, **options)
    contents = given[0] if given else 0
    make: Any = torch.empty if isinstance(contents, int) else torch.tensor
    return make(contents, dtype=torch.uint8, device=device).untyped_storage()


def install(runtime: ctypes.CDLL, chip: str, hip_version: str) -> None:
    native: Any = torch._C
    cuda: Any = torch.cuda
    version: Any = torch.version
    version.cuda, version.hip, version.rocm = None, hip_version, hip_version
    for name, function in _native_functions(runtime, chip).items():
        setattr(native, f"_cuda_{name}", function)
    native._has_cuda = True
    native._has_cudnn = False
    native._accelerator_isAllocatorInitialized = lambda: False

    # These were bound as `torch.cuda` was imported.
    properties = SimpleNamespace(**json.loads(runtime.wavecheck_torch_properties()))
    cuda._get_device_properties = lambda _index: properties
    cuda._exchange_device = cuda._maybe_exchange_device = _check_index
    cuda._cudart = SimpleNamespace(cudaMemGetInfo=lambda _index: _memory_info(runtime))
    cuda._cached_device_count = 1
    cuda.graphs._cuda_isCurrentStreamCapturing = native._cuda_isCurrentStreamCapturing
    cuda.default_generators = (torch.ops.wavecheck_device.default_generator(),)
    for kind in (streams.Stream, streams.ExternalStream, streams.Event):
        setattr(cuda, kind.__name__, kind)
        setattr(cuda.streams, kind.__name__, kind)
    torch.UntypedStorage.__new__ = _new_storage  # type: ignore[assignment, method-assign]
