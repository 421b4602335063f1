"""Runs one pass of a function. The backward pass is the forward one, and then autograd."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.autograd.graph import GradientEdge, get_gradient_edge

from wavecheck.errors import Failure, NoGradient, UsageError

Tensors = dict[str, torch.Tensor]
Call = Callable[[Mapping[str, Any]], Any]
"""Takes the tensors, dimensions and attributes, by name."""


_NO_FORMULA = re.compile(r"no autograd formula was registered|derivative for .* is not implemented")


def _gradients(
    results: list[torch.Tensor], edges: list[GradientEdge], upstream: list[torch.Tensor]
) -> tuple[torch.Tensor | None, ...]:
    """torch.autograd.grad, which imports SymPy to compare shapes, is kept for the unusual."""
    if not all(
        type(result) is torch.Tensor and (result.shape, result.dtype) == (given.shape, given.dtype)
        for result, given in zip(results, upstream, strict=True)
    ):
        return torch.autograd.grad(results, edges, upstream, allow_unused=True)
    found: tuple[torch.Tensor | None, ...] = torch.autograd.Variable._execution_engine.run_backward(
        tuple(results),
        tuple(upstream),
        keep_graph=False,
        create_graph=False,
        inputs=tuple(edges),
        allow_unreachable=True,
        accumulate_grad=False,
    )
    return found


def _cut_to(result: torch.Tensor, upstream: torch.Tensor) -> torch.Tensor:
    """Where the data decides a result's extents, its upstream gradient has the largest."""
    if result.shape == upstream.shape or result.dim() != upstream.dim():
        return upstream
    return upstream[tuple(map(slice, result.shape))]


@dataclass(slots=True)
class Pass:
    """From `pass_fields` in harness/worker/python/bridge.cpp."""

    op: str
    literal: str
    seed: int
    values: dict[str, Any]
    results: dict[str, str]
    """In order, each with the tensor that it overwrites, or ""."""
    gradients: dict[str, str] = field(default_factory=dict)
    """Each with the tensor whose gradient it is. Empty in the forward pass."""
    upstream: dict[str, str] = field(default_factory=dict)
    """For each result that has one, the name of its upstream gradient."""
    is_reference: bool = False
    """A target may leave out a result, which is a finding. A reference may not."""

    @classmethod
    def read(cls, fields: Mapping[str, Any]) -> "Pass":
        always = fields["op"], fields["literal"], fields["seed"], fields["values"]
        return cls(
            *always, fields["results"], fields.get("gradients", {}), fields.get("upstream", {})
        )

    def run(self, call: Call, tensors: Tensors) -> Tensors:
        """The results, or the gradients. It may overwrite `tensors`, as the function does."""
        if not self.gradients:
            return self._named(call(self.values | tensors), tensors)
        inputs = {name: tensor.detach() for name, tensor in tensors.items()}
        edges = []
        for name in self.gradients.values():
            if name in self.results.values():
                # A leaf may not be overwritten.
                inputs[name] = _Computed.apply(_ANCHOR, [inputs[name]])
            else:
                inputs[name].requires_grad_()
            edges.append(get_gradient_edge(inputs[name]))
        results = self._named(call(self.values | inputs), inputs)
        # An overwritten tensor has a history even if the function added nothing to it.
        before = [edge.node for edge in edges]
        names = [
            name
            for name in self.upstream
            if name in results and results[name].requires_grad
            if results[name].grad_fn not in before
        ]
        if not names:
            raise NoGradient
        upstream = [_cut_to(results[name], tensors[self.upstream[name]]) for name in names]
        try:
            found = _gradients([results[n] for n in names], edges, upstream)
        except RuntimeError as error:
            if _NO_FORMULA.search(str(error)):
                raise NoGradient from None
            raise
        return {
            # Autograd has a kind of zeros with no memory, which the harness could not read.
            name: tensors[of].new_zeros(tensors[of].shape)
            if gradient is None or gradient._is_zerotensor()
            else gradient
            for (name, of), gradient in zip(self.gradients.items(), found, strict=True)
        }

    def _named(self, returned: object, tensors: Tensors) -> Tensors:
        if not self.is_reference:
            return self._given(returned, tensors)
        try:
            named = self._given(returned, tensors)
        except Failure as failure:
            raise UsageError(str(failure).replace("the function", "the reference")) from None
        if len(named) < len(self.results):
            count = 0 if returned is None else len(named)
            raise UsageError(
                f"the reference returned {count} value{'' if count == 1 else 's'}, "
                f"for {', '.join(self.results)}"
            )
        return named

    def _given(self, returned: object, tensors: Tensors) -> Tensors:
        if returned is None:
            return {name: tensors[of] for name, of in self.results.items() if of}
        if isinstance(returned, torch.Tensor):
            return {next(iter(self.results)): returned}
        values = [
            member
            for value in (returned if isinstance(returned, tuple | list) else (returned,))
            for member in (value if isinstance(value, tuple | list) else (value,))
        ]
        if len(values) > len(self.results):  # The case may lack a tensor that is overwritten.
            values = [value for value in values if value is not None]
        if len(values) > len(self.results):
            raise Failure(
                "shape",
                "results",
                f"the function returned {len(values)} values, for {', '.join(self.results)}",
            )
        named = {name: v for name, v in zip(self.results, values, strict=False) if v is not None}
        for name, value in named.items():
            if not isinstance(value, torch.Tensor):
                raise Failure("shape", name, f"{name} is a {type(value).__name__}, not a tensor")
        return named


class _Computed(torch.autograd.Function):
    """Gives a tensor a history, and leaves its memory and layout alone."""

    @staticmethod
    def forward(_context: object, _anchor: torch.Tensor, held: list[torch.Tensor]) -> torch.Tensor:
        return held[0]

    @staticmethod
    def backward(_context: object, *_gradients: torch.Tensor) -> tuple[None, None]:
        return None, None


_ANCHOR = torch.zeros((), requires_grad=True)
