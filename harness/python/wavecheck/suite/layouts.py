"""Layouts as a case file has them (harness/case/layout.hpp), for tensors that a program made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from typing import Self

_ALIGNED_ELEMENTS = 16
"""A multiple of 16 bytes in any dtype."""


@dataclass(frozen=True)
class Axis:
    step: int = 1
    pad: int = 0
    expanded: bool = False
    unit_stride: int = -1


@dataclass(frozen=True)
class Layout:
    order: tuple[int, ...]
    """From the outermost axis to the innermost."""
    axes: tuple[Axis, ...]
    offset: int = 0

    @classmethod
    def dense(cls, rank: int) -> Self:
        return cls(tuple(range(rank)), (Axis(),) * rank)

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Self | None:
        """None if its elements overlap, other than along expanded axes."""
        shape, strides = tensor.shape, tensor.stride()
        if tensor.numel() == 0:
            return cls.dense(len(shape))
        axes = [Axis(expanded=n > 1 and s == 0) for n, s in zip(shape, strides, strict=True)]
        walked = [a for a in range(len(shape)) if shape[a] > 1 and strides[a] > 0]
        inward = sorted(walked, key=lambda a: -strides[a])
        for outer, inner in zip(inward, inward[1:], strict=False):  # noqa: RUF007
            entries, rest = divmod(strides[outer], strides[inner])
            if rest or entries < shape[inner]:
                return None
            axes[inner] = Axis(pad=entries - shape[inner])
        if inward:
            axes[inward[-1]] = replace(axes[inward[-1]], step=strides[inward[-1]])
        moved = dict(zip(walked, inward, strict=True))
        order = tuple(moved.get(a, a) for a in range(len(shape)))
        for a, usual in enumerate(cls(order, tuple(axes)).strides(shape)):
            if shape[a] == 1 and usual != strides[a]:
                axes[a] = Axis(unit_stride=strides[a])
        return cls(order, tuple(axes), int(tensor.storage_offset()))

    @classmethod
    def parse(cls, fields: dict[str, Any], rank: int) -> Self:
        axes = tuple(Axis(**axis) for axis in fields.get("axes", [{}] * rank))
        layout = cls(tuple(fields.get("order", range(rank))), axes, fields.get("offset", 0))
        numbers = [
            layout.offset,
            *(n for a in axes for n in (a.step - 1, a.pad, a.unit_stride + 1)),
        ]
        if sorted(layout.order) != list(range(rank)) or len(axes) != rank or min(numbers) < 0:
            raise ValueError("a layout does not fit its tensor")
        return layout

    def fields(self) -> dict[str, Any]:
        """What is as in a dense tensor is left out."""
        fields: dict[str, Any] = {"offset": self.offset}
        if list(self.order) != sorted(self.order):
            fields["order"] = self.order
        if set(self.axes) - {Axis()}:
            fields["axes"] = [asdict(axis) for axis in self.axes]
        return fields

    def strides(self, shape: Sequence[int]) -> list[int]:
        strides, inner = [0] * len(shape), 1
        for a in reversed(self.order):
            if not (axis := self.axes[a]).expanded:
                strides[a] = inner * axis.step
                inner = strides[a] * (max(shape[a], 1) + axis.pad)
                if shape[a] == 1 and axis.unit_stride >= 0:
                    strides[a] = axis.unit_stride
        return strides

    def with_axis(self, a: int, axis: Axis) -> Self:
        return replace(self, axes=(*self.axes[:a], axis, *self.axes[a + 1 :]))

    def with_swapped(self, a: int, b: int) -> Self:
        return replace(self, order=tuple({a: b, b: a}.get(each, each) for each in self.order))

    def stored(self, tensor: torch.Tensor) -> torch.Tensor:
        """The view that has each of its elements in memory once."""
        return tensor[tuple(slice(1 if axis.expanded else None) for axis in self.axes)]


def others(
    own: Layout, shape: Sequence[int], *, is_gradient: bool, may_misalign: bool
) -> Iterator[tuple[str, Layout]]:
    """The twists of harness/generate/layouts.cpp, one at a time, each with its word."""
    dense = Layout.dense(len(shape))
    long = [a for a in range(len(shape)) if shape[a] > 1]
    twists = [("dense", dense)]
    # A sum's gradient is expanded along the axes that were summed.
    for a in long if is_gradient else long[:1]:
        twists.append(("expanded", dense.with_axis(a, Axis(expanded=True))))
    if is_gradient:
        twists.append(("expanded", replace(dense, axes=tuple(Axis(expanded=n > 1) for n in shape))))
    if len(long) > 1:
        twists += [
            ("transposed", dense.with_swapped(*long[:2])),
            ("transposed", dense.with_swapped(*long[-2:])),
            ("sliced", dense.with_axis(long[-1], Axis(pad=_ALIGNED_ELEMENTS))),
            ("stepped", dense.with_axis(long[0], Axis(step=2))),
        ]
    if long:
        twists.append(("stepped", dense.with_axis(long[-1], Axis(step=2))))
    twists.append(("offset", replace(dense, offset=1 if may_misalign else _ALIGNED_ELEMENTS)))

    def memory(layout: Layout) -> tuple[int, ...]:
        return (layout.offset, *(layout.strides(shape)[a] for a in long))

    seen = {memory(own)}
    for word, layout in twists:
        if memory(layout) not in seen:
            seen.add(memory(layout))
            yield word, layout
