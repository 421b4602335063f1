"""Triangles, diagonals, and operators that copy elements into another arrangement."""

import torch

from wavecheck.aten.moving import AXIS, NUMBERS, Summed, by_pass, copied, gathered
from wavecheck.aten.table import AROUND, FLOATS, SAME, Row, family, with_out
from wavecheck.bounds import Error, Reference
from wavecheck.plain import Plain
from wavecheck.signature import Attribute, Dim


def _converted(reference: Reference) -> dict[str, Error]:
    """Through fp32, to the other type."""
    return {name: Error(value.abs(), 1.0) for name, value in reference.values.items()}


def _triangle(op: str, sign: int) -> Row:
    def law(x: torch.Tensor, diagonal: int, results: tuple[torch.Tensor]) -> None:
        above = torch.arange(x.shape[-1]) - torch.arange(x.shape[-2])[:, None]
        kept = torch.where(sign * (above - diagonal) >= 0, x, 0)
        same = (results[0] == kept) | (results[0].isnan() & kept.isnan())
        assert same.all(), "it is not x on one side of the diagonal, and 0 on the other"

    return with_out(
        op,
        "x[*a, m, n] -> y[*a, m, n]",
        f"torch.{op}(x, diagonal)",
        in_place=f"x.{op}_(diagonal)",
        attributes={"diagonal": (0, 1, -1, 2, -3, 31, -64, 2**31 + 1, -(2**32))},
        law=law,
    )


_WHOLE = {"s": Dim(entries=(1, 5))}
_OFFSET = {"offset": (0, 1, -1, 3, -2)}
_SIDE = "n + max(offset, 0 - offset)"
_DIAGONAL = "max(0, min(m + min(offset, 0), n - max(offset, 0)))"
_FACTOR = {"r": (2, 1, 3)}
_WINDOWS = {"size": (2, 1, 3, 8), "step": (1, 2, 3)}
_PATCHES = {"kh": (2, 1, 3), "kw": (2, 1, 3), "s": (1, 2), "p": (0, 1), "d": (1, 2)}
_IMAGE = "[*b, c, h + d * (kh - 1), w + d * (kw - 1)]"
_COLUMNS = "[*b, c * kh * kw, ((h + 2 * p - 1) / s + 1) * ((w + 2 * p - 1) / s + 1)]"
_PATCH = "[kh, kw], [d, d], [p, p], [s, s]"
_PLANES = {"b": Dim(entries=(0, 1))} | dict.fromkeys("chw", Dim(least=1))

