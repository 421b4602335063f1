"""A paged cache of keys and values, as [blocks, block_size, heads, head_size]."""

import torch
from torch import Tensor

from wavecheck.contracts.extents import HEAD_SIZE, HEADS, TOKENS
from wavecheck.operators import Operator
from wavecheck.signature import Dim

_CACHE = {
    "blocks": Dim(least=1, typical=(16, 4096)),
    "block_size": Dim(least=1, most=128, grows=False, typical=(16, 32)),
    "head_size": HEAD_SIZE,
}


def _caches(heads: str) -> str:
    shape = f"[blocks, block_size, {heads}, head_size]"
    return f"key_cache{shape}: const, value_cache{shape}: const"


def _write(
    key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slots: Tensor
) -> None:
    kept, block_size = slots >= 0, key_cache.shape[1]
    for cache, new in ((key_cache, key), (value_cache, value)):
        cache[slots[kept] // block_size, slots[kept] % block_size] = new[kept]


def _attend(
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    block_tables: Tensor,
    seq_lens: Tensor,
    scale: float,
) -> Tensor:
    _, block_size, kv_heads, _ = key_cache.shape
    places, lengths = torch.arange(block_tables.shape[1] * block_size), seq_lens.long()[:, None]
    # A slot past a sequence's end may hold anything, so its last token is read in that place.
    read = places.minimum(lengths - 1)
    slots = block_tables.long().gather(1, read // block_size), read % block_size
    keys, values = key_cache[slots].transpose(1, 2), value_cache[slots].transpose(1, 2)
    scores = torch.unflatten(query, 1, (kv_heads, -1)) @ keys.mT * scale
    weights = scores.masked_fill((places >= lengths)[:, None, None], -torch.inf).softmax(-1)
    return (weights @ values).flatten(1, 2)


def paged_cache_write() -> Operator:
    return Operator(
        "paged_cache_write",
        "key[tokens, heads, head_size]: const, value[tokens, heads, head_size]: const, "
        f"{_caches('heads')}, slots[tokens]: int64 into(key_cache, 0, 1) unique padded(-1)"
        " -> key_cache, value_cache",
        _write,
        dims=_CACHE | {"tokens": TOKENS, "heads": HEADS},
        moves_data=True,
    )


def paged_decode_attention() -> Operator:
    heads = "[seqs, kv_heads * group, head_size]"
    return Operator(
        "paged_decode_attention",
        f"query{heads}: const, {_caches('kv_heads')}, "
        "block_tables[seqs, pages]: int32 into(key_cache, 0), "
        f"seq_lens[seqs]: int32 range(1, pages * block_size + 1) -> out{heads}",
        _attend,
        dims=_CACHE
        | {
            "seqs": Dim(typical=(1, 256)),
            "kv_heads": Dim(least=1, typical=(1, 8)),
            "group": Dim(least=1, most=16, grows=False, typical=(1, 8)),
            "pages": Dim(least=1, typical=(16, 512)),
        },
        attributes={"scale": [0.125, 0.03, 1.0]},
        limits={"pages * block_size": 2**31 - 1},
        # The keys that are read count for less than elements, or no context would be long.
        work="seqs * kv_heads * pages * ((block_size * (head_size + group) + 15) / 16)",
        batch="seqs",
        takes_masks=False,
    )


CONTRACTS = paged_cache_write, paged_decode_attention
