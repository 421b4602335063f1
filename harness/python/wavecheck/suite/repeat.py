"""Makes a saved call again, on copies in given layouts, and compares two such runs."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch

from wavecheck import errors
from wavecheck.errors import Unsupported
from wavecheck.opinfo import sensitivity
from wavecheck.passes import Tensors
from wavecheck.suite import arguments, calls
from wavecheck.suite.calls import Callee, News
from wavecheck.suite.layouts import Layout
from wavecheck.suite.saved import SavedCall, on_host
from wavecheck.suite.settings import settings

_POISON = 0x7B
"""Large and finite in every floating dtype. Integers get zeros, which are safe as indices."""
_SPARE_ELEMENTS = 4096


@dataclass(frozen=True)
class Fault:
    kind: str
    site: str
    message: str


class DeviceLost(Exception):
    """After a fault on a real GPU, every call of the process fails."""


class _Placed(torch.autograd.Function):
    """Makes a tensor the result of a leaf, so that a function may work on it in place."""

    @staticmethod
    def forward(_context: Any, _leaf: torch.Tensor, placed: list[torch.Tensor]) -> torch.Tensor:
        return placed[0]

    @staticmethod
    def backward(_context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradient, None


class _Placement:
    """A tensor's values in a layout, with poison around them."""

    def __init__(self, values: torch.Tensor, layout: Layout, device: str, room: int) -> None:
        self._layout, self._dtype = layout, values.dtype
        strides = layout.strides(values.shape)
        self._view = values.shape, strides, layout.offset
        span = 1 + sum((n - 1) * s for n, s in zip(values.shape, strides, strict=True))
        count = layout.offset + max(span if values.numel() else 0, room)
        self._poison = _POISON if values.is_floating_point() else 0
        raw = torch.full((count * values.itemsize,), self._poison, dtype=torch.uint8, device="cpu")
        layout.stored(self._within(raw)).copy_(layout.stored(values))
        self._raw = raw.to(device)
        self.tensor = self._within(self._raw).detach()

    def _within(self, raw: torch.Tensor) -> torch.Tensor:
        return raw.view(self._dtype).as_strided(*self._view)

    def has_stray_write(self) -> bool:
        raw = on_host(self._raw)
        clean = torch.full_like(raw, self._poison)
        self._layout.stored(self._within(clean)).copy_(self._layout.stored(self._within(raw)))
        return not torch.equal(raw, clean)


@dataclass
class Run:
    news: News
    error: str = ""
    returned: Tensors = field(default_factory=dict)
    """The results y0, y1 and so on, and the gradients of the arguments."""
    left: Tensors = field(default_factory=dict)
    """What the arguments hold after the forward pass."""
    differentiable: dict[str, str] = field(default_factory=dict)
    """The device of each result that has a gradient."""
    reused: set[str] = field(default_factory=set)
    """The arguments in whose memory a result lies."""
    strays: list[str] = field(default_factory=list)

    @property
    def results(self) -> Tensors:
        return self.returned | self.left


