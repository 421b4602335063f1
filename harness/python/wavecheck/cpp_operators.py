"""The operators that a library declares through include/wavecheck/operator.hpp."""

import json
from collections.abc import Callable
from typing import Any

import torch

from wavecheck.callables import marked
from wavecheck.errors import UsageError
from wavecheck.operators import Operator, operator, operator_of
from wavecheck.signature import Attribute, Dim
from wavecheck.support import Support, supports

Functions = list[tuple[str, Callable[..., Any]]]
_SUPPORT_FLAGS = [name for name, default in vars(Support()).items() if default is False]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _tuple(returned: Any) -> tuple[Any, ...]:
    return tuple(returned) if isinstance(returned, tuple | list) else (returned,)


class _Implementation:
    """The forward function, with the backward function as its only gradient."""

    def __init__(self, op: Operator, overloads: Any) -> None:
        declaration = op.declaration()
        tensors, results = [t.name for t in op.tensors], [r.name for r in op.results]
        upstream = [t["gradient_of"] for t in declaration["tensors"] if "gradient_of" in t]
        self.upstream = [results.index(name) for name in upstream]
        self.gradients = [tensors.index(g["of"]) for g in declaration["gradients"]]
        self.overwritten = [tensors.index(name) for name in results if name in tensors]
        self.forward = overloads.forward
        self.backward = getattr(overloads, "backward", None)

        arguments = [*tensors, *op.attributes]
        _check(op, overloads.reference, arguments, results)
        _check(op, self.forward, arguments, results)
        if self.backward is not None:
            grads = [f"grad_{name}" for name in upstream]
            gradients = [g["name"] for g in declaration["gradients"]]
            _check(op, self.backward, [*grads, *arguments], gradients)

    def __call__(self, *arguments: Any) -> Any:
        if self.backward is not None and any(arguments[i].requires_grad for i in self.gradients):
            return _WithBackward.apply(self, *arguments)
        # An ATen call beside the kernel, such as a copy, would pass for the whole gradient.
        with torch.no_grad():
            return self.forward(*arguments)


class _WithBackward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, of: _Implementation, *arguments: Any) -> Any:
        context.of, context.arguments = of, arguments
        context.mark_dirty(*(arguments[i] for i in of.overwritten))
        return _tuple(of.forward(*arguments))

    @staticmethod
    def backward(context: Any, *grads: torch.Tensor) -> tuple[Any, ...]:
        of, arguments = context.of, context.arguments
        returned = _tuple(of.backward(*(grads[i] for i in of.upstream), *arguments))
        found = dict(zip(of.gradients, returned, strict=True))
        return None, *map(found.get, range(len(arguments)))


def _check(op: Operator, function: Any, arguments: list[str], results: list[str]) -> None:
    schema = function._schema
    takes = [str(argument.type) == "Tensor" for argument in schema.arguments]
    gives = [str(result.type) for result in schema.returns]
    if takes != [a not in op.attributes for a in arguments] or gives != ["Tensor"] * len(results):
        raise UsageError(
            f"the {schema.overload_name} function of {op.name} must be "
            f"({', '.join(arguments)}) -> ({', '.join(results)}), but is "
            f"({', '.join(str(argument.type) for argument in schema.arguments)}) -> "
            f"({', '.join(gives)})"
        )


def _take_support(fields: dict[str, Any]) -> dict[str, Any]:
    flags = {name: fields.pop(name) for name in _SUPPORT_FLAGS if name in fields}
    return flags | {"layouts": dict(fields.pop("layouts"))}


def _function(fields: dict[str, Any], overloads: Any) -> Callable[..., Any]:
    support = supports(**_take_support(fields))
    fields |= {
        "dims": {name: Dim(*rest) for name, *rest in fields["dims"]},
        "attributes": {name: Attribute(*rest) for name, *rest in fields["attributes"]},
        "types": dict(fields["types"]),
        "limits": dict(fields["limits"]),
    }
    name = fields["name"]

    def reference(*arguments: Any) -> Any:
        return overloads.reference(*arguments)

    def function(*arguments: Any) -> Any:
        return implementation(*arguments)

    function.__name__ = name
    op = operator_of(operator(reference=reference, **fields)(function))
    assert op is not None
    implementation = _Implementation(op, overloads)
    if implementation.backward is None:
        marked(function, "forward_only", True)
    return support(function)


def functions(declarations: bytes, registered: Functions) -> Functions:
    """From what `wavecheck_declarations_v1` returns, and the library's TORCH_LIBRARY operators."""
    found = list(registered)
    for number, fields in enumerate(map(dict, _frozen(json.loads(declarations, strict=False)))):
        if "signature" in fields:
            overloads = getattr(torch.ops.wavecheck_declared, f"op{number}")
            found.append((fields["name"], _function(fields, overloads)))
            continue
        op = fields["op"]
        support = supports(
            dtypes=fields["dtypes"], forms=dict(fields["forms"]), **_take_support(fields)
        )
        if op not in dict(registered):
            raise UsageError(f"it declares support for '{op}', and registers no such operator")
        found = [(name, support(each) if name == op else each) for name, each in found]
    return found
