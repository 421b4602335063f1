"""What the harness is told of a pass's results. harness/python/declared_operator.cpp reads it."""

from contextlib import suppress

import torch

from wavecheck.bounds.items import few_items
from wavecheck.bounds.measure import measured
from wavecheck.bounds.reference import Reference
from wavecheck.bounds.tape import TooDear
from wavecheck.errors import Unsupported
from wavecheck.passes import Tensors

_MOST_WHOLE = 2**19
"""Elements of an input, where a part of the case would do."""


def estimate(reference: Reference) -> Tensors:
    """Each result by its name and, unless it is exact, the parts of its `Error` as "name.part".

    If only some of its elements are given, "name.places" says which.
    """
    if reference.operator.moves_data and not reference.of.gradients:
        return reference.run(reference.stored)
    if not reference.terms.accepts_parts:
        return _whole(reference)
    with suppress(TooDear):
        if all(tensor.numel() <= _MOST_WHOLE for tensor in reference.stored.values()):
            return _whole(reference)
    with suppress(TooDear):
        if (items := few_items(reference)) is not None:
            few = items.reference()
            parts = _whole(few)
            for name, value in few.values.items():
                is_summed = items.axis_of(name) is None
                parts[f"{name}.places"] = (
                    torch.empty(0) if is_summed else items.places(name, value.shape)
                )
            return parts
    raise Unsupported("it is too large to check whole, and has no rows that can be checked alone")


def _whole(reference: Reference) -> Tensors:
    errors = (reference.operator.bound or measured)(reference)
    parts = dict(reference.values)
    for name, error in errors.items():
        for part in ("magnitude", "steps", "slack"):
            amounts = torch.as_tensor(getattr(error, part), dtype=torch.float64)
            parts[f"{name}.{part}"] = amounts.expand(parts[name].shape)
        if isinstance(error.shift, torch.Tensor):
            parts[name] = parts[name].double() + error.shift
        parts |= {f"{name}.{part}": tensor.double() for part, tensor in error.ranking.items()}
    return parts
