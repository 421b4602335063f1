"""Quantisation to fp8 and int8, with a scale that is given or is taken from the data."""

from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from wavecheck.contracts.extents import ROWS, TOKENS
from wavecheck.dtypes import TORCH_NAMES, dtype_name
from wavecheck.errors import UsageError
from wavecheck.operators import Operator

_TINY = 2.0**-8
"""Kernels put floors of their own under a scale. None acts on a largest magnitude above this."""


@dataclass(frozen=True)
class Sharing:
    """Which elements of a matrix have one scale: all, a row, or so many along a row."""

    per: str | int

    def __post_init__(self) -> None:
        if self.per not in ("tensor", "row") and not (type(self.per) is int and self.per > 0):
            raise UsageError(f'per is "tensor", "row" or the size of a group, and not {self.per!r}')

    def shape(self, rows: str, columns: str) -> str:
        """Of the scales, for a signature."""
        if isinstance(self.per, int):
            return f"{rows}, ({columns} + {self.per - 1}) / {self.per}"
        return rows if self.per == "row" else ""

    def spread(self, scales: Tensor, columns: int) -> Tensor:
        """So that they broadcast to the matrix."""
        if isinstance(self.per, int):
            return scales[:, torch.arange(columns) // self.per]
        return scales[:, None] if self.per == "row" else scales

    def largest_magnitude(self, x: Tensor) -> Tensor:
        if isinstance(self.per, int):
            size = min(self.per, x.shape[1])
            return torch.unflatten(F.pad(x.abs(), (0, -x.shape[1] % size)), 1, (-1, size)).amax(2)
        return x.abs().amax(1) if self.per == "row" else x.abs().amax()


def _codes(ratio: Tensor, dtype: torch.dtype, lowest: float, largest: float) -> Tensor:
    """The harness rounds a value to its fp8 code."""
    return (ratio if dtype.is_floating_point else ratio.round()).clamp(lowest, largest)


def _static(
    sharing: Sharing,
    x: Tensor,
    scale: Tensor,
    dtype: torch.dtype,
    largest: float,
    lowest: float | None = None,
) -> Tensor:
    ratio = x / sharing.spread(scale, x.shape[1])
    return _codes(ratio, dtype, -largest if lowest is None else lowest, largest)


def _dynamic(
    sharing: Sharing, x: Tensor, dtype: torch.dtype, largest: float
) -> tuple[Tensor, Tensor]:
    """NaN leaves free what a floor may change. Zeros must stay zeros under any."""
    spread, peak = partial(sharing.spread, columns=x.shape[1]), sharing.largest_magnitude(x)
    scale, is_tiny, is_zero = peak / largest, peak < _TINY, peak == 0
    q = _codes(x / spread(scale.masked_fill(is_zero, 1)), dtype, -largest, largest)
    is_free = spread(is_tiny & ~is_zero)
    return q.masked_fill(is_free, torch.nan), scale.masked_fill(is_tiny, torch.nan)


def _has_usable_scales(sharing: Sharing, x: Tensor, results: tuple[Tensor, Tensor]) -> None:
    free = results[1][sharing.largest_magnitude(x.double()) < _TINY]
    assert (free.isfinite() & (free >= 0)).all(), "zeros or tiny values have no finite scale"


def _fp8(dtype: object) -> torch.dtype:
    if not (name := dtype_name(dtype)).startswith("fp8"):
        raise UsageError(f"the codes' dtype must be one of fp8, and not {name}")
    found: torch.dtype = getattr(torch, TORCH_NAMES[name])
    return found


def _operator(name: str, per: str | int, dtype: torch.dtype, **ends: float) -> Operator:
    sharing = Sharing(per)
    codes, scales = f"q[rows, n]: {dtype_name(dtype)}", f"scale[{sharing.shape('rows', 'n')}]: fp32"
    static = Operator(
        name,
        f"x[rows, n]: const, {scales} scale const -> {codes}",
        partial(_static, sharing),
        dims=ROWS,
        attributes={"dtype": [dtype]} | {end: [value] for end, value in ends.items()},
        batch="rows",
        takes_masks=False,
    )
    if name.startswith("static"):
        return static
    dynamic = replace(
        static,
        signature=f"x[rows, n]: const -> {codes}, {scales}",
        reference=partial(_dynamic, sharing),
        law=partial(_has_usable_scales, sharing),
    )
    if per != "tensor":
        return dynamic
    return replace(dynamic, dims=ROWS | {"rows": replace(TOKENS, least=1)}, batch=None)


def static_fp8_quant(per: str | int = "tensor", dtype: object = "fp8_e4m3fn") -> Operator:
    return _operator("static_fp8_quant", per, _fp8(dtype), largest=torch.finfo(_fp8(dtype)).max)


def dynamic_fp8_quant(per: str | int = "row", dtype: object = "fp8_e4m3fn") -> Operator:
    return _operator("dynamic_fp8_quant", per, _fp8(dtype), largest=torch.finfo(_fp8(dtype)).max)


def static_int8_quant(per: str | int = "tensor") -> Operator:
    return _operator("static_int8_quant", per, torch.int8, largest=127, lowest=-128)


def dynamic_int8_quant(per: str | int = "row") -> Operator:
    return _operator("dynamic_int8_quant", per, torch.int8, largest=127)


CONTRACTS = static_fp8_quant, dynamic_fp8_quant, static_int8_quant, dynamic_int8_quant
