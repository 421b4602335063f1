"""What is measured of the emulator. Each time is the least of a few, taken in turns."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

import torch

from wavecheck.bench.emulator import workloads
from wavecheck.bench.emulator.device import Device, Workload
from wavecheck.bench.row import Row, milliseconds

_ROUNDS = 12


def _least(*timers: Callable[[], float], rounds: int = _ROUNDS) -> list[float]:
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def _timer(device: Device, work: Workload, **how: bool) -> Callable[[], float]:
    return lambda: device.run(work, **how).processor_seconds


def of_checkers(device: Device, works: list[Workload]) -> Iterator[Row]:
    for work in works:
        ours, peer = _least(_timer(device, work), _timer(device, work, only_bounds=True))
        bounds, most = f"bounds alone {milliseconds(peer)}", 3 if work.is_hard else 2
        yield Row(f"{work.name}, all checkers", milliseconds(ours), bounds, ours / peer, most=most)


def of_peers(device: Device, works: list[Workload]) -> Iterator[Row]:
    """The first workload is the RMS norm."""
    times = [_least(_timer(device, w), _timer(device, w, plain=True), rounds=3) for w in works]
    ours, plain = (geometric_mean(each) for each in zip(*times, strict=True))
    what = "HIP's operators, all checkers, geometric mean"
    yield Row(what, milliseconds(ours), f"plain executor {milliseconds(plain)}", ours / plain)

    def eager() -> float:
        x = works[0].inputs[0]
        start = time.process_time()
        torch.mul(x, x.square().mean(-1, keepdim=True))
        return time.process_time() - start

    ours, peer = _least(_timer(device, works[0]), eager)
    what = f"{works[0].name}, all checkers"
    yield Row(what, milliseconds(ours), f"eager PyTorch {milliseconds(peer)}", ours / peer, most=9)


def of_threads(device: Device) -> Iterator[Row | str]:
    if len(os.sched_getaffinity(0)) < 2:
        yield "a launch on two threads needs two cores"
        return

    def seconds(work: Workload, threads: int) -> float:
        return device.run(work, threads=threads).seconds

    for work in workloads.long_launches(device):
        one, two = _least(partial(seconds, work, 1), partial(seconds, work, 2), rounds=4)
        what, peer = f"{work.name}, two threads", f"one thread {milliseconds(one)}"
        yield Row(what, milliseconds(two), peer, one / two, least=1.7)


def of_memory(device: Device) -> Iterator[Row]:
    for side in (1024, 3248):  # The second has ten times the elements.
        for work in (workloads.scaled_copy(device, side**2), workloads.transposed(device, side)):
            touched = sum(tensor.nbytes for tensor in (*work.results, *work.inputs))
            taken = device.run(work, weighs=True).peak_bytes
            what, peer = f"{work.name}, the checkers' memory", f"touched {touched / 1e6:.1f} MB"
            yield Row(what, f"{taken / 1e6:.1f} MB", peer, taken / touched, most=3)
