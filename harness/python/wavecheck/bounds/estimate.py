"""What harness/worker/python/declared_operator.cpp is told of a pass's results."""

import dataclasses
from contextlib import suppress

import torch

from wavecheck.bounds.items import Items, few_items
from wavecheck.bounds.measure import measured
from wavecheck.bounds.packed import packed
from wavecheck.bounds.reference import Reference, computable
from wavecheck.bounds.tape import TooDear
from wavecheck.dtypes import PACKED
from wavecheck.errors import Unsupported
from wavecheck.passes import Tensors

_MOST_WHOLE = 2**19
"""Elements of an input, where a part of the case would do."""
_ROOM_FOR_EACH = 64
_LEAST_ROOM = 2**23
"""The steps of a reference may make so many elements for each of an input's, or so many in all."""
_LAST_ROOM = 3 * 2**24
"""The same where nothing cheaper will do."""
_ITEM_ELEMENTS = (2**17, 2**12)
"""Of the main tensor in a part of the case. They are tried in turn."""


class Unaffordable(Unsupported):
    """It is the harness that declines the case, and not the reference."""


def estimate(reference: Reference) -> Tensors:
    """Each result by its name and, unless it is exact, the parts of its `Error` as "name.part".

    If only some of its elements are given, "name.places" says which. There is nothing at all if
    only a part is affordable, and the terms accept none.
    """
    if reference.operator.moves_data and not reference.of.gradients:
        copies = reference.run({name: computable(t) for name, t in reference.stored.items()})
        return copies | {name: packed(copies[name], 0)[0] for name in _packed_results(reference)}
    largest = max(tensor.numel() for tensor in reference.stored.values())
    is_small = largest <= _MOST_WHOLE
    if is_small or not reference.terms.accepts_parts:
        with suppress(TooDear):
            room = max(_LEAST_ROOM, _ROOM_FOR_EACH * largest)
            return _whole(dataclasses.replace(reference, room=room))
    if not reference.terms.accepts_parts:
        return {}
    for elements in _ITEM_ELEMENTS:
        with suppress(TooDear):
            if (items := few_items(reference, elements)) is not None:
                return _part(items)
    if largest <= _LAST_ROOM // _ROOM_FOR_EACH:
        with suppress(TooDear):
            return _whole(dataclasses.replace(reference, room=_LAST_ROOM))
    raise Unaffordable("the case is too large to check whole, and has no rows to check alone")


def _part(items: Items) -> Tensors:
    few = dataclasses.replace(items.reference(), room=2 * _LEAST_ROOM)
    parts = _whole(few)
    for name in few.values:
        is_summed, shape = items.axis_of(name) is None, parts[name].shape
        parts[f"{name}.places"] = torch.empty(0) if is_summed else items.places(name, shape)
    return parts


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
    for name in _packed_results(reference):
        slack = parts.get(f"{name}.slack", 0) + 0 * parts.get(f"{name}.magnitude", 0)
        # Adding the shift loses the sign of a zero.
        value = parts[name].where(parts[name] != 0, reference.values[name])
        parts[name], is_open = packed(value, slack)
        zeros = torch.zeros(is_open.shape, dtype=torch.float64)
        parts |= {f"{name}.steps": zeros, f"{name}.slack": zeros}
        parts[f"{name}.magnitude"] = zeros.masked_fill(is_open, torch.nan)
    return parts


def _packed_results(reference: Reference) -> list[str]:
    forward = () if reference.of.gradients else reference.of.results
    return [name for name in forward if reference.operator.shaped[name].type == PACKED]
