"""Names that are one slip away from one that counts, and would leave something unchecked."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from types import CodeType
from typing import Any

from wavecheck.callables import signature_of
from wavecheck.errors import UsageError
from wavecheck.spellings import SPELLINGS

_SHORTEST = 3
"""Any two shorter names are near each other."""
_LONG = 10
"""A name of this many letters may have two slips."""


def _within(a: str, b: str, slips: int) -> bool:
    """A slip adds, drops or changes a letter, or swaps two."""
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if a == b or slips == 0:
        return a == b
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(*rest, slips - 1) for rest in rests)


def is_near(given: str, name: str) -> bool:
    """Case and underscores make no difference."""
    given, name = (text.lower().replace("_", "") for text in (given, name))
    slips = 0 if len(name) < _SHORTEST else 1 if len(name) < _LONG else 2
    return _within(given, name, slips)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _names_used_by(value: object) -> Iterator[str]:
    """Those in the body of a function, or of a class's methods."""
    for member in vars(value).values() if inspect.isclass(value) else [value]:
        function = getattr(member, "__func__", None) if type(member) is staticmethod else member
        while inspect.isfunction(function):
            yield from _names_in(function.__code__)
            function = getattr(function, "__wrapped__", None)


def _fits(function: Callable[..., Any], op: str) -> bool:
    signature = signature_of(function)
    if signature is None:
        return True
    spelling = SPELLINGS[op]
    options = {name: None for name in spelling.options if name in signature.parameters}
    try:
        signature.bind(*spelling.positional, **options)
    except TypeError:
        return False
    return True


def check_strays(
    strays: Iterable[tuple[str, Callable[..., Any]]],
    implemented: Collection[str],
    neighbours: Sequence[object] = (),
) -> None:
    """Refuses a function that implements nothing, and looks meant for a missing operator.

    One that is private, takes other arguments or is called by one of `neighbours` is a helper.
    """
    for name, function in strays:
        for op in SPELLINGS:
            if op in implemented or name.startswith("_") or not is_near(name, op):
                continue
            is_used = any(name in _names_used_by(n) for n in neighbours if n is not function)
            if _fits(function, op) and not is_used:
                raise UsageError(
                    f"'{name}' is no operator; did you mean '{op}'? "
                    "If it is a helper, start its name with _"
                )
