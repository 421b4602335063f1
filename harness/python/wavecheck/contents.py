"""What a signature's words say that a tensor holds, as the fields of `TensorParameter`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wavecheck.errors import UsageError
from wavecheck.signature import Tensor

_REAL_FILLS = ("nonnegative", "positive", "scale", "between")
_INDEX_FILLS = ("range", "into", "offsets")
_FILLS = ("angle", "unit", "position", *_REAL_FILLS, *_INDEX_FILLS)
_OF_A_RANGE = ("sorted", "unique", "unique_in_rows", "padded")


def range_of(tensor: Tensor, by_name: Mapping[str, Tensor]) -> tuple[str, str] | None:
    """The formulas for its first index and for one past its last, if it holds indices."""
    if ends := tensor.arguments("range"):
        return ends[0] if len(ends) == 2 else "0", ends[-1]
    if not (arguments := tensor.arguments("into")):
        return None
    name, *axes = arguments
    if name not in by_name:
        raise UsageError(f"'{tensor}' points into '{name}', which is none of {', '.join(by_name)}")
    other = by_name[name]
    try:
        extents = [other.extents[int(axis)] for axis in axes]
    except (ValueError, IndexError):
        raise UsageError(f"'{tensor}' names an axis that '{other}' does not have") from None
    if any(f"*{extent}" in (other.shape or ()) for extent in extents):
        raise UsageError(f"'{tensor}' names a list of axes: write range(prod(...)) for that")
    return "0", extents[0] if len(extents) == 1 else " * ".join(f"({text})" for text in extents)


def _number(tensor: Tensor, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"'{text}' in '{tensor}' is not a finite number")
    return number


def _padding(tensor: Tensor, dtypes: Sequence[str]) -> int | None:
    if not (arguments := tensor.arguments("padded")):
        return None
    padding = _number(tensor, arguments[0])
    for dtype in dtypes:
        count = 2 ** int(dtype.removeprefix("u").removeprefix("int"))
        least = 0 if dtype.startswith("u") else -count // 2
        if not (padding.is_integer() and least <= padding < min(least + count, 2**53)):
            raise UsageError(f"the padding of '{tensor}' is no value of {dtype}")
    return int(padding)


def _fill(tensor: Tensor, dtypes: Sequence[str]) -> str:
    fills = [word for word in _FILLS if tensor.has(word)]
    if len(fills) > 1:
        raise UsageError(f"'{tensor}' cannot be both {fills[0]} and {fills[1]}")
    fill = fills[0] if fills else "data"
    if fill in _REAL_FILLS and not all(dtype.startswith(("fp", "bf")) for dtype in dtypes):
        raise UsageError(f"'{fill}' in '{tensor}' is for floating dtypes; integers take range(n)")
    if fill in _INDEX_FILLS and not all("int" in dtype for dtype in dtypes):
        raise UsageError(f"'{fill}' in '{tensor}' needs an integer dtype, such as int64")
    for word in filter(tensor.has, _OF_A_RANGE):
        if fill not in ("range", "into"):
            raise UsageError(f"'{word}' in '{tensor}' needs range(n) or into(table, 0) beside it")
    return "range" if fill == "into" else fill


def contents(
    tensor: Tensor, dtypes: Sequence[str], by_name: Mapping[str, Tensor]
) -> dict[str, Any]:
    """`dtypes` are those that it may have."""
    fields: dict[str, Any] = {"fill": _fill(tensor, dtypes)}
    if any(map(tensor.has, ("distinct", "unique", "unique_in_rows"))):
        fields["expands"] = "never"
    elif tensor.has("overlaps"):
        fields["expands"] = "always"
    if ends := tensor.arguments("between"):
        fields["least"], fields["most"] = (_number(tensor, text) for text in ends)
        if fields["least"] >= fields["most"]:
            raise UsageError(f"the ends in '{tensor}' must ascend")
    if lengths := tensor.arguments("offsets"):
        fields["of"] = lengths[0]
        if ["".join(text.split()) for text in tensor.extents] != [f"len({lengths[0]})+1"]:
            raise UsageError(f"'{tensor}' must have the shape [len({lengths[0]}) + 1]")
    if bounds := range_of(tensor, by_name):
        is_sorted, is_unique = tensor.has("sorted"), tensor.has("unique")
        is_one_row = len(tensor.extents) == 1 and tensor.extents == list(tensor.shape or ())
        if is_sorted and is_unique and not is_one_row:
            raise UsageError(f"'{tensor}' is sorted row by row, so write unique_in_rows")
        fields["range"] = {
            "start": bounds[0],
            "stop": bounds[1],
            "is_sorted": is_sorted,
            "is_unique": is_unique,
            "is_unique_in_rows": tensor.has("unique_in_rows") or (is_sorted and is_unique),
            "padding": _padding(tensor, dtypes),
        }
    return fields
