"""Gathers and scatters: by an index for each element, for each slice, or by a mask."""

from collections.abc import Iterator
from typing import Any

import torch

from wavecheck.aten.moving import AXIS, NUMBERS, Summed, by_pass, copied, gathered
from wavecheck.aten.table import AROUND, FLOATS, Row, family, with_out
from wavecheck.aten.ties import LONGEST, distinct_indices
from wavecheck.bounds import Reference
from wavecheck.passes import Tensors
from wavecheck.plain import Plain
from wavecheck.signature import Dim

_MOST_FACTORS = 8
"""With x, that many of sizes from 1/2 to 2 have a product in fp16's normal range."""


def _in_range(x: torch.Tensor, index: torch.Tensor, dim: int) -> Tensors:
    return {"index": index % x.shape[dim]}


def _once_each(x: torch.Tensor, index: torch.Tensor, dim: int) -> Tensors:
    return {"index": distinct_indices(index, x.shape[dim], dim if index.dim() > 1 else 0)}


def _anywhere(x: torch.Tensor, index: torch.Tensor) -> Tensors:
    return {"index": index % (2 * x.numel()) - x.numel()}


def _anywhere_once(x: torch.Tensor, index: torch.Tensor) -> Tensors:
    return {"index": distinct_indices(index, x.numel()) - x.numel() * (index < 0)}


def _one_zero(x: torch.Tensor, index: torch.Tensor, src: torch.Tensor, dim: int) -> Tensors:
    """Either of 0 and -0 may be their maximum."""
    return _in_range(x, index, dim) | {"x": x + 0, "src": src + 0}


def _near_one(
    x: torch.Tensor,
    index: torch.Tensor,
    src: torch.Tensor,
    dim: int,
    grad_x: torch.Tensor | None = None,
    grad_y: torch.Tensor | None = None,
) -> Tensors:
    """No order of the factors overflows. Zeros stay, since their gradients take another path."""
    factors = {"x": x, "src": src, "grad_x": grad_x, "grad_y": grad_y}
    return _in_range(x, index, dim) | {
        name: t.nan_to_num().abs().clamp(0.5, 2) * t.nan_to_num().sign()
        for name, t in factors.items()
        if t is not None
    }


def _fullest(reference: Reference) -> int:
    """The most terms that meet in one element, with the one that was there."""
    x, index = reference.inputs["x"], reference.inputs["index"].long()
    dim = reference.of.values["dim"] if index.dim() > 1 else 0
    shape = list(index.shape)
    shape[dim] = x.shape[reference.of.values["dim"]]
    counts = index.new_zeros(shape).scatter_add_(dim, index, torch.ones_like(index))
    return 1 + (int(counts.max()) if counts.numel() else 0)


def _read(op: str, signature: str, arguments: str, **fields: Any) -> Row:
    """The two forms of an operator that copies parts of x."""
    return with_out(op, signature, f"torch.{op}(x, {arguments})", linear=True, **fields)


def _update(name: str, tensors: str, arguments: str, *, op: str = "", **fields: Any) -> Row:
    """The three forms of an operator that writes to parts of x[*a, n, *b]."""
    op, shape = op or name, tensors[1 : tensors.index("]") + 1]
    call = f"torch.{op}(x, {arguments})"
    forms = {"in_place": f"x.{op}_({arguments})", "out": f"aten.{op}(x, {arguments}, out=out_y)"}
    return Row(name, f"{tensors} -> y{shape}", call, **forms, **fields)


def _reductions(op: str, tensors: str) -> Iterator[Row]:
    # A mean or a tied maximum divides by a count, which is itself summed in the storage type.
    mean = Summed(terms=lambda reference: 2 * _fullest(reference))
    shared = by_pass(copied, Summed(terms=mean.terms, selects=True))

    def reduction(*reduce: str, **fields: Any) -> Row:
        return _update(
            f"{op}_{reduce[0]}",
            tensors,
            "dim, index, src, reduce, include_self=include_self",
            op=op,
            # Some releases have no gradient for int32 indices, which is for the target to show.
            reference=Plain(f"x.{op}(dim, index.long(), src, reduce, include_self=include_self)"),
            attributes={"reduce": reduce, "include_self": (True, False)},
            dtypes=FLOATS,
            **fields,
        )

    yield reduction("mean", bound=mean)
    yield reduction("amax", "amin", bound=shared, prepare=_one_zero)
    few = {"dims": {"m": Dim(most=_MOST_FACTORS)}, "limits": {"m": _MOST_FACTORS}}
    yield reduction("prod", bound=Summed(terms=_fullest, scalings=2), prepare=_near_one, **few)
    if op == "scatter_reduce":
        yield reduction("sum", bound=Summed())


