"""The ATen calls of one run of a reference, kept so that they can be made again with changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from wavecheck.passes import Tensors


class TooDear(Exception):
    """The calls make more elements than a tape may."""


class Slot(int):
    """Stands for a tensor among a step's arguments."""


@cache
def _name_of(func: Any) -> str:
    return str(func.overloadpacket.__name__).removesuffix("_")


@dataclass(frozen=True, slots=True)
class Step:
    func: Any
    arguments: list[Any]
    """With a `Slot` for each tensor, in lists too."""
    options: dict[str, Any]
    operands: list[Slot]
    results: list[Slot]

    @property
    def name(self) -> str:
        """The same for the form that works in place."""
        return _name_of(self.func)

    def argument(self, name: str, default: Any = None) -> Any:
        """One that is no tensor."""
        for place, argument in enumerate(self.func._schema.arguments):
            if argument.name == name and place < len(self.arguments):
                return self.arguments[place]
        return self.options.get(name, default)


Call = Callable[[list[Any]], list[torch.Tensor]]
"""Makes a step's call with these positional arguments."""
Visit = Callable[[Call, list[Any]], list[torch.Tensor]]
"""Is given a step's call and its arguments, and returns its results."""


def _tensors_in(returned: Any) -> list[torch.Tensor]:
    if isinstance(returned, torch.Tensor):
        return [returned]
    if isinstance(returned, tuple | list):
        return [each for each in returned if isinstance(each, torch.Tensor)]
    return []


def _filled(argument: Any, held: dict[int, torch.Tensor]) -> Any:
    if type(argument) is Slot:
        return held[argument]
    if type(argument) is list:
        return [held[each] if type(each) is Slot else each for each in argument]
    return argument


class Tape:
    """`memory` has the storage of each slot, so that a view is known for what it is."""

    def __init__(
        self, run: Callable[[Tensors], Tensors], inputs: Tensors, most_elements: float
    ) -> None:
        recorder = _Recorder(inputs, most_elements)
        with recorder:
            self.values = run(inputs)
        self.steps = recorder.steps
        self.given = inputs
        self.inputs = {name: recorder.slot_of(tensor) for name, tensor in inputs.items()}
        self.results = {name: recorder.slot_of(value) for name, value in self.values.items()}
        self.constants = recorder.constants
        self.memory = [tensor.untyped_storage()._cdata for tensor in recorder.seen]
        last_use = {
            slot: number
            for number, step in enumerate(self.steps)
            for slot in (*step.operands, *step.results)
        }
        self._done_after: list[list[Slot]] = [[] for _ in self.steps]
        for slot, number in last_use.items():
            if slot not in self.results.values():
                self._done_after[number].append(slot)

    def replay(self, inputs: Tensors, visits: Mapping[int, Visit]) -> Tensors:
        """A step whose number has no visit is made as it was recorded."""
        held: dict[int, torch.Tensor] = {slot: t.clone() for slot, t in self.constants.items()}
        held.update((slot, inputs[name]) for name, slot in self.inputs.items())
        func: Any = None
        options: dict[str, Any] = {}

        def call(arguments: list[Any]) -> list[torch.Tensor]:
            return _tensors_in(func(*arguments, **options))

        for number, step in enumerate(self.steps):
            func = step.func._op
            options = step.options and {k: _filled(v, held) for k, v in step.options.items()}
            arguments = [_filled(argument, held) for argument in step.arguments]
            results = visits[number](call, arguments) if number in visits else call(arguments)
            held.update(zip(step.results, results, strict=True))
            for slot in self._done_after[number]:
                del held[slot]
        return {name: held[slot] for name, slot in self.results.items()}


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: Tensors, most_elements: float) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.constants: dict[Slot, torch.Tensor] = {}
        self.seen = list(inputs.values())
        """By slot. They are kept alive, so that no other tensor gets one's id or memory."""
        self._slots = {id(tensor): Slot(place) for place, tensor in enumerate(self.seen)}
        self._room = most_elements

    def _new_slot(self, tensor: torch.Tensor) -> Slot:
        self._slots[id(tensor)] = Slot(len(self.seen))
        self.seen.append(tensor)
        return self._slots[id(tensor)]

    def slot_of(self, tensor: torch.Tensor) -> Slot:
        """A tensor that no step made is a constant."""
        if id(tensor) not in self._slots:
            self.constants[self._new_slot(tensor)] = tensor.detach().clone()
        return self._slots[id(tensor)]

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.nondeterministic_seeded in func.tags and "attention" not in _name_of(func):
            return func(*args, **kwargs)
        operands: list[Slot] = []

        def kept(argument: Any) -> Any:
            if isinstance(argument, torch.Tensor):
                operands.append(self.slot_of(argument))
                return operands[-1]
            return list(map(kept, argument)) if isinstance(argument, list | tuple) else argument

        arguments, options = kept(args), {name: kept(value) for name, value in kwargs.items()}
        returned = func(*args, **kwargs)
        results = _tensors_in(returned)
        if not func.is_view:
            self._room -= sum(result.numel() for result in results)
        if self._room < 0:
            raise TooDear
        if results or func._schema.is_mutable:
            slots = [self._new_slot(result) for result in results]
            self.steps.append(Step(func, arguments, options, operands, slots))
        return returned
