"""Operators that are declared in Python: a signature as data, and a reference function."""

from __future__ import annotations

import dataclasses
import re
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Protocol

from wavecheck.callables import marked, signature_of
from wavecheck.contents import range_of
from wavecheck.declaration import declaration_of
from wavecheck.errors import UsageError
from wavecheck.misspellings import is_near
from wavecheck.signature import Attribute, Dim, Tensor, parse
from wavecheck.support import Function

if TYPE_CHECKING:
    from wavecheck.bounds import Bound

_ATTRIBUTE = "wavecheck_operator"
_DECLARED = "_wavecheck_declared"
_AXES = (0, 3)
_MEMBERS = (1, 6)
_EMPTY_SEQUENCES = 15
"""In 100."""
_SEED = Attribute((0, 1, 42, 2**31, 2**32 + 1), "integer", magnitude=2**62 - 1)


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
    """A formula for what a case costs, if that is not the size of its main tensor."""
    bound: Bound | None = None
    prepare: Callable[..., Mapping[str, Any]] | None = None
    """Returns replacements for generated tensors, by name: indices in range, say."""
    law: Callable[..., None] | None = None
    """Asserts something of the target's `results`, a tuple."""
    valid: Callable[..., object] | None = None
    """Asserts that the results marked `any` are among the right answers."""
    random: bool = False
    """PyTorch's generator is given the attribute `seed` before each call of the target."""
    batch: str | None = None
    """A dimension whose items do not depend on each other."""
    streams: bool = True
    """It gets sampled and full cases."""
    by_items: bool = True
    """Its numbered cases include those, if it has a batch and nothing to `prepare`."""
    takes_masks: bool = True
    """If not, -infinity means nothing to it, and each target is taken to have `finite_inputs`."""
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
    def parameters(self) -> list[Tensor]:
        """The inputs as a function takes them, where a list is one."""
        return self._parsed[0]

    @property
    def returns(self) -> list[Tensor]:
        return self._parsed[1]

    @cached_property
    def members(self) -> dict[str, list[Tensor]]:
        """What a case may hold for each parameter, and for each result that has a shape."""
        members = {}
        for tensor in self.parameters + [r for r in self.returns if r.shape is not None]:
            when = f"has_{tensor.name}" if tensor.has("optional") else None
            members[tensor.name] = [dataclasses.replace(tensor, when=when) if when else tensor]
            for name in tensor.lists:
                least, most = self.all_dims[name].entries or (0, 0)
                if least < 1:
                    raise UsageError(f"the list '{name}' of {self.name} needs at least one entry")
                members[tensor.name] = [tensor.member(place) for place in range(most)]
        names = [member.name for each in members.values() for member in each]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"'{twice[0]}' of {self.name} is also the name of a list's member")
        return members

    @cached_property
    def shaped(self) -> dict[str, Tensor]:
        """Each of those by its own name."""
        return {member.name: member for each in self.members.values() for member in each}

    @cached_property
    def tensors(self) -> list[Tensor]:
        """The inputs as a case holds them, with a tensor for each member of a list."""
        return [member for tensor in self.parameters for member in self.members[tensor.name]]

    @cached_property
    def results(self) -> list[Tensor]:
        return [
            member if result.shape is not None else dataclasses.replace(result, name=member.name)
            for result in self.returns
            for member in self.members[result.name]
        ]

    @cached_property
    def choices(self) -> list[str]:
        """The results that `valid` judges."""
        return [result.name for result in self.results if result.has("any")]

    @cached_property
    def all_attributes(self) -> dict[str, Attribute]:
        """With those that the signature implies."""
        attributes = {
            name: given if isinstance(given, Attribute) else Attribute(tuple(given))
            for name, given in self.attributes.items()
        }
        for tensor in self.parameters:
            if tensor.has("optional"):
                attributes.setdefault(f"has_{tensor.name}", Attribute((False, True)))
        if self.random:
            attributes.setdefault("seed", _SEED)
        return attributes

    @cached_property
    def all_dims(self) -> dict[str, Dim]:
        dims = dict(self.dims)
        declared = self.parameters + self.returns
        for tensor in declared:
            for name in tensor.names():
                if name in self.all_attributes:
                    continue
                is_lengths = any(other.arguments("offsets") == [name] for other in declared)
                dim = dims.setdefault(name, Dim(zero_percent=_EMPTY_SEQUENCES * is_lengths))
                if dim.entries is None and f"*{name}" in (tensor.shape or ()):
                    dims[name] = dataclasses.replace(dim, entries=_AXES)
                elif dim.entries is None and (is_lengths or name in tensor.lists):
                    dims[name] = dataclasses.replace(dim, entries=_MEMBERS)
        # An index needs something to point at.
        shaped = {tensor.name: tensor for tensor in declared if tensor.shape is not None}
        for tensor in self.parameters:
            start, stop = range_of(tensor, shaped) or ("", "")
            factors = [factor.strip("() ") for factor in stop.split("*")]
            if start == "0" and not tensor.has("padded") and "+" not in stop:
                for name in dims.keys() & factors:
                    dims[name] = dataclasses.replace(dims[name], least=max(dims[name].least, 1))
        return dims

    @cached_property
    def _words(self) -> list[str]:
        """Every name in a formula."""
        formulas = [self.signature, self.work or "", *self.limits]
        formulas += [attribute.of for attribute in self.all_attributes.values()]
        return re.findall(r"\w+", " ".join(formulas))

    @cached_property
    def _known(self) -> list[str]:
        """What any function may take."""
        return [*(tensor.name for tensor in self.parameters), *self.all_attributes, *self.all_dims]

    def results_for(self, function: Callable[..., Any]) -> list[str]:
        """The results that it may take too."""
        new = [result for result in self.returns if result.shape is not None]
        if function is self.valid:
            return [*(result.name for result in new), "results"]
        return [r.name for r in new if r.has("any")] if function is self.reference else []

    @cached_property
    def _gathered(self) -> dict[str, bool]:
        """The lists and the optional tensors, each with whether it is a list."""
        return {name: t.name != name for name, (t, *_) in self.members.items() if t.when}

    def gathered(self, values: Mapping[str, Any], name: str) -> Any:
        """A tensor, a list of them or None, from the tensors of a case."""
        there = [values[member.name] for member in self.members[name] if member.name in values]
        return there if self._gathered.get(name) else next(iter(there), None)

    def arguments(
        self, function: Callable[..., Any], values: Mapping[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """`values` are the tensors and a case's dimensions and attributes, by name."""

        def given(name: str) -> Any:
            if name in self._gathered:
                return self.gathered(values, name)
            attribute = self.all_attributes.get(name)
            return values[name] if attribute is None else attribute.given(values[name])

        parameters = _parameters(function)
        if parameters is None:
            names = [*(tensor.name for tensor in self.parameters), *self.attributes]
            positional = [given(name) for name in names]
            if function is self.valid:
                return [*positional, *values["results"]], {}
            return [*positional, *map(given, self.results_for(function))], {}
        if "**" not in parameters:
            return [], {n: given(n) for n in parameters if n in values or n in self._gathered}
        held = {member.name for name in self._gathered for member in self.members[name]}
        wholes = [name for name in self._gathered if name in self._known or given(name)]
        return [], {
            name: given(name) for name in (*values, *wholes) if name not in held - {*wholes}
        }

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
        known, parameters = self._known + self.results_for(function), _parameters(function) or {}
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
        functions = function, self.reference, self.prepare, self.law, self.valid
        takers = [_parameters(each) for each in functions if each]
        if any(parameters is None or "**" in parameters for parameters in takers):
            return
        taken = [name for parameters in takers for name in parameters or ()]
        unset = [name for name in taken if name not in (*self._known, *self.members, "results")]
        for name in self.attributes:
            if unset and name not in taken and name not in self._words:
                raise UsageError(
                    f"no function of {self.name} takes the attribute '{name}', "
                    f"and nothing sets '{unset[0]}'"
                )

    def check_judges(self) -> None:
        """Refuses a result that nothing would check."""
        choices = [result.name for result in self.returns if result.has("any")]
        if choices and self.valid is None:
            raise UsageError(f"'{choices[0]}' of {self.name} is any, so it needs valid=...")
        if self.valid is not None and not choices:
            raise UsageError(f"{self.name} has valid=..., so mark the results that it judges 'any'")
        if self.reference is _no_reference and len(choices) < len(self.returns):
            raise UsageError(f"{self.name} needs reference=... for its results that are not any")
        if self.linear and any(result.least_extents for result in self.returns):
            raise UsageError(f"{self.name} cannot be linear, since its data decides a length")

    def declaration(self) -> dict[str, Any]:
        return declaration_of(self)


def _no_reference() -> None:
    """Of an operator whose results are all choices."""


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


def _running_module() -> dict[str, Any]:
    """The globals of the one that is being imported."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((frame.f_globals for frame in frames if frame.f_code.co_name == "<module>"), {})


def operator(
    signature: str,
    *,
    reference: Callable[..., Any] = _no_reference,
    name: str | None = None,
    **fields: Any,
) -> Callable[[Function], Function]:
    """Declares an operator, and makes the decorated function the target's implementation of it.

    `fields` are those of `wavecheck.operators.Operator`.
    """

    def declare(function: Function) -> Function:
        # What `torch.compile` returns has its eager self for a reference.
        eager = getattr(function, "_torchdynamo_orig_callable", reference)
        given = eager if reference is _no_reference else reference
        op = Operator(name or function.__name__, signature, given, **fields)
        if not re.fullmatch(r"[A-Za-z_][\w.]*", op.name, re.ASCII):
            raise UsageError(f"'{op.name}' cannot name an operator: use letters, digits, _ and .")
        op.check_fields()
        op.check_judges()
        for each in (given, function, op.valid or function):
            op.check_parameters(each)
        op.check_attributes(function)
        _running_module().setdefault(_DECLARED, []).append(op)
        declared: Function = marked(function, _ATTRIBUTE, op)
        return declared

    return declare


def operator_of(function: object) -> Operator | None:
    op = getattr(function, _ATTRIBUTE, None)
    return op if isinstance(op, Operator) else None


def check_none_is_lost(names: Mapping[str, Any]) -> None:
    """A file's targets are found among its `names`, so each that it declares must have one."""
    found = [operator_of(value) for value in names.values() if callable(value)]
    if lost := [op.name for op in names.get(_DECLARED, []) if op not in found]:
        raise UsageError(
            f"it declares {', '.join(lost)}, but gives the function no top-level name of its own. "
            "In a loop, assign each to globals()[name]"
        )
