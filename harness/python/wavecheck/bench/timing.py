"""Checks a kernel, and times it beside its peers with device events."""

import statistics
from collections.abc import Callable

import torch

from wavecheck.bench.row import WrongResult

_SCRATCH_BYTES = 256 << 20
# They empty the caches, and keep the GPU busy for the millisecond in which Python queues the call.
_FILLS = 16
_WARM_ROUNDS = 2
_MOST_ROUNDS = 21
_LEAST_ROUNDS = 3
_ENOUGH_SECONDS = 1.0
# Of the error's norm over the result's. One misplaced element in a thousand exceeds each.
_MOST_ERROR = {torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 1e-2}


def unwritten(like: torch.Tensor) -> torch.Tensor:
    """A dense result that fails the check unless all of it is written."""
    return torch.full(like.shape, torch.nan, dtype=like.dtype, device=like.device)


def check(what: str, actual: torch.Tensor, expected: torch.Tensor) -> None:
    error = float((actual.float() - expected.float()).norm() / expected.float().norm())
    if not error <= _MOST_ERROR[actual.dtype]:
        raise WrongResult(f"{what} is wrong: its error is {error:.2g} of its norm")


def race(*calls: Callable[[], object]) -> list[float]:
    """The median seconds of each. They take turns, so that a drift touches all alike."""
    scratch = torch.empty(_SCRATCH_BYTES, dtype=torch.uint8, device="cuda")
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    seconds: list[list[float]] = [[] for _ in calls]
    for rounds in range(-_WARM_ROUNDS, _MOST_ROUNDS):
        if rounds >= _LEAST_ROUNDS and sum(map(sum, seconds)) > _ENOUGH_SECONDS:
            break
        for call, taken in zip(calls, seconds, strict=True):
            for _ in range(_FILLS):
                scratch.zero_()
            start.record()
            call()
            stop.record()
            stop.synchronize()
            if rounds >= 0:
                taken.append(start.elapsed_time(stop) / 1e3)
    return [statistics.median(taken) for taken in seconds]


def copy_of(tensor: torch.Tensor) -> Callable[[], object]:
    """A device copy of as many bytes."""
    source = torch.randn(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    copy = torch.empty_like(source)
    return lambda: copy.copy_(source)
