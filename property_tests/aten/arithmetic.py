"""What the tables of the arithmetic families share."""

from collections.abc import Sequence
from typing import Any

from wavecheck.aten.table import Row
from wavecheck.rounded import Formula, derived
from wavecheck.signature import Attribute, Dim

ALL_BUT_BIAS = (
    *("launch", "memory", "reference", "gradient", "repeat", "layout", "batch"),
    *("finite-difference", "laws", "fake", "devices", "perf"),
)
"""`bias` takes errors to be independent. One statistic in a half type tilts its whole row."""

SHAPE = {"s": Dim(entries=(1, 5))}
ONE_AXIS = {
    "axis": [-1, 0, 1, 2, 3, -2],
    "dim": Attribute(kind="formula", of="max(min(axis, len(s) - 1), 0 - len(s))"),
}
"""`dim` is an axis of the list dimension `s`."""


class _AxisBits(Attribute):
    """A case holds a set of axes as a bit for each, so that a shape's formula can read it."""

    def _stored(self, choice: object) -> object:
        assert isinstance(choice, tuple)
        return sum(1 << axis % _RANK for axis in choice)


def _reduced(axis: int, extent: str) -> str:
    bit = f"(dim / {1 << axis} - 2 * (dim / {2 << axis}))"
    return f"{extent} + {bit} * (1 - {extent})"


_RANK = 4
_SETS = [
    (-1,),
    (0,),
    (1,),
    (2,),
    (2, 3),
    (0, 1),
    (0, 2),
    (-1, 1),
    (0, 2, 3),
    (1, 2, 3),
    (0, 1, 2, 3),
]
SOME_AXES = {"dim": _AxisBits(tuple(_SETS))}
"""`dim` is one, several or all of the axes of `WHOLE`. `REDUCED` has 1 in their place."""
WHOLE = "[a, b, c, d]"
REDUCED = f"[{', '.join(_reduced(axis, extent) for axis, extent in enumerate('abcd'))}]"
FILLED = dict.fromkeys("abcd", Dim(least=1))


def row(
    name: str,
    signature: str,
    arguments: str,
    formulas: Sequence[Formula],
    *,
    in_place: bool = False,
    out: str = "",
    also: str = "",
    tame: bool = False,
    **fields: Any,
) -> Row:
    """The call `aten.NAME(arguments)`, for a name that may go on with `.variant`.

    formulas: the forward one and, if there are gradients, the backward one. See `derived`.
    out: the keywords that make it the `out=` form.
    also: the tensors that the call updates, which are results too.
    """
    function = "aten." + name.partition(".")[0]
    return Row(
        name,
        signature,
        f"{function}({arguments}), {also}" if also else f"{function}({arguments})",
        in_place=f"{function}_({arguments})" if in_place else "",
        out=out and f"{function}({arguments}, {out})",
        bound=derived(*formulas, tame=tame),
        **fields,
    )


def exact() -> None:
    """The formula of integer results."""
