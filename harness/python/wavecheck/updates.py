"""Calls a function as a training loop does: on the same tensors, after an update in place."""

from collections.abc import Mapping
from typing import Any

import torch

from wavecheck.passes import Call

_MOST_ELEMENTS = 2**24
"""An oversized tensor has no room for a copy."""


def after_an_update(call: Call) -> Call:
    """The call, after one in which its floating tensors held other values."""

    def twice(values: Mapping[str, Any]) -> Any:
        tensors = [
            tensor
            for tensor in values.values()
            if isinstance(tensor, torch.Tensor) and 0 not in tensor.stride()
        ]
        if any(tensor.numel() > _MOST_ELEMENTS or tensor.requires_grad for tensor in tensors):
            return call(values)
        own = [tensor.clone() for tensor in tensors]
        for tensor in filter(torch.is_floating_point, tensors):
            tensor.copy_(tensor.double() / 2)
        call(values)
        for tensor, held in zip(tensors, own, strict=True):
            tensor.copy_(held)
        return call(values)

    return twice
