"""Gives a process its device, as it imports PyTorch."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from wavecheck import device, emulated
from wavecheck.emulated.imports import after_import
from wavecheck.errors import Unavailable, UsageError
from wavecheck.suite.settings import give_up, settings, tell


def around_import(torch: ModuleType, run: Callable[[], None]) -> None:
    """`run` imports it."""
    asked = settings()
    if asked.is_emulated:
        _require_own_pytorch(Path(str(torch.__file__)).parent)
        try:
            emulated.library(Path(asked.build))
        except OSError as error:
            give_up(f"the emulated device cannot be loaded: {error}")
    run()
    try:
        _start(torch)
    except (Unavailable, UsageError) as error:
        give_up(str(error))
    tell(libtorch=torch.__version__)


def _require_own_pytorch(folder: Path) -> None:
    if not os.path.samefile(folder, settings().torch):
        give_up(
            f"{sys.executable} imports the PyTorch in {folder}, and the emulated device was built "
            f"for the one in {settings().torch}; set WAVECHECK_PYTHON={shlex.quote(sys.executable)}"
        )


def _start(torch: ModuleType) -> None:
    from wavecheck.emulated import gpu_operators
    from wavecheck.emulated.triton.choices import choices
    from wavecheck.suite import builds, calls, intercept

    asked = settings()
    if asked.is_emulated:
        opened = device.Device("emu", asked.chip, 0, asked.wave_size, Path(asked.build))
        device.bind(opened)
        emulated.start(opened)
        choices.goes_by_key = True
        gpu_operators.share_math_with_kernels()
        calls.watch(emulated.library(opened.build))
        builds.offer_hipcc()
        after_import("torch.utils.cpp_extension", builds.redirect)
    else:
        built_for = "amd" if torch.version.hip else "cuda" if torch.version.cuda else "the CPU"
        if built_for != asked.backend:
            raise Unavailable(
                f"PyTorch {torch.__version__} is built for {built_for}, not for {asked.backend}"
            )
    if asked.varies or asked.replayed:
        from wavecheck.suite import vary

        calls.repeat_with(vary.replay() if asked.replayed else vary.prepare)
    # A backward pass then has its caller on the stack.
    torch.autograd.set_multithreading_enabled(False)
    intercept.install()
