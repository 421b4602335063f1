"""Data without ties, and indices without duplicates, for operators that leave the winner open."""

import torch

LONGEST = 2**15 + 1
"""Of a row without ties. fp16 has about twice as many values."""
_BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


def _spread(keys: torch.Tensor, most: torch.Tensor | int, dim: int) -> torch.Tensor:
    """Moves integers apart along `dim`, to at most `most`. Unequal ones keep their order."""
    ordered, order = keys.movedim(dim, -1).sort(stable=True)
    count = ordered.shape[-1]
    if count == 0:
        return keys
    place = torch.arange(count)
    lifted = (ordered - place).cummax(-1).values.clamp_max(most - (count - 1)) + place
    return torch.empty_like(lifted).scatter_(-1, order, lifted).movedim(-1, dim)


def distinct_indices(bits: torch.Tensor, extent: int, dim: int = -1) -> torch.Tensor:
    """Indices below `extent` from any integers, none of them twice along `dim`."""
    return _spread(bits.long() % max(extent, 1), extent - 1, dim)


def tie_free(x: torch.Tensor, dim: int = -1) -> torch.Tensor:
    """Moves equal entries along `dim` to neighbouring values. A row keeps at most one NaN."""
    if not x.is_floating_point():
        return _spread(x.long(), torch.iinfo(x.dtype).max, dim).to(x.dtype)
    bits = _BITS[x.element_size()]
    infinity = int(torch.tensor(torch.inf, dtype=x.dtype).view(bits))
    # The bits of a magnitude count the values below it, and -0 ties with 0.
    rank = x.abs().view(bits).long().masked_fill(x.isnan(), infinity + 1)
    has_nan = x.isnan().movedim(dim, -1).any(-1, keepdim=True)
    rank = _spread(torch.where(x < 0, -rank, rank), infinity + has_nan.long(), dim)
    size = rank.abs().to(bits).view(x.dtype)
    return torch.where(rank < 0, -size, size).masked_fill(rank > infinity, torch.nan)
