"""Holds the registered operators that a target calls to their fakes."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensorMode,
    UnsupportedOperatorException,
)
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from wavecheck.bounds.reference import is_fp8
from wavecheck.errors import Failure, describe
from wavecheck.passes import Call, Pass, Tensors

_QUICK_CHECKS = ("test_schema", "test_autograd_registration", "test_faketensor")
_TRACING_PERIOD = 8
"""opcheck's tracing takes about a second, so one case in this many gets it."""
_NO_FAKE = (UnsupportedOperatorException, DataDependentOutputException, DynamicOutputShapeException)


@dataclass(frozen=True)
class _Made:
    """A call, with its arguments as they were before it."""

    op: Any
    arguments: tuple[Any, Any]
    results: list[Any]

    @property
    def is_own(self) -> bool:
        return bool(self.op.namespace not in ("aten", "prims", "profiler"))


def _copy(tensor: torch.Tensor, *, grad_enabled: bool) -> torch.Tensor:
    """With the same strides and offset, and no history."""
    copy = tensor.new_empty(0).set_(
        tensor.untyped_storage().clone(), tensor.storage_offset(), tensor.shape, tensor.stride()
    )
    return copy.requires_grad_(tensor.requires_grad and grad_enabled)


class _GradWatch(TorchFunctionMode):
    """Tells whether an operator's caller had gradients on, as an autograd.Function has not.

    That is lost by the time of its dispatch, since its own autograd kernel turns them off.
    """

    def __init__(self) -> None:
        super().__init__()
        self._called: Any = None

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self._called = func if torch.is_grad_enabled() else None
        try:
            return func(*args, **(kwargs or {}))
        finally:
            self._called = None

    def is_enabled_for(self, op: Any) -> bool:
        return torch.is_grad_enabled() or self._called is op or self._called is op.overloadpacket


class _Recorder(TorchDispatchMode):
    def __init__(self, grad: _GradWatch, *, with_aten: bool) -> None:
        super().__init__()
        self._grad = grad
        self._with_aten = with_aten
        self.calls: list[_Made] = []

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = _Made(func, (args, kwargs or {}), [])
        is_strided = all(
            t.layout == torch.strided for t in tree_leaves(made.arguments) if torch.is_tensor(t)
        )
        if not is_strided or not (made.is_own or (self._with_aten and not func.is_view)):
            return func(*args, **(kwargs or {}))
        copy = partial(_copy, grad_enabled=self._grad.is_enabled_for(func))
        arguments = tree_map_only(torch.Tensor, copy, made.arguments)
        returned = func(*args, **(kwargs or {}))
        # As they are now: a later call may resize one in place.
        results = tree_map_only(torch.Tensor, torch.Tensor.detach, tree_leaves(returned))
        self.calls.append(_Made(func, arguments, results))
        return returned


def _difference(real: torch.Tensor, fake: torch.Tensor) -> tuple[str, Any, Any] | None:
    # An extent that depends on the data is a symbol, and may stand for anything.
    sizes = zip(real.shape, fake.shape, strict=False)
    if real.dim() != fake.dim() or any(isinstance(f, int) and f != r for r, f in sizes):
        return "shape", list(real.shape), list(fake.shape)
    if real.dtype != fake.dtype:
        return "dtype", real.dtype, fake.dtype
    if real.numel() == 0 or real.layout != torch.strided:
        return None
    strides = zip(real.shape, real.stride(), fake.stride(), strict=True)
    if any(size > 1 and isinstance(f, int) and f != r for size, r, f in strides):
        return "strides", list(real.stride()), list(fake.stride())
    return None


def _compare(made: _Made) -> bool:
    """Returns whether the operator has a fake."""
    # It imports SymPy, which is slow, and most targets call no operator.
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    name = made.op.name()
    try:
        with FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True) as mode, torch.no_grad():
            args, kwargs = tree_map_only(torch.Tensor, mode.from_tensor, made.arguments)
            fakes = tree_leaves(made.op(*args, **kwargs))
    except _NO_FAKE:
        return False
    except Exception as error:
        if "no fake impl" in str(error):
            return False
        message = f"the fake of {name} raises on what the kernel takes: "
        raise Failure("fake-raises", name, message + describe(error, first_line=True)) from None
    if len(fakes) != len(made.results):
        message = f"{name} returns {len(made.results)} results, and its fake {len(fakes)}"
        raise Failure("fake-shape", name, message)
    for index, (real, fake) in enumerate(zip(made.results, fakes, strict=True)):
        if torch.is_tensor(real) and torch.is_tensor(fake) and (found := _difference(real, fake)):
            what, is_, says = found
            message = f"result {index} of {name} has {what} {is_}, but its fake says {says}"
            raise Failure(f"fake-{what}", name, message)
    return True


def _opcheck(made: _Made, *, has_fake: bool, traces: bool) -> None:
    tensors = [t for t in tree_leaves((made.arguments, made.results)) if torch.is_tensor(t)]
    # opcheck compares values too. It takes a NaN for a difference, and cannot compute with fp8.
    if not all(not is_fp8(t.dtype) and t.isfinite().all() for t in tensors):
        return
    tests = _QUICK_CHECKS if has_fake else _QUICK_CHECKS[:1]
    args, kwargs = made.arguments
    for test in (*tests, *(["test_aot_dispatch_dynamic"] if has_fake and traces else [])):
        outcome = torch.library.opcheck(
            made.op, args, kwargs, test_utils=test, raise_exception=False
        )
        if isinstance(error := outcome[test], Exception):
            message = f"opcheck's {test} fails for {made.op.name()}: "
            raise Failure("opcheck", f"{made.op.name()} {test}", message + describe(error))


def _addresses(values: Iterable[Any]) -> set[int]:
    return {t.data_ptr() for t in values if torch.is_tensor(t) and t.layout == torch.strided}


def compare(of: Pass, call: Call, tensors: Tensors, *, with_aten: bool) -> bool:
    """Runs the pass, and then the fake of each call that it made. Returns whether there was any.

    PyTorch's own operators count only `with_aten`, since their fakes are not a wrapper's doing,
    and only where they make a result.
    """
    # A compiled function that Dynamo meets under a mode would stay eager in all later calls.
    may_compile = "torch._dynamo" in sys.modules
    eagerly = torch.compiler.set_stance("force_eager") if may_compile else nullcontext()
    with eagerly, _GradWatch() as grad, _Recorder(grad, with_aten=with_aten) as recorder:
        results = _addresses(of.run(call, tensors).values())
    compared = False
    for made in recorder.calls:
        if not made.is_own and not _addresses(made.results) & results:
            continue
        has_fake = _compare(made)
        if made.is_own:
            _opcheck(made, has_fake=has_fake, traces=of.seed % _TRACING_PERIOD == 0)
        compared |= has_fake
    return compared
