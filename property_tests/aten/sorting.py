"""Sorting, order statistics and binary search. Results are copies of elements, or their places."""

from typing import Any

import torch

from wavecheck.aten.moving import AXIS, FLAG, copied
from wavecheck.aten.table import AROUND, FLOATS, Row, family, with_out
from wavecheck.aten.ties import LONGEST, tie_free
from wavecheck.passes import Tensors
from wavecheck.signature import Dim


def _no_ties(x: torch.Tensor, dim: int) -> Tensors:
    return {"x": tie_free(x, dim)}


def _one_mode(x: torch.Tensor, dim: int) -> Tensors:
    x = tie_free(x.nan_to_num(), dim)
    x.select(dim, -1).copy_(x.select(dim, 0))
    return {"x": x}


def _ascending(edges: torch.Tensor) -> Tensors:
    return {"edges": edges.nan_to_num().sort().values}


def _with_sorter(edges: torch.Tensor) -> Tensors:
    edges = edges.nan_to_num()
    return {"edges": edges, "sorter": edges.argsort()}


def _found_there(x: torch.Tensor, dim: int, results: tuple[torch.Tensor, ...]) -> None:
    values, places = (r if r.dim() == x.dim() else r.unsqueeze(dim) for r in results)
    assert ((places >= 0) & (places < x.shape[dim])).all(), "an index is out of range"
    found = x.gather(dim, places)
    same = (found == values) | (found.isnan() & values.isnan())
    assert same.all(), "a value is not the element at its index"


def _with_places(name: str, shapes: str, call: str, **fields: Any) -> Row:
    """`shapes` reads "x[...] -> [...]", with the shape of both the values and their indices."""
    x, _, shape = shapes.partition(" -> ")
    signature = f"{x} -> y{shape}, places{shape}: int64"
    out = "out=(out_y, out_places)"
    return with_out(name, signature, call, out, law=_found_there, linear=True, **fields)


def _search(op: str, edges: str, arguments: str) -> Row:
    signature = f"x[*a, m], {edges} -> places[*a, m]: int64"
    return with_out(op, signature, f"torch.{op}({arguments}, right=right)", "out=out_places")


_ROW = "x[*a, n, *b]: distinct"
_K_OF = "x[*a, k + rest, *b]: distinct"
_SOME = {"n": Dim(least=1, most=LONGEST)}
_K = {"k": Dim(least=1, most=LONGEST // 2), "rest": Dim(most=LONGEST // 2, zero_percent=15)}
_DTYPES = (*FLOATS, "int32", "int64")

OPERATORS = family(
    [
        _with_places(
            "sort",
            f"{_ROW} -> [*a, n, *b]",
            "torch.sort(x, dim, descending)",
            dims={"n": Dim(most=LONGEST)},
            attributes={"descending": FLAG},
        ),
        _with_places(
            "sort_stable",
            "x[*a, n, *b] -> [*a, n, *b]",
            "torch.sort(x, dim=dim, descending=descending, stable=True)",
            attributes={"descending": FLAG},
            dtypes=(*_DTYPES, "uint8"),
            prepare=None,
        ),
        Row(
            "argsort",
            "x[*a, n, *b] -> places[*a, n, *b]: int64",
            "torch.argsort(x, dim=dim, descending=descending, stable=True)",
            attributes={"descending": FLAG},
            prepare=None,
        ),
        _with_places(
            "topk",
            f"{_K_OF} -> [*a, k, *b]",
            "torch.topk(x, k, dim, largest)",
            dims=_K | {"k": Dim(most=LONGEST // 2)},
            attributes={"largest": (True, False)},
        ),
        Row(
            "topk_unsorted",
            f"{_K_OF} -> y[*a, k, *b]",
            "torch.topk(x, k, dim, largest, sorted=False).values.sort(dim).values",
            dims=_K,
            attributes={"largest": (True, False)},
        ),
        _with_places("kthvalue", f"{_K_OF} -> [*a, *b]", "torch.kthvalue(x, k, dim)", dims=_K),
        _with_places("median", f"{_ROW} -> [*a, *b]", "torch.median(x, dim)", dims=_SOME),
        _with_places(
            "nanmedian", f"{_ROW} -> [*a, 1, *b]", "torch.nanmedian(x, dim, True)", dims=_SOME
        ),
        # Which of the mode's places is returned is open.
        Row(
            "mode",
            f"{_ROW} const -> y[*a, *b]",
            "torch.mode(x, dim).values",
            out="torch.mode(x, dim, out=(out_y, out_y.new_empty(0, dtype=torch.int64))).values",
            dims=_SOME,
            prepare=_one_mode,
        ),
    ],
    dims=AROUND,
    attributes=AXIS,
    dtypes=_DTYPES,
    prepare=_no_ties,
    bound=copied,
    channels_last=True,
) + family(
    [
        _search("searchsorted", "edges[*a, n]", "edges, x"),
        Row(
            "searchsorted_sorter",
            "x[*a, m], edges[*a, n]: distinct, sorter[*a, n]: int64 distinct"
            " -> places[*a, m]: int32",
            "torch.searchsorted(edges, x, right=right, sorter=sorter, out_int32=True)",
            prepare=_with_sorter,
        ),
        _search("bucketize", "edges[n]", "x, edges"),
    ],
    attributes={"right": FLAG},
    dtypes=_DTYPES,
    prepare=_ascending,
    bound=copied,
    batch="m",
)
