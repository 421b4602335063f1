"""Which test is running, and which of the user's lines."""

import linecache
import os
import sys
import traceback
import unittest
from types import FrameType

_MOST_LINES = 4
_FIRST_FOLDER = os.path.join(os.getcwd(), "")
_NOT_THE_USERS = {"wavecheck", "torch", "triton", "pytest", "_pytest", "pluggy", "xdist", "execnet"}
_NOT_THE_USERS |= sys.stdlib_module_names - {"test"}


def _frames() -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_stack(sys._getframe())]


def _is_the_users(frame: FrameType) -> bool:
    module = getattr(frame.f_globals.get("__spec__"), "name", frame.f_globals.get("__name__"))
    is_launcher = frame.f_code.co_filename.endswith("/bin/pytest")
    return str(module).partition(".")[0] not in _NOT_THE_USERS and not is_launcher


def _place(frame: FrameType) -> str:
    file = frame.f_code.co_filename.rpartition("/site-packages/")[2]
    return f"{file.removeprefix(_FIRST_FOLDER)}:{frame.f_lineno}"


def caller() -> str:
    """The innermost line with its text, and those that lead to it."""
    frames = list(filter(_is_the_users, _frames()))
    if not frames:
        return ""
    first, *rest = (
        frames if len(frames) <= _MOST_LINES else [*frames[: _MOST_LINES - 1], frames[-1]]
    )
    text = linecache.getline(first.f_code.co_filename, first.f_lineno).strip()
    return ", from ".join(
        [f"{text} at {_place(first)}" if text else _place(first), *map(_place, rest)]
    )


def test() -> str:
    """Empty outside a test of pytest's or unittest's."""
    if named := os.environ.get("PYTEST_CURRENT_TEST"):
        return named.rpartition(" ")[0]
    for frame in _frames():
        if frame.f_code is unittest.TestCase.run.__code__:
            return str(frame.f_locals["self"].id())
    return ""
