"""Lets a target's code clean up when its worker gets SIGTERM, as it would after Ctrl-C.

aiter and PyTorch hold a lock file while they build, and remove it in a `finally` clause. If it
stays, every later use of that build waits for ever.
"""

import signal
import traceback
from collections.abc import Callable
from functools import wraps
from types import FrameType
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_COMPILERS = (
    "aiter.jit.utils.file_baton",
    "file_baton",  # aiter imports its own from a folder on the search path.
    "torch._dynamo.convert_frame",
    "torch._inductor.compile_fx",
    "torch.utils.cpp_extension",
    "torch.utils.file_baton",
    "triton.compiler",
    "wavecheck.torch_source.build",
)
"""Modules that compile inside the process, or wait for a build in another."""


def _is_compiling(frame: FrameType | None) -> bool:
    modules = (str(caller.f_globals.get("__name__")) for caller, _ in traceback.walk_stack(frame))
    return any(module.startswith(_COMPILERS) for module in modules)


def unwinds(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """SIGTERM raises KeyboardInterrupt in the function, and ends the process once that is left.

    The process ends by SIGINT if a compiler was interrupted, which tells the supervisor that the
    target had not hung. Between calls the signal ends it at once.
    """

    @wraps(function)
    def unwinding(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        ending: signal.Signals | None = None

        def interrupt(_number: int, frame: FrameType | None) -> None:
            nonlocal ending
            if ending is None:  # A second signal must not cut the cleaning short.
                ending = signal.SIGINT if _is_compiling(frame) else signal.SIGTERM
                raise KeyboardInterrupt

        try:
            signal.signal(signal.SIGTERM, interrupt)
            return function(*arguments, **options)
        finally:
            try:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
            finally:
                if ending is not None:
                    signal.signal(ending, signal.SIG_DFL)
                    signal.raise_signal(ending)

    return unwinding
