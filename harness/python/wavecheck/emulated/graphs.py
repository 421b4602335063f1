"""`torch.cuda`'s graphs, over HIP's functions."""

import ctypes
import itertools
from typing import Any, ClassVar

import torch

_MODES = ("global", "thread_local", "relaxed")
_pools = itertools.count(1)


def _pool_handle() -> tuple[int, int]:
    """No memory is reused, so a pool is only a name."""
    return 0, next(_pools)


def _current_stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)


def _hip(function: str, *arguments: object) -> None:
    runtime = CUDAGraph.runtime
    if status := getattr(runtime, function)(*arguments):
        runtime.hipGetLastError()
        raise RuntimeError(f"HIP error: {runtime.hipGetErrorString(status).decode()}")


def _is_capturing() -> bool:
    status = ctypes.c_int()
    _hip("hipStreamIsCapturing", _current_stream(), ctypes.byref(status))
    return status.value != 0


class CUDAGraph:
    runtime: ClassVar[ctypes.CDLL]

    def __init__(self, keep_graph: bool = False) -> None:
        self._executable = ctypes.c_void_p()
        self._pool = _pool_handle()
        self._device = 0

    def capture_begin(
        self, pool: tuple[int, int] | None = None, capture_error_mode: str = "global", **_: object
    ) -> None:
        if self._executable:
            raise RuntimeError("This CUDAGraph instance already owns a captured graph")
        if capture_error_mode not in _MODES:
            raise RuntimeError(f"Unknown capture error mode. Expected one of {', '.join(_MODES)}")
        if not _current_stream():
            raise RuntimeError("CUDA graphs must be captured on a non-default stream")
        self._pool, self._device = pool or self._pool, torch.cuda.current_device()
        _hip("hipStreamBeginCapture", _current_stream(), _MODES.index(capture_error_mode))

    def capture_end(self) -> None:
        graph = ctypes.c_void_p()
        _hip("hipStreamEndCapture", _current_stream(), ctypes.byref(graph))
        flags = ctypes.c_ulonglong()
        _hip("hipGraphInstantiateWithFlags", ctypes.byref(self._executable), graph, flags)
        _hip("hipGraphDestroy", graph)

    def instantiate(self) -> None:
        """`capture_end` has done it."""

    def register_generator_state(self, generator: torch.Generator) -> None:
        """ATen's operators draw anew in each replay, from any generator."""

    def replay(self) -> None:
        if not self._executable:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture")
        with torch.cuda.device(self._device):
            _hip("hipGraphLaunch", self._executable, _current_stream())

    def reset(self) -> None:
        if self._executable:
            self.runtime.hipGraphExecDestroy(self._executable)
            self._executable.value = None

    def pool(self) -> tuple[int, int]:
        return self._pool

    def __del__(self) -> None:
        self.reset()


def install(runtime: ctypes.CDLL) -> None:
    runtime.hipGetErrorString.restype = ctypes.c_char_p
    CUDAGraph.runtime = runtime
    native: Any = torch._C
    cuda: Any = torch.cuda
    cuda.CUDAGraph = cuda.graphs.CUDAGraph = CUDAGraph
    native._host_emptyCache = lambda: None
    # Inductor imports these, even where it records no graph.
    native._cuda_CUDAAllocator_AllocatorState = object
    native._set_cached_tensors_enabled = lambda _enabled: None
    for module in (native, cuda.graphs):
        module._graph_pool_handle = _pool_handle
        module._cuda_isCurrentStreamCapturing = _is_capturing
