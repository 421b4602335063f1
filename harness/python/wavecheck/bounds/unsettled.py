"""The elements that no kernel can be held to, since they depend on an extreme input."""

import math
from functools import partial
from typing import Any

import torch

from wavecheck.bounds.decisions import Ranked
from wavecheck.bounds.reference import LARGEST_TAME, Reference
from wavecheck.bounds.rounding import Rounding, overflowed
from wavecheck.bounds.steps import floating
from wavecheck.bounds.tape import Call, Tape, Visit
from wavecheck.passes import Tensors

_SELECTIONS = ("masked_fill", "where", "tril", "triu")
_LARGEST_TAME_IN_FP16 = 2.0**4
_LARGEST_FP16_FACTOR = 2.0**5
"""Backward kernels arrange their products in many ways, and may store any of them. Among wide
values, the product of three of this size, or of its inverse, just about fits."""


def whole_rows(elements: torch.Tensor, leading: torch.Size) -> torch.Tensor:
    """All elements that agree with one of these along the axes that it shares with `leading`."""
    shared = 0
    while shared < min(len(leading), elements.dim()) and leading[shared] == elements.shape[shared]:
        shared += 1
    if shared == elements.dim() or elements.numel() == 0:
        return elements
    rows = elements.flatten(shared).any(-1)
    return rows.view(*rows.shape, *[1] * (elements.dim() - shared)).expand(elements.shape)


def _is_mask(reference: Reference, name: str) -> torch.Tensor:
    is_forward = name not in reference.of.upstream.values()
    return (reference.inputs[name] == -torch.inf) & (reference.terms.takes_masks and is_forward)


def _has_mask(reference: Reference) -> bool:
    return any(_is_mask(reference, name).any() for name in reference.names)


def _extreme_elements(reference: Reference, name: str) -> torch.Tensor | None:
    """Whether one overflows on the way depends on how a kernel orders its steps. None for none."""
    tensor = reference.inputs[name]
    if not tensor.is_floating_point() or tensor.numel() == 0:
        return None
    least, most = 1 / LARGEST_TAME, LARGEST_TAME
    is_fp16 = reference.stored[name].dtype == torch.float16
    if is_fp16 and reference.of.gradients and reference.terms.has_wide_values:
        least, most = 1 / _LARGEST_FP16_FACTOR, _LARGEST_FP16_FACTOR
    if reference.arithmetic == torch.float16:
        most = _LARGEST_TAME_IN_FP16
    size = tensor.abs()
    smallest, largest = size.aminmax()
    if least <= smallest.item() and largest.item() <= most:
        return None
    is_safe = ((size <= most) & ((size >= least) | (size == 0))) | _is_mask(reference, name)
    return None if is_safe.all() else ~is_safe


def has_extreme_input(reference: Reference) -> bool:
    return any(_extreme_elements(reference, name) is not None for name in reference.names)


def _not_finite(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_floating_point() and math.isfinite(tensor.sum().item()):
        return torch.zeros(tensor.shape, dtype=torch.bool)
    return ~tensor.isfinite()


def unsettled(reference: Reference, tape: Tape, rounding: Rounding) -> Tensors:
    """For each result, where it is not finite, or would change if every extreme input were NaN."""
    values, inputs = tape.values, dict(tape.given)
    free = {name: _not_finite(value) for name, value in values.items()}
    unsafe = []
    for name, tensor in tape.given.items():
        if (is_extreme := _extreme_elements(reference, name)) is not None:
            unsafe.append(name)
            inputs[name] = tensor.masked_fill(is_extreme, torch.nan)
    if unsafe:
        for name, tainted in reference.run(inputs).items():
            free[name] |= tainted != values[name]
    # A selection hides a NaN that a product with a mask would keep, and a kernel may use either.
    for name in unsafe:
        is_special = ~reference.inputs[name].isfinite() & ~_is_mask(reference, name)
        for elements in free.values():
            if is_special.shape == elements.shape:
                elements |= is_special
    selects = any(step.name in _SELECTIONS for step in tape.steps)
    # A forward pass may well select 0 for a row that is wholly masked, and must be held to it.
    masks = selects and bool(reference.of.gradients) and _has_mask(reference)
    if rounding.overflowing or masks or (unsafe and (selects or rounding.decisions)):
        for name, elements in _past_decisions(tape, rounding, inputs).items():
            free[name] |= elements
    return free


def _keeping_nan(call: Call, arguments: list[Any]) -> list[torch.Tensor]:
    where = [operand.isnan() for operand in floating(arguments)]
    (made,) = call(arguments)
    for is_nan in where if made.is_floating_point() else ():
        made.masked_fill_(is_nan, torch.nan)
    return [made]


def _past_decisions(tape: Tape, rounding: Rounding, inputs: Tensors) -> Tensors:
    """An integer cannot hold a NaN, so each that follows from one is set two ways in turn."""
    decisions = rounding.decisions
    visits: dict[int, Visit] = dict.fromkeys(rounding.overflowing, overflowed)
    visits |= {n: _keeping_nan for n, step in enumerate(tape.steps) if step.name in _SELECTIONS}

    def run(way: int) -> Tensors:
        tainted = {n: partial(decision.tainted, way=way) for n, decision in decisions.items()}
        return tape.replay(inputs, visits | tainted)

    try:
        one, other = run(0), run(1)
    except (RuntimeError, IndexError):  # The outcomes give later steps their shapes.
        return {name: torch.tensor(True) for name in tape.values}
    moved = {name: one[name] != other[name] for name in one}
    for decision in decisions.values():
        if isinstance(decision, Ranked):
            moved = {name: whole_rows(where, decision.leading) for name, where in moved.items()}
    return moved


def owed_nans(reference: Reference, values: Tensors) -> Tensors:
    """For each result, where it is NaN because an input is."""
    without = reference.mapped(lambda t: t.masked_fill(t.isnan(), 1))
    return {name: value.isnan() & ~without[name].isnan() for name, value in values.items()}
