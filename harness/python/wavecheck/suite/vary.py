"""`--vary`: repeats each distinct call with one tensor at a time in another layout."""

import contextlib
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from wavecheck import errors
from wavecheck.errors import Unsupported
from wavecheck.suite import arguments, calls, layouts, whereabouts
from wavecheck.suite.calls import Afterwards, Callee, Repeater
from wavecheck.suite.layouts import Layout
from wavecheck.suite.repeat import Baseline, DeviceLost, Fault, is_same
from wavecheck.suite.saved import SavedCall, on_host
from wavecheck.suite.settings import leave, settings, tell

_SHRINK_TRIES = 32

replayed_tests: list[str] = []
_seen: set[str] = set()
_shrunk: set[tuple[str, str, str]] = set()
"""The operator, the tensor and the layout's word of each failure that has been saved."""
_lost: list[str] = []


@dataclass(frozen=True)
class _Variation:
    baseline: Baseline
    name: str
    layout: Layout

    @classmethod
    def of(cls, baseline: Baseline, name: str, layout: Layout) -> "_Variation":
        """An expanded axis repeats one row, so the baseline must have those values too."""
        values = baseline.call.values[name]
        repeated = layout.stored(values).expand_as(values)
        is_changed = not is_same(repeated, values)
        return cls(baseline.with_values({name: repeated}) if is_changed else baseline, name, layout)

    @property
    def is_gradient(self) -> bool:
        return self.name not in self.baseline.call.places

    def writes_repeated_elements(self) -> bool:
        """Whether it would ask for different results in one place."""
        if self.is_gradient or not any(axis.expanded for axis in self.layout.axes):
            return False
        self.baseline.require_sound()
        return not is_same(
            self.baseline.first.left[self.name], self.baseline.call.values[self.name]
        )

    def case(self) -> dict[str, Any]:
        call = self.baseline.call
        given = arguments.named(self.baseline.callee.names, *call.arguments(call.values))
        return arguments.case(call.op, given | call.values, call.layouts | {self.name: self.layout})


def _shrink(variation: _Variation, fault: Fault) -> tuple[_Variation, Fault, int]:
    steps = 0
    tried: set[tuple[int, int]] = set()
    waiting = variation.baseline.call.smaller()
    while len(tried) < _SHRINK_TRIES and (found_move := next(waiting, None)) is not None:
        move, call = found_move
        if move in tried:
            continue
        tried.add(move)
        smaller = replace(variation, baseline=variation.baseline.with_values(call.values))
        try:
            _, found = smaller.baseline.judge(smaller.name, smaller.layout)
        except Unsupported:
            continue
        except DeviceLost as error:
            _lost.append(str(error))
            break
        is_as_sound = smaller.baseline.first.news.faults.keys() <= (
            variation.baseline.first.news.faults.keys()
        )
        if found and (found.kind, found.site) == (fault.kind, fault.site) and is_as_sound:
            variation, fault, steps = smaller, found, steps + 1
            waiting = call.smaller()
    return variation, fault, steps


def _check(variation: _Variation, word: str) -> None:
    """An empty `word` is for a replay, which neither shrinks nor saves."""
    baseline, name = variation.baseline, variation.name
    op = baseline.call.op
    line: dict[str, Any] = {"op": op, "varied": name}
    line["property"] = "gradient" if variation.is_gradient else "layout"
    fault: Fault | None
    baseline.require_sound()
    try:
        run, fault = baseline.judge(name, variation.layout)
    except DeviceLost as error:
        _lost.append(str(error))
        fault = Fault("device-fault", "", str(error))
    else:
        line["warnings"] = calls.notes(run.news.warnings)
        if not fault and run.news.gap:
            line |= {"outcome": "skipped", "gap": run.news.gap[0], "reason": run.news.gap[1]}
        elif not fault and (why := run.news.stop or run.error):
            line |= {"outcome": "skipped", "reason": f"{op} refuses a layout of {name}: {why}"}
            line |= {} if word else {"gap": "unchecked"}
    if fault or line.get("gap") or line.get("warnings"):
        line |= {"test": whereabouts.test(), "caller": whereabouts.caller()}
        line["subject"] = variation.case()
    if fault:
        own = baseline.call.layouts[name]
        is_dense = own == Layout.dense(len(own.order))
        line["cure"] = f"{name} is dense" if is_dense else f"{name} has the call's own layout"
        line["faults"] = [vars(fault)]
    if fault and word and (op, name, word) not in _shrunk:
        _shrunk.add((op, name, word))
        smaller, fault, steps = (variation, fault, 0) if _lost else _shrink(variation, fault)
        file = Path(settings().mailbox, f"{uuid.uuid4().hex}.safetensors")
        smaller.baseline.call.write(file, name, smaller.layout)
        line |= {"shrunk": smaller.case(), "shrunk_message": fault.message, "steps": steps}
        line["file"] = str(file)
    tell(call=line)


