"""varlen_attention, beside PyTorch's flash kernel."""

from collections.abc import Iterator
from itertools import accumulate

import torch

from wavecheck.adapters._torch_flash import varlen_attention
from wavecheck.bench.module import Argument, Module
from wavecheck.bench.row import Row, milliseconds
from wavecheck.bench.timing import check, race, unwritten

_LENGTHS = (512, 1024, 2048, 4096, 100, 3000)
_HEADS, _CHANNELS = 16, 128


def rows(module: Module) -> Iterator[Row]:
    shape, longest = (sum(_LENGTHS), _HEADS, _CHANNELS), max(_LENGTHS)
    q, k, v, grad = (torch.randn(shape, dtype=torch.bfloat16, device="cuda") for _ in range(4))
    offsets = torch.tensor([0, *accumulate(_LENGTHS)], dtype=torch.int32, device="cuda")
    leaves = [tensor.detach().requires_grad_() for tensor in (q, k, v)]

    def flash() -> torch.Tensor:
        results = varlen_attention(*leaves, offsets, offsets, longest, longest, window=(-1, 0))
        out: torch.Tensor = results[0]
        return out

    out = flash()

    def flash_backward() -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(out, leaves, grad, retain_graph=True)

    results = {name: unwritten(q) for name in ("out", "dq", "dk", "dv")}
    given: dict[str, Argument] = {"q": q, "k": k, "v": v, "grad": grad, **results}
    given |= {"lse": torch.empty(_HEADS, len(q), device="cuda"), "cu_q": offsets, "cu_k": offsets}
    given |= {"max_q": longest, "max_k": longest, "scale": 0, "window_left": -1, "window_right": 0}
    ours = [module.bind("varlen_attention", backward, **given) for backward in (False, True)]
    for call in ours:
        call()
    for (name, result), expected in zip(results.items(), (out, *flash_backward()), strict=True):
        check(f"attention's {name}", result, expected.detach())

    forward, both, their_forward, their_backward = race(*ours, flash, flash_backward)
    # A module's backward entry is given no saved results, so it runs the forward pass first.
    for name, taken, theirs, least in (
        ("forward", forward, their_forward, 0.7),
        ("backward", both - forward, their_backward, 0.5),
    ):
        peer = f"flash {milliseconds(theirs)}"
        yield Row(f"attention {name}", milliseconds(taken), peer, theirs / taken, least=least)
