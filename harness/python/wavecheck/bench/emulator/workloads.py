"""Seven operators with their inputs and results, and the HIP kernels that compute them."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch.nn import functional

from wavecheck.bench.emulator.device import Device, Workload

Calls = Mapping[str, Callable[..., object]]

ROWS, COLUMNS = 256, 4096
"""Of the norms, the softmax and the scan."""
SIDE = 256
"""Of the GEMM's matrices, and of the rows that are gathered."""
TOKENS, HEADS, HEAD_SIZE = 256, 4, 64
_THREADS = 256


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt() * weight


def operators(language: str, calls: Calls) -> list[Workload]:
    torch.manual_seed(0)
    x, weight = torch.randn(ROWS, COLUMNS), torch.randn(COLUMNS)
    halves = [x.half(), weight.half()]
    normed = functional.layer_norm(halves[0].float(), [COLUMNS], halves[1].float()).half()
    a, b = torch.randn(2, SIDE, SIDE)
    rows = torch.randint(SIDE, [COLUMNS])
    q, k, v = torch.randn(3, TOKENS, HEADS, HEAD_SIZE).half()
    scores = torch.einsum("ihd,jhd->hij", q.float(), k.float()) / HEAD_SIZE**0.5
    scores += torch.full([TOKENS, TOKENS], -torch.inf).triu(1)
    attended = torch.einsum("hij,jhd->ihd", scores.softmax(-1), v.float()).half()
    offsets = torch.tensor([0, TOKENS], dtype=torch.int32)
    tensors = {
        "RMS norm": ([rms_norm(x, weight)], [x, weight]),
        "layer norm": ([normed], halves),
        "softmax": ([x.softmax(-1)], [x]),
        "GEMM": ([a @ b], [a, b]),
        "attention": ([attended, scores.logsumexp(-1)], [q, k, v, offsets]),
        "scan": ([x.cumsum(-1)], [x]),
        "gather": ([a[rows]], [a, rows]),
    }
    return [Workload(f"{language} {name}", *each, calls[name]) for name, each in tensors.items()]


def in_hip(device: Device) -> list[Workload]:
    def attend(*buffers: object) -> None:
        device.library.bench_attention(*buffers, TOKENS, HEADS, HEAD_SIZE)

    by_row = partial(device.kernel, blocks=ROWS)
    calls = {
        "RMS norm": by_row("rms_norm", numbers=[COLUMNS]),
        "layer norm": by_row("layer_norm", numbers=[COLUMNS]),
        "softmax": by_row("softmax", numbers=[COLUMNS]),
        "GEMM": device.kernel("gemm", SIDE * SIDE // _THREADS, [SIDE]),
        "attention": attend,
        "scan": by_row("scan", numbers=[COLUMNS]),
        "gather": device.kernel("gather", COLUMNS * SIDE // _THREADS, [SIDE]),
    }
    return operators("HIP", calls)


def scaled_copy(device: Device, count: int) -> Workload:
    x = torch.randn(count)
    launch = device.kernel("scaled_copy", count // _THREADS, [count])
    return Workload("scaled copy", [2 * x], [x], launch)


def transposed(device: Device, side: int) -> Workload:
    x = torch.randn(side, side)
    launch = device.kernel("transposed_copy", x.numel() // _THREADS, [side])
    return Workload("transposed copy", [x.T], [x], launch, is_hard=True)


def long_launches(device: Device) -> list[Workload]:
    """One is bound by arithmetic, and the other by memory."""
    side, rows = 3 * SIDE, 16 * ROWS
    a, b = torch.randn(2, side, side)
    x, weight = torch.randn(rows, COLUMNS), torch.randn(COLUMNS)
    gemm = device.kernel("gemm", side * side // _THREADS, [side])
    norm = device.kernel("rms_norm", rows, [COLUMNS])
    return [
        Workload(f"HIP GEMM of {side} rows", [a @ b], [a, b], gemm),
        Workload(f"HIP RMS norm of {rows} rows", [rms_norm(x, weight)], [x, weight], norm),
    ]


def extremes(device: Device) -> list[Workload]:
    """Two kernels that do next to nothing, and three that are hard on the checkers."""
    side, rows, columns = 512, 11, 13
    x = torch.randn(side * side)
    tiles = x.view(-1, 16, 16)
    hashes = (torch.arange(len(x)) * 2654435761 >> 8) & (len(x) - 1)

    def work(name: str, result: torch.Tensor, *numbers: int, is_hard: bool = True) -> Workload:
        launch = device.kernel(name.replace(" ", "_"), len(x) // _THREADS, numbers)
        return Workload(name, [result], [x], launch, is_hard)

    return [
        scaled_copy(device, 1 << 20),
        work("tree sum", x.view(-1, _THREADS).sum(-1), is_hard=False),
        transposed(device, side),
        work("hashed gather", x[hashes], len(x)),
        work("padded product", (tiles @ tiles)[:, :rows, :columns], rows, columns),
    ]
