"""The steps at which a result jumps: roundings, comparisons and kinks, and choices by rank.

While a reference is disturbed they are held at their exact outcomes, and note how far their
operands move. Then they know which outcomes rounding could have turned.
"""

import math
from functools import cached_property
from typing import Any

import torch

from wavecheck.bounds.steps import floating
from wavecheck.bounds.tape import Call, Step
from wavecheck.passes import Tensors

_COMPARISONS = ("gt", "ge", "lt", "le", "eq", "ne")
_ROUNDINGS = ("round", "floor", "ceil", "trunc", "floor_divide")
_STAIRS = (*_ROUNDINGS, "sign", "sgn", "signbit", "bucketize", *_COMPARISONS)
_SAWS = {"frac": 0, "remainder": 0, "fmod": 0, "searchsorted": 1} | {
    f"{name}_backward": 1
    for name in ("threshold", "hardtanh", "leaky_relu", "hardswish", "hardsigmoid", "hardshrink")
}
"""Those that move between their jumps, or whose deciding operand is not the first."""
_FIRST_OF_EQUALS = ("argmax", "argmin", "max", "min")
_RANKED = (*_FIRST_OF_EQUALS, "topk", "sort", "kthvalue", "median")
_TWO_REACHES = 1.5
"""Two values with independent errors of one size may differ by this many of it."""


class Decision:
    """`place` is that of the argument that decides, and `exact` its value."""

    def __init__(self, step: Step, arguments: list[Any], place: int, *, is_firm: bool) -> None:
        self.step, self.place = step, place
        self.exact: torch.Tensor = arguments[place].clone()
        self.is_firm = is_firm
        """Its operands are exact, so a kernel must decide as the reference does."""
        self._squares: torch.Tensor | float = 0.0
        self._trials = 0

    def _note(self, deviation: torch.Tensor) -> None:
        self._squares = deviation.double().nan_to_num(0, 0, 0).square_() + self._squares
        self._trials += 1

    @cached_property
    def reach(self) -> torch.Tensor:
        """How far rounding may move the deciding value."""
        return (torch.as_tensor(self._squares, dtype=torch.float64) / max(self._trials, 1)).sqrt()

    def held(self, call: Call, arguments: list[Any]) -> list[torch.Tensor]:
        """The call on disturbed arguments."""
        raise NotImplementedError

    def tainted(self, call: Call, arguments: list[Any], way: int) -> list[torch.Tensor]:
        """The call on arguments that hold NaN, with what follows from one set to `way`, 0 or 1."""
        raise NotImplementedError


class Jump(Decision):
    def __init__(self, step: Step, arguments: list[Any], place: int, *, is_firm: bool) -> None:
        super().__init__(step, arguments, place, is_firm=is_firm)
        self.is_flat = step.name not in _SAWS or step.name == "searchsorted"
        self._others = [a.clone() if isinstance(a, torch.Tensor) else a for a in arguments]

    def _with(self, arguments: list[Any], value: torch.Tensor) -> list[Any]:
        value = value.to(self.exact.dtype)
        if self.place == 0 and self.step.is_mutable:
            value = arguments[0].copy_(value)
        return [*arguments[: self.place], value, *arguments[self.place + 1 :]]

    def held(self, call: Call, arguments: list[Any]) -> list[torch.Tensor]:
        deviation = arguments[self.place] - self.exact
        if self.step.name in _COMPARISONS and isinstance(arguments[1], torch.Tensor):
            deviation = deviation - (arguments[1].double() - self._others[1].double())
        if not self.is_firm:
            self._note(deviation)
        if self.is_flat:
            arguments = [a if i == self.place else self._others[i] for i, a in enumerate(arguments)]
        return call(self._with(arguments, self.exact))

    def pushed(self, call: Call, arguments: list[Any], sides: torch.Tensor) -> list[torch.Tensor]:
        """The call with each deciding value moved by its reach, to the side of -1 or 1."""
        value = arguments[self.place] + sides * self.reach
        dtype = self.step.options.get("dtype")
        if self.step.name == "_to_copy" and dtype is not None and dtype != torch.bool:
            # A code next to the largest is not the smallest.
            info = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
            exact = self.exact.double()
            value = value.clamp(exact.clamp_max(float(info.min)), exact.clamp_min(float(info.max)))
        return call(self._with(arguments, value))

    @cached_property
    def is_open(self) -> bool:
        """Whether rounding may change what it gives."""
        if self.is_firm or not self.is_flat:
            return not self.is_firm

        def call(arguments: list[Any]) -> list[torch.Tensor]:
            return [self.step.func(*arguments, **self.step.options)]

        def outcome(side: float) -> torch.Tensor:
            arguments = [a.clone() if isinstance(a, torch.Tensor) else a for a in self._others]
            (made,) = self.pushed(call, arguments, torch.tensor(side))
            return made.double().nan_to_num()

        return not outcome(-1).equal(outcome(1))

    def tainted(self, call: Call, arguments: list[Any], way: int) -> list[torch.Tensor]:
        is_nan = arguments[self.place].isnan()
        if self.step.name in _COMPARISONS and isinstance(arguments[1], torch.Tensor):
            is_nan = is_nan | arguments[1].isnan()
        (made,) = call(arguments)
        fill = math.nan if made.is_floating_point() else way
        return [made.copy_(torch.where(is_nan, fill, made.double()))]


class Choice(Decision):
    """A decision whose other outcomes are not near its own."""

    def other(self, call: Call, arguments: list[Any], turn: int) -> list[torch.Tensor]:
        """The call with the `turn`-th outcome that rounding may give."""
        raise NotImplementedError

    @property
    def outcomes(self) -> int:
        """The most that any element has."""
        raise NotImplementedError


