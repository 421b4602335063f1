"""The routing of a mixture of experts: top-k gating, and the alignment of tokens to blocks."""

import torch
from torch import Tensor

from wavecheck.contracts.extents import TOKENS
from wavecheck.operators import Operator
from wavecheck.signature import Dim

_DIMS = {
    "tokens": TOKENS,
    "experts": Dim(least=8, most=512, grows=False, typical=(8, 256)),
    "k": Dim(least=1, most=8, grows=False, typical=(2, 8)),
}
_ENOUGH_EXPERTS = {"k - experts": 0}
_NEAR = 2.0**-15
"""Kernels rank probabilities in fp32, where an exponent of up to 88 leaves them this inexact."""
_UNDERFLOW = 2.0**-120


def _weights(logits: Tensor, ids: Tensor, renormalize: bool) -> Tensor:
    chosen = logits.softmax(-1).gather(1, ids.long())
    return chosen / chosen.sum(-1, keepdim=True) if renormalize else chosen


def _are_the_best(logits: Tensor, ids: Tensor) -> None:
    assert ((ids >= 0) & (ids < logits.shape[1])).all(), "an id is no expert's"
    shares = logits.softmax(-1)
    has_order = shares.isfinite().all(-1)
    shares, ids = shares[has_order], ids[has_order].long()
    assert (ids.sort().values.diff() > 0).all(), "an expert is chosen twice"
    worst, best_left = shares.gather(1, ids).amin(-1), shares.scatter(1, ids, 0).amax(-1)
    assert (best_left <= worst * (1 + _NEAR) + _UNDERFLOW).all(), "a better expert is left out"


def _blocks_of_each(topk_ids: Tensor, block_size: int) -> Tensor:
    return (topk_ids.flatten().bincount() + block_size - 1) // block_size


def _padded_count(topk_ids: Tensor, block_size: int) -> Tensor:
    return _blocks_of_each(topk_ids, block_size).sum(0, keepdim=True) * block_size


def _are_aligned(topk_ids: Tensor, block_size: int, sorted_ids: Tensor, expert_ids: Tensor) -> None:
    """What lies past the padded count is never read, and is not judged."""
    wanted = torch.repeat_interleave(_blocks_of_each(topk_ids, block_size))
    owners, places = expert_ids[: len(wanted)].long(), sorted_ids[: len(wanted) * block_size].long()
    assert owners.sort().values.equal(wanted), "an expert has too few or too many blocks"
    is_token = places != topk_ids.numel()
    assert places[is_token].sort().values.equal(torch.arange(topk_ids.numel())), (
        "the blocks do not hold each token once, with padding in the rest"
    )
    experts = topk_ids.flatten()[places[is_token]].long()
    assert experts.equal(owners.repeat_interleave(block_size)[is_token]), (
        "a token is in another expert's block"
    )


def topk_softmax() -> Operator:
    return Operator(
        "topk_softmax",
        "logits[tokens, experts] -> weights[tokens, k]: fp32, ids[tokens, k]: int32 any",
        _weights,
        valid=_are_the_best,
        dims=_DIMS,
        attributes={"renormalize": [False, True]},
        limits=_ENOUGH_EXPERTS,
        batch="tokens",
    )


def moe_align() -> Operator:
    places = "tokens * k + experts * (block_size - 1)"
    return Operator(
        "moe_align",
        f"topk_ids[tokens, k]: range(experts) unique_in_rows -> sorted_ids[{places}]: int32 any, "
        f"expert_ids[({places} + block_size - 1) / block_size]: int32 any, count[1]: int32",
        _padded_count,
        valid=_are_aligned,
        dims=_DIMS,
        attributes={"block_size": [16, 4, 32, 64, 128]},
        dtypes=("int32", "int64"),
        limits=_ENOUGH_EXPERTS | {places: 2**31 - 1},
    )


CONTRACTS = topk_softmax, moe_align
