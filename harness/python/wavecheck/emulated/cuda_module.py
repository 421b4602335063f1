"""Gives `torch.cuda` the native functions that a ROCm build has. Its own Python then runs."""

import ctypes
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from wavecheck.emulated import streams

_DEVICE_COUNT = 2


def _checked(index: int) -> int:
    """No exception can cross ctypes."""
    if index >= _DEVICE_COUNT:
        raise RuntimeError("HIP error: invalid device ordinal")
    return index


def _nothing(*_: object) -> None:
    return None


def _native_functions(runtime: ctypes.CDLL, chip: str) -> dict[str, Callable[..., Any]]:
    def current_device() -> int:
        return int(runtime.wavecheck_torch_exchange_device(-1))

    def exchange_device(index: int) -> int:
        return runtime.wavecheck_torch_exchange_device(_checked(index)) if index >= 0 else -1

    def identity(stream: int, index: int) -> tuple[int, int, int]:
        return stream, _checked(index) if index >= 0 else current_device(), streams.CUDA

    def raw_stream(index: int) -> int:
        return int(runtime.wavecheck_torch_stream(_checked(index)))

    def memory_stats(index: int) -> dict[str, Any]:
        now, peak = (
            runtime.wavecheck_torch_allocated_bytes(at_peak, _checked(index))
            for at_peak in (False, True)
        )
        kinds = ("allocated_bytes", "reserved_bytes", "active_bytes", "requested_bytes")
        return {kind: {"all": {"current": now, "peak": peak}} for kind in kinds}

    def set_stream(stream_id: int, device_index: int, device_type: int) -> None:
        exchange_device(device_index)
        runtime.wavecheck_torch_set_stream(stream_id, device_index)

    return {
        "init": _nothing,
        "getDeviceCount": lambda: _DEVICE_COUNT,
        "getDevice": current_device,
        "setDevice": exchange_device,
        "exchangeDevice": exchange_device,
        "maybeExchangeDevice": exchange_device,
        "hasPrimaryContext": lambda _index: True,
        "canDeviceAccessPeer": lambda _index, _peer: False,
        "getArchFlags": lambda: chip,
        "synchronize": lambda: torch._C._accelerator_synchronizeDevice(0),
        "getCurrentStream": lambda index: identity(raw_stream(index), index),
        "getCurrentRawStream": raw_stream,
        "getDefaultStream": lambda index: identity(0, index),
        "getStreamFromExternal": identity,
        "setStream": set_stream,
        "emptyCache": _nothing,
        "ipc_collect": _nothing,
        "clearCublasWorkspaces": _nothing,
        "memoryStats": memory_stats,
        "resetPeakMemoryStats": lambda index: runtime.wavecheck_torch_reset_peak(_checked(index)),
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
    # There is no RCCL, but a setup.py for ROCm may ask which.
    native._nccl_version, native._nccl_version_suffix = lambda: 0, lambda: b""
    native._accelerator_isAllocatorInitialized = lambda: False

    # These were bound as `torch.cuda` was imported.
    properties = SimpleNamespace(**json.loads(runtime.wavecheck_torch_properties()))
    cuda._get_device_properties = lambda _index: properties
    cuda._exchange_device = cuda._maybe_exchange_device = native._cuda_exchangeDevice
    cuda._cudart = SimpleNamespace(cudaMemGetInfo=lambda _index: _memory_info(runtime))
    # On ROCm it raises, and the compilers here drop the flags that it would give.
    cuda.get_gencode_flags = lambda: ""
    cuda._cached_device_count = _DEVICE_COUNT
    cuda.default_generators = tuple(
        map(torch.ops.wavecheck_device.default_generator, range(_DEVICE_COUNT))
    )
    for kind in (streams.Stream, streams.ExternalStream, streams.Event):
        setattr(cuda, kind.__name__, kind)
        setattr(cuda.streams, kind.__name__, kind)
    torch.UntypedStorage.__new__ = _new_storage  # type: ignore[assignment, method-assign]
