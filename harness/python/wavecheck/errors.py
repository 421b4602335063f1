"""The ways a request can end early. Each becomes its namesake in harness/base/errors.hpp."""

import contextlib
import re
import sys
import traceback
from pathlib import Path

_NOT_THE_USERS = (*sys.modules["wavecheck"].__path__, "<", contextlib.__file__)
_LIBRARY = re.compile(r"/torch/|/triton/(runtime|compiler|language|backends)/")


class UsageError(Exception):
    """A wrong declaration, or a target that cannot be loaded. It ends the run."""


class Unavailable(Exception):
    """The work cannot be done here. It is never a finding and never a pass."""


class Unsupported(Unavailable):
    """The target does not take this input, or has no such pass."""


class NoGradient(Unsupported):
    """Autograd finds no way from a function's results to its inputs."""

    def __init__(self) -> None:
        super().__init__("the result has no gradient")


class Failure(Exception):
    """The target misbehaved. `site` holds nothing that changes with the size of the case."""

    def __init__(self, kind: str, site: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.site = site


def describe(error: BaseException, *, first_line: bool = False) -> str:
    """The exception, and the deepest line that is not ours, PyTorch's or Triton's."""
    # PyTorch may append a C++ stack trace.
    text = str(error).split("\nException raised from ")[0].strip()
    if first_line:
        text = text.partition("\n")[0]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_NOT_THE_USERS) and not _LIBRARY.search(frame.filename)
    ]
    where = f" (at {Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}{': ' if text else ''}{text}{where}"
