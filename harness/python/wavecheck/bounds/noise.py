"""Normal deviates for disturbing a reference, cut from one sequence, since drawing them is dear."""

import random
from functools import lru_cache

import torch

_PERIOD = 131_071
"""A prime, so that no two rows of a tensor get the same deviates."""
_COMMON = 0.5
"""In a half type, equal values are rounded alike, and their errors do not cancel in a sum. So this
share of a step's disturbance is the same for all of its elements."""
_MOST_KEPT = 2**11
"""Elements of a tensor whose factors are kept for the case's other estimates."""
_MOST_POOLED = 2**19
"""Past this, the pools of a case's scales would hold too much memory."""
_OWN = (1 - _COMMON**2) ** 0.5
_NOTHING = torch.tensor(-0.0, dtype=torch.float64)
"""Adding it changes no number, not even a zero's sign."""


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


@lru_cache(maxsize=2**12)
def _cut(trial: int, number: int, scale: float, mean: float, shape: torch.Size) -> torch.Tensor:
    """A case's estimates all ask for the same cuts, and a view costs as much as a small product."""
    strides, periods = _strides(shape)
    return _pool(scale, mean, periods).as_strided(shape, strides, _draw(trial, number)[0])


def _factors(trial: int, number: int, scale: float, shape: torch.Size) -> torch.Tensor:
    return _cut(trial, number, 1, 0, shape).mul(scale).exp_()


_kept_factors = lru_cache(maxsize=2**10)(_factors)


class _Factors:
    """Of one scale. They get a pool once making them cut by cut has cost as much as that."""

    def __init__(self, scale: float) -> None:
        self._scale, self._made = scale, 0
        self._pool = torch.empty(0)

    def cut(self, trial: int, number: int, shape: torch.Size) -> torch.Tensor:
        self._made += shape.numel()
        if self._made < _PERIOD or shape.numel() > _MOST_POOLED:
            return _factors(trial, number, self._scale, shape)
        strides, periods = _strides(shape)
        if self._pool.numel() < periods * _PERIOD:
            self._pool = _deviates().mul(self._scale).exp_().repeat(periods)
        return self._pool.as_strided(shape, strides, _draw(trial, number)[0])


_factors_for = lru_cache(maxsize=16)(_Factors)


class Noise:
    """That of one trial. Trial 0 mirrors trial 1, so that a kink is seen from both sides."""

    def __init__(self, trial: int, share: float = 1) -> None:
        """With a `share` below 1, it is the trial's own noise, but weaker."""
        self._trial, self._drawn = max(trial, 1), 0
        self._factor = -share if trial == 0 else share

    def deviates(self, like: torch.Tensor) -> torch.Tensor:
        self._drawn += 1
        return _cut(self._trial, self._drawn, self._factor, 0, like.shape)

    def rounded(
        self, tensor: torch.Tensor, size: float, *, is_half: bool, in_place: bool
    ) -> torch.Tensor:
        """Moved by a share `size` of each element. Infinities stay as they are."""
        common = 1.0
        if is_half:
            self._drawn += 1
            common += self._factor * _COMMON * size * _draw(self._trial, self._drawn)[1]
            size *= _OWN
        self._drawn += 1
        own = _cut(self._trial, self._drawn, self._factor * size, 1, tensor.shape)
        if is_half and tensor.dtype is torch.float64:  # Both products in one pass.
            out = tensor if in_place else None
            return torch.addcmul(_NOTHING, tensor, own, value=common, out=out)
        if is_half:
            return (tensor.mul_(common) if in_place else tensor * common).mul_(own)
        return tensor.mul_(own) if in_place else tensor * own

    def factors(self, like: torch.Tensor, size: float) -> torch.Tensor:
        """exp(size * deviate), for a size that depends on the case."""
        self._drawn += 1
        shape, scale = like.shape, self._factor * size
        if shape.numel() <= _MOST_KEPT:
            return _kept_factors(self._trial, self._drawn, scale, shape)
        return _factors_for(scale).cut(self._trial, self._drawn, shape)
