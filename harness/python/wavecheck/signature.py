"""The parts of an operator's signature, and the line of text that gives its tensors.

    "x[*outer, n], weight[n], index[m]: int64 -> y[*outer, m]"

An extent is a formula over dimensions and attributes, or `*name` for a list of extents. A result
that is a tensor's bare name is that tensor, overwritten. docs/how-to/operators.md lists the words
that may follow a colon.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wavecheck.dtypes import TORCH_NAMES
from wavecheck.errors import UsageError

FILLS = ("angle", "unit", "position")
_WORDS = (*FILLS, "const", "distinct", "overlaps")
_TENSOR = re.compile(r"(\w+)\s*(?:\[(.*)\])?\s*(?::(.*))?", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*\b(?!\s*\()")


@dataclass(frozen=True)
class Dim:
    """A free extent, or with `entries` a list of them."""

    least: int = 0
    most: int | None = None
    """Cases are drawn up to this, or as far as their size allows."""
    grows: bool = True
    """It may take up what is left of a case's size."""
    zero_percent: int = 0
    """For a dimension whose 0 is an everyday value and not an empty tensor."""
    entries: tuple[int, int] | None = None
    typical: tuple[int, int] | None = None
    """The powers of two that it takes in production, and so in timed cases."""


@dataclass(frozen=True)
class Attribute:
    """An argument that is no tensor. A plain list stands for `Attribute(choices)`."""

    choices: tuple[object, ...] = ()
    """Numbers, flags, words, None or tuples of integers. Cases shrink to the first."""
    kind: str = "choice"
    """Or real, integer, axes, per_axis, axis_set or formula: see harness/case/signature.hpp."""
    of: str = ""
    magnitude: int = 0

    @cached_property
    def stored(self) -> list[Any]:
        """The choices as a case holds them."""
        return [self._stored(choice) for choice in self.choices]

    def given(self, value: Any) -> Any:
        """A case's value as a function takes it."""
        return self.choices[self.stored.index(value)] if self.kind == "choice" else value

    def _stored(self, choice: object) -> object:
        if isinstance(choice, tuple | list):
            return list(choice)
        if isinstance(choice, int | float):
            return float(choice) if self.kind == "real" else choice + 0
        return str(choice)


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[str, ...] | None
    """None for a result that overwrites the tensor of its name."""
    words: tuple[str, ...]

    @property
    def type(self) -> str:
        """A dtype, or a type variable."""
        return next((word for word in self.words if word not in _WORDS), "T")

    @property
    def extents(self) -> list[str]:
        return [extent.removeprefix("*").strip() for extent in self.shape or ()]

    def __str__(self) -> str:
        words = f": {' '.join(self.words)}" if self.words else ""
        return f"{self.name}[{', '.join(self.shape or ())}]{words}"

    def names(self) -> list[str]:
        """What its shape mentions."""
        return [name for extent in self.shape or () for name in _NAME.findall(extent)]


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets."""
    parts = [""]
    depth = 0
    for character in text:
        depth += (character in "[(") - (character in "])")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _parse_tensor(text: str, types: set[str]) -> Tensor:
    match = _TENSOR.fullmatch(text)
    if match is None:
        raise UsageError(f"'{text}' is not a tensor, such as x[rows, n]")
    name, shape, words = match.groups()
    tensor = Tensor(
        name, None if shape is None else tuple(_split(shape)), (*(words or "").split(),)
    )
    known = (*_WORDS, *TORCH_NAMES, *types)
    for word in tensor.words:
        if word not in known:
            raise UsageError(f"'{word}' in '{text}' is not one of {', '.join(known)}")
    return tensor


def parse(text: str, types: set[str]) -> tuple[list[Tensor], list[Tensor]]:
    """The tensors and the results. `types` are the type variables."""
    left, _, right = text.partition("->")
    tensors, results = ([_parse_tensor(t, types) for t in _split(side)] for side in (left, right))
    if not tensors or not results:
        raise UsageError(f"'{text}' needs tensors, '->' and results, such as x[n] -> y[n]")
    names = [tensor.name for tensor in tensors]
    for tensor in tensors + results:
        if tensor.shape is None and (tensor in tensors or tensor.name not in names):
            raise UsageError(f"'{tensor.name}' in '{text}' needs a shape")
    names += [result.name for result in results if result.shape is not None]
    if len(set(names)) < len(names):
        raise UsageError(f"'{text}' uses a name twice")
    return tensors, results
