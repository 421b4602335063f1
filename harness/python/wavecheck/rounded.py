"""Error bounds from formulas: arithmetic on values that carry the most they can be off by.

docs/internals/bounds.md has the rules.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from wavecheck.bounds import Bound, Error, Reference, is_tame

Axes = int | list[int] | tuple[int, ...]
Change = Callable[[torch.Tensor], torch.Tensor]
Formula = Callable[..., Any]

_FUNCTION_STEPS = 8
"""4 ulp, which the vector and GPU libraries promise for exp, log, tanh, erf and pow."""
_CONSTANT_STEPS = 20
"""A rounded constant tilts all elements alike, by right. `bias` lets 5% of a bound lean."""
_FP64_ROUNDOFF = 2.0**-50
"""Eight times the true one, since the reference and this bound are rounded in fp64 too."""
_LEAST_ERROR = math.ulp(0)
"""Arithmetic leaves the sign of a zero open, and a bound of 0 would ask for it."""


@cache
def _limits(dtype: torch.dtype) -> tuple[float, float, float]:
    """The unit roundoff, the error of an underflow, and the largest number."""
    info = torch.finfo(dtype)
    roundoff = max(info.eps / 2, _FP64_ROUNDOFF)
    # Only fp16 is sure to underflow gradually.
    return roundoff, info.tiny * (roundoff if dtype == torch.float16 else 1), info.max


@dataclass(frozen=True)
class Rounded:
    """Exact values in fp64, and how far a kernel's may lie from them. NaN means anywhere."""

    value: torch.Tensor
    error: torch.Tensor
    arithmetic: torch.dtype
    storage: torch.dtype
    is_stepwise: bool = False

    def like(self, value: torch.Tensor, error: torch.Tensor) -> Rounded:
        return Rounded(value, error, self.arithmetic, self.storage, self.is_stepwise)

    def lift(self, other: Operand) -> Rounded:
        """A tensor is exact, and so is a constant that fp32 holds."""
        if isinstance(other, Rounded):
            return other
        value = torch.as_tensor(other, dtype=torch.float64)
        exact = self.like(value, torch.zeros_like(value))
        if isinstance(other, torch.Tensor) or value.float().item() == other:
            return exact
        return exact.widened(_CONSTANT_STEPS * abs(other))

    def _spoiled(self, dtype: torch.dtype, times: int) -> Rounded:
        roundoff, underflow, largest = _limits(dtype)
        growth = math.expm1(min(times * math.log1p(roundoff), math.log(largest) / 2))
        reach = self.value.abs() + self.error
        error = self.error.add(reach, alpha=growth).add_(underflow * times)
        return self.like(self.value, error.masked_fill_(reach > largest, math.nan))

    def stored(self) -> Rounded:
        """Rounded to the storage type, as a result is that the backward pass starts from."""
        return self._spoiled(self.storage, 1)

    def stored_as(self, other: Rounded) -> Rounded:
        return other.like(self.value, self.error).stored()

    def rounded(self, times: int = 1) -> Rounded:
        result = self._spoiled(self.arithmetic, times)
        return result.stored() if self.is_stepwise and self.storage != self.arithmetic else result

    def stepwise(self) -> Rounded:
        """Each step from here on is a kernel of its own, which stores its result."""
        return Rounded(self.value, self.error, self.arithmetic, self.storage, is_stepwise=True)

    def widened(self, amount: torch.Tensor | float) -> Rounded:
        """By an absolute error of so many roundoffs."""
        return self.like(self.value, self.error + amount * _limits(self.arithmetic)[0])

    def either(self, other: Rounded) -> Rounded:
        """For a value that kernels reach by two formulas."""
        return self.like(self.value, torch.maximum(self.error, other.error))

    def moved(self, move: Change) -> Rounded:
        return self.like(move(self.value), move(self.error))

    def reshape(self, *shape: int) -> Rounded:
        return self.moved(lambda t: t.reshape(shape))

    def where(self, condition: torch.Tensor, otherwise: Operand) -> Rounded:
        other = self.lift(otherwise)
        return self.like(
            self.value.where(condition, other.value), self.error.where(condition, other.error)
        )

    def _step(self, other: Rounded, value: torch.Tensor, error: torch.Tensor) -> Rounded:
        return (other if other.is_stepwise else self).like(value, error).rounded()

    def __neg__(self) -> Rounded:
        return self.like(-self.value, self.error)

    def __abs__(self) -> Rounded:
        return self.like(self.value.abs(), self.error)

    def __add__(self, operand: Operand) -> Rounded:
        other = self.lift(operand)
        return self._step(other, self.value + other.value, self.error + other.error)

    def __sub__(self, operand: Operand) -> Rounded:
        return self + -self.lift(operand)

    def __rsub__(self, operand: float) -> Rounded:
        return -self + operand

    def __mul__(self, operand: Operand) -> Rounded:
        other = self.lift(operand)
        error = self.error * (other.value.abs() + other.error) + self.value.abs() * other.error
        return self._step(other, self.value * other.value, error)

    def __truediv__(self, operand: Operand) -> Rounded:
        """It may be a product with the reciprocal."""
        if isinstance(operand, int | float) and operand != 0:
            return self * (1 / operand)
        other = self.lift(operand)
        value = self.value / other.value
        least = (other.value.abs() - other.error).clamp(min=0)
        error = (self.error + value.abs() * other.error) / least
        return self._step(other, value, error).widened(2 * value.abs())

    def __matmul__(self, other: Rounded) -> Rounded:
        size, reach = self.value.abs(), other.value.abs() + other.error
        carried = self.error @ reach + size @ other.error
        terms = size @ reach + carried
        return self._summed(self.value @ other.value, carried, terms, size.shape[-1])

    def _summed(
        self, value: torch.Tensor, carried: torch.Tensor, terms: torch.Tensor, count: int
    ) -> Rounded:
        """In any order, no term passes through more roundings than there are terms."""
        own = self.like(terms, torch.zeros_like(terms))._spoiled(self.arithmetic, count).error
        return self.like(value, carried + own).rounded()

    def count(self, axes: Axes) -> int:
        return math.prod(self.value.shape[a] for a in ([axes] if isinstance(axes, int) else axes))

    def total(self, add: Change, count: int) -> Rounded:
        """`add` makes sums of at most `count` elements."""
        carried = add(self.error)
        return self._summed(add(self.value), carried, add(self.value.abs()) + carried, count)

    def sum(self, axes: Axes) -> Rounded:
        return self.total(lambda t: t.sum(axes, keepdim=True), self.count(axes))

    def mean(self, axes: Axes) -> Rounded:
        fused = Rounded(self.value, self.error, self.arithmetic, self.storage)
        mean = fused.sum(axes) / self.count(axes)
        return self.like(mean.value, mean.error).rounded()

    def through(self, function: Change, steps: int = _FUNCTION_STEPS) -> Rounded:
        """A monotonic function, whose own error is that of so many roundings."""
        value = function(self.value)
        above, below = function(self.value + self.error), function(self.value - self.error)
        result = self.like(value, torch.maximum((above - value).abs(), (below - value).abs()))
        return result.rounded(steps) if steps else result

    def exp(self) -> Rounded:
        """Kernels scale the argument to base 2 first."""
        return self.widened(2 * self.value.abs()).through(torch.exp)

    def sqrt(self) -> Rounded:
        return self.through(lambda t: t.clamp(min=0).sqrt())


