"""How far rounding alone may move a result from its dense run. See docs/reference/opinfo.md."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import torch

from wavecheck.bounds import Error, Reference
from wavecheck.opinfo.call import Call, dense_copy
from wavecheck.passes import Tensors

_TRIALS = 8
_MOST_ULPS = 2
_MARGIN = 2
_POINTWISE_STEPS = 16
_STORED_STEPS = 4
"""A kernel may round a few of its steps to the storage type, which shows where terms cancel."""


def _run(call: Call, reference: Reference, inputs: Tensors) -> Tensors:
    results = reference.of.run(call.run, {name: dense_copy(t) for name, t in inputs.items()})
    return {name: result.detach().cpu().double() for name, result in results.items()}


def _is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _nudged(tensor: torch.Tensor, eps: float, random: torch.Generator) -> torch.Tensor:
    """Towards zero, so that a probability stays one: on a GPU, leaving a domain is fatal."""
    if not _is_inexact(tensor) or tensor.itemsize == 1:  # PyTorch has no arithmetic in fp8.
        return tensor
    ulps = torch.randint(_MOST_ULPS + 1, tensor.shape, generator=random, dtype=torch.float64)
    return (tensor * (1 - eps * ulps)).to(tensor.dtype)


def _distance(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    same = (one == other) | (one.isnan() & other.isnan())
    return (one - other).abs().nan_to_num(torch.inf, torch.inf).masked_fill(same, 0)


def bound(call: Call, reference: Reference) -> dict[str, Error]:
    dtypes = [slot.torch_dtype for slot in (*call.literal.tensors, *call.literal.results)]
    run = partial(_run, call, reference)
    return measure(run, reference.stored, reference.inputs, reference.values, dtypes)


def measure(
    run: Callable[[Tensors], Tensors],
    stored: Tensors,
    wide_inputs: Tensors | None,
    results: Tensors,
    dtypes: Sequence[torch.dtype],
) -> dict[str, Error]:
    """`run` gives `results` for `stored`, in fp64. Integers are left out, and so must be exact."""
    values = {name: v for name, v in results.items() if v.is_floating_point()}
    if not values:
        return {}
    eps = max(torch.finfo(d).eps for d in dtypes if d.is_floating_point or d.is_complex)
    sum_eps = min(eps, torch.finfo(torch.float32).eps)

    spread = {name: torch.zeros_like(value) for name, value in values.items()}
    random = torch.Generator().manual_seed(0)
    for _ in range(_TRIALS):
        inputs = {name: _nudged(t, eps, random) for name, t in stored.items()}
        with suppress(Exception):  # A trial that leaves the domain widens nothing.
            moved = run(inputs)
            spread = {n: spread[n].maximum(_distance(moved[n], v)) for n, v in values.items()}

    # One path may approximate a function more coarsely than another.
    inaccuracy = {name: torch.zeros_like(value) for name, value in values.items()}
    with suppress(Exception):  # Not every call can be made in fp64.
        wide = run(wide_inputs) if wide_inputs is not None else values
        inaccuracy = {name: _distance(wide[name], value) for name, value in values.items()}

    errors = {}
    for name, value in values.items():
        finite = value.isfinite()
        size = value.abs().masked_fill(~finite, 0)
        usual, largest = (size[finite].median(), size.max()) if finite.any() else (0.0, 0.0)
        terms = max(max((*t.shape, t.numel() // max(value.numel(), 1))) for t in stored.values())
        # A dense run that loses half its digits may be the faulty one, and is no excuse.
        coarseness = inaccuracy[name].minimum(eps**0.5 * (size + usual).clamp(min=1))
        slack = _MARGIN * (spread[name] + coarseness + eps * (size + usual))
        slack += _STORED_STEPS * (spread[name] - _MOST_ULPS * eps * size).clamp(min=0)
        # A transform or a saturated softmax cancels terms as large as the largest result.
        slack += (terms + _POINTWISE_STEPS) * sum_eps * (largest + spread[name] / eps)
        # No steps stand for an exact match: a NaN or an infinity that no trial changes must stay.
        errors[name] = Error(size, (finite | (spread[name] > 0)).double(), slack)
    return errors
