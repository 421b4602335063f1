"""Padding in one to three dimensions. A gradient adds up the copies of an element."""

from collections.abc import Iterator
from functools import partial

from wavecheck.aten.moving import NUMBERS, Summed, copied, gathered
from wavecheck.aten.table import FLOATS, Row, family
from wavecheck.signature import Dim

_WIDTHS = (1, 0, 2, 3, 9)
# For each mode: its operator, its widths, and the least extent of an axis padded by l and r.
_MODES = {
    "constant": ("constant_pad", (*_WIDTHS, -1), "1 - min(l{0}, 0) - min(r{0}, 0)"),
    "circular": ("circular_pad", _WIDTHS, "max(l{0}, r{0})"),
    "reflect": ("reflection_pad", _WIDTHS, "max(l{0}, r{0}) + 1"),
    "replicate": ("replication_pad", (*_WIDTHS, -1), "1 - min(l{0}, 0) - min(r{0}, 0)"),
}


def _rows(mode: str, rank: int) -> Iterator[Row]:
    stem, widths, least = _MODES[mode]
    op, axes = f"{stem}{rank}d", range(rank)
    extents = [f"max(n{axis}, {least.format(axis)})" for axis in axes]
    x = f"[*b, c, {', '.join(extents)}]"
    y = f"[*b, c, {', '.join(f'{extents[axis]} + l{axis} + r{axis}' for axis in axes)}]"
    pads = f"[{', '.join(f'l{axis}, r{axis}' for axis in reversed(axes))}]"
    attributes = {f"{side}{axis}": widths for axis in axes for side in "lr"}
    row = partial(Row, dims={f"n{axis}": Dim(least=1) for axis in axes}, attributes=attributes)
    signature, padded = f"x{x} -> y{y}", f"F.pad(x, {pads}, '{mode}')"
    if mode == "constant":
        call = f"aten.constant_pad_nd(x, {pads}, value)"
        yield row(op, signature, call, attributes=attributes | {"value": (0, 3)}, bound=copied)
    elif mode == "circular":  # It is composite.
        yield row(op, signature, padded, linear=True)
    else:
        yield row(op, signature, padded, out=f"aten.{op}.out(x, {pads}, out=out_y)", linear=True)
        yield row(
            f"{op}_backward",
            f"x{x}: const, grad{y}: const -> dx{x}",
            f"aten.{op}_backward(grad, x, {pads})",
            out=f"aten.{op}_backward.grad_input(grad, x, {pads}, grad_input=out_dx)",
            dtypes=FLOATS,
            bound=Summed(),
        )


OPERATORS = family(
    [row for mode in _MODES for rank in (1, 2, 3) for row in _rows(mode, rank)],
    dims={"b": Dim(entries=(0, 1)), "c": Dim(least=1)},
    dtypes=NUMBERS,
    bound=gathered,
    batch="c",
    channels_last=True,
)
