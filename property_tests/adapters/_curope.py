"""CroCo's curope. The folder that holds its `models`, or `curope2d.py`, must be importable."""

from typing import Any

from torch import Tensor

from wavecheck.adapters._packages import require
from wavecheck.support import supports
from wavecheck.targets import Functions

_MOST_CHANNELS = 1024
# Its build asks for fast math.
_declare = supports(
    layouts={"tokens": "unit-last-stride", "positions": "contiguous"}, flushes_subnormals=True
)


def _package() -> Any:
    return require("curope", "models.curope.curope2d", "curope.curope2d", "curope2d")


def _check(tokens: Tensor) -> None:
    """curope states these limits for its input, and none for the upstream gradient."""
    channels = tokens.shape[3]
    if tokens.stride(2) != channels or channels > _MOST_CHANNELS:
        raise NotImplementedError("curope needs dense heads of at most 1024 channels")


def function() -> Functions:
    package = _package()

    def curope(tokens: Tensor, positions: Tensor, base: float, f0: float) -> Any:
        _check(tokens)
        return package.cuRoPE2D_func.apply(tokens, positions, base, f0)

    return [("curope", _declare(curope))]


def module() -> Functions:
    package = _package()

    def curope(tokens: Tensor, positions: Tensor, base: float, f0: float) -> Any:
        _check(tokens)
        return package.cuRoPE2D(base, f0)(tokens.transpose(1, 2), positions).transpose(1, 2)

    return [("curope", _declare(curope))]
