"""How a family's table becomes operators."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from wavecheck.operators import Operator
from wavecheck.plain import Plain
from wavecheck.signature import Dim, Tensor

FLOATS = ("fp32", "fp16", "bf16", "fp64")
"""Finite differences run in the widest."""
HALVES = ("bf16", "fp16")
AROUND = {"a": Dim(entries=(0, 2)), "b": Dim(entries=(0, 2))}
"""The axes before and after n in x[*a, n, *b]."""
SAME = "x[*s] -> y[*s]"
OUT = "out=out_y"
GRAD_INPUT = "grad_input=out_dx"


class Row:
    """One operator. `call` is its own oracle too, in fp64 on dense CPU tensors.

    in_place: the call that overwrites the first tensor. It makes the operator aten.NAME_.
    out: the call that writes result y to the tensor out_y, and so on. It makes aten.NAME.out.
    fields: those of `Operator`. They replace the family's, but mappings are merged.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        call: str,
        *,
        in_place: str = "",
        out: str = "",
        **fields: Any,
    ) -> None:
        self.name, self.signature, self.call = name, signature, call
        self.in_place, self.out, self.fields = in_place, out, fields


def with_out(name: str, signature: str, call: str, keywords: str = OUT, **fields: Any) -> Row:
    """A row whose `out=` form is its call with these further keywords."""
    return Row(name, signature, call, out=f"{call.removesuffix(')')}, {keywords})", **fields)


def _with_word(tensor: Tensor, word: str, name: str | None = None) -> Tensor:
    return dataclasses.replace(tensor, name=name or tensor.name, words=(*tensor.words, word))


def _writing(
    base: Operator, suffix: str, call: str, tensors: list[Tensor], written: list[str]
) -> Operator:
    return dataclasses.replace(
        base,
        name=base.name + suffix,
        summary=call,
        signature=f"{', '.join(map(str, tensors))} -> {', '.join(written)}",
        implementation=Plain(call, written=written),
    )


def _forms(row: Row, shared: Mapping[str, Any]) -> Iterator[Operator]:
    fields = dict(shared)
    for key, value in row.fields.items():
        fields[key] = {**fields.get(key, {}), **value} if isinstance(value, Mapping) else value
    call = Plain(row.call)
    fields = {"reference": call, "implementation": call, "by_items": False, **fields}
    base = Operator(f"aten.{row.name}", row.signature, summary=row.call, **fields)
    yield base
    if row.in_place:
        first, *others = base.tensors
        overlapping = first if "distinct" in first.words else _with_word(first, "overlaps")
        yield _writing(base, "_", row.in_place, [overlapping, *others], [first.name])
    if row.out:
        outs = [_with_word(result, "const", f"out_{result.name}") for result in base.results]
        form = _writing(base, ".out", row.out, base.tensors + outs, [out.name for out in outs])
        yield dataclasses.replace(form, linear=False)


def family(rows: list[Row], **shared: Any) -> list[Operator]:
    """`shared` are the fields of `Operator` that all rows have, the error bound above all."""
    return [operator for row in rows for operator in _forms(row, shared)]
