"""Embeddings and bags of them. A gradient adds up the rows of equal indices."""

from typing import Any

import torch

from wavecheck.aten.moving import FLAG, Summed, by_pass, gathered
from wavecheck.aten.table import FLOATS, Row, family
from wavecheck.aten.ties import LONGEST, tie_free
from wavecheck.bounds import Reference
from wavecheck.passes import Tensors
from wavecheck.signature import Dim

_PADDING: dict[str, tuple[object, ...]] = {"padding_idx": (None, 0, -1)}


def _in_range(index: torch.Tensor, rows: int) -> Tensors:
    return {"index": index % rows}


def _with_end(index: torch.Tensor, rows: int, offsets: torch.Tensor, has_end: bool) -> Tensors:
    starts = (offsets % (len(index) + 1)).sort().values
    starts[0] = 0
    if has_end:
        starts[-1] = len(index)
    return _in_range(index, rows) | {"offsets": starts}


def _one_maximum(
    weight: torch.Tensor, index: torch.Tensor, rows: int, offsets: torch.Tensor, has_end: bool
) -> Tensors:
    return _with_end(index, rows, offsets, has_end) | {"weight": tie_free(weight.nan_to_num(), 0)}


def _most_uses(reference: Reference) -> int:
    return int(reference.inputs["index"].flatten().bincount(minlength=1).max().clamp_min(1))


def _longest_bag(reference: Reference) -> int:
    index, offsets = reference.inputs["index"], reference.inputs["offsets"]
    return max(int(offsets.diff(append=offsets.new_tensor([len(index)])).max()), 1)


def _bag(name: str, mode: str, *, weight: str = "", more: str = "", **fields: Any) -> Row:
    fields.setdefault("prepare", _with_end)
    return Row(
        f"embedding_bag_{name}",
        f"weight[rows, d]{weight}, index[m]: I, offsets[bags + has_end]: I distinct{more}"
        " -> y[bags, d]",
        f"F.embedding_bag(index, weight, offsets, mode='{mode}', include_last_offset=has_end, "
        f"padding_idx=padding_idx{', per_sample_weights=scales' if more else ''})",
        attributes=_PADDING | {"has_end": FLAG},
        dims={"bags": Dim(least=1)},
        work="max(rows, m) * d",
        **fields,
    )


# A bag is summed in fp32. Gradients are added to the rows of the table as they are stored.
_BAG = Summed(in_storage=False)
_SHARES = Summed(terms=_most_uses, scalings=2)
_WEIGHTED = by_pass(_BAG, Summed(scalings=1))
_MEAN = by_pass(Summed(terms=_longest_bag, in_storage=False, scalings=2), _SHARES)

OPERATORS = family(
    [
        Row(
            "embedding",
            "weight[rows, d], index[*s]: I -> y[*s, d]",
            "F.embedding(index, weight, padding_idx)",
            bound=gathered,
            batch="d",
            attributes=_PADDING,
        ),
        Row(
            "embedding_dense_backward",
            "grad[*s, d]: const, index[*s]: I -> dweight[rows, d]",
            "aten.embedding_dense_backward(grad, index, rows, padding_row, by_frequency)",
            out="aten.embedding_dense_backward.out("
            "grad, index, rows, padding_row, by_frequency, out=out_dweight)",
            attributes={"padding_row": (-1, 0), "by_frequency": FLAG},
            work="max(rows, prod(s)) * d",
            bound=_SHARES,
        ),
        _bag("sum", "sum", bound=by_pass(_BAG, Summed())),
        _bag("weighted", "sum", more=", scales[m]", bound=_WEIGHTED),
        _bag("mean", "mean", bound=_MEAN),
        _bag("max", "max", weight=": distinct", prepare=_one_maximum, bound=gathered),
        Row(
            "embedding_bag_2d",
            "weight[rows, d], index[bags, m]: I, scales[bags, m] -> y[bags, d]",
            "F.embedding_bag(index, weight, mode='sum', per_sample_weights=scales, "
            "padding_idx=padding_idx)",
            dims={"m": Dim(least=1), "bags": Dim(least=1)},
            attributes=_PADDING,
            work="max(rows, bags * m) * d",
            bound=_WEIGHTED,
        ),
    ],
    dims={"rows": Dim(least=1, most=LONGEST), "d": Dim(least=1)},
    dtypes=FLOATS,
    types={"I": ("int64", "int32")},
    prepare=_in_range,
)
