"""Ready-made operators, for which a target writes only the call. See docs/reference/contracts.md.

Each is a function that makes an `Operator`, from the settings that change its signature.
"""

import dataclasses
import difflib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from wavecheck.callables import signature_of
from wavecheck.contracts.narrowing import names_to_narrow, narrowed
from wavecheck.errors import UsageError
from wavecheck.operators import Operator, operator
from wavecheck.support import Function


def table() -> dict[str, Callable[..., Operator]]:
    # They import PyTorch, and the package itself does not.
    from wavecheck.contracts import (
        activations,
        convolution,
        experts,
        gemm,
        norms,
        optimisers,
        paging,
        quantisation,
        softmax,
    )

    families = norms, softmax, activations, quantisation, experts, paging, gemm, convolution
    return {make.__name__: make for family in (*families, optimisers) for make in family.CONTRACTS}


def _unknown(said: str, given: object, known: list[str]) -> UsageError:
    near = difflib.get_close_matches(str(given), known, n=1)
    hint = f"did you mean '{near[0]}'? " if near else ""
    return UsageError(f"{said} '{given}'; {hint}there are {', '.join(known)}")


def _arguments(op: Operator, ready: Operator) -> dict[str, bool]:
    """What a call is given, in order, each with whether cases differ in it."""
    never = [name for name, a in op.all_attributes.items() if a.choices == (False,)]
    tensors = {t.name: True for t in op.parameters if f"has_{t.name}" not in never}
    return tensors | {name: len(op.all_attributes[name].choices) > 1 for name in ready.attributes}


def _check_call(function: Callable[..., Any], op: Operator, ready: Operator) -> None:
    """What a function does not take would be a finding that is none."""
    signature = signature_of(function)
    assert signature is not None
    if any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        return
    arguments = _arguments(op, ready)
    call = f"the call of {ready.name} is ({', '.join(arguments)})"
    known = [*op.members, *op.all_attributes, *op.all_dims]
    for name, parameter in signature.parameters.items():
        if name not in known and parameter.default is parameter.empty:
            raise UsageError(f"{op.name} takes '{name}', but {call}")
    for name, varies in arguments.items():
        if not varies or name in signature.parameters:
            continue
        advice = ""
        if name in ready.attributes:
            advice = f". Take it, or fix it with {name}={op.all_attributes[name].choices[0]!r}"
        elif f"has_{name}" in op.all_attributes:
            advice = f". Take it, or leave it out with {name}=False"
        raise UsageError(f"{op.name} does not take '{name}', and {call}{advice}")


def _by_name(function: Callable[..., Any], names: list[str]) -> Callable[..., Any]:
    """One that takes its arguments by position alone gets none that narrowing added."""
    signature = signature_of(function)
    if signature is not None and not any(
        p.kind in (p.VAR_POSITIONAL, p.POSITIONAL_ONLY) for p in signature.parameters.values()
    ):
        return function

    def call(**values: Any) -> Any:
        return function(*(values[name] for name in names))

    if inspect.isfunction(function):  # It may have declared its support.
        vars(call).update({key: v for key, v in vars(function).items() if key != "__wrapped__"})
    return call


def contract(
    which: str,
    /,
    *,
    name: str | None = None,
    dtypes: Iterable[object] | None = None,
    forward_only: bool = False,
    **choices: Any,
) -> Callable[[Function], Function]:
    """Makes the decorated function the target's implementation of a ready-made operator.

    name: the operator's, if not the function's.
    dtypes: those that its first tensor may have.
    forward_only: it has no gradients.
    choices: the contract's settings, and what its dimensions, attributes and optional tensors
        may be, as in n=range(8, 8193, 8), eps=1e-5 or bias=False.
    """
    contracts = table()
    if not isinstance(which, str):
        raise UsageError('a contract needs its name, as in @wavecheck.contract("rms_norm")')
    if which not in contracts:
        raise _unknown("there is no contract", which, list(contracts))
    settings = list(inspect.signature(contracts[which]).parameters)
    ready = contracts[which](**{key: choices.pop(key) for key in settings if key in choices})
    keywords = [*dict.fromkeys([*settings, *names_to_narrow(ready)]), "dtypes", "forward_only"]
    for key in choices:
        if key not in keywords:
            raise _unknown(f"{which} has no keyword", key, keywords)
    narrow = narrowed(ready, dtypes, choices, forward_only=forward_only)

    def declare(function: Function) -> Function:
        own = getattr(function, "__name__", "")
        op = dataclasses.replace(narrow, name=name or (own if own.isidentifier() else which))
        call: Any = _by_name(function, list(_arguments(op, ready)))
        _check_call(call, op, ready)
        fields = {field.name: getattr(op, field.name) for field in dataclasses.fields(op)}
        declared: Function = operator(**fields)(call)
        return declared

    return declare
