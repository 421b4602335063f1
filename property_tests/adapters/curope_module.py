"""CroCo's curope, through its module, on a view as B,H,N,D."""

from functools import partial
from typing import Any

from torch import Tensor

from wavecheck.adapters.curope import through


def _module(package: Any, tokens: Tensor, positions: Tensor, base: float, f0: float) -> Any:
    return package.cuRoPE2D(base, f0)(tokens.transpose(1, 2), positions).transpose(1, 2)


functions = partial(through, _module)