_X = "x[*a, n, *b]"
_ELEMENTS = f"{_X}, index[*a, m, *b]: int64"
_SLICES = f"{_X}, index[m]: I, src[*a, m, *b]"
_SOME_OF = "x[*a, max(n, m), *b]"
_REST = {"rest": Dim(zero_percent=15)}
_FILLED = {"s": Dim(least=1, entries=(0, 4))}
_VALUE = {"value": (3, 0)}
_ADDS: dict[str, Any] = {"bound": Summed(), "dtypes": FLOATS}

OPERATORS = family(
    [
        _read("gather", f"{_ELEMENTS} -> y[*a, m, *b]", "dim, index"),
        Row(
            "gather_narrow",
            "x[*a, n, *b, c + rest], index[*a, m, *b, c]: int64 -> y[*a, m, *b, c]",
            "torch.gather(x, dim, index)",
            dims=_REST | {"b": Dim(entries=(0, 1))},
            attributes={"from_end": (False,)},
            linear=True,
        ),
        _read("take_along_dim", f"{_ELEMENTS} -> y[*a, m, *b]", "index, dim"),
        _read("index_select", f"{_X}, index[m]: I -> y[*a, m, *b]", "dim, index", batch="m"),
        Row(
            "index",
            f"{_X}, index[m, k]: I -> y[*a, m, k, *b]",
            "aten.index(x, [None] * len(a) + [index])",
            out="aten.index.Tensor_out(x, [None] * len(a) + [index], out=out_y)",
            linear=True,
        ),
        _update(
            "scatter",
            f"{_SOME_OF}, index[*a, m, *b]: int64 distinct, src[*a, m, *b]",
            "dim, index, src",
            prepare=_once_each,
        ),
        _update("scatter_value", _ELEMENTS, "dim, index, value", op="scatter", attributes=_VALUE),
        _update("scatter_add", f"{_ELEMENTS}, src[*a, m, *b]", "dim, index, src", **_ADDS),
        *_reductions("scatter_reduce", f"{_ELEMENTS}, src[*a, m, *b]"),
        _update(
            "index_add",
            _SLICES,
            "dim, index, src, alpha=alpha",
            attributes={"alpha": (1, 2)},
            **_ADDS,
        ),
        *_reductions("index_reduce", _SLICES),
        _update(
            "index_copy",
            f"{_SOME_OF}, index[m]: int64 distinct, src[*a, m, *b]",
            "dim, index, src",
            prepare=_once_each,
        ),
        _update("index_fill", f"{_X}, index[m]: int64", "dim, index, value", attributes=_VALUE),
    ],
    dims=AROUND | {"n": Dim(least=1)},
    attributes=AXIS,
    dtypes=NUMBERS,
    types={"I": ("int64", "int32")},
    prepare=_in_range,
    bound=gathered,
    channels_last=True,
) + family(
    [
        _read("take", "x[*s], index[*t]: int64 -> y[*t]", "index", dims=_FILLED, prepare=_anywhere),
        _update(
            "put",
            "x[*s], index[min(m, prod(s))]: int64 distinct, src[min(m, prod(s))]",
            "index, src",
            dims={"m": Dim(most=LONGEST)},
            prepare=_anywhere_once,
        ),
        _update(
            "put_accumulate",
            "x[*s], index[*t]: int64, src[*t]",
            "index, src, True",
            op="put",
            dims=_FILLED,
            prepare=_anywhere,
            **_ADDS,
        ),
        _update("masked_fill", "x[*s], mask[*s]: bool", "mask, value", attributes=_VALUE),
        _update(
            "masked_scatter",
            "x[*s], mask[*s]: bool, src[rows, prod(s) / rows + 1]",
            "mask, src",
            dims={"rows": Dim(least=1, most=5)},
        ),
        # Its length depends on the data, so zeros fill it up.
        Row(
            "masked_select",
            "x[*s], mask[*s]: bool -> y[prod(s)]",
            "F.pad(torch.masked_select(x, mask), (0, int((~mask).sum())))",
            linear=True,
        ),
    ],
    dims={"s": Dim(entries=(0, 4))},
    dtypes=NUMBERS,
    bound=gathered,
    channels_last=True,
)
