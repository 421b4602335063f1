"""What PyTorch would know of an emulated device, if it knew of one."""

import ctypes
from functools import cache
from pathlib import Path

from wavecheck.device import Device, current_device

current_stream = ctypes.c_void_p()
"""Extensions read it, and their stream guards write it."""


def library_path(device: Device) -> Path:
    """Beside the modules, which may be those of a shared build."""
    return (device.build / "modules").resolve().with_name("lib") / "libwavecheck_emulator.so"


@cache
def _library() -> ctypes.CDLL:
    device = current_device()
    assert device is not None
    return ctypes.CDLL(str(library_path(device)))


def synchronize() -> None:
    """A fault stays with the device, which reports it when the call ends."""
    _library().hipDeviceSynchronize()
