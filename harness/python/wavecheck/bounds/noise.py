"""Normal deviates for disturbing a reference, cut from one sequence, since drawing them is dear."""

import random
from functools import lru_cache

import torch

_PERIOD = 131_071
"""A prime, so that no two rows of a tensor get the same deviates."""
_COMMON = 0.5
"""In a half type, equal values are rounded alike, and their errors do not cancel in a sum. So this
share of a step's disturbance is the same for all of its elements."""


@lru_cache(maxsize=1)
def _deviates() -> torch.Tensor:
    return torch.randn(_PERIOD, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@lru_cache(maxsize=32)
def _pool(scale: float, mean: float, periods: int) -> torch.Tensor:
    return (_deviates() * scale + mean).repeat(periods)


@lru_cache(maxsize=2**14)
def _draw(trial: int, number: int) -> tuple[int, float]:
    """A place in the sequence, and a deviate."""
    source = random.Random(trial << 32 | number)
    return source.randrange(_PERIOD), source.gauss()


@lru_cache(maxsize=256)
def _strides(shape: torch.Size) -> tuple[tuple[int, ...], int]:
    """Those of a dense tensor, and how many periods it may reach into."""
    periods = 1 << (shape.numel() // _PERIOD + 1).bit_length()
    return torch.empty(shape, device="meta").stride(), periods


class Noise:
    """That of one trial. Trial 0 mirrors trial 1, so that a kink is seen from both sides."""

    def __init__(self, trial: int, share: float = 1) -> None:
        """With a `share` below 1, it is the trial's own noise, but weaker."""
        self._trial, self._drawn = max(trial, 1), 0
        self._factor = -share if trial == 0 else share

    def _cut(self, scale: float, mean: float, like: torch.Tensor) -> torch.Tensor:
        strides, periods = _strides(like.shape)
        pool = _pool(self._factor * scale, mean, periods)
        return pool.as_strided(like.shape, strides, self._draw()[0])

    def _draw(self) -> tuple[int, float]:
        self._drawn += 1
        return _draw(self._trial, self._drawn)

    def deviates(self, like: torch.Tensor) -> torch.Tensor:
        return self._cut(1, 0, like)

    def scale(self, tensor: torch.Tensor, size: float, *, is_half: bool) -> torch.Tensor:
        """In place, by a share `size` of each element. Infinities stay as they are."""
        if is_half:
            tensor.mul_(1 + self._factor * _COMMON * size * self._draw()[1])
            size *= (1 - _COMMON**2) ** 0.5
        return tensor.mul_(self._cut(size, 1, tensor))

    def scaled(self, tensor: torch.Tensor, size: float) -> torch.Tensor:
        """A copy, for a size that has no pool of its own."""
        return (tensor * self.deviates(tensor).mul(size).exp_()).to(tensor.dtype)
