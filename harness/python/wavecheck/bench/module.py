"""Calls a kernel module on PyTorch's tensors, through harness/targets/bench/call.cpp."""

import ctypes
import json
from collections.abc import Callable
from pathlib import Path

import torch

from wavecheck.bench.row import WrongResult
from wavecheck.dtypes import dtype_name

Argument = torch.Tensor | float | list[int]

_WORKSPACE_BYTES = 1 << 30


class Module:
    def __init__(self, caller: Path, library: Path, device: torch.device) -> None:
        self._call = ctypes.CDLL(str(caller)).wavecheck_bench_call
        self._call.restype = ctypes.c_char_p
        self._workspace = torch.empty(_WORKSPACE_BYTES, dtype=torch.uint8, device=device)
        stream = torch.cuda.current_stream().cuda_stream if device.type == "cuda" else 0
        self._fields = {"library": str(library.absolute()), "stream": stream}

    def bind(self, op: str, backward: bool = False, **given: Argument) -> Callable[[], None]:
        """One pass, ready to be called. Its results are among `given`, and must be dense."""
        tensors = {
            name: (t.data_ptr(), dtype_name(t.dtype), t.shape, t.stride())
            for name, t in (given | {"workspace": self._workspace}).items()
            if isinstance(t, torch.Tensor)
        }
        values = {name: value for name, value in given.items() if name not in tensors}
        fields = {"op": op, "backward": backward, "tensors": tensors, "values": values}
        request = json.dumps(self._fields | fields).encode()

        def call(_alive: object = given) -> None:
            if trouble := self._call(request):
                raise WrongResult(f"the target cannot run {op}: {trouble.decode(errors='replace')}")

        return call
