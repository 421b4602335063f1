"""Triton's driver for AMD, with the emulator in place of the library that it would compile."""

import ctypes
import struct
from array import array
from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar

import torch
import triton
from triton.backends import Backend, backends
from triton.backends.amd.driver import HIPDriver
from triton.backends.driver import GPUDriver
from triton.runtime import _allocation

from wavecheck.emulated.triton.choices import choices
from wavecheck.emulated.triton.compiler import Compiler

_FLOAT_FORMATS = {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}


class _Dim3(ctypes.Structure):
    _fields_ = tuple((axis, ctypes.c_uint32) for axis in "xyz")


class _FatBinary(ctypes.Structure):
    _fields_ = (
        ("magic", ctypes.c_uint32),
        ("version", ctypes.c_uint32),
        ("image", ctypes.c_char_p),
    )


@cache
def _registered(name: str, bitcode: bytes) -> _FatBinary:
    """Its address stands for the kernel. The cache keeps it for good, as a graph may launch it."""
    binary = _FatBinary(image=bitcode)
    register = Driver.runtime["__hipRegisterFatBinary"]
    register.restype = ctypes.c_void_p
    module = ctypes.c_void_p(register(ctypes.byref(binary)))
    Driver.runtime["__hipRegisterFunction"](
        module, ctypes.byref(binary), None, name.encode(), 0, *[None] * 5
    )
    return binary


class _Utilities:
    def load_binary(self, name: str, bitcode: bytes, _shared: int, device: int) -> tuple[int, ...]:
        """The module, the function, its registers, its spills, and the most threads of a block."""
        function = ctypes.addressof(_registered(name, bitcode))
        # Callers divide by the count of registers, which only a code generator knows.
        return function, function, 32, 0, self._chip(device).max_threads_per_block

    def unload_module(self, _module: int) -> None:
        """See `_registered`."""

    @staticmethod
    def _chip(device: int) -> Any:
        return torch.cuda.get_device_properties(device)

    def get_device_properties(self, device: int) -> dict[str, Any]:
        chip = self._chip(device)
        return {
            "arch": chip.gcnArchName,
            "warpSize": chip.warp_size,
            "max_shared_mem": chip.shared_memory_per_block,
            "max_num_regs": chip.regs_per_multiprocessor,
            "multiprocessor_count": chip.multi_processor_count,
            "max_threads_per_sm": chip.max_threads_per_multi_processor,
            "sm_clock_rate": chip.clock_rate,
            "cooperativeLaunch": 1,
        }


def _address(pointer: Any) -> int:
    if pointer is None or isinstance(pointer, int):
        return pointer or 0
    address: int = pointer.data_ptr()
    if address and getattr(pointer, "is_cpu", False) and not pointer.is_pinned():
        raise ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)")
    return address


def _words(kind: Any, value: Any) -> Iterator[int]:
    """The kernel's parameters for one argument. The emulator takes each from a word's low bytes."""
    if isinstance(kind, tuple):
        for pair in zip(kind, value, strict=True):
            yield from _words(*pair)
    elif kind.startswith("*"):
        yield _address(value)
    elif kind.startswith("tensordesc"):
        flags = [value.padding == "nan"]
        flags += [value.round_f32_to_tf32] if hasattr(value, "round_f32_to_tf32") else []
        extents = [*value.shape, *value.strides]
        yield from (_address(value.base), *extents, *flags, *extents)
    elif kind == "bf16":
        yield next(_words("fp32", value)) >> 16
    elif kind in _FLOAT_FORMATS:
        yield int.from_bytes(struct.pack(_FLOAT_FORMATS[kind], value), "little")
    elif kind != "constexpr":
        yield int(value)


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._kinds = tuple(source.signature.values())
        self._metadata = metadata

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: int,
        _packed_metadata: object,
        launch_metadata: object,
        enter_hook: Any,
        exit_hook: Any,
        *arguments: Any,
    ) -> None:
        choices.use(function)
        grid = array("i", (x, y, z))  # As in Triton's own launcher, an extent must fit.
        blocks, metadata, scratch = x * y * z, self._metadata, None
        if size := blocks * (getattr(metadata, "global_scratch_size", 0) or 0):
            scratch = _allocation._allocator.get()(size, metadata.global_scratch_align, stream)
        # The last is for Triton's profiler.
        given = [*_words(self._kinds, arguments), _address(scratch), 0]
        words = (ctypes.c_uint64 * len(given))(*given)
        places = range(ctypes.addressof(words), ctypes.addressof(words) + 8 * len(given), 8)
        if enter_hook is not None:
            enter_hook(launch_metadata)
        status = blocks and Driver.runtime.hipLaunchKernel(
            ctypes.c_void_p(function),
            _Dim3(*grid),
            _Dim3(metadata.num_warps * metadata.warp_size, 1, 1),
            (ctypes.c_void_p * len(given))(*places),
            ctypes.c_size_t(metadata.shared),
            ctypes.c_void_p(stream),
        )
        if status:
            Driver.runtime.hipGetLastError()
            reason = Driver.runtime.hipGetErrorString(status).decode()
            raise RuntimeError(f"Triton Error [HIP]: Code: {status}, Message: {reason}")
        if exit_hook is not None:
            exit_hook(launch_metadata)


class Driver(HIPDriver):
    runtime: ClassVar[ctypes.CDLL]

    def __init__(self) -> None:
        GPUDriver.__init__(self)
        self.utils = _Utilities()
        self.launcher_cls = _Launcher


def install(runtime: ctypes.CDLL) -> None:
    Driver.runtime = runtime
    backends.clear()  # The machine may have a GPU of another make.
    backends["amd"] = Backend(Compiler, Driver)
    triton.runtime.driver.set_active(Driver())