class Equality(Jump, Choice):
    """The gradient of a maximum finds its element so, and may go to any of those that tie."""

    is_open = False

    @cached_property
    def _is_near(self) -> torch.Tensor:
        return (self.reach > 0) & ((self.exact - self._others[1]).abs() <= self.reach)

    @property
    def outcomes(self) -> int:
        return 2 if self._is_near.any() else 1

    def other(self, call: Call, arguments: list[Any], turn: int) -> list[torch.Tensor]:
        (made,) = call(arguments)
        return [made.copy_(torch.where(self._is_near, turn, made))]


class Ranked(Choice):
    """Its last result holds indices along one axis. All is kept as [before, along, after]."""

    def __init__(
        self, step: Step, arguments: list[Any], indices: torch.Tensor, *, is_firm: bool
    ) -> None:
        super().__init__(step, arguments, 0, is_firm=is_firm)
        shape, axis = self.exact.shape, step.argument("dim", None if "arg" in step.name else -1)
        if axis is None or not shape:
            shape, axis = torch.Size([self.exact.numel()]), 0
        axis %= len(shape)
        self.leading = shape[:axis]
        self._lines = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
        self.indices = indices.clone()

    def _along_last(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.reshape(self._lines[0], -1, self._lines[2]).mT.contiguous()

    def _like_indices(self, along_last: torch.Tensor) -> torch.Tensor:
        return along_last.mT.reshape(self.indices.shape)

    def held(self, call: Call, arguments: list[Any]) -> list[torch.Tensor]:
        if not self.is_firm:
            self._note(arguments[0] - self.exact)
        made = call(arguments)
        made[-1].copy_(self.indices)
        return made

    @cached_property
    def _scores(self) -> torch.Tensor:
        return self.exact.double().nan_to_num(math.inf, math.inf, -math.inf)

    @cached_property
    def _ends(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The least and the largest score that each index may have."""
        chosen = self._along_last(self.indices)
        score = self._along_last(self._scores).gather(-1, chosen)
        reach = self._along_last(self.reach.expand(self.exact.shape)).gather(-1, chosen)
        return score - _TWO_REACHES * reach, score + _TWO_REACHES * reach

    @cached_property
    def _candidates(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The indices by score, and for each result the first that will do, and how many."""
        ascending, order = self._along_last(self._scores).sort(-1)
        first = torch.searchsorted(ascending, self._ends[0])
        return order, first, torch.searchsorted(ascending, self._ends[1], right=True) - first

    @property
    def outcomes(self) -> int:
        return 1 if self.is_firm else int(self._candidates[2].max())

    def indices_in(self, turn: int) -> torch.Tensor:
        order, first, count = self._candidates
        return self._like_indices(order.gather(-1, first + turn % count))

    def other(self, call: Call, arguments: list[Any], turn: int) -> list[torch.Tensor]:
        made = call(arguments)
        made[-1].copy_(self.indices_in(turn))
        return made

    def shared_among_ties(self, slack: torch.Tensor) -> torch.Tensor:
        """A gradient's slack, where any element of a line with a tie may err as the chosen do."""
        if self.is_firm or slack.numel() != self.exact.numel():
            return slack
        lines = self._along_last(slack)
        has_tie = (self._candidates[2] > 1).any(-1, keepdim=True)
        return lines.amax(-1, keepdim=True).where(has_tie, lines).mT.reshape(slack.shape)

    def ranking(self) -> Tensors:
        """The fields of `Ranking` in harness/check/oracle.hpp, shaped like the indices."""
        before, along, after = self._lines
        start = torch.arange(before)[:, None, None] * along * after + torch.arange(after)[:, None]
        count = self._candidates[2]
        return {
            "scores": self._scores.reshape(self._lines),
            "start": self._like_indices(start.expand(count.shape)),
            "least": self._like_indices(self._ends[0].masked_fill(count == 1, math.nan)),
            "most": self._like_indices(self._ends[1]),
        }

    def tainted(self, call: Call, arguments: list[Any], way: int) -> list[torch.Tensor]:
        is_nan = self._along_last(arguments[0].isnan()).any(-1, keepdim=True)
        is_nan = self._like_indices(is_nan.expand(self._along_last(self.indices).shape))
        *values, indices = call(arguments)
        return [
            *(value.masked_fill_(is_nan, math.nan) for value in values),
            indices.masked_fill_(is_nan, way * (self._lines[1] - 1)),
        ]


def jump_of(step: Step, arguments: list[Any], *, is_firm: bool) -> Jump | None:
    dtype = step.options.get("dtype") if step.name == "_to_copy" else None
    is_code = dtype is not None and (not dtype.is_floating_point or dtype.itemsize == 1)
    is_division = step.name == "div" and step.argument("rounding_mode") is not None
    if not (is_code or is_division or step.name in _STAIRS or step.name in _SAWS):
        return None
    place = _SAWS.get(step.name, 0)
    if not floating([arguments[place]]) or arguments[place].element_size() == 1:
        return None
    kind = Equality if step.name in ("eq", "ne") else Jump
    return kind(step, arguments, place, is_firm=is_firm)


def ranked_of(
    step: Step, arguments: list[Any], made: list[torch.Tensor], *, is_exact: bool
) -> Ranked | None:
    """ATen promises the first of equal values from some, which holds if no rounding made them."""
    if step.name not in _RANKED or made[-1].dtype != torch.int64 or made[-1].numel() == 0:
        return None
    if len(made) == 1 and not step.name.startswith("arg"):
        return None
    promises_first = step.name in _FIRST_OF_EQUALS or bool(step.argument("stable"))
    return Ranked(step, arguments, made[-1], is_firm=is_exact and promises_first)