Operand = Rounded | torch.Tensor | float


def evaluate(formula: Formula, reference: Reference, *, tame: bool = False) -> dict[str, Rounded]:
    """The formula's results by name, in the reference's shapes."""
    of = reference.of
    given: dict[str, Any] = dict(reference.inputs)
    for name, value in reference.inputs.items():
        if value.is_floating_point():
            is_free = ~(is_tame(value) if tame else value.isfinite())
            error = torch.zeros_like(value).masked_fill_(is_free, math.nan)
            given[name] = Rounded(value, error, reference.arithmetic, reference.stored[name].dtype)
    if any(value.numel() == 0 for value in reference.inputs.values()):
        # Whatever is not empty is a constant, such as a sum of no terms.
        error = sum((x.error.sum() for x in given.values() if isinstance(x, Rounded)), _ZERO)
        return {
            name: Rounded(value, error.expand(value.shape), reference.arithmetic, value.dtype)
            for name, value in reference.values.items()
            if value.is_floating_point()
        }
    if of.gradients:
        given["grad"] = given[next(iter(of.upstream.values()))]
    given["in_place"] = reference.operator.tensors[0].name in of.results.values()
    returned = reference.operator.call(formula, of.values | given)
    results = returned if isinstance(returned, tuple) else (returned,)
    return {
        name: _shaped(result, reference.values[name].shape)
        for name, result in zip(of.gradients or of.results, results, strict=False)
        if result is not None
    }


_ZERO = torch.zeros((), dtype=torch.float64)


def _shaped(result: Rounded, shape: torch.Size) -> Rounded:
    return result.moved(
        lambda t: t.reshape(shape) if t.numel() == shape.numel() else t.expand(shape)
    )


def derived(forward: Formula, backward: Formula | None = None, *, tame: bool = False) -> Bound:
    """The bound of a kernel that follows these formulas, with its sums in any order.

    A formula names what it needs, as a reference does, and gets floating tensors as `Rounded`. It
    may also name `in_place`, and `backward` the first upstream gradient as `grad`. It returns the
    results, or the gradients, in order; None for one that is exact.

    tame: kernels order their products in many ways, so extreme inputs constrain nothing.
    """

    def bound(reference: Reference) -> dict[str, Error]:
        formula = backward if reference.of.gradients else forward
        assert formula is not None, "an operator with gradients needs a backward formula"
        results = evaluate(formula, reference, tame=tame)
        return {name: Error(0, 1, result.error + _LEAST_ERROR) for name, result in results.items()}

    return bound
