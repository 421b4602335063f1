"""CroCo's curope, through its autograd function."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from wavecheck.adapters._packages import require
from wavecheck.support import supports
from wavecheck.targets import Functions

_MOST_CHANNELS = 1024


def through(entry: Callable[[Any, Tensor, Tensor, float, float], Any]) -> Functions:
    """`entry` is given CroCo's package, and then the operator's arguments."""
    # The folder that holds its `models`, or `curope2d.py`, must be importable.
    package = require("curope", "models.curope.curope2d", "curope.curope2d", "curope2d")
    layouts = {"tokens": "unit-last-stride", "positions": "contiguous"}

    @supports(layouts=layouts, flushes_subnormals=True)  # Its build asks for fast math.
    def curope(tokens: Tensor, positions: Tensor, base: float, f0: float) -> Any:
        # It states these limits for its input, and none for the upstream gradient.
        channels = tokens.shape[3]
        if tokens.stride(2) != channels or channels > _MOST_CHANNELS:
            raise NotImplementedError("curope needs dense heads of at most 1024 channels")
        return entry(package, tokens, positions, base, f0)

    return [("curope", curope)]


def functions() -> Functions:
    return through(lambda package, *arguments: package.cuRoPE2D_func.apply(*arguments))
