"""What the data-moving families share: their error bounds, and an axis among others."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from wavecheck.aten.table import FLOATS
from wavecheck.bounds import Bound, Error, Reference
from wavecheck.signature import Attribute

NUMBERS = (*FLOATS, "uint8", "int64")
"""Kernels that only move data choose their path by the size of an element."""
FLAG = (False, True)

AXIS = {
    "from_end": FLAG,
    "dim": Attribute(kind="formula", of="len(a) - from_end * (len(a) + 1 + len(b))"),
}
"""With the dimensions AROUND, `dim` is the axis n of x[*a, n, *b]."""


def copied(reference: Reference) -> dict[str, Error]:
    """Each element is a copy or a constant. Any NaN equals any other."""
    return {name: Error(0.0, 0.0) for name, v in reference.values.items() if v.is_floating_point()}


def stored_as(reference: Reference) -> torch.finfo:
    return torch.finfo(next(t.dtype for t in reference.stored.values() if t.is_floating_point()))


def stored_error(size: torch.Tensor, roundings: torch.Tensor, storage: torch.finfo) -> torch.Tensor:
    """What so many roundings to the storage type add to a value of this size."""
    return torch.expm1(roundings * math.log1p(storage.eps / 2)) * (size + storage.smallest_normal)


@dataclass(frozen=True)
class Summed:
    """Sums. The operator gives their terms' size on absolute values, and their count on ones."""

    in_storage: bool = True
    """Each addition is rounded to the storage type, as an atomic one on a GPU has to be."""
    scalings: int = 0
    """Products and quotients that are rounded to the storage type too."""
    terms: Callable[[Reference], int] | None = None
    """The most terms of any element, where ones do not count them: in a mean, for one."""
    selects: bool = False
    """Only the upstream gradients are summed. The other inputs say where, and keep their values."""

    def _on(
        self, reference: Reference, change: Callable[[torch.Tensor], torch.Tensor]
    ) -> dict[str, torch.Tensor]:
        inputs = dict(reference.inputs)
        for name, tensor in inputs.items():
            if tensor.is_floating_point() and (name.startswith("grad") or not self.selects):
                inputs[name] = change(tensor)
        return {n: t for n, t in reference.run(inputs).items() if t.is_floating_point()}

    def __call__(self, reference: Reference) -> dict[str, Error]:
        sizes = self._on(reference, torch.abs)
        if not sizes:
            return {}
        if self.terms is None:
            counts, divisor = self._on(reference, torch.ones_like), 1
        else:
            divisor = self.terms(reference)
            counts = dict.fromkeys(sizes, torch.tensor(divisor, dtype=torch.float64))
        storage = stored_as(reference)
        ceiling = storage.max if self.in_storage else torch.finfo(reference.arithmetic).max
        errors = {}
        for name, size in sizes.items():
            count = counts[name].clamp_min(1)
            slack = stored_error(size, (count - 1) * self.in_storage + self.scalings, storage)
            if self.in_storage and storage.dtype == "float32":
                # NVIDIA's atomic addition in fp32 flushes a subnormal term, and a subnormal sum.
                slack = slack + 2 * count * storage.smallest_normal
            # A mean's sum may overflow before it is divided.
            overflows = (size + slack) * divisor > ceiling
            errors[name] = Error(size.masked_fill(overflows, torch.nan), count + 1, slack)
        return errors


def by_pass(forward: Bound, backward: Bound) -> Bound:
    return lambda reference: (backward if reference.of.gradients else forward)(reference)


gathered = by_pass(copied, Summed(selects=True))
"""An element may be copied to several places, whose gradients then add up."""