def _wide(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_complex():
        return torch.view_as_real(tensor).double()
    return tensor.double() if tensor.is_floating_point() else tensor


def _differs(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    one, other = _wide(one), _wide(other)
    return (one != other) & ~(one.isnan() & other.isnan())


def is_same(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.shape == other.shape and one.dtype == other.dtype and not _differs(one, other).any()


@contextmanager
def _unnoticed() -> Iterator[None]:
    """Each run draws the same random numbers, and the program sees no trace of it."""
    state = random.getstate()
    with (
        torch.random.fork_rng(
            range(torch.cuda.device_count() if settings().is_emulated else 0)
            or [torch.cuda.current_device()]
        ),
        torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda tensor: tensor),
        torch.autograd.set_multithreading_enabled(False),  # News is gathered for this thread.
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        try:
            yield
        finally:
            random.setstate(state)


@contextmanager
def _without_garbage() -> Iterator[None]:
    """A GPU's allocator hands out used memory, and a result may have parts that mean nothing."""
    was = torch.are_deterministic_algorithms_enabled()
    warns = torch.is_deterministic_algorithms_warn_only_enabled()
    if not settings().is_emulated:
        torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(was, warn_only=warns)


@dataclass
class Baseline:
    """A call in its own layouts, which other layouts are held to."""

    callee: Callee
    call: SavedCall
    room: dict[str, int]
    """The least elements behind each tensor. On a real GPU, a stray access must stay in them."""

    @classmethod
    def of(cls, callee: Callee, call: SavedCall) -> "Baseline":
        spare = {name: 2 * t.numel() + _SPARE_ELEMENTS for name, t in call.values.items()}
        return cls(callee, call, {} if settings().is_emulated else spare)

    def with_values(self, values: Tensors) -> "Baseline":
        return Baseline(
            self.callee, replace(self.call, values=self.call.values | values), self.room
        )

    @cached_property
    def first(self) -> Run:
        return self.run({})

    def require_sound(self) -> None:
        if why := self.first.news.stop or self.first.error:
            raise Unsupported(f"it fails when repeated: {why}")

    def run(self, layouts: dict[str, Layout]) -> Run:
        call = self.call
        placed = {
            name: _Placement(
                t, (call.layouts | layouts)[name], call.devices[name], self.room.get(name, 0)
            )
            for name, t in call.values.items()
        }
        tensors = {name: each.tensor for name, each in placed.items()}
        torch.cuda.synchronize()
        with _unnoticed(), calls.hearing(call.op, tensors, []) as news:
            run = Run(news)
            try:
                with torch.set_grad_enabled(bool(call.differentiated)):
                    self._pass_through(tensors, run)
            except Exception as error:
                run.error = errors.describe(error, first_line=True)
        try:
            torch.cuda.synchronize()
        except RuntimeError as error:
            raise DeviceLost(str(error).partition("\n")[0]) from None
        run.strays = [name for name, each in placed.items() if each.has_stray_write()]
        return run

    def _pass_through(self, tensors: Tensors, run: Run) -> None:
        call = self.call
        leaves = {
            n: tensors[n].new_zeros(()).expand_as(tensors[n]).requires_grad_()
            for n in call.differentiated
        }
        given = tensors | {
            n: _Placed.apply(leaf, [tensors[n].detach()]) for n, leaf in leaves.items()
        }
        args, kwargs = call.arguments(given)
        made = [v for _, v in arguments.flattened("", self.callee.function(*args, **kwargs))]
        results = {f"y{at}": t for at, t in enumerate(filter(arguments.is_plain, made))}
        run.returned = {name: on_host(t) for name, t in results.items()}
        run.left = {name: on_host(tensors[name]) for name in call.places}
        memory = {t.untyped_storage().data_ptr() for t in results.values()}
        run.reused = {n for n in call.places if tensors[n].untyped_storage().data_ptr() in memory}
        run.differentiable = {n: str(t.device) for n, t in results.items() if t.requires_grad}
        if seeded := [name for name in results if f"grad_{name}" in tensors]:
            gradients = torch.autograd.grad(
                [results[name] for name in seeded],
                list(leaves.values()),
                [tensors[f"grad_{name}"] for name in seeded],
                allow_unused=True,
            )
            for name, gradient in zip(leaves, gradients, strict=True):
                if gradient is not None:
                    run.returned[f"grad_{name}"] = on_host(gradient)

    @cached_property
    def _bounds(self) -> Tensors:
        """As in the OpInfo mode, where `layout` allows twice the bound."""

        def run(values: Tensors) -> Tensors:
            return {n: _wide(t) for n, t in self.with_values(values).first.results.items()}

        results = self.first.results
        wide = {name: _wide(t) for name, t in results.items()}
        dtypes = [t.dtype for t in (*self.call.values.values(), *results.values())]
        measured = sensitivity.measure(run, self.call.values, None, wide, dtypes)
        return {name: 2 * torch.as_tensor(e.slack) * e.steps for name, e in measured.items()}

    def _wrong_value(self, run: Run, *, exactly: bool = False) -> Fault | None:
        expected = self.first.results
        if expected.keys() != run.results.keys():
            names = ", ".join(sorted(expected.keys() ^ run.results.keys()))
            return Fault("shape", "", f"only one of the two calls gives {names}")
        for name, actual in run.results.items():
            wanted = expected[name]
            if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
                forms = (f"{t.dtype} {list(t.shape)}" for t in (actual, wanted))
                return Fault("shape", "", "{} is {}, and was {}".format(name, *forms))
            # A function with results may use a dense argument as scratch, and copy any other.
            if name in run.left and run.returned and is_same(actual, self.call.values[name]):
                continue
            if name in run.reused - self.first.reused:  # Or work in place where a layout lets it.
                continue
            wrong = _differs(actual, wanted)
            actual, wanted = _wide(actual), _wide(wanted)
            if not exactly and wrong.any() and actual.is_floating_point():
                bound = self._bounds[name].nan_to_num(0, torch.inf)
                wrong &= ~((actual - wanted).abs().nan_to_num(torch.inf, torch.inf) <= bound)
            if wrong.any():
                at = tuple(wrong.nonzero()[0].tolist())
                return Fault(
                    "layout-dependent",
                    "",
                    f"{name}[{','.join(map(str, at))}] is {actual[at].item():.9g}, and was "
                    f"{wanted[at].item():.9g} in the call's own layouts; {int(wrong.sum())} of "
                    f"{wrong.numel()} elements are off",
                )
        return None

    def judge(self, name: str, layout: Layout) -> tuple[Run, Fault | None]:
        """With one tensor in another layout. Raises Unsupported if that can show nothing."""
        self.require_sound()
        run = self.run({name: layout})
        found, known = run.news.faults, self.first.news.faults | self.first.news.warnings
        if settings().fails_on_warnings:
            found = found | run.news.warnings
        for key, message in found.items():
            if key not in known:
                return run, Fault(*key, message)
        if run.error or run.news.stop or run.news.gap:
            return run, None
        for stray in run.strays:
            if stray not in self.first.strays:
                return run, Fault(
                    "stray-write", "", f"memory outside the elements of {stray} was written"
                )
        if self._wrong_value(run, exactly=True) is None:
            return run, None
        with _without_garbage():
            if not self._again._is_repeatable:
                raise Unsupported("its results change from one call to the next")
            fault = self._again._wrong_value(
                run if settings().is_emulated else self.run({name: layout})
            )
        return run, fault

    @cached_property
    def _is_repeatable(self) -> bool:
        """To half its digits, which leaves room for atomics. More noise would widen the bound."""
        second = self.run({}).results
        for name, one in self.first.results.items():
            if (other := second.get(name)) is None or other.shape != one.shape:
                return False
            if not (moved := _differs(one, other)).any():
                continue
            if not (one.is_floating_point() or one.is_complex()):
                return False
            room = torch.finfo(one.dtype).eps ** 0.5 * _wide(one).nan_to_num(0, 0, 0).abs().max()
            if not ((_wide(one) - _wide(other))[moved].abs() <= room).all():
                return False
        return True

    @cached_property
    def _again(self) -> "Baseline":
        return self if settings().is_emulated else self.with_values({})