def _with_gradients(baseline: Baseline) -> Baseline:
    """With an upstream gradient for each result, unless the function has no backward pass."""
    call, first = baseline.call, baseline.first
    chance = torch.Generator().manual_seed(0)
    values, devices = {}, {}
    for name, device in first.differentiable.items():
        if (result := first.returned[name]).is_floating_point() and result.itemsize > 1:
            drawn = torch.randn(result.shape, generator=chance, dtype=torch.float32, device="cpu")
            values[f"grad_{name}"], devices[f"grad_{name}"] = drawn.to(result.dtype), device
    if not values or values.keys() & call.values.keys():
        return baseline
    call = replace(
        call,
        values=call.values | values,
        layouts=call.layouts | {name: Layout.dense(t.dim()) for name, t in values.items()},
        devices=call.devices | devices,
    )
    seeded = Baseline.of(baseline.callee, call)
    if why := seeded.first.news.stop or seeded.first.error:
        _leave_out(call.op, f"its backward pass fails on a dense gradient: {why}", "gradient")
        return baseline
    return seeded


def _leave_out(op: str, reason: str, what: str = "layout", gap: str = "") -> None:
    tell(call={"op": op, "property": what, "outcome": "skipped", "reason": reason, "gap": gap})


def _guarded(op: str, work: Callable[[], None], gap: str = "") -> None:
    """The program must go on as if nothing had been repeated."""
    if "torch._dynamo" in sys.modules:  # It would compile the function again for each layout.
        work = torch.compiler.disable(work)
    try:
        work()
    except Unsupported as error:
        _leave_out(op, str(error), gap=gap)
    except DeviceLost as error:
        _lost.append(str(error))
        tell(trouble=f"repeating {op} in its own layouts broke the device: {error}")
    except Exception as error:
        _leave_out(
            op, f"repeating it failed: {errors.describe(error, first_line=True)}", gap="unchecked"
        )


def _vary(callee: Callee, call: SavedCall) -> None:
    baseline = Baseline.of(callee, call)
    baseline.require_sound()
    baseline = _with_gradients(baseline)
    call = baseline.call

    def check(name: str, word: str, layout: Layout) -> None:
        variation = _Variation.of(baseline, name, layout)
        if not variation.writes_repeated_elements():
            _check(variation, word)

    for name, values in call.values.items():
        if call.devices[name] == "cpu" or values.numel() == 0:
            continue
        for word, layout in layouts.others(
            call.layouts[name],
            values.shape,
            is_gradient=name not in call.places,
            # NVIDIA's GPUs fault on a misaligned vector, which AMD's take.
            may_misalign=settings().backend != "cuda",
        ):
            # Repeated indices may ask for different results in one place.
            if not _lost and (word != "expanded" or values.is_floating_point()):
                _guarded(call.op, lambda: check(name, word, layout))  # noqa: B023


def _is_real(given: dict[str, Any]) -> bool:
    """Whether the call does its work now, on the device, and unobserved."""
    return (
        any(arguments.is_plain(value) and value.is_cuda for value in given.values())
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._are_functorch_transforms_active()
        and not torch.cuda.is_current_stream_capturing()
    )


def prepare(callee: Callee, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Afterwards | None:
    """The values are copied first, since the call may change them."""
    given = arguments.named(callee.names, args, kwargs)
    if _lost or not _is_real(given):
        return None
    try:
        call = SavedCall.of(callee.op, given, args, kwargs)
    except Unsupported as error:
        reason = str(error)
        if (identity := callee.op + reason) in _seen:
            return None
        _seen.add(identity)
        return lambda: _leave_out(callee.op, reason)
    if (identity := call.identity()) in _seen:
        return None
    values = {name: on_host(tensor) for name, tensor in call.values.items()}
    call = replace(call, values=values, test=whereabouts.test())

    def afterwards() -> None:
        _seen.add(identity)
        with contextlib.suppress(RuntimeError):  # The call's own fault is the program's to meet.
            torch.cuda.synchronize()
            _guarded(call.op, lambda: _vary(callee, call))

    return afterwards


def replay() -> Repeater:
    """Raises UsageError for a bad file. The file names a function, and never has one loaded."""
    call, name, layout = SavedCall.read(Path(settings().replayed))
    replayed_tests.append(call.test)

    def repeat(callee: Callee, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if callee.op == call.op and _is_real(arguments.named((), args, kwargs)):
            calls.tell_device()
            variation = _Variation(Baseline.of(callee, call), name, layout)
            with torch.inference_mode(False):
                _guarded(call.op, lambda: _check(variation, ""), gap="unchecked")
            leave(0)

    return repeat
