"""The forms of a sample's call. Each is found by running it densely, and raises if it has none."""

from dataclasses import replace
from typing import Any

import torch

from wavecheck.errors import Unsupported
from wavecheck.opinfo.call import Call, dense_copy, real_tensors, torch_device
from wavecheck.opinfo.literal import Literal, Slot, encode


def _random_state() -> list[bytes]:
    states = [torch.get_rng_state()]
    if torch_device().type == "cuda":
        states.append(torch.cuda.get_rng_state(torch_device()))
    return [state.numpy().tobytes() for state in states]


def observed(function: str, draft: Literal) -> tuple[Literal, Any]:
    """The draft with the results and the writes that its dense run has, and what that returns."""
    call = Call(function, draft)
    before = {name: dense_copy(slot.tensor()) for name, slot in call.slots.items()}
    tensors = {name: dense_copy(tensor) for name, tensor in before.items()}
    versions = {name: tensor._version for name, tensor in tensors.items()}
    state = _random_state()
    made = call.returned(tensors)
    if _random_state() != state:
        raise Unsupported("it draws random numbers")
    slots = []
    for name, slot in call.slots.items():
        old, new = before[name], tensors[name]
        if (old.shape, old.stride()) != (new.shape, new.stride()):
            raise Unsupported("it reshapes an argument")
        # A batch norm updates its statistics and leaves their versions alone.
        kept = new._version == versions[name] and ((old == new) | (old != old)).all()
        if not kept and new.is_complex():
            raise Unsupported("the harness compares no complex tensor in place")
        slots.append(slot if kept else replace(slot, role="written"))
    results = real_tensors(made, torch_device()) if draft.form == "function" else []
    if not results and all(slot.role != "written" for slot in slots):
        raise Unsupported("it has no result")
    return replace(draft, tensors=slots, results=[Slot.like(r) for r in results]), made


def with_gradients(function: str, literal: Literal, given: list[torch.Tensor]) -> Literal:
    slots = [
        replace(slot, role="gradient") if tensor.requires_grad and slot.role == "const" else slot
        for slot, tensor in zip(literal.tensors, given, strict=True)
    ]
    call = Call(function, replace(literal, tensors=slots))
    tensors = {
        name: dense_copy(slot.tensor()).requires_grad_(slot.role == "gradient")
        for name, slot in call.slots.items()
    }
    call.rehearse(tensors)
    results = [
        replace(slot, role="gradient") if result.requires_grad else slot
        for slot, result in zip(literal.results, call.run(tensors), strict=False)
    ]
    return replace(call.literal, results=results)


def with_out(function: str, literal: Literal, made: Any) -> Literal:
    tensors = [slot.tensor() for slot in literal.tensors]
    out = encode(made, tensors)
    outs = [Slot.like(tensor, "written") for tensor in tensors[len(literal.tensors) :]]
    draft = Literal("out", literal.args, literal.kwargs | {"out": out}, literal.tensors + outs, [])
    return observed(function, draft)[0]


def in_place(function: str, literal: Literal) -> Literal:
    if function.startswith("nn.functional."):
        return observed(function, replace(literal, kwargs=literal.kwargs | {"inplace": True}))[0]
    return observed(function, replace(literal, form="method"))[0]
