"""The ATen calls of one run of a reference, kept so that they can be made again with changes."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from wavecheck.bounds.reference import copies_of
from wavecheck.passes import Tensors


class TooDear(Exception):
    """The calls make more elements than a tape may."""


class Slot(int):
    """Stands for a tensor among a step's arguments."""


@cache
def _name_of(func: Any) -> str:
    return str(func.overloadpacket.__name__).removesuffix("_")


@cache
def _places_in(func: Any) -> dict[str, int]:
    return {argument.name: place for place, argument in enumerate(func._schema.arguments)}


class Step(NamedTuple):
    func: Any
    arguments: list[Any]
    """With a `Slot` for each tensor, in lists too."""
    options: dict[str, Any]
    operands: list[Slot]
    results: list[Slot]
    name: str
    """The same for the form that works in place."""
    is_mutable: bool

    def argument(self, name: str, default: Any = None) -> Any:
        """One that is no tensor."""
        place = _places_in(self.func).get(name)
        if place is not None and place < len(self.arguments):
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


def _has_slot(argument: Any) -> bool:
    return type(argument) is Slot or (type(argument) is list and Slot in map(type, argument))


def _call_of(func: Any, options: dict[str, Any]) -> Call:
    make = partial(func._op, **options) if options else func._op

    def call(arguments: list[Any]) -> list[torch.Tensor]:
        returned = make(*arguments)
        return [returned] if type(returned) is torch.Tensor else _tensors_in(returned)

    return call


class _Replayed(NamedTuple):
    """What a replay needs of a step, worked out once."""

    call: Call | None
    """None if an option is a tensor."""
    step: Step
    places: list[tuple[int, Any]]
    """The arguments that hold a `Slot`."""
    done: list[Slot]
    """The slots that no later step needs."""


class Tape:
    """`memory` has the storage of each slot, so that a view is known for what it is."""

    def __init__(
        self, run_over: Callable[[Tensors], Tensors], inputs: Tensors, most_elements: float
    ) -> None:
        copies = copies_of(inputs)
        recorder = _Recorder(copies, most_elements - sum(t.numel() for t in inputs.values()))
        with recorder:
            self.values = run_over(copies)
        self.steps = recorder.steps
        self.given = inputs
        self.inputs = {name: Slot(place) for place, name in enumerate(inputs)}
        self.results = {name: recorder.slot_of(value) for name, value in self.values.items()}
        self.constants = recorder.constants
        self.memory = [tensor.untyped_storage()._cdata for tensor in recorder.seen]
        self._replayed = [
            _Replayed(
                None
                if any(map(_has_slot, step.options.values()))
                else _call_of(step.func, step.options),
                step,
                [(place, each) for place, each in enumerate(step.arguments) if _has_slot(each)],
                [],
            )
            for step in self.steps
        ]
        last_use = {
            slot: number
            for number, step in enumerate(self.steps)
            for slot in (*step.operands, *step.results)
        }
        for slot, number in last_use.items():
            if slot not in self.results.values():
                self._replayed[number].done.append(slot)

    def replay(self, inputs: Tensors, visits: Mapping[int, Visit]) -> Tensors:
        """A step whose number has no visit is made as it was recorded."""
        return self.replay_over(copies_of(inputs), visits)

    def replay_over(self, inputs: Tensors, visits: Mapping[int, Visit]) -> Tensors:
        """The same on inputs that it may overwrite."""
        held: dict[int, torch.Tensor] = {slot: inputs[name] for name, slot in self.inputs.items()}
        for slot, constant in self.constants.items():
            held[slot] = constant.clone()
        for number, (fixed, step, places, done) in enumerate(self._replayed):
            call = fixed or _call_of(
                step.func, {name: _filled(value, held) for name, value in step.options.items()}
            )
            arguments = step.arguments.copy()
            for place, each in places:
                arguments[place] = held[each] if type(each) is Slot else _filled(each, held)
            results = visits[number](call, arguments) if number in visits else call(arguments)
            if len(results) == 1 == len(step.results):
                held[step.results[0]] = results[0]
            else:
                held.update(zip(step.results, results, strict=True))
            for slot in done:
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

    def _kept(self, argument: Any, operands: list[Slot]) -> Any:
        """With a slot for each tensor, which is added to `operands`."""
        if isinstance(argument, torch.Tensor):
            operands.append(self.slot_of(argument))
            return operands[-1]
        if isinstance(argument, (list, tuple)):
            return [self._kept(each, operands) for each in argument]
        return argument

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.nondeterministic_seeded in func.tags and "attention" not in _name_of(func):
            return func(*args, **kwargs)
        operands: list[Slot] = []
        arguments = self._kept(args, operands)
        options = {name: self._kept(value, operands) for name, value in kwargs.items()}
        returned = func(*args, **kwargs)
        results = _tensors_in(returned)
        if not func.is_view:
            self._room -= sum(result.numel() for result in results)
        if self._room < 0:
            raise TooDear
        is_mutable = func._schema.is_mutable
        if results or is_mutable:
            slots = [self._new_slot(result) for result in results]
            self.steps.append(
                Step(func, arguments, options, operands, slots, _name_of(func), is_mutable)
            )
        return returned
