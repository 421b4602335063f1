"""index_put_accumulate, beside PyTorch's deterministic index_put_."""

from collections.abc import Iterator

import torch

from wavecheck.bench.module import Module
from wavecheck.bench.row import Row, milliseconds
from wavecheck.bench.timing import check, race

_MILLION = 1_000_000


def _race(module: Module, what: str, count: int, width: int, targets: int) -> list[float]:
    dst = torch.randn(count, width, device="cuda")
    values = torch.randn(count, width, device="cuda")
    index = torch.randint(targets, (count,), device="cuda")
    expected = dst.double().index_add_(0, index, values.double())
    ours = module.bind("index_put_accumulate", dst=dst, index0=index, values=values)
    ours()
    check(what, dst, expected)
    return race(ours, lambda: dst.index_put_((index,), values, accumulate=True))


def rows(module: Module) -> Iterator[Row]:
    spread_out = 0.0
    for count, width, targets in (
        (_MILLION, 64, _MILLION),
        (_MILLION, 64, 100),
        (_MILLION, 64, 1),
        (16_384, 128, 16_384),
    ):
        what = f"index_put fp32, {count} indices of width {width} onto {targets}"
        taken, theirs = _race(module, what, count, width, targets)
        yield Row(
            what, milliseconds(taken), f"PyTorch {milliseconds(theirs)}", taken / theirs, most=1
        )
        if targets == count:
            spread_out = taken
            continue
        peer = f"ours, spread out {milliseconds(spread_out)}"
        yield Row("the same", milliseconds(taken), peer, taken / spread_out, most=3)
