"""roll, beside a device copy."""

from collections.abc import Iterator
from functools import partial

import torch

from wavecheck.bench.module import Module
from wavecheck.bench.row import Row, WrongResult, milliseconds
from wavecheck.bench.timing import copy_of, race, unwritten

# The last is just under 2^32 elements.
_LENGTHS = (219_130, 2_191_309, 21_913_096)
# Its input and result, and the copy's.
_TENSORS = 4


def _row(module: Module, length: int, axis: int) -> Row:
    what = f"roll fp32 [1,2,{length},98] along axis {axis}"
    x = torch.randn(1, 2, length, 98, device="cuda")
    y = unwritten(x)
    ours = module.bind("roll", x=x, y=y, shifts=[-7], dims=[axis])
    ours()
    for ours_half, half in zip(y.split(1, dim=1), x.split(1, dim=1), strict=True):
        if not torch.equal(ours_half, half.roll(-7, axis)):
            raise WrongResult(f"{what} is wrong")
    (taken, copy) = race(ours, copy_of(x))
    (theirs,) = race(partial(torch.roll, x, -7, axis))
    peer = f"copy {milliseconds(copy)}; PyTorch {milliseconds(theirs)}"
    return Row(what, milliseconds(taken), peer, taken / copy, most=1.15)


def rows(module: Module) -> Iterator[Row | str]:
    for length in _LENGTHS:
        for axis in (2, 3):
            torch.cuda.empty_cache()
            if _TENSORS * 4 * 2 * length * 98 > torch.cuda.mem_get_info()[0]:
                yield f"roll of length {length} does not fit this GPU"
                break
            yield _row(module, length, axis)
