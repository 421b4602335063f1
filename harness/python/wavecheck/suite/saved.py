"""A call with all its values, on the CPU, and its safetensors file. The file is only data."""

from __future__ import annotations

import ctypes
import json
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from wavecheck.errors import Unsupported, UsageError
from wavecheck.opinfo import literal
from wavecheck.passes import Tensors
from wavecheck.suite import arguments
from wavecheck.suite.layouts import Layout

if TYPE_CHECKING:
    from typing import Self

_FORMAT = 1
_KEY = "wavecheck call"
_DTYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "U64": torch.uint64,
    "U32": torch.uint32,
    "U16": torch.uint16,
    "U8": torch.uint8,
    "BOOL": torch.bool,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
    "F8_E4M3FNUZ": torch.float8_e4m3fnuz,
    "F8_E5M2FNUZ": torch.float8_e5m2fnuz,
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_KEPT_ALIGNMENT = 256


def on_host(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())


@dataclass(frozen=True)
class SavedCall:
    op: str
    args: list[Any]
    """As `literal.encode` gives them."""
    kwargs: dict[str, Any]
    places: list[str]
    """The name of the tensor at each place. One that is given twice has one name."""
    values: Tensors
    """With the upstream gradients, as grad_y0 for the result y0."""
    layouts: dict[str, Layout]
    devices: dict[str, str]
    differentiated: list[str]
    test: str = ""

    @classmethod
    def of(cls, op: str, given: dict[str, Any], args: Any, kwargs: dict[str, Any]) -> Self:
        """With the tensors themselves for values. Raises Unsupported."""
        tensors: list[torch.Tensor] = []
        encoded = literal.encode(list(args), tensors)
        keywords = {key: literal.encode(value, tensors) for key, value in kwargs.items()}
        names = {id(value): name for name, value in reversed(given.items())}
        values = {names[id(tensor)]: tensor for tensor in tensors}
        layouts = {}
        for name, tensor in values.items():
            if not arguments.is_plain(tensor) or tensor.dtype not in _NAMES:
                raise Unsupported(f"{name} is of a kind or a dtype that a saved call cannot hold")
            if (layout := Layout.of(tensor)) is None:
                raise Unsupported(f"{name} overlaps itself, or its rows are unevenly apart")
            layouts[name] = replace(layout, offset=layout.offset % _KEPT_ALIGNMENT)
        return cls(
            op,
            encoded,
            keywords,
            [names[id(tensor)] for tensor in tensors],
            values,
            layouts,
            {name: str(tensor.device) for name, tensor in values.items()},
            [name for name, t in values.items() if t.requires_grad and torch.is_grad_enabled()],
        )

    def identity(self) -> str:
        """The same for calls that differ only in the values of their tensors."""
        shapes = [(tensor.dtype, tensor.shape) for tensor in self.values.values()]
        return repr((self.op, self.args, self.kwargs, shapes, self.layouts, self.differentiated))

    def arguments(self, tensors: Tensors) -> tuple[list[Any], dict[str, Any]]:
        def tensor(place: int) -> torch.Tensor:
            return tensors[self.places[place]]

        keywords = {key: literal.decode(value, tensor) for key, value in self.kwargs.items()}
        return literal.decode(self.args, tensor), keywords

    def smaller(self) -> Iterator[tuple[tuple[int, int], Self]]:
        """Each with its old and new extent. Equal ones shrink together: most are one dimension."""
        for extent in sorted({n for t in self.values.values() for n in t.shape}, reverse=True):
            for less in sorted({n for n in (1, 2, extent // 2) if 0 < n < extent}):
                values = {
                    name: t[tuple(slice(less if n == extent else None) for n in t.shape)]
                    for name, t in self.values.items()
                }
                yield (extent, less), replace(self, values=values)

    def write(self, file: Path, varied: str, layout: Layout) -> None:
        fields = vars(self) | {
            "format": _FORMAT,
            "values": list(self.values),
            "layouts": {name: each.fields() for name, each in self.layouts.items()},
            "varied": varied,
            "layout": layout.fields(),
        }
        header: dict[str, Any] = {"__metadata__": {_KEY: json.dumps(fields)}}
        data = b""
        for name, tensor in self.values.items():
            dense = on_host(tensor)
            offsets = [len(data), len(data) + dense.nbytes]
            header[name] = {
                "dtype": _NAMES[dense.dtype],
                "shape": dense.shape,
                "data_offsets": offsets,
            }
            data += ctypes.string_at(dense.data_ptr(), dense.nbytes)
        text = json.dumps(header).encode()
        file.write_bytes(struct.pack("<Q", len(text)) + text + data)

    @classmethod
    def read(cls, file: Path) -> tuple[Self, str, Layout]:
        """What `write` was given."""
        try:
            contents = file.read_bytes()
            start = 8 + struct.unpack_from("<Q", contents)[0]
            header = json.loads(contents[8:start])
            fields = json.loads(header["__metadata__"][_KEY])
            if fields.pop("format") != _FORMAT:
                raise ValueError("its format is that of another release")
            values = {name: _tensor(contents[start:], **header[name]) for name in fields["values"]}
            layouts = {n: Layout.parse(fields["layouts"][n], t.dim()) for n, t in values.items()}
            varied = fields.pop("varied")
            layout = Layout.parse(fields.pop("layout"), values[varied].dim())
            call = cls(**fields | {"values": values, "layouts": layouts})
            call.arguments(values)
        except (OSError, ValueError, TypeError, LookupError, AttributeError, struct.error) as error:
            cause = f"{type(error).__name__}: {error}"
            raise UsageError(f"{file} is not a call that --vary saved ({cause})") from None
        return call, varied, layout


def _tensor(data: bytes, dtype: str, shape: list[int], data_offsets: list[int]) -> torch.Tensor:
    own = data[slice(*data_offsets)]
    if min(shape, default=0) < 0 or len(own) != math.prod(shape) * _DTYPES[dtype].itemsize:
        raise ValueError("a tensor's data does not fit its shape")
    tensor = torch.empty(shape, dtype=_DTYPES[dtype], device="cpu")
    ctypes.memmove(tensor.data_ptr(), own, len(own))
    return tensor
