"""How a Python function spells each of the operators in property_tests/."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from wavecheck.callables import signature_of
from wavecheck.errors import UsageError

Values = Mapping[str, Any]
_PAIRING = ("style", "reuse_freqs", "nope_first")
_ROPE_OPTIONS = (*_PAIRING, "transpose_output_memory")
_FLAGS = _ROPE_OPTIONS[1:]
_NEAR = 0.85
"""A parameter this like an option is a misspelling, which would leave the option unchecked."""
_ATTRIBUTES_OF = {"window": ("window_left", "window_right")}


def _value(name: str, values: Values) -> Any:
    if name == "indices":
        return [values.get(f"index{axis}") for axis in range(values["indexed"][-1] + 1)]
    if name == "window":
        return (values["window_left"], values["window_right"])
    if name == "scale":
        return values["scale"] or 1 / math.sqrt(values["d"])
    return bool(values[name]) if name in _FLAGS else values[name]


@dataclass(frozen=True)
class Spelling:
    positional: tuple[str, ...]
    options: tuple[str, ...] = ()


SPELLINGS = {
    "roll": Spelling(("x", "shifts", "dims")),
    "rope": Spelling(("t", "freqs"), _ROPE_OPTIONS),
    "rope_cached": Spelling(("t", "cos", "sin"), _ROPE_OPTIONS),
    "rope_thd": Spelling(("t", "cu_seqlens", "freqs"), _PAIRING),
    "rope_2d": Spelling(("t", "img_h", "img_w", "cos_h", "sin_h", "cos_w", "sin_w")),
    "curope": Spelling(("tokens", "positions", "base", "f0")),
    "index_put_accumulate": Spelling(("dst", "indices", "values")),
    "varlen_attention": Spelling(
        ("q", "k", "v", "cu_q", "cu_k", "max_q", "max_k"), ("scale", "window")
    ),
}


class Spelled:
    """A function for one of those operators, called with a case's values."""

    def __init__(self, op: str, function: Callable[..., Any]) -> None:
        self.function = function
        self._spelling = spelling = SPELLINGS[op]
        self._options: tuple[str, ...] = ()
        self._has_default_scale = False
        signature = signature_of(function)
        if signature is None:
            return
        parameters = signature.parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        self._options = tuple(o for o in spelling.options if takes_any or o in parameters)
        for option in set(spelling.options) - set(self._options):
            if near := difflib.get_close_matches(option, list(parameters), cutoff=_NEAR):
                raise UsageError(f"{op} takes '{near[0]}'; the option is spelt '{option}'")
        if "scale" in parameters:
            self._has_default_scale = parameters["scale"].default is None
        try:
            signature.bind(*spelling.positional, **dict.fromkeys(self._options))
        except TypeError as error:
            options = f", *, {', '.join(spelling.options)}" if spelling.options else ""
            raise UsageError(
                f"{op}{signature} does not fit {op}({', '.join(spelling.positional)}{options}): "
                f"{error}"
            ) from None

    @property
    def attributes(self) -> list[str]:
        """The options that it honours, as the signature names them."""
        return [name for o in self._options for name in _ATTRIBUTES_OF.get(o, (o,))]

    def arguments(self, values: Values) -> tuple[list[Any], dict[str, Any]]:
        options = {name: _value(name, values) for name in self._options}
        if self._has_default_scale and not values["scale"]:
            del options["scale"]
        return [_value(name, values) for name in self._spelling.positional], options

    def __call__(self, values: Values) -> Any:
        positional, options = self.arguments(values)
        return self.function(*positional, **options)
