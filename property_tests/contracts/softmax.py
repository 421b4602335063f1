"""Masked softmax and cross entropy."""

import torch
from torch import Tensor

from wavecheck.contracts.extents import HEADS, TOKENS
from wavecheck.errors import UsageError
from wavecheck.operators import Operator
from wavecheck.signature import Dim


def _masked_softmax(x: Tensor, mask: Tensor, scale: float) -> Tensor:
    """Kernels disagree on a row that is wholly masked. It is NaN in both passes, and so free."""
    bias = torch.zeros(mask.shape, dtype=x.dtype).masked_fill(mask, -torch.inf)
    return (x * scale + bias).softmax(-1)


def _cross_entropy(
    logits: Tensor, labels: Tensor, smoothing: float, ignore_index: int | None
) -> Tensor:
    logs = logits.log_softmax(-1)
    loss = -logs.gather(1, labels.clamp(0, logits.shape[1] - 1)[:, None])[:, 0]
    if smoothing:
        loss = (1 - smoothing) * loss - smoothing * logs.mean(-1)
    return loss if ignore_index is None else loss.masked_fill(labels == ignore_index, 0)


def masked_softmax() -> Operator:
    length = Dim(least=1, typical=(128, 4096))
    return Operator(
        "masked_softmax",
        "x[batch, heads, queries, keys], mask[batch, 1, queries, keys]: bool"
        " -> y[batch, heads, queries, keys]",
        _masked_softmax,
        dims={"batch": Dim(typical=(1, 16)), "heads": HEADS, "queries": length, "keys": length},
        attributes={"scale": [1.0, 0.125, 3.0]},
        batch="batch",
    )


def cross_entropy(ignore_index: int | None = -100) -> Operator:
    if ignore_index is not None and type(ignore_index) is not int:
        raise UsageError(f"ignore_index is one integer or None, and not {ignore_index!r}")
    padding = "" if ignore_index is None else f"padded({ignore_index})"
    return Operator(
        "cross_entropy",
        f"logits[rows, classes], labels[rows]: int64 range(classes) {padding} -> loss[rows]: fp32",
        _cross_entropy,
        dims={"rows": TOKENS, "classes": Dim(least=1, typical=(32768, 131072))},
        attributes={"smoothing": [0.0, 0.1], "ignore_index": [ignore_index]},
        batch="rows",
    )


CONTRACTS = masked_softmax, cross_entropy
