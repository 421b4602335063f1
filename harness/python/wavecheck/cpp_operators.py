"""The operators that a library declares through include/wavecheck/operator.hpp."""

import json
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from wavecheck.callables import marked
from wavecheck.errors import UsageError
from wavecheck.operators import Operator, operator, operator_of
from wavecheck.signature import Attribute, Dim, Tensor
from wavecheck.support import Support, supports

Functions = list[tuple[str, Callable[..., Any]]]
Typed = tuple[str, str | None]
"""A name, and its type in a schema if it holds tensors."""
_SUPPORT_FLAGS = [name for name, default in vars(Support()).items() if default is False]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


class _Implementation:
    """The forward function, with the backward function as its only gradient."""

    def __init__(self, op: Operator, overloads: Any) -> None:
        declaration = op.declaration()
        upstream = [t["gradient_of"] for t in declaration["tensors"] if "gradient_of" in t]
        self.upstream = _places(op, op.returns, upstream)
        self.gradients = _places(op, op.parameters, [g["of"] for g in declaration["gradients"]])
        self.overwritten = _places(op, op.parameters, [result.name for result in op.results])
        self.forward = overloads.forward
        self.backward = getattr(overloads, "backward", None)

        arguments = [_typed(op, t) for t in op.parameters] + [(a, None) for a in op.attributes]
        results = [_typed(op, result, is_result=True) for result in op.returns]
        _check(op, self.forward, arguments, results)
        is_any = {result.name: result.has("any") for result in op.returns}
        if owed := [result for result in results if not is_any[result[0]]]:
            chosen = [result for result in results if result[0] in op.results_for(op.reference)]
            _check(op, overloads.reference, arguments + chosen, owed)
        if op.choices:
            _check(op, overloads.valid, arguments + results, [("complaint", None)])
        if self.backward is not None:
            grads = [(f"grad_{results[i][0]}", results[i][1]) for i in self.upstream]
            gradients = [_typed(op, op.parameters[i], is_result=True) for i in self.gradients]
            _check(op, self.backward, grads + arguments, [(f"d{n}", t) for n, t in gradients])

    def __call__(self, *arguments: Any) -> Any:
        tracked = tree_leaves([arguments[i] for i in self.gradients])
        if self.backward is not None and any(t is not None and t.requires_grad for t in tracked):
            leaves, form = tree_flatten(arguments)
            return _WithBackward.apply(self, form, *leaves)
        # An ATen call beside the kernel, such as a copy, would pass for the whole gradient.
        with torch.no_grad():
            return self.forward(*arguments)


class _WithBackward(torch.autograd.Function):
    """Autograd sees no tensor inside a list, so lists are taken apart for it."""

    @staticmethod
    def forward(context: Any, of: _Implementation, form: Any, *leaves: Any) -> Any:
        context.of, context.arguments = of, tree_unflatten(leaves, form)
        written = tree_leaves([context.arguments[i] for i in of.overwritten])
        context.mark_dirty(*(tensor for tensor in written if tensor is not None))
        results, context.form = tree_flatten(_tuple(of.forward(*context.arguments)))
        return tuple(results)

    @staticmethod
    def backward(context: Any, *leaves: torch.Tensor) -> tuple[Any, ...]:
        of, arguments, grads = context.of, context.arguments, tree_unflatten(leaves, context.form)
        returned = _tuple(of.backward(*(grads[i] for i in of.upstream), *arguments))
        found = dict(zip(of.gradients, returned, strict=True))
        gradients = [
            found[i] if i in found and argument is not None else [None] * len(tree_leaves(argument))
            for i, argument in enumerate(arguments)
        ]
        return None, None, *tree_leaves(gradients)


def _tuple(returned: Any) -> tuple[Any, ...]:
    return returned if isinstance(returned, tuple) else (returned,)


def _places(op: Operator, declared: list[Tensor], names: list[str]) -> list[int]:
    return [i for i, tensor in enumerate(declared) if op.members[tensor.name][0].name in names]


def _typed(op: Operator, tensor: Tensor, *, is_result: bool = False) -> Typed:
    """A result that a case lacks is an undefined tensor."""
    first = op.members[tensor.name][0]
    if first.name != tensor.name:
        return tensor.name, "List[Tensor]"
    return tensor.name, "Optional[Tensor]" if first.when and not is_result else "Tensor"


def _check(op: Operator, function: Any, arguments: list[Typed], results: list[Typed]) -> None:
    schema = function._schema
    found = [[str(each.type) for each in side] for side in (schema.arguments, schema.returns)]
    held = [[kind if "Tensor" in kind else None for kind in side] for side in found]
    if held != [[kind for _, kind in side] for side in (arguments, results)]:
        wanted = [
            [name if kind in (None, "Tensor") else f"{kind} {name}" for name, kind in side]
            for side in (arguments, results)
        ]
        must, is_ = (" -> ".join(f"({', '.join(s)})" for s in sides) for sides in (wanted, found))
        raise UsageError(
            f"the {schema.overload_name} function of {op.name} must be {must}, but is {is_}"
        )


def _take_support(fields: dict[str, Any]) -> dict[str, Any]:
    flags = {name: fields.pop(name) for name in _SUPPORT_FLAGS if name in fields}
    return flags | {"layouts": dict(fields.pop("layouts"))}


def _by_position(overload: Any) -> Callable[..., Any]:
    return lambda *arguments: overload(*arguments)


def _function(fields: dict[str, Any], overloads: Any) -> Callable[..., Any]:
    support = supports(**_take_support(fields))
    fields |= {
        "dims": {name: Dim(*rest) for name, *rest in fields["dims"]},
        "attributes": {name: Attribute(*rest) for name, *rest in fields["attributes"]},
        "types": dict(fields["types"]),
        "limits": dict(fields["limits"]),
    }
    name = fields["name"]

    for role in ("reference", "valid"):
        if hasattr(overloads, role):
            fields[role] = _by_position(getattr(overloads, role))

    def function(*arguments: Any) -> Any:
        return implementation(*arguments)

    function.__name__ = name
    op = operator_of(operator(**fields)(function))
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
