"""A literal's call, on tensors of any layout."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import torch

from wavecheck.device import current_device
from wavecheck.errors import Unsupported, describe
from wavecheck.opinfo import rules
from wavecheck.opinfo.literal import Literal
from wavecheck.passes import Tensors
from wavecheck.plain import STATED_LIMITS, Name

Results = list[torch.Tensor]

_MOST_COPIED_BYTES = 1 << 26
"""Far above an ordinary case's span, and far below a sparse one's."""


def torch_device() -> torch.device:
    device = current_device()
    return torch.device(device.torch if device else "cpu")


def dense_copy(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, device=torch_device()).copy_(tensor)


def _is_vast(view: torch.Tensor) -> bool:
    return view.untyped_storage().nbytes() > _MOST_COPIED_BYTES


# A script that repeats a call has a copy of this function, so it names nothing but torch.
def real_tensors(made: object, device: torch.device) -> list[torch.Tensor]:
    if isinstance(made, tuple | list):
        return [tensor for item in made for tensor in real_tensors(item, device)]
    if made is None:
        return []
    tensor = torch.as_tensor(made, device=device)
    if tensor.is_complex():
        return [torch.stack((tensor.real, tensor.imag), -1)]
    if tensor.dtype == torch.uint64:
        return [tensor.view(torch.int64)]
    return [tensor.int() if tensor.dtype in (torch.int8, torch.int16) else tensor]


def find(function: str, form: str) -> tuple[str, Callable[..., Any]]:
    """How a script spells an entry's function, and the function."""
    paths = [function, f"Tensor.{function}", f"Tensor.{function}.__get__"]
    paths += [f"ops.{function}" if function.startswith("aten.") else f"ops.aten.{function}"]
    for path in [f"Tensor.{function}_"] if form == "method" else paths:
        found: object = torch
        for name in path.split("."):
            found = getattr(found, name, None)
        if callable(found):
            return f"torch.{path}", found
    raise Unsupported(f"this PyTorch has no {function}{'_' if form == 'method' else ''}")


class Call:
    """It returns the literal's results, and then the tensors that it has written."""

    refusals = STATED_LIMITS

    def __init__(self, function: str, literal: Literal) -> None:
        self.literal = literal
        self._copies_span = rules.is_among(function, rules.COPY_SPAN)
        self._spelling, self._function = find(function, literal.form)
        self.names = [f"x{place}" for place in range(len(literal.tensors))]
        self.slots = dict(zip(self.names, literal.tensors, strict=True))
        self.written = [name for name, slot in self.slots.items() if slot.role == "written"]

    @cached_property
    def text(self) -> str:
        args, kwargs = self.literal.arguments(lambda place: Name(self.names[place]))
        arguments = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
        return f"{self._spelling}({', '.join(arguments)})"

    @property
    def setup(self) -> list[str]:
        """With `source`, what `replay --emit python` writes."""
        if self.literal.form != "function":
            return [self.text]
        return [inspect.getsource(real_tensors), f"made = {self.text}"]

    @property
    def source(self) -> str:
        made = ["*real_tensors(made, x0.device)"] if self.literal.form == "function" else []
        return f"[{', '.join(made + self.written)}]"

    def returned(self, tensors: Mapping[str, torch.Tensor]) -> Any:
        args, kwargs = self.literal.arguments(lambda place: tensors[self.names[place]])
        return self._function(*args, **kwargs)

    def run(self, tensors: Mapping[str, torch.Tensor]) -> Results:
        made = self.returned(tensors)
        results = real_tensors(made, torch_device()) if self.literal.form == "function" else []
        return results + [tensors[name] for name in self.written]

    def reference(self, **values: Any) -> Results:
        """The harness gives and takes fp64 on the CPU. In between, this is the dense run."""
        stored = {n: dense_copy(values[n].to(slot.torch_dtype)) for n, slot in self.slots.items()}
        try:
            results = self.run(stored)
        except Exception as error:
            raise Unsupported(describe(error, first_line=True)) from None
        return [r.cpu().double() if r.is_floating_point() else r.cpu() for r in results]

    def rehearse(self, tensors: Tensors) -> None:
        """Raises Unsupported unless the call works on dense copies, as the literal says it does.

        An expanded axis changes the sample's values, and a stored case may meet another PyTorch.
        """
        dense = {
            n: dense_copy(t.detach()).requires_grad_(t.requires_grad) for n, t in tensors.items()
        }
        try:
            results = self.run(dense)
            if outputs := [result for result in results if result.requires_grad]:
                inputs = [tensor for tensor in dense.values() if tensor.requires_grad]
                upstream = [output.new_ones(output.shape) for output in outputs]
                torch.autograd.grad(outputs, inputs, upstream, allow_unused=True)
        except Exception as error:
            reason = describe(error, first_line=True)
            raise Unsupported(f"the dense run fails: {reason}") from None
        slots = [*self.literal.results, *(self.slots[name] for name in self.written)]
        if [(r.dtype, list(r.shape)) for r in results] != [(s.torch_dtype, s.shape) for s in slots]:
            raise Unsupported("the dense run has other shapes or dtypes than the sample had")

    def __call__(self, **values: Any) -> Results:
        tensors = {name: values[name] for name in self.names}
        if self._copies_span and _is_vast(tensors["x0"]):
            raise Unsupported("it copies a view's whole span, which here is gigabytes")
        self.rehearse(tensors)
        try:
            results = self.run(tensors)
        except NotImplementedError as error:
            # The dense run shows that it is implemented, so this is no reason to skip the case.
            raise RuntimeError(str(error)) from None
        except RuntimeError:
            if all(tensors[name].is_contiguous() for name in self.written):
                raise
            raise Unsupported("PyTorch refuses to write to this layout") from None
        # To read a view that overlaps itself, as unfold's does, the harness copies its whole span.
        made = len(self.literal.results)
        return [r.contiguous() if _is_vast(r) else r for r in results[:made]] + results[made:]