OPERATORS = family(
    [
        _triangle("triu", 1),
        _triangle("tril", -1),
        Row(
            "diag_embed",
            f"x[*a, n] -> y[*a, {_SIDE}, {_SIDE}]",
            "torch.diag_embed(x, offset)",
            attributes=_OFFSET,
        ),
        with_out(
            "diagonal_copy",
            f"x[m, n, *a] -> y[*a, {_DIAGONAL}]",
            "torch.diagonal_copy(x, offset)",
            attributes=_OFFSET,
        ),
        Row(
            "flip",
            SAME,
            "torch.flip(x, axes)",
            dims=_WHOLE,
            attributes={"axes": Attribute(kind="axis_set", of="s")},
        ),
        Row("rot90", "x[m, n, *a] -> y[n, m, *a]", "torch.rot90(x, k)", attributes={"k": (1, 3)}),
        with_out(
            "cat",
            "x[*a, n, *b], second[*a, m, *b], third[*a, k, *b] -> y[*a, n + m + k, *b]",
            "torch.cat([x, second, third], dim)",
            dims=AROUND | {"k": Dim(zero_percent=20)},
            attributes=AXIS,
            linear=False,
        ),
        with_out(
            "stack",
            "x[*a, n, *b], second[*a, n, *b] -> y[*a, 2, n, *b]",
            "torch.stack([x, second], len(a))",
            dims=AROUND,
            linear=False,
        ),
        with_out(
            "narrow_copy",
            "x[*a, start + n + rest, *b]: const -> y[*a, n, *b]",
            "torch.narrow_copy(x, dim, start, n)",
            dims=AROUND | dict.fromkeys(("start", "rest"), Dim(zero_percent=30)),
            linear=False,
            attributes=AXIS,
        ),
        Row(
            "repeat",
            "x[*a, m, n] -> y[*a, r * m, q * n]",
            "x.repeat(*[1] * len(a), r, q)",
            attributes=_FACTOR | {"q": (1, 2, 5)},
            bound=gathered,
        ),
        Row(
            "repeat_interleave",
            "x[*a, n, *b] -> y[*a, r * n, *b]",
            "torch.repeat_interleave(x, r, dim)",
            dims=AROUND,
            attributes=AXIS | _FACTOR,
            bound=gathered,
        ),
        Row(
            "contiguous",
            SAME,
            "x.clone(memory_format={4: torch.channels_last, 5: torch.channels_last_3d}"
            ".get(x.dim() * channels_last, torch.contiguous_format))",
            dims=_WHOLE,
            attributes={"channels_last": (False, True)},
        ),
        Row(
            "copy",
            "x[*s], src[*s]: S -> y[*s]",
            "x.clone().copy_(src)",
            in_place="x.copy_(src)",
            dims=_WHOLE,
            dtypes=FLOATS[:3],
            types={"S": FLOATS},
            bound=_converted,
            linear=False,
        ),
        Row(
            "pixel_shuffle",
            "x[*a, c * r * r, h, w] -> y[*a, c, h * r, w * r]",
            "F.pixel_shuffle(x, r)",
            reference=Plain(
                "x.reshape(*a, c, r, r, h, w).movedim((-4, -3), (-3, -1))"
                ".reshape(*a, c, h * r, w * r)"
            ),
            attributes=_FACTOR,
        ),
        Row(
            "pixel_unshuffle",
            "x[*a, c, h * r, w * r] -> y[*a, c * r * r, h, w]",
            "F.pixel_unshuffle(x, r)",
            reference=Plain(
                "x.reshape(*a, c, h, r, w, r).movedim((-3, -1), (-4, -3))"
                ".reshape(*a, c * r * r, h, w)"
            ),
            attributes=_FACTOR,
        ),
        Row(
            "channel_shuffle",
            "x[n, c * r, *s] -> y[n, c * r, *s]",
            "F.channel_shuffle(x, r)",
            dims={"c": Dim(least=1), "s": Dim(entries=(1, 3))},
            attributes=_FACTOR,
            batch="n",
        ),
        with_out(
            "unfold_copy",
            "x[*a, n + size, *b] -> y[*a, n / step + 1, *b, size]",
            "torch.unfold_copy(x, dim, size, step)",
            dims=AROUND,
            attributes=AXIS | _WINDOWS,
            bound=gathered,
        ),
        Row(
            "unfold_backward",
            "grad[*a, n / step + 1, *b, size]: const -> dx[*a, n + size, *b]",
            "aten.unfold_backward(grad, [*a, n + size, *b], len(a), size, step)",
            dims=AROUND,
            attributes=_WINDOWS,
            dtypes=FLOATS,
            bound=Summed(),
            linear=False,
        ),
        with_out(
            "im2col",
            f"x{_IMAGE} -> y{_COLUMNS}",
            f"aten.im2col(x, {_PATCH})",
            dims=_PLANES,
            attributes=_PATCHES,
            dtypes=FLOATS,
            bound=gathered,
        ),
        with_out(
            "col2im",
            f"x{_COLUMNS} -> y{_IMAGE}",
            f"aten.col2im(x, [h + d * (kh - 1), w + d * (kw - 1)], {_PATCH})",
            dims=_PLANES,
            attributes=_PATCHES,
            dtypes=FLOATS,
            bound=by_pass(Summed(), copied),
        ),
    ],
    dtypes=NUMBERS,
    bound=copied,
    linear=True,
    channels_last=True,
)
