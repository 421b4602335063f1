"""One sample, whole, as JSON. A stored case brings it, so it is checked and never run as code."""

import base64
import json
import keyword
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import torch

from wavecheck.dtypes import FLOATING, TORCH_NAMES, dtype_name
from wavecheck.errors import Unsupported, UsageError

MOST_BYTES = 16 << 10
"""Of a sample's tensors. Its token then stays well below the 128 KiB of a command's argument."""
_MOST_ELEMENTS = 1 << 18
_MOST_TENSORS = 64
DTYPES = ("fp32", "fp16", "bf16", "fp64", "uint8", "int32", "int64", "complex128", "bool")
"""What a seed draws depends on these, and on their order."""
_LARGEST_RANK = 8
"""The harness's."""
_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


@dataclass(frozen=True)
class Slot:
    """A tensor that the call takes or gives."""

    dtype: str
    shape: list[int]
    role: str = "const"
    """Or "gradient" if it has one, or "written" if the call overwrites it."""
    data: str | None = None
    """Dense bytes in base64. A result has none, and neither has an `out` argument."""

    def __post_init__(self) -> None:
        _require(self.dtype in DTYPES, f"{self.dtype!r} is not a dtype that a sample may have")
        _require(
            isinstance(self.shape, list)
            and len(self.shape) <= _LARGEST_RANK
            and all(type(extent) is int and extent >= 0 for extent in self.shape)
            and math.prod(max(extent, 1) for extent in self.shape) <= _MOST_ELEMENTS,
            f"a shape has at most {_LARGEST_RANK} extents and {_MOST_ELEMENTS} elements",
        )
        roles = ("const", "written", *(["gradient"] if self.dtype in FLOATING else []))
        _require(self.role in roles, f"a role of {self.dtype} is one of {', '.join(roles)}")
        if self.data is not None:
            size = math.prod(self.shape) * self.torch_dtype.itemsize
            _require(
                len(base64.b64decode(self.data, validate=True)) == size,
                f"the data of {self.dtype}{self.shape} must have {size} bytes",
            )

    @classmethod
    def like(cls, tensor: torch.Tensor, role: str = "const", *, with_data: bool = False) -> "Slot":
        data = None
        if with_data:
            dense = torch.empty(tensor.numel(), dtype=tensor.dtype)
            dense.copy_(tensor.detach().flatten())
            data = base64.b64encode(bytes(dense.view(torch.uint8).tolist())).decode()
        return cls(dtype_name(tensor.dtype), list(tensor.shape), role, data)

    @property
    def torch_dtype(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, TORCH_NAMES[self.dtype])
        return dtype

    def tensor(self) -> torch.Tensor:
        if not self.data:
            return torch.zeros(self.shape, dtype=self.torch_dtype)
        raw = torch.frombuffer(bytearray(base64.b64decode(self.data)), dtype=torch.uint8)
        dense = raw != 0 if self.dtype == "bool" else raw.clone().view(self.torch_dtype)
        return dense.view(self.shape)


def encode(value: Any, tensors: list[torch.Tensor]) -> Any:
    """An argument as JSON. Its tensors are added to `tensors`, and stand as their places there."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, torch.Tensor) and value.layout == torch.strided:
        tensors.append(value)
        return {"tensor": len(tensors) - 1}
    if isinstance(value, list | tuple):
        items = [encode(item, tensors) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, slice):
        return {"slice": encode([value.start, value.stop, value.step], tensors)}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, _CONSTANTS):
        return {"torch": str(value).removeprefix("torch.")}
    if value is Ellipsis:
        return {"ellipsis": None}
    raise Unsupported(f"a case cannot hold an argument of type {type(value).__name__}")


def decode(value: Any, tensor: Callable[[int], Any]) -> Any:
    if isinstance(value, list):
        return [decode(item, tensor) for item in value]
    if not isinstance(value, dict):
        return value
    match list(value.items()):
        case [("tensor", int(place))] if place >= 0:
            return tensor(place)
        case [("tuple", list(items))]:
            return tuple(decode(items, tensor))
        case [("slice", [_, _, _] as parts)]:
            return slice(*decode(parts, tensor))
        case [("complex", [float(real), float(imaginary)])]:
            return complex(real, imaginary)
        case [("torch", str(name))] if isinstance(vars(torch).get(name), _CONSTANTS):
            return vars(torch)[name]
        case [("ellipsis", None)]:
            return Ellipsis
    raise ValueError(f"{json.dumps(value)[:60]} is not an argument")


@dataclass(frozen=True)
class Literal:
    form: str
    """"function", "method" for the tensor's method that works in place, or "out"."""
    args: list[Any]
    kwargs: dict[str, Any]
    tensors: list[Slot]
    results: list[Slot]
    """What the form "function" returns. The written tensors are results in every form."""

    def __post_init__(self) -> None:
        _require(self.form in ("function", "method", "out"), f"{self.form!r} is not a form")
        _require(isinstance(self.args, list), "args must be a list")
        _require(
            isinstance(self.kwargs, dict)
            and all(key.isidentifier() and not keyword.iskeyword(key) for key in self.kwargs),
            "kwargs must map names to arguments",
        )
        _require(len(self.tensors) > 0, "the call has no tensor")
        _require(
            max(len(self.tensors), len(self.results)) <= _MOST_TENSORS,
            f"the call has more than {_MOST_TENSORS} tensors",
        )
        places: list[int] = []
        self.arguments(places.append)
        _require(places == list(range(len(self.tensors))), "each tensor is used once, in order")

    def arguments(self, tensor: Callable[[int], Any]) -> tuple[list[Any], dict[str, Any]]:
        """With `tensor(place)` for each tensor."""
        return decode(self.args, tensor), {k: decode(v, tensor) for k, v in self.kwargs.items()}

    def text(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def parse(cls, text: str) -> "Literal":
        try:
            fields = json.loads(text)
            slots = {key: [Slot(**slot) for slot in fields[key]] for key in ("tensors", "results")}
            literal = cls(**fields | slots)
            written = any(slot.role == "written" for slot in literal.tensors)
            _require(written or len(literal.results) > 0, "the call has no result")
        except KeyError as error:
            raise UsageError(f'the case\'s "literal" is malformed: it lacks {error}') from None
        except (ValueError, TypeError, RecursionError) as error:
            raise UsageError(f'the case\'s "literal" is malformed: {error}') from None
        return literal
