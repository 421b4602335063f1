"""fp4 (E2M1), two values to a byte along the last axis, the first in the low four bits."""

import torch

_SIZES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)
_MIDPOINTS = (_SIZES[1:] + _SIZES[:-1]) / 2
_SIGN = 8
_CODES = 16


def unpacked(pairs: torch.Tensor) -> torch.Tensor:
    """In an fp8 type, which holds every value and is likewise only stored."""
    codes = torch.stack([pairs % _CODES, pairs // _CODES], -1).long()
    values = torch.cat([_SIZES, -_SIZES])[codes]
    return (values.flatten(-2) if pairs.dim() else values).to(torch.float8_e4m3fn)


def _codes(values: torch.Tensor, *, ties_up: bool) -> torch.Tensor:
    sizes = torch.bucketize(values.abs().contiguous(), _MIDPOINTS, right=ties_up)
    return sizes + _SIGN * values.signbit()


def packed(values: torch.Tensor, slack: torch.Tensor | float) -> tuple[torch.Tensor, torch.Tensor]:
    """The bytes, and for each whether rounding leaves a choice for one of its two values."""
    values = values.double()
    reach = torch.as_tensor(slack).copysign(values)
    outer = _codes(values + reach, ties_up=True)
    inner = _codes((values - reach).where(reach != 0, values), ties_up=False)
    # Quantisers disagree on whether a small negative value becomes -0.
    is_open = (outer != inner) | ~(values + reach).isfinite() | (outer == _SIGN)
    pairs = (*values.shape[:-1], values.shape[-1] // 2, 2)
    low, high = outer.view(pairs).unbind(-1)
    return (low + _CODES * high).to(torch.uint8), is_open.view(pairs).any(-1)
