"""What harness/worker/python/declared_operator.cpp reads of an operator."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wavecheck.contents import contents, range_of
from wavecheck.dtypes import FLOATING, PACKED, dtype_name
from wavecheck.errors import UsageError
from wavecheck.signature import Attribute, Tensor

if TYPE_CHECKING:
    from wavecheck.operators import Operator

_LARGEST_OFFSET = 2**31 - 1
_EACH = re.compile(r"\beach\b")


def declaration_of(op: Operator) -> dict[str, Any]:
    types = {
        name: [dtype_name(dtype) for dtype in choices]
        for name, choices in {"T": op.dtypes, **op.types}.items()
    }
    for name, choices in (*types.items(), *op.all_attributes.items()):
        if choices in ([], Attribute()):
            raise UsageError(f"'{name}' of {op.name} has no choices")
    if op.batch is not None:
        _check_batch(op, op.batch)
    used = {tensor.type for tensor in op.tensors + op.results if tensor.shape is not None}
    limits = {
        f"sum({lengths})": _LARGEST_OFFSET
        for tensor in op.tensors
        for lengths in tensor.arguments("offsets") or ()
    } | dict(op.limits)
    has_rows = op.batch is not None and not op.all_dims[op.batch].entries
    return _tensors(op, types) | {
        "name": op.name,
        "summary": op.summary or op.signature,
        "dims": [
            vars(d) | {"name": name} | ({} if d.most is None else {"usual_most": d.most})
            for name, d in op.all_dims.items()
        ],
        "types": [{"name": name, "choices": c} for name, c in types.items() if name in used],
        "attributes": [
            vars(a) | {"name": name, "choices": a.stored} for name, a in op.all_attributes.items()
        ],
        "limits": [{"formula": text, "most": most} for text, most in limits.items()],
        "work": op.work or _work_of_a_list(op),
        "prepares": op.prepare is not None,
        "has_measured_bound": op.bound is None,
        "has_law": op.law is not None,
        "has_source": op.source is not None,
        "batch": op.batch,
        "streams": op.streams and op.by_items and has_rows and op.prepare is None,
        "has_sampled_cases": op.streams,
        "linear": op.linear,
        "is_random": op.random,
        "moves_data": op.moves_data,
        "channels_last": op.channels_last,
        "properties": list(op.properties),
    }


def _work_of_a_list(op: Operator) -> str | None:
    """If the first tensor is a list, all its members count."""
    first = op.parameters[0]
    if not first.lists:
        return None
    factors = [
        f"prod({extent})" if text.startswith("*") else f"({_EACH.sub('sum', extent)})"
        for text, extent in zip(first.shape or (), first.extents, strict=True)
    ]
    return " * ".join(factors) or None


def _check_batch(op: Operator, batch: str) -> None:
    """Its items must stay inside the contract when they are taken out, or set among others."""
    said = f"the batch of {op.name}"
    if batch not in op.all_dims:
        raise UsageError(f"{said} is '{batch}', and not one of {', '.join(op.all_dims)}")
    has_offsets = any(tensor.arguments("offsets") == [batch] for tensor in op.tensors)
    if op.all_dims[batch].entries and not has_offsets:
        raise UsageError(f"{said} must be a dimension or the lengths of offsets, and not a list")
    for tensor in op.tensors + op.results:
        is_last = tensor.extents[-1:] == [batch]
        in_range = re.findall(r"\w+", " ".join(range_of(tensor, op.shaped) or ()))
        if (
            batch in in_range
            or (tensor.has("unique") and batch in tensor.names())
            or (is_last and (tensor.has("sorted") or tensor.has("unique_in_rows")))
            or (is_last and tensor.type == PACKED)
            or tensor.least_extents
        ):
            raise UsageError(
                f"{said} cannot be '{batch}', since '{tensor}' ties its items together"
            )


def _tensors(op: Operator, types: Mapping[str, list[str]]) -> dict[str, Any]:
    def dtypes_of(tensor: Tensor) -> list[str]:
        return types.get(tensor.type, [tensor.type])

    def has_gradient(tensor: Tensor) -> bool:
        return any(dtype in FLOATING for dtype in dtypes_of(tensor)) and not tensor.has("const")

    def entry(tensor: Tensor, **changes: Any) -> dict[str, Any]:
        dtype = "uint8" if tensor.type == PACKED else tensor.type
        own = {"name": tensor.name, "type": dtype, "shape": tensor.extents, "when": tensor.when}
        return own | changes

    tensors = [entry(t, **contents(t, dtypes_of(t), op.shaped)) for t in op.tensors]
    results, upstream = [], []
    for result in op.results:
        like = op.shaped[result.name]
        of, is_choice = "" if like is result else like.name, result.has("any")
        results.append(entry(like, of=of, least_shape=like.least_extents, is_choice=is_choice))
        if has_gradient(like) and not result.has("const") and not is_choice:
            upstream.append(entry(like, name=f"grad_{like.name}", gradient_of=like.name))
    gradients = [entry(t, name=f"d{t.name}", of=t.name) for t in op.tensors if has_gradient(t)]
    if not upstream or not gradients:
        upstream, gradients = [], []
    return {"tensors": tensors + upstream, "results": results, "gradients": gradients}
