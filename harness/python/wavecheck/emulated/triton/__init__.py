"""Triton on an emulated device: its own AMD compiler makes LLVM IR, which the emulator executes."""

import ctypes
from pathlib import Path
from typing import Any, NoReturn

from wavecheck.emulated.imports import after_import
from wavecheck.errors import Unavailable
from wavecheck.extension.rocm import Rocm

_OLDEST = (3, 6)


def _take_over(runtime: ctypes.CDLL, rocm: Rocm, version: str) -> None:
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        raise ImportError(f"it needs {_OLDEST[0]}.{_OLDEST[1]} or later")
    from wavecheck.emulated.triton import autotuner, compiler, driver

    compiler.install(Path(*rocm.settings["assembler"]))
    driver.install(runtime)
    autotuner.install()


def _start_triton(triton: Any, runtime: ctypes.CDLL, rocm: Rocm) -> None:
    """A release that we cannot drive may still be imported, as PyTorch does unasked."""
    if not hasattr(triton, "KernelInterface"):
        return  # A module of the user's with that name.
    try:
        _take_over(runtime, rocm, triton.__version__)
    except (ImportError, AttributeError) as error:
        reason = f"the emulated device cannot run Triton {triton.__version__}: {error}"

        def refuse(*_: object) -> NoReturn:
            raise Unavailable(reason)

        triton.KernelInterface.__getitem__ = refuse


def _start_inductor(chip: str) -> None:
    from wavecheck.emulated.triton import inductor

    inductor.install(chip)


def install(runtime: ctypes.CDLL, chip: str, rocm: Rocm) -> None:
    """It imports neither Triton nor Inductor, and acts when something else does."""
    after_import("triton", lambda triton: _start_triton(triton, runtime, rocm))
    after_import("torch._inductor.compile_fx", lambda _: _start_inductor(chip))
