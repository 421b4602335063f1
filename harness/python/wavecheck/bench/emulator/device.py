"""Places a workload's tensors on the emulated device as the harness does, and times its call."""

import ctypes
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from wavecheck.bench.row import WrongResult
from wavecheck.bench.timing import check, unwritten

_TO_DEVICE, _TO_HOST = 1, 2
_THREADS = 256


@dataclass(frozen=True)
class Buffer:
    """It has as much of a tensor as Triton asks for."""

    address: int
    dtype: torch.dtype

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.address)

    def data_ptr(self) -> int:
        return self.address


@dataclass(frozen=True)
class Workload:
    name: str
    results: Sequence[torch.Tensor]
    """What they should hold."""
    inputs: Sequence[torch.Tensor]
    call: Callable[..., object]
    """It takes the buffers of the results, and then those of the inputs."""
    is_hard: bool = False


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    peak_bytes: int
    """Beyond the tensors."""


def _reset_peak() -> None:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def _peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


class _Dim3(ctypes.Structure):
    _fields_ = tuple((axis, ctypes.c_uint32) for axis in "xyz")


class Device:
    def __init__(self, module: Path) -> None:
        self.library = ctypes.CDLL(str(module))

    def kernel(self, name: str, blocks: int, numbers: Sequence[int]) -> Callable[..., object]:
        """A launch of a kernel of emulated_kernels.hip, whose last arguments are `numbers`."""

        def launch(*buffers: Buffer) -> None:
            words = [ctypes.c_uint64(word) for word in (*(b.address for b in buffers), *numbers)]
            places = (ctypes.c_void_p * len(words))(*map(ctypes.addressof, words))
            shape = _Dim3(blocks, 1, 1), _Dim3(_THREADS, 1, 1)
            self.library.hipLaunchKernel(self.library[name], *shape, places, None, None)

        return launch

    def _place(self, tensor: torch.Tensor) -> Buffer:
        address, size = ctypes.c_void_p(), ctypes.c_size_t(tensor.nbytes)
        self.library.hipMalloc(ctypes.byref(address), size)
        self.library.hipMemcpy(address, ctypes.c_void_p(tensor.data_ptr()), size, _TO_DEVICE)
        return Buffer(address.value or 0, tensor.dtype)

    def run(
        self,
        work: Workload,
        *,
        only_bounds: bool = False,
        plain: bool = False,
        threads: int = 1,
        weighs: bool = False,
    ) -> Cost:
        """One call on fresh tensors, whose results are then checked."""
        library = self.library
        library.bench_configure(only_bounds, plain, threads)
        results = [unwritten(expected) for expected in work.results]
        tensors = [*results, *work.inputs]
        buffers = [self._place(tensor) for tensor in tensors]
        if weighs:
            _reset_peak()
        peak, start, used = _peak_bytes(), time.perf_counter(), time.process_time()
        for at, (buffer, tensor) in enumerate(zip(buffers, tensors, strict=True)):
            sizes = ctypes.c_size_t(tensor.element_size()), ctypes.c_int64(tensor.numel())
            library.bench_describe(buffer, at < len(results), *sizes)
        library.bench_begin_call()
        work.call(*buffers)
        status = library.bench_end_call()
        cost = Cost(time.perf_counter() - start, time.process_time() - used, _peak_bytes() - peak)
        if status != 0:
            raise WrongResult(f"{work.name} was stopped with HIP's error {status}")
        for result, expected, buffer in zip(results, work.results, buffers, strict=False):
            to, size = ctypes.c_void_p(result.data_ptr()), ctypes.c_size_t(result.nbytes)
            library.hipMemcpy(to, buffer, size, _TO_HOST)
            check(work.name, result, expected)
        for buffer in buffers:
            library.hipFree(buffer)
        return cost
