"""One pass of a reference on one case, and what a bound says of its results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import torch

from wavecheck.operators import Operator
from wavecheck.passes import Pass, Tensors

Amount = torch.Tensor | float

LARGEST_TAME = 2.0**30
"""Up to the fourth power of an input of this size, or of its inverse, fits fp32."""


@dataclass(frozen=True)
class Error:
    """The fields of `Estimate` in harness/check/oracle.hpp. Each broadcasts to the result."""

    magnitude: Amount
    steps: Amount
    slack: Amount = 0.0
    shift: Amount = 0.0
    """From the exact value to the middle of what is allowed, where a jump may go one way only."""
    ranking: Tensors = field(default_factory=dict)
    """The fields of `Ranking`, for indices among which a kernel has a choice."""


@dataclass(frozen=True)
class Terms:
    """What the target is held to. See `Question` in harness/check/oracle.hpp."""

    stores_halves: bool = True
    takes_masks: bool = True
    propagates_nan: bool = False
    accepts_parts: bool = False
    has_wide_values: bool = False


@dataclass(frozen=True)
class Reference:
    """One pass of an operator's reference, on one case."""

    operator: Operator
    of: Pass
    stored: Tensors
    """The inputs, in the dtypes that the target gets."""
    arithmetic: torch.dtype
    terms: Terms = field(default_factory=Terms)
    room: float = torch.inf
    """The most elements that its steps may make while they are recorded."""

    @cached_property
    def inputs(self) -> Tensors:
        return {name: widened(tensor) for name, tensor in self.stored.items()}

    @property
    def names(self) -> list[str]:
        """The tensors that the pass is given. `stored` may have more."""
        own = [*(tensor.name for tensor in self.operator.tensors), *self.operator.choices]
        return [name for name in dict.fromkeys(own) if name in self.stored] + [
            *self.of.upstream.values()
        ]

    @cached_property
    def values(self) -> Tensors:
        return self.run(self.inputs)

    def run(self, inputs: Tensors) -> Tensors:
        """The pass on other inputs, which it leaves as they are."""
        return self.run_over(copies_of(inputs))

    def run_over(self, inputs: Tensors) -> Tensors:
        """The same on inputs that it may overwrite."""
        operator = self.operator
        results = self.of.run(lambda values: operator.call(operator.reference, values), inputs)
        return {name: computable(result.detach()) for name, result in results.items()}

    def mapped(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Tensors:
        """The pass with every floating input changed."""
        return self.run(
            {n: change(t) if t.is_floating_point() else t for n, t in self.inputs.items()}
        )


Bound = Callable[[Reference], Mapping[str, Error]]
"""The error of each floating result. One that it leaves out must be exact."""


def copies_of(tensors: Tensors) -> Tensors:
    return {name: tensor.clone() for name, tensor in tensors.items()}


def is_fp8(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point and dtype.itemsize == 1


def computable(tensor: torch.Tensor) -> torch.Tensor:
    """PyTorch has few operators for some dtypes, so their values go to one that holds them all."""
    if is_fp8(tensor.dtype):
        return tensor.double()
    return tensor.long() if tensor.dtype in (torch.uint16, torch.uint32) else tensor


def widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double() if tensor.is_floating_point() else computable(tensor)


def is_tame(tensor: torch.Tensor) -> torch.Tensor:
    size = tensor.abs()
    return (size <= LARGEST_TAME) & ((size >= 1 / LARGEST_TAME) | (size == 0))
