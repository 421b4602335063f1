"""A few items of a case whose whole reference is too dear: some rows of a large batch, say."""

import dataclasses
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import torch

from wavecheck.bounds.reference import Reference
from wavecheck.signature import Tensor


@dataclass(frozen=True)
class Items:
    """Some entries along one dimension, or along one entry of a list of them."""

    whole: Reference
    dim: str
    entry: int | None
    extent: int
    chosen: torch.Tensor

    def axis_of(self, name: str) -> int | None:
        """In a tensor, a result, a gradient or an upstream gradient."""
        of, operator = self.whole.of, self.whole.operator
        upstream = {given: result for result, given in of.upstream.items()}
        name = of.gradients.get(name) or upstream.get(name, name)
        axes = list(_axes(operator.shaped[name], self.whole))
        return axes.index((self.dim, self.entry)) if (self.dim, self.entry) in axes else None

    def of(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        axis = self.axis_of(name)
        return tensor if axis is None else tensor.index_select(axis, self.chosen)

    def reference(self) -> Reference:
        whole, extent = self.whole, self.whole.of.values[self.dim]
        if self.entry is None:
            extent = len(self.chosen)
        else:
            extent = [len(self.chosen) if i == self.entry else n for i, n in enumerate(extent)]
        return dataclasses.replace(
            whole,
            of=dataclasses.replace(whole.of, values=whole.of.values | {self.dim: extent}),
            stored={name: self.of(name, whole.stored[name]) for name in whole.names},
        )

    def places(self, name: str, shape: torch.Size) -> torch.Tensor:
        """The row-major index in the whole result of each element of the items' own."""
        places, axis = torch.zeros((), dtype=torch.int64), self.axis_of(name)
        for each, extent in enumerate(shape):
            along = self.chosen if each == axis else torch.arange(extent)
            places = places[..., None] * (self.extent if each == axis else extent) + along
        return places

    def are_independent(self) -> bool:
        """Declared so, or seen to be: the items' results are what they are among all the others."""
        whole = self.whole
        if any(self.axis_of(result) is None for result in whole.of.upstream):
            return False
        if self.dim == whole.operator.batch:
            return True
        forward = dataclasses.replace(whole.of, gradients={}, upstream={})
        alone = dataclasses.replace(self, whole=dataclasses.replace(whole, of=forward))
        with suppress(RuntimeError, IndexError):
            own = {n: v for n, v in alone.reference().values.items() if self.axis_of(n) is not None}
            among = alone.whole.values
            return bool(own) and all(
                torch.allclose(value.double(), self.of(n, among[n]).double(), 1e-6, 1e-12, True)
                for n, value in own.items()
            )
        return False


def _axes(tensor: Tensor, reference: Reference) -> Iterator[tuple[str, int | None]]:
    for extent in tensor.extents:
        value = reference.of.values.get(extent)
        if isinstance(value, list):
            yield from ((extent, entry) for entry in range(len(value)))
        else:
            yield extent, None


def few_items(reference: Reference, elements: int) -> Items | None:
    """Along the main tensor's first axis that has many, if they do not depend on each other."""
    if any(result.least_extents for result in reference.operator.results):
        return None
    main = max(  # The first that has rows, and not a scale or a weight that comes before it.
        (tensor for tensor in reference.operator.tensors if tensor.name in reference.stored),
        key=lambda tensor: min(sum(n > 1 for n in reference.stored[tensor.name].shape), 2),
    )
    tensor = reference.stored[main.name]
    for (dim, entry), extent in zip(_axes(main, reference), tensor.shape, strict=True):
        count = max(elements * extent // max(tensor.numel(), 1), 2)
        is_free = dim in reference.of.values and dim not in reference.operator.attributes
        if not is_free or count >= extent:
            continue
        inner = random.Random(reference.of.seed).sample(range(1, extent - 1), count - 2)
        items = Items(reference, dim, entry, extent, torch.tensor([0, *sorted(inner), extent - 1]))
        if items.are_independent():
            return items
    return None
