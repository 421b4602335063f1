"""Pooling in one to three dimensions. The rows are written once, for any number of them."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from wavecheck.aten.moving import FLAG, Summed, by_pass, copied, gathered
from wavecheck.aten.table import FLOATS, Row, family
from wavecheck.aten.ties import distinct_indices, tie_free
from wavecheck.bounds import Bound, Reference
from wavecheck.passes import Tensors
from wavecheck.plain import Plain
from wavecheck.signature import Attribute, Dim

_MOST = {1: 2**14 + 1, 2: 129, 3: 17}
"""Of an extent, by their number. A plane then has few enough elements for all to differ."""
_MOST_FRACTIONAL = 17
"""Up to here bf16 holds the starts of the windows exactly, so they are the same in every dtype."""

# For axis {0}: the extent n, kernel k, stride s, padding p, dilation d and adaptive output o.
_SPAN = "(d{0} * (k{0} - 1) + 1)"
_PAD = "min(p{0}, k{0} / 2)"
# No window lies wholly in the padding.
_MAX_IN = f"max(n{{0}}, max({_SPAN} - 2 * {_PAD}, d{{0}}))"
_AVG_IN = "max(n{0}, k{0})"


def _windows(extent: str, span: str) -> str:
    """Their number. ceil_mode adds none that starts in the padding."""
    room = f"{extent} + 2 * {_PAD} - {span} + ceil_mode * (s{{0}} - 1)"
    return f"min({room}, {extent} + {_PAD} - 1) / s{{0}} + 1"


def _each(formula: str, rank: int) -> str:
    return ", ".join(formula.format(axis) for axis in range(rank))


def _for_axes(rank: int, **values: Any) -> dict[str, Any]:
    return {f"{name}{axis}": value for name, value in values.items() for axis in range(rank)}


def _window_attributes(rank: int, **more: Any) -> dict[str, Any]:
    pads = {f"pad{axis}": Attribute(kind="formula", of=_PAD.format(axis)) for axis in range(rank)}
    sizes = _for_axes(rank, k=(2, 1, 3, 4), s=(1, 2, 3), p=(0, 1, 2), **more)
    return sizes | pads | {"ceil_mode": FLAG}


def _no_ties(rank: int) -> Callable[..., Tensors]:
    return lambda x: {"x": tie_free(x.flatten(-rank)).reshape(x.shape)}


def _saved_places(forward: str) -> Callable[..., Tensors]:
    call = Plain(forward)
    return lambda **values: {"places": call(**values | {"x": values["x"].double()})[1]}


def _terms(rank: int, *, adaptive: bool) -> Callable[[Reference], int]:
    """The most elements in a window or, for a gradient, windows over an element."""

    def count(reference: Reference) -> int:
        values = reference.of.values
        is_gradient = bool(reference.of.gradients) or "grad" in reference.inputs
        first, second = ("n", "o") if adaptive else ("k", "s")
        pairs = [(values[f"{first}{axis}"], values[f"{second}{axis}"]) for axis in range(rank)]
        if adaptive:
            return math.prod(-(-o // n if is_gradient else -n // o) + 1 for n, o in pairs)
        return math.prod(-(-k // s) if is_gradient else k for k, s in pairs)

    return count


def _averages(rank: int, *, adaptive: bool) -> tuple[Bound, Bound]:
    """A window is summed in fp32. Its gradient is divided, axis by axis, and added as stored."""
    terms = _terms(rank, adaptive=adaptive)
    backward = Summed(terms=terms, scalings=rank)
    return by_pass(Summed(terms=terms, in_storage=False, scalings=1), backward), backward


def _average(op: str, rank: int, x: str, y: str, arguments: str, **fields: Any) -> Row:
    out = f"aten.{op}.out(x, {arguments}, out=out_y)" if rank > 1 else ""
    return Row(op, f"x{x} -> y{y}", f"F.{op}(x, {arguments})", out=out, linear=True, **fields)


def _backward(op: str, tensors: str, shape: str, arguments: str, **fields: Any) -> Row:
    out = f"aten.{op}.grad_input({arguments}, grad_input=out_dx)"
    call = f"aten.{op}({arguments})"
    return Row(op.lstrip("_"), f"{tensors} -> dx{shape}", call, **{"out": out} | fields)


def _maximum(
    op: str, backward: str, rank: int, x: str, y: str, arguments: str, **fields: Any
) -> Iterator[Row]:
    call = f"aten.{op}(x, {arguments})"
    word = "output" if op.startswith("fractional") else "out"
    out = f"aten.{op}.{word}(x, {arguments}, {word}=out_y, indices=out_places)"
    yield Row(
        op,
        f"x{x}: distinct -> y{y}, places{y}: int64",
        call,
        out=out if rank > 1 else "",
        prepare=_no_ties(rank),
        bound=gathered,
        linear=True,
        **fields,
    )
    if rank > 1:
        yield _backward(
            f"{op}_backward",
            f"x{x}: const, grad{y}: const, places{y}: int64 distinct",
            x,
            f"grad, x, {backward}places",
            prepare=_saved_places(call),
            bound=Summed(selects=True),
            **fields,
        )


def _rows(rank: int) -> Iterator[Row]:
    def image(formula: str) -> str:
        return f"[*b, c, {_each(formula, rank)}]"

    def sizes(*formulas: str) -> str:
        return ", ".join(f"[{_each(formula, rank)}]" for formula in formulas)

    window = sizes("k{0}", "s{0}", "pad{0}")
    dilated = f"{window}, {sizes('d{0}')}, ceil_mode"
    x, y = image(_MAX_IN), image(_windows(_MAX_IN, _SPAN))
    attributes = _window_attributes(rank, d=(1, 2))
    op = f"max_pool{rank}d"
    yield Row(
        op,
        f"x{x}: distinct -> y{y}",
        f"torch.{op}(x, {dilated})",
        attributes=attributes,
        prepare=_no_ties(rank),
        bound=gathered,
    )
    yield from _maximum(
        f"{op}_with_indices", f"{dilated}, ", rank, x, y, dilated, attributes=attributes
    )

    op, arguments = f"avg_pool{rank}d", f"{window}, ceil_mode, counts_padding"
    x, y = image(_AVG_IN), image(_windows(_AVG_IN, "k{0}"))
    attributes = _window_attributes(rank) | {"counts_padding": (True, False)}
    if rank > 1:
        arguments, attributes["divisor"] = f"{arguments}, divisor", (None, 1, 3)
    both, backward = _averages(rank, adaptive=False)
    yield _average(op, rank, x, y, arguments, attributes=attributes, bound=both)
    if rank > 1:
        tensors, arguments = f"x{x}: const, grad{y}: const", f"grad, x, {arguments}"
        yield _backward(
            f"{op}_backward", tensors, x, arguments, attributes=attributes, bound=backward
        )

    op, x, y = f"adaptive_avg_pool{rank}d", image("n{0}"), image("o{0}")
    dims = _for_axes(rank, o=Dim(least=1, most=_MOST[rank]))
    both, backward = _averages(rank, adaptive=True)
    yield _average(op, rank, x, y, sizes("o{0}"), dims=dims, bound=both)
    yield from _maximum(f"adaptive_max_pool{rank}d", "", rank, x, y, sizes("o{0}"), dims=dims)
    if rank == 1:
        return
    out = f"aten.{op}_backward.grad_input(grad, x, grad_input=out_dx)" if rank == 3 else ""
    tensors = f"x{x}: const, grad{y}: const"
    yield _backward(f"_{op}_backward", tensors, x, "grad, x", out=out, dims=dims, bound=backward)

    arguments = sizes("k{0}", "n{0}")
    yield from _maximum(
        f"fractional_max_pool{rank}d",
        f"{arguments}, ",
        rank,
        image("(n{0} - 1) * s{0} + k{0}"),
        image("n{0}"),
        f"{arguments}, x.new_full((*(b or [1]), c, {rank}), 0.5)",
        dims=_for_axes(rank, n=Dim(least=2, most=_MOST_FRACTIONAL if rank == 2 else 9)),
        attributes=_for_axes(rank, k=(2, 1, 3), s=(2, 3)),
    )

    op, x, y = f"max_unpool{rank}d", image("n{0}"), image("n{0} * s{0}")
    arguments = sizes("n{0} * s{0}") + (f", {sizes('s{0}', '0')}" if rank == 3 else "")
    yield Row(
        op,
        f"x{x}, places{x}: int64 distinct -> y{y}",
        f"aten.{op}(x, places, {arguments})",
        out=f"aten.{op}.out(x, places, {arguments}, out=out_y)",
        attributes=_for_axes(rank, s=(2, 1, 3)),
        prepare=_distinct_places(rank),
        bound=copied,
        linear=True,
    )


def _distinct_places(rank: int) -> Callable[..., Tensors]:
    def prepare(**values: Any) -> Tensors:
        plane = math.prod(values[f"n{axis}"] * values[f"s{axis}"] for axis in range(rank))
        places = values["places"]
        return {"places": distinct_indices(places.flatten(-rank), plane).reshape(places.shape)}

    return prepare


OPERATORS = [
    operator
    for rank, most in _MOST.items()
    for operator in family(
        list(_rows(rank)),
        dims={"b": Dim(entries=(0, 1)), "c": Dim(least=1)}
        | _for_axes(rank, n=Dim(least=1, most=most)),
        dtypes=FLOATS,
        batch="c",
        channels_last=True,
    )
]
