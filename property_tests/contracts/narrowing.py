"""Cuts a contract down to the cases that one kernel takes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from wavecheck.dtypes import dtype_name
from wavecheck.errors import UsageError
from wavecheck.operators import Operator
from wavecheck.signature import Attribute, Dim, Tensor

_ORDER = re.compile(r"(\w+) - (\w+)")
"""A limit of this form keeps one dimension at or below another."""


def names_to_narrow(op: Operator) -> list[str]:
    optional = [tensor.name for tensor in op.parameters if tensor.has("optional")]
    return [*op.all_dims, *op.attributes, *optional]


def narrowed(
    op: Operator, dtypes: Iterable[object] | None, choices: Mapping[str, Any], *, forward_only: bool
) -> Operator:
    _check_order(op, choices)
    for name, choice in choices.items():
        if name in op.all_dims:
            op = _with_extents(op, name, choice)
        elif name in op.attributes:
            op = _with_values(op, name, _listed(choice))
        elif isinstance(choice, bool):
            op = replace(op, attributes={**op.attributes, f"has_{name}": [choice]})
        else:
            raise UsageError(f"'{name}' of {op.name} is an optional tensor: give True or False")
    if dtypes is not None:
        own, names = list(map(dtype_name, op.dtypes)), list(map(dtype_name, _listed(dtypes)))
        if not names or not set(names) <= set(own):
            raise UsageError(f"the dtypes of {op.name} are among {', '.join(own)}, and not {names}")
        op = replace(op, dtypes=names)
    return _without_gradients(op) if forward_only else op


def _listed(choice: Any) -> list[Any]:
    return (
        list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _with_values(op: Operator, name: str, values: list[Any]) -> Operator:
    """A number may be any other, since the reference takes it as it comes."""
    own = op.all_attributes[name].choices
    takes_numbers = all(map(_is_number, own))
    if not values or not all(_is_number(v) if takes_numbers else v in own for v in values):
        wanted = "numbers" if takes_numbers else f"some of {list(own)}"
        raise UsageError(f"'{name}' of {op.name} takes {wanted}, and not {values}")
    return replace(op, attributes={**op.attributes, name: values})


def _ends(op: Operator, name: str, choice: Any) -> tuple[int, int | None]:
    """The least and the largest extent of a choice, which is checked here."""
    said = f"the dimension '{name}' of {op.name}"
    if isinstance(choice, Dim):
        least, most = choice.least, choice.most
    else:
        extents = [*choice[:1], *choice[-1:]] if isinstance(choice, range) else _listed(choice)
        if not extents or any(type(extent) is not int for extent in extents):
            raise UsageError(f"{said} takes an integer, a list of them, a range or a wavecheck.Dim")
        least, most = min(extents), max(extents)
    if least < (bottom := min(op.all_dims[name].least, 1)):
        raise UsageError(f"{said} is at least {bottom}, and not {least}")
    if most is not None and most < least:
        raise UsageError(f"{said} cannot run from {least} to {most}")
    return least, most


def _check_order(op: Operator, choices: Mapping[str, Any]) -> None:
    for order in filter(None, map(_ORDER.fullmatch, op.limits)):
        (_, most), (least, _) = (
            _ends(op, name, choices.get(name, op.all_dims[name])) for name in order.groups()
        )
        if most is None or most > least:
            raise UsageError(
                f"'{order[1]}' of {op.name} may not pass '{order[2]}', which may be {least}"
            )


def _with_extents(op: Operator, name: str, choice: Any) -> Operator:
    own, (least, most) = op.all_dims[name], _ends(op, name, choice)
    step = choice.step if isinstance(choice, range) else 1
    is_interval = isinstance(choice, Dim | range)
    if own.entries and (step != 1 or not is_interval):
        raise UsageError(f"'{name}' of {op.name} is a list of extents, and takes range(least, end)")
    if step < 0 or least % step != 0:
        raise UsageError(
            f"the range for '{name}' of {op.name} must rise from a multiple of its step"
        )
    dims = {other: dim for other, dim in op.all_dims.items() if other != name}
    if not is_interval or step != 1:  # The batch must be an extent as it stands.
        op = replace(op, batch=None if op.batch == name else op.batch)
    if not is_interval:
        return replace(op, dims=dims, attributes={**op.attributes, name: _listed(choice)})
    dim = _within(own, least, most, step)
    if isinstance(choice, Dim):
        dim = replace(dim, typical=choice.typical or dim.typical)
        dim = replace(dim, entries=choice.entries or dim.entries)
    limit = {} if most is None else {f"max({name})" if own.entries else name: most}
    op = replace(op, limits={**op.limits, **limit})
    return replace(op, dims=dims | {name: dim}) if step == 1 else _stepped(op, name, step, dim)


def _within(own: Dim, least: int, most: int | None, step: int) -> Dim:
    """In units of the step, with those of its typical extents that are left."""
    least, most = least // step, most and most // step
    low, high = own.typical or (0, -1)
    powers = [2**n for n in range(32) if least <= 2**n <= (2**n if most is None else most)]
    typical = [power for power in powers if low <= power * step <= high]
    return replace(
        own, least=least, most=most, typical=(typical[0], typical[-1]) if typical else None
    )


def _stepped(op: Operator, name: str, step: int, steps: Dim) -> Operator:
    """A count of steps becomes the dimension, and its old name an attribute that follows."""
    count = f"{name}_by_{step}"

    def rewritten(text: str) -> str:
        return re.sub(rf"\b{name}\b", f"({step} * {count})", text)

    return replace(
        op,
        signature=rewritten(op.signature),
        work=op.work and rewritten(op.work),
        limits={rewritten(formula): most for formula, most in op.limits.items()},
        dims={other: dim for other, dim in op.all_dims.items() if other != name} | {count: steps},
        attributes={**op.attributes, name: Attribute(kind="formula", of=f"{step} * {count}")},
    )


def _without_gradients(op: Operator) -> Operator:
    def constant(tensor: Tensor) -> str:
        return str(
            tensor if tensor.has("const") else replace(tensor, words=(*tensor.words, "const"))
        )

    results = op.signature.partition("->")[2]
    return replace(op, signature=f"{', '.join(map(constant, op.parameters))} ->{results}")
