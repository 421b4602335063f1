"""PyTorch's own kernels, through its dispatcher."""

from collections.abc import Mapping

import torch

from wavecheck.adapters._torch_flash import entry_points
from wavecheck.device import current_device
from wavecheck.operators import Operator
from wavecheck.support import supports
from wavecheck.targets import Functions

aten = torch.ops.aten


@supports(bit_exact=True)
def roll(x: torch.Tensor, shifts: list[int], dims: list[int]) -> torch.Tensor:
    rolled: torch.Tensor = aten.roll.default(x, shifts, dims)
    return rolled


# Past a row of one wave's width on a GPU, and always on the CPU, each addition is rounded.
@supports(rounds_each_step=True)
def index_put_accumulate(
    dst: torch.Tensor, indices: list[torch.Tensor | None], values: torch.Tensor
) -> None:
    aten.index_put_(dst, indices, values, accumulate=True)


def functions(operators: Mapping[str, Operator]) -> Functions:
    yield "roll", roll
    yield "index_put_accumulate", index_put_accumulate
    device = current_device()
    if device is not None and device.is_gpu:
        yield from entry_points(ck=False)
    backend = None if device is None else "amd" if device.backend == "emu" else device.backend
    for name, operator in operators.items():
        if backend is None or not operator.backends or backend in operator.backends:
            yield name, operator.implementation or operator.reference
