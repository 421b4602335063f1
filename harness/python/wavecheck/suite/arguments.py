"""A call's arguments by their names, and as the case that a report shows and a waiver judges."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from wavecheck.dtypes import TORCH_NAMES
from wavecheck.suite.layouts import Layout

_DTYPES = {getattr(torch, name): ours for ours, name in TORCH_NAMES.items()}
_LONGEST_TEXT = 60
_MOST_SHOWN = 64


def is_plain(value: object) -> bool:
    """Whether it is a tensor with memory of its own, unlike a fake one or one under `vmap`."""
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and isinstance(value, torch.Tensor)
        and value.layout == torch.strided
        and not (value.is_nested or value.is_quantized or value.is_meta)
        and not torch._C._functorch.is_functorch_wrapped_tensor(value)
        and not torch._is_functional_tensor(value)
        and torch._C._has_storage(value)
    )


def has_known_dtype(tensor: torch.Tensor) -> bool:
    return tensor.dtype in _DTYPES


def flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A list stays whole unless it holds a tensor."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        items = [pair for at, item in enumerate(value) for pair in flattened(f"{name}_{at}", item)]
        if any(isinstance(item, torch.Tensor) for _, item in items):
            yield from items
            return
    yield name, value


def named(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """An argument with no name is x and its place, as in x2."""
    given = {names[at] if at < len(names) else f"x{at}": arg for at, arg in enumerate(args)}
    return dict(pair for item in (given | dict(kwargs)).items() for pair in flattened(*item))


def _attribute(value: Any) -> Any:
    def is_number(item: Any) -> bool:
        return type(item) in (int, bool) and abs(item) < 2**63

    if is_number(value) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple) and len(value) <= _MOST_SHOWN and all(map(is_number, value)):
        return list(map(int, value))
    is_brief = value is None or isinstance(value, str | float | torch.dtype | torch.device)
    return str(value)[:_LONGEST_TEXT] if is_brief else type(value).__name__


def case(op: str, arguments: Mapping[str, Any], layouts: Mapping[str, Layout]) -> dict[str, Any]:
    """A tensor that `layouts` lacks has its own."""
    tensors, attributes = {}, {}
    for name, value in list(arguments.items())[:_MOST_SHOWN]:
        layout = (
            is_plain(value) and has_known_dtype(value) and (layouts.get(name) or Layout.of(value))
        )
        if layout:
            tensors[name] = {"dtype": _DTYPES[value.dtype], "shape": value.shape, **layout.fields()}
        else:
            attributes[name] = _attribute(value)
    return {"format": 1, "op": op, "dims": {}, "attributes": attributes, "tensors": tensors}
