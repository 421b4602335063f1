"""The parts of an operator's signature, and the line of text that gives its tensors.

    "x[*outer, n], weight[n], index[m]: int64 -> y[*outer, m]"

An extent is a formula over dimensions and attributes, or `*name` for a list of extents. A result
that is a tensor's bare name is that tensor, overwritten. docs/reference/signatures.md has the words
that may follow a colon.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wavecheck.dtypes import PACKED, TORCH_NAMES
from wavecheck.errors import UsageError

_BARE_WORDS = (
    *("angle", "unit", "position", "nonnegative", "positive", "scale"),
    *("sorted", "unique", "unique_in_rows"),
    *("const", "distinct", "overlaps", "optional", "any"),
)
_WORDS: dict[str, tuple[range, str]] = dict.fromkeys(_BARE_WORDS, (range(1), "")) | {
    "between": (range(2, 3), "between(0, 0.5)"),
    "range": (range(1, 3), "range(1, n + 1)"),
    "into": (range(2, 10), "into(table, 0)"),
    "offsets": (range(1, 2), "offsets(lengths)"),
    "padded": (range(1, 2), "padded(-1)"),
}
"""Each with how many arguments it may have, and an example."""
_EACH = re.compile(r"\beach\s*\(\s*(\w+)\s*\)")
_UP_TO = re.compile(r"^up_to\s*\((.*)\)$", re.DOTALL)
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
    type: str = "T"
    """A dtype, or a type variable. It is among the words, unless it is T by default."""
    when: str | None = None
    """A formula that is above 0 in the cases that have it. None means all."""

    @property
    def extents(self) -> list[str]:
        """The largest, where the data decides."""
        return [_extent(text, r"(\1)") for text in self.shape or ()]

    @property
    def least_extents(self) -> list[str] | None:
        """None unless the data decides."""
        least = [_extent(text, "0") for text in self.shape or ()]
        return None if least == self.extents else least

    @property
    def lists(self) -> set[str]:
        """The list dimensions for each of whose entries it has a member."""
        return set(_EACH.findall(str(self)))

    def has(self, word: str) -> bool:
        return self.arguments(word) is not None

    def arguments(self, word: str) -> list[str] | None:
        """What is in the word's parentheses, or None if it has no such word."""
        for text in self.words:
            name, _, rest = text.partition("(")
            if name == word and text != self.type:
                return _split(rest.removesuffix(")"))
        return None

    def member(self, place: int) -> "Tensor":
        """Of a list."""

        def of(texts: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(_EACH.sub(rf"at(\1, {place})", text) for text in texts)

        [entries] = self.lists
        shape, when = of(self.shape or ()), f"len({entries}) - {place}"
        return Tensor(f"{self.name}_{place}", shape, of(self.words), self.type, when)

    def __str__(self) -> str:
        words = f": {' '.join(self.words)}" if self.words else ""
        return f"{self.name}[{', '.join(self.shape or ())}]{words}"

    def names(self) -> list[str]:
        """What its shape and its values mention."""
        formulas = [*(self.arguments("range") or ()), *(self.arguments("offsets") or ())]
        return [name for text in (*(self.shape or ()), *formulas) for name in _NAME.findall(text)]


def _extent(text: str, open_one: str) -> str:
    return _UP_TO.sub(open_one, text.removeprefix("*").strip())


def _split(text: str, separators: str = ",") -> list[str]:
    """At the separators that are in no brackets."""
    parts = [""]
    depth = 0
    for character in text:
        depth += (character in "[(") - (character in "])")
        if character in separators and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _parse_tensor(text: str, types: set[str]) -> Tensor:
    match = _TENSOR.fullmatch(text)
    if match is None:
        raise UsageError(f"'{text}' is not a tensor, such as x[rows, n]")
    name, shape, rest = match.groups()
    words = tuple(_split(" ".join((rest or "").split()).replace(" (", "("), " "))
    dtypes = (*TORCH_NAMES, PACKED, *types)
    named = next((word for word in words if word in dtypes), "T")
    tensor = Tensor(name, None if shape is None else tuple(_split(shape)), words, named)
    for word in words:
        if word in dtypes:
            continue
        head = word.partition("(")[0]
        if head not in _WORDS:
            raise UsageError(f"'{word}' in '{text}' is not one of {', '.join((*_WORDS, *dtypes))}")
        counts, example = _WORDS[head]
        is_closed = word == head or word.endswith(")")
        if len(tensor.arguments(head) or ()) not in counts or not is_closed:
            raise UsageError(f"'{word}' in '{text}' is written as in '{example or head}'")
    return tensor


def _check_forms(tensors: list[Tensor], results: list[Tensor]) -> None:
    if tensors[0].has("optional"):
        raise UsageError(f"'{tensors[0].name}' comes first, and so cannot be optional")
    for tensor in tensors + results:
        if len(tensor.lists) > 1 or (tensor.lists and tensor.has("optional")):
            raise UsageError(f"'{tensor}' is a list: it follows one dimension, and is not optional")
        if tensor in results and tensor.has("optional"):
            raise UsageError(f"'{tensor.name}' is a result, and only an input can be optional")
        if tensor in tensors and (tensor.has("any") or tensor.least_extents):
            raise UsageError(f"'{tensor.name}' is an input, and 'any' and 'up_to' are for results")


def parse(text: str, types: set[str]) -> tuple[list[Tensor], list[Tensor]]:
    """The tensors and the results. `types` are the type variables."""
    left, _, right = text.partition("->")
    tensors, results = ([_parse_tensor(t, types) for t in _split(side)] for side in (left, right))
    if not tensors or not results:
        raise UsageError(f"'{text}' needs tensors, '->' and results, such as x[n] -> y[n]")
    names = [tensor.name for tensor in tensors]
    for tensor in tensors + results:
        if tensor.shape is None and (tensor in tensors or tensor.name not in names):
            raise UsageError(
                f"'{tensor.name}' in '{text}' needs a shape; if it describes the tensor before it, "
                "a space goes between the words, and no comma"
            )
    names += [result.name for result in results if result.shape is not None]
    if len(set(names)) < len(names):
        raise UsageError(f"'{text}' uses a name twice")
    _check_forms(tensors, results)
    return tensors, results
