"""An emulated device as PyTorch's device `cuda`. harness/pytorch is the other half."""

import ctypes
from functools import cache
from pathlib import Path

from wavecheck.device import Device
from wavecheck.errors import Unavailable


def library_path(build: Path) -> Path:
    return build / "lib/libwavecheck_torch_device.so"


@cache
def library(build: Path) -> ctypes.CDLL:
    """The functions of harness/pytorch/api.hpp. The first call must come before `import torch`."""
    loaded = ctypes.CDLL(str(library_path(build)))
    loaded.wavecheck_torch_install.restype = ctypes.c_char_p
    loaded.wavecheck_torch_properties.restype = ctypes.c_char_p
    loaded.wavecheck_torch_allocated_bytes.restype = ctypes.c_size_t
    loaded.wavecheck_torch_stream.restype = ctypes.c_size_t
    loaded.wavecheck_torch_pool_stream.restype = ctypes.c_size_t
    loaded.wavecheck_torch_set_stream.argtypes = [ctypes.c_size_t, ctypes.c_int]
    return loaded


def start(device: Device) -> None:
    """From now on this process's PyTorch is a ROCm build with two such GPUs."""
    runtime = library(device.build)

    from wavecheck.emulated import cuda_module, gpu_operators, graphs, triton
    from wavecheck.extension.rocm import Rocm

    if reason := runtime.wavecheck_torch_install(device.architecture.encode()):
        raise Unavailable(reason.decode())
    rocm = Rocm.lay_out(device.build)
    rocm.enter(device.architecture)
    cuda_module.install(runtime, device.architecture, rocm.version())
    graphs.install(runtime)
    gpu_operators.install()
    triton.install(runtime, device.architecture, rocm)
