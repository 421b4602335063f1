"""The five rotary embeddings, beside a device copy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

from wavecheck.bench.module import Argument, Module
from wavecheck.bench.row import Row, milliseconds
from wavecheck.bench.timing import check, copy_of, race, unwritten

_TOKENS, _BATCH, _HEADS, _CHANNELS = 4096, 4, 32, 128
_SIDE = 64
_OPTIONS = {"style": 0, "reuse_freqs": 0, "nope_first": 0, "transpose_output_memory": 0}


@dataclass(frozen=True)
class _Operator:
    name: str
    outer: tuple[int, ...]
    """The axes before the heads."""
    arguments: dict[str, Argument]
    reference: Callable[[torch.Tensor], torch.Tensor]
    tensor: str = "t"


def _turned(t: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    u, v = t.chunk(2, dim=-1)
    return t * angles.cos() + torch.cat([-v, u], dim=-1) * angles.sin()


def _halves_turned(t: torch.Tensor, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    halves = zip(t.chunk(2, dim=-1), (first, second), strict=True)
    return torch.cat([_turned(half, angles) for half, angles in halves], dim=-1)


def _angles(*shape: int) -> torch.Tensor:
    return 8 * torch.randn(shape, device="cuda")


def _along_a_sequence() -> Iterator[_Operator]:
    freqs = _angles(_TOKENS, 1, 1, _CHANNELS)
    tables: dict[str, dict[str, Argument]] = {
        "rope": {"freqs": freqs},
        "rope_cached": {"cos": freqs.cos(), "sin": freqs.sin()},
    }
    for name, given in tables.items():
        yield _Operator(name, (_TOKENS, _BATCH), {**given, **_OPTIONS}, lambda t: _turned(t, freqs))
    offsets = _TOKENS * torch.arange(_BATCH + 1, dtype=torch.int32, device="cuda")
    yield _Operator(
        "rope_thd",
        (_TOKENS * _BATCH,),
        {"freqs": freqs, "cu_seqlens": offsets, **_OPTIONS},
        lambda t: _turned(t, freqs[:, 0].repeat(_BATCH, 1, 1)),
    )


def _over_an_image() -> Iterator[_Operator]:
    token = torch.arange(_SIDE * _SIDE, device="cuda")
    row, column = token // _SIDE, token % _SIDE
    down, across = (_angles(1, _SIDE, 1, _CHANNELS // 2) for _ in range(2))
    tables = {
        "cos_h": down.cos(),
        "sin_h": down.sin(),
        "cos_w": across.cos(),
        "sin_w": across.sin(),
    }
    yield _Operator(
        "rope_2d",
        (_BATCH, _SIDE * _SIDE),
        {"img_h": _SIDE, "img_w": _SIDE, **tables},
        lambda t: _halves_turned(t, down[:, row], across[:, column]),
    )
    base, pairs = 100.0, _CHANNELS // 4
    rates = (base ** -(torch.arange(pairs, device="cuda") / pairs)).repeat(2)
    yield _Operator(
        "curope",
        (_BATCH, _SIDE * _SIDE),
        {
            "positions": torch.stack([row, column], dim=-1).repeat(_BATCH, 1, 1),
            "base": base,
            "f0": 1,
        },
        lambda t: _halves_turned(t, row[:, None, None] * rates, column[:, None, None] * rates),
        tensor="tokens",
    )


def _row(module: Module, op: _Operator, backward: bool, transposed: bool) -> Row:
    what = f"{op.name} {'backward' if backward else 'forward'}{', transposed' * transposed}"
    inner = (_CHANNELS, _HEADS) if transposed else (_HEADS, _CHANNELS)
    given = torch.randn(*op.outer, *inner, dtype=torch.bfloat16, device="cuda")
    given = given.mT if transposed else given
    exact = given.float().requires_grad_()
    expected = op.reference(exact)
    if backward:
        (expected,) = torch.autograd.grad(expected, exact, exact.detach())
    result = given if op.name == "curope" and not backward else unwritten(given)
    tensors = {op.tensor: given, "grad": given, "y": result, "dx": result}
    ours = module.bind(op.name, backward, **tensors, **op.arguments)
    ours()
    check(what, result, expected.detach())
    taken, copy = race(ours, copy_of(given))
    most = 2 if transposed else 1.25
    return Row(what, milliseconds(taken), f"copy {milliseconds(copy)}", taken / copy, most=most)


def rows(module: Module) -> Iterator[Row]:
    for op in (*_along_a_sequence(), *_over_an_image()):
        for transposed in (False, True):
            for backward in (False, True):
                yield _row(module, op, backward, transposed)
