"""Operators that are declared in Python: a signature as data, and a reference function."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Protocol

from wavecheck.callables import marked, signature_of
from wavecheck.dtypes import FLOATING, dtype_name
from wavecheck.errors import UsageError
from wavecheck.misspellings import is_near
from wavecheck.signature import FILLS, Attribute, Dim, Tensor, parse
from wavecheck.support import Function

if TYPE_CHECKING:
    from wavecheck.bounds import Bound

_ATTRIBUTE = "wavecheck_operator"
_LIST_ENTRIES = (0, 3)


class Source(Protocol):
    """Gives an operator cases of its own, each as one text."""

    def draw(self, bits: int) -> str: ...

    def specialise(self, literal: str) -> Operator:
        """The operator for that one case: fixed shapes, and a `prepare` that gives its tensors."""


@dataclass(frozen=True, eq=False)
class Operator:
    """Each function here is given those tensors, dimensions and attributes that it names."""

    name: str
    signature: str
    reference: Callable[..., Any]
    """Runs on dense fp64 tensors on the CPU. Gradients come from its autograd."""
    summary: str = ""
    dims: Mapping[str, Dim] = field(default_factory=dict)
    """For those that are not a plain `Dim()`."""
    attributes: Mapping[str, Attribute | Sequence[object]] = field(default_factory=dict)
    dtypes: Sequence[object] = ("fp32", "fp16", "bf16")
    """Of the type variable T, which a tensor has unless it names another type."""
    types: Mapping[str, Sequence[object]] = field(default_factory=dict)
    limits: Mapping[str, int] = field(default_factory=dict)
    """Formulas, and the most that each may be."""
    work: str | None = None
    """A formula for what a case costs, if that is not the size of its first tensor."""
    bound: Bound | None = None
    prepare: Callable[..., Mapping[str, Any]] | None = None
    """Returns replacements for generated tensors, by name: indices in range, say."""
    law: Callable[..., None] | None = None
    """Asserts something of the target's `results`, a tuple."""
    batch: str | None = None
    """A dimension whose items do not depend on each other."""
    streams: bool = True
    """Sampled and full cases grow along the batch, if there is one and nothing to `prepare`."""
    linear: bool = False
    moves_data: bool = False
    """Results are copies of input elements, and are compared bit for bit."""
    channels_last: bool = False
    properties: Sequence[str] = ()
    """If any are named, no other applies."""
    source: Source | None = None
    implementation: Callable[..., Any] | None = None
    """What the target `torch` runs, if that is not the reference itself."""
    backends: Sequence[str] = ()
    """Where PyTorch has it, if not on all of cpu, cuda and amd."""

    @cached_property
    def _parsed(self) -> tuple[list[Tensor], list[Tensor]]:
        return parse(self.signature, {"T", *self.types})

    @property
    def tensors(self) -> list[Tensor]:
        return self._parsed[0]

    @property
    def results(self) -> list[Tensor]:
        return self._parsed[1]

    @cached_property
    def _attributes(self) -> dict[str, Attribute]:
        return {
            name: given if isinstance(given, Attribute) else Attribute(tuple(given))
            for name, given in self.attributes.items()
        }

    @cached_property
    def _dims(self) -> dict[str, Dim]:
        dims = dict(self.dims)
        for tensor in self.tensors + self.results:
            for name in tensor.names():
                if name in self.attributes:
                    continue
                dim = dims.setdefault(name, Dim())
                if f"*{name}" in (tensor.shape or ()) and dim.entries is None:
                    dims[name] = dataclasses.replace(dim, entries=_LIST_ENTRIES)
        return dims

    @cached_property
    def _words(self) -> list[str]:
        """Every name in a formula."""
        formulas = [self.signature, self.work or "", *self.limits]
        formulas += [attribute.of for attribute in self._attributes.values()]
        return re.findall(r"\w+", " ".join(formulas))

    @property
    def _known(self) -> list[str]:
        """What a function may take."""
        return [*(tensor.name for tensor in self.tensors), *self.attributes, *self._dims]

    def arguments(
        self, function: Callable[..., Any], values: Mapping[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """`values` are the tensors and a case's dimensions and attributes, by name."""

        def given(name: str) -> Any:
            attribute = self._attributes.get(name)
            return values[name] if attribute is None else attribute.given(values[name])

        parameters = _parameters(function)
        if parameters is None:
            return [given(name) for name in (*(t.name for t in self.tensors), *self.attributes)], {}
        names = values if "**" in parameters else [name for name in parameters if name in values]
        return [], {name: given(name) for name in names}

    def call(self, function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
        positional, keywords = self.arguments(function, values)
        return function(*positional, **keywords)

    def check_fields(self) -> None:
        lists = {"dtypes": self.dtypes, **self.types, **self.attributes}
        for name, choices in lists.items():
            if not isinstance(choices, list | tuple | range | Attribute):
                raise UsageError(f"'{name}' of {self.name} must be a list, as in [{choices!r}]")
        for name, dim in self.dims.items():
            if not isinstance(dim, Dim):
                raise UsageError(f"the dimension '{name}' of {self.name} must be a wavecheck.Dim")
            if name not in self._words:
                raise UsageError(f"the signature of {self.name} has no dimension '{name}'")

    def check_parameters(self, function: Callable[..., Any]) -> None:
        known, parameters = self._known, _parameters(function) or {}
        taker = getattr(function, "__name__", function)
        if taker == "<lambda>":
            taker = "the reference" if function is self.reference else "the function"
        untaken = [name for name in self.attributes if name not in parameters]
        for name, required in parameters.items():
            if name in known:
                continue
            takes = f"{taker} takes '{name}'"
            if required:
                raise UsageError(f"{takes}, but {self.name} has only {', '.join(known)}")
            # It would keep its default in every case.
            if near := [other for other in untaken if is_near(name, other)]:
                raise UsageError(f"{takes}, but {self.name} spells it '{near[0]}'")

    def check_attributes(self, function: Callable[..., Any]) -> None:
        """Refuses one that nothing takes, beside a parameter that nothing sets."""
        takers = [_parameters(f) for f in (function, self.reference, self.prepare, self.law) if f]
        if any(parameters is None or "**" in parameters for parameters in takers):
            return
        taken = [name for parameters in takers for name in parameters or ()]
        unset = [name for name in taken if name not in self._known and name != "results"]
        for name in self.attributes:
            if unset and name not in taken and name not in self._words:
                raise UsageError(
                    f"no function of {self.name} takes the attribute '{name}', "
                    f"and nothing sets '{unset[0]}'"
                )

    def declaration(self) -> dict[str, Any]:
        """What harness/worker/python/declared_operator.cpp reads."""
        types = {
            name: [dtype_name(dtype) for dtype in choices]
            for name, choices in {"T": self.dtypes, **self.types}.items()
        }
        for name, choices in (*types.items(), *self._attributes.items()):
            if choices in ([], Attribute()):
                raise UsageError(f"'{name}' of {self.name} has no choices")
        if self.batch is not None and self.batch not in self._dims:
            known = ", ".join(self._dims)
            raise UsageError(f"the batch of {self.name} is '{self.batch}', and not one of {known}")
        if self.batch is not None and self._dims[self.batch].entries:
            raise UsageError(f"the batch of {self.name} must be a dimension, and not a list")
        used = {tensor.type for tensor in self.tensors}
        return self._tensor_declarations(types) | {
            "name": self.name,
            "summary": self.summary or self.signature,
            "dims": [
                vars(d) | {"name": name} | ({} if d.most is None else {"usual_most": d.most})
                for name, d in self._dims.items()
            ],
            "types": [{"name": name, "choices": c} for name, c in types.items() if name in used],
            "attributes": [
                vars(a) | {"name": name, "choices": a.stored}
                for name, a in self._attributes.items()
            ],
            "limits": [{"formula": text, "most": most} for text, most in self.limits.items()],
            "work": self.work,
            "prepares": self.prepare is not None,
            "has_measured_bound": self.bound is None,
            "has_law": self.law is not None,
            "has_source": self.source is not None,
            "batch": self.batch,
            "streams": self.streams and self.batch is not None and self.prepare is None,
            "linear": self.linear,
            "moves_data": self.moves_data,
            "channels_last": self.channels_last,
            "properties": list(self.properties),
        }

    def _tensor_declarations(self, types: Mapping[str, list[str]]) -> dict[str, Any]:
        def has_gradient(tensor: Tensor) -> bool:
            floats = any(dtype in FLOATING for dtype in types.get(tensor.type, [tensor.type]))
            return floats and "const" not in tensor.words

        def entry(tensor: Tensor, **changes: str) -> dict[str, Any]:
            return {"name": tensor.name, "type": tensor.type, "shape": tensor.extents} | changes

        tensors, results, upstream = [], [], []
        for tensor in self.tensors:
            fill = next((word for word in tensor.words if word in FILLS), "data")
            rules = {"distinct": "never", "overlaps": "always"}
            expands = next((rules[w] for w in tensor.words if w in rules), "unless_written")
            tensors.append(entry(tensor, fill=fill, expands=expands))
        by_name = {tensor.name: tensor for tensor in self.tensors}
        for result in self.results:
            like = result if result.shape is not None else by_name[result.name]
            results.append(entry(like, of="" if like is result else like.name))
            if has_gradient(like) and "const" not in result.words:
                upstream.append(entry(like, name=f"grad_{like.name}", gradient_of=like.name))
        gradients = [
            entry(t, name=f"d{t.name}", of=t.name) for t in self.tensors if has_gradient(t)
        ]
        if not upstream or not gradients:
            upstream, gradients = [], []
        return {"tensors": tensors + upstream, "results": results, "gradients": gradients}


@lru_cache(maxsize=1024)  # A `Source` makes new functions for each case.
def _parameters(function: Callable[..., Any]) -> dict[str, bool] | None:
    """Whether each is required. None if it takes them by position alone, as a C++ binding does."""
    signature = signature_of(function)
    if signature is None:
        return None
    parameters = signature.parameters.values()
    if any(p.kind in (p.VAR_POSITIONAL, p.POSITIONAL_ONLY) for p in parameters):
        return None
    return {
        "**" if p.kind is p.VAR_KEYWORD else p.name: p.default is p.empty
        and p.kind is not p.VAR_KEYWORD
        for p in parameters
    }


def operator(
    signature: str, *, reference: Callable[..., Any], name: str | None = None, **fields: Any
) -> Callable[[Function], Function]:
    """Declares an operator, and makes the decorated function the target's implementation of it.

    `fields` are those of `wavecheck.operators.Operator`.
    """

    def declare(function: Function) -> Function:
        op = Operator(name or function.__name__, signature, reference, **fields)
        if not re.fullmatch(r"[A-Za-z_][\w.]*", op.name, re.ASCII):
            raise UsageError(f"'{op.name}' cannot name an operator: use letters, digits, _ and .")
        op.check_fields()
        op.check_parameters(reference)
        op.check_parameters(function)
        op.check_attributes(function)
        declared: Function = marked(function, _ATTRIBUTE, op)
        return declared

    return declare


def operator_of(function: object) -> Operator | None:
    op = getattr(function, _ATTRIBUTE, None)
    return op if isinstance(op, Operator) else None
