"""Calls a kernel module on PyTorch's tensors, through harness/bench/call.cpp."""

import ctypes
from collections.abc import Callable
from pathlib import Path

import torch

from wavecheck.bench.row import WrongResult
from wavecheck.dtypes import TORCH_NAMES, dtype_name

Argument = torch.Tensor | float | list[int]

_Extents = ctypes.c_int64 * 8
_ERROR_BYTES = 500
_WORKSPACE_BYTES = 1 << 30


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_uint8),
        ("rank", ctypes.c_int),
        ("sizes", _Extents),
        ("strides", _Extents),
    )


class _Named(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("tensor", _Tensor),
        ("number", ctypes.c_double),
        ("list", ctypes.POINTER(ctypes.c_int64)),
        ("list_size", ctypes.c_size_t),
    )


class _Arguments(ctypes.Structure):
    _fields_ = (
        ("named", ctypes.POINTER(_Named)),
        ("count", ctypes.c_size_t),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
    )


def _named(name: str, value: Argument) -> _Named:
    if isinstance(value, torch.Tensor):
        dtype = list(TORCH_NAMES).index(dtype_name(value.dtype))
        sizes, strides = _Extents(*value.shape), _Extents(*value.stride())
        return _Named(name.encode(), _Tensor(value.data_ptr(), dtype, value.dim(), sizes, strides))
    if isinstance(value, list):
        return _Named(
            name.encode(), list=(ctypes.c_int64 * len(value))(*value), list_size=len(value)
        )
    return _Named(name.encode(), number=value)


class Module:
    def __init__(self, caller: Path, library: Path, device: torch.device) -> None:
        self._call = ctypes.CDLL(str(caller)).wavecheck_bench_call
        self._library = ctypes.c_void_p(ctypes.CDLL(str(library.absolute()))._handle)
        self._workspace = torch.empty(_WORKSPACE_BYTES, dtype=torch.uint8, device=device)
        self._stream = torch.cuda.current_stream().cuda_stream if device.type == "cuda" else None

    def bind(self, op: str, backward: bool = False, **given: Argument) -> Callable[[], None]:
        """One pass, ready to be called. Its results are among `given`, and must be dense."""
        named = (_Named * len(given))(*(_named(name, value) for name, value in given.items()))
        workspace = self._workspace.data_ptr()
        arguments = _Arguments(named, len(given), workspace, _WORKSPACE_BYTES, self._stream)
        error = ctypes.create_string_buffer(_ERROR_BYTES)
        pass_ = (self._library, op.encode(), ctypes.c_bool(backward), ctypes.byref(arguments))

        def call(_alive: object = given) -> None:
            if status := self._call(*pass_, error, ctypes.c_size_t(_ERROR_BYTES)):
                cause = error.value.decode(errors="replace") or f"it returned error {status}"
                raise WrongResult(f"the target cannot run {op}: {cause}")

        return call
