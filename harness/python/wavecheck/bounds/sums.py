"""The error of a long sum, in any order, as its terms make it."""

import math
from dataclasses import dataclass

import torch

_RANDOM = 0.3
"""The standard deviation of n fair roundings of a growing sum S, in units of u S sqrt(n)."""
_COHERENT = 0.1
"""What a term adds to that if it is rounded like many others."""
_CHANCE = 2
"""So many times sqrt(n) terms seem to be rounded alike by chance."""
_SPACINGS = (1.07, 1.41, 1.83)
"""Of the sum's last place. A kernel may scale its terms, so none is a power of two."""
_NEGLIGIBLE = 2.0**-17
"""A worst case below this is not worth improving on."""


@dataclass(frozen=True)
class Summing:
    roundoff: float
    confidence: float
    """How many standard deviations a bound takes in."""

    def share(self, count: int, coherence: float) -> float:
        """The bound of a sum of `count` terms, as a share of its largest partial sum."""
        spread = _RANDOM * math.sqrt(count) + _COHERENT * coherence * count
        return self.confidence * self.roundoff * spread if count > 1 else 0

    def coherence(self, terms: torch.Tensor, axes: list[int]) -> float:
        """The largest share of a line's terms whose roundings do not cancel.

        Adding a term to a large sum loses the term's remainder by that sum's last place. As angles,
        the remainders of varied terms point every way, and those of equal or tiny terms one way.
        """
        count = math.prod(terms.shape[axis] for axis in axes) if terms.dim() else 1
        if count * self.roundoff < _NEGLIGIBLE or terms.numel() == 0:
            return 1
        terms = terms.double().nan_to_num(0, 0, 0)
        last_place = terms.abs().sum(axes, keepdim=True) * (2 * self.roundoff)
        turns = (terms / last_place).nan_to_num_(0, 0, 0)
        weights = turns.abs().mul_(2).clamp_max_(1).float()  # No term loses more than itself.
        aligned = 0.0
        for spacing in _SPACINGS:
            angles = (turns / spacing).frac_().float().mul_(math.tau)
            along, across = (angles.cos() * weights).sum(axes), (angles.sin() * weights).sum(axes)
            aligned = max(aligned, torch.hypot(along, across).max().item())
        return max(aligned - _CHANCE * math.sqrt(count), 0) / count
