"""What a target declares about one of its functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from wavecheck.callables import marked
from wavecheck.dtypes import dtype_name
from wavecheck.errors import UsageError

Function = TypeVar("Function", bound=Callable[..., Any])
Demands = str | Iterable[str]

_ATTRIBUTE = "wavecheck_support"


@dataclass(frozen=True)
class Support:
    op: str | None = None
    dtypes: list[str] | None = None
    layouts: dict[str, list[str]] = field(default_factory=dict)
    forms: dict[str, str] = field(default_factory=dict)
    rounds_each_step: bool = False
    bit_exact: bool = False
    validates: bool = False
    default_stream: bool = False
    flushes_subnormals: bool = False
    rounds_once: bool = False
    finite_inputs: bool = False
    propagates_nan: bool = False
    sees_updates: bool = False
    consumes_gradient: bool = False
    current_device_only: bool = False
    capturable: bool = False


def supports(
    *,
    op: str | None = None,
    dtypes: Iterable[object] | None = None,
    layouts: Demands | Mapping[str, Demands] = (),
    forms: Mapping[str, str] | None = None,
    rounds_each_step: bool = False,
    bit_exact: bool = False,
    validates: bool = False,
    default_stream: bool = False,
    flushes_subnormals: bool = False,
    rounds_once: bool = False,
    finite_inputs: bool = False,
    propagates_nan: bool = False,
    sees_updates: bool = False,
    consumes_gradient: bool = False,
    current_device_only: bool = False,
    capturable: bool = False,
) -> Callable[[Function], Function]:
    """Narrows or tightens the contract that a function is held to.

    op: the operator that it implements, if that is not its name.
    dtypes: those that its first tensor may have.
    layouts: demands on every tensor, or on some by name: "contiguous", "unit-last-stride",
        "aligned", "no-overlap" or "int32-offsets". Generated layouts are changed to meet them.
    forms: the form of a result that has several, as in {"lse": "batched"}.
    rounds_each_step: it computes in the storage type, sums too, and not in fp32.
    bit_exact: it gives the same bits in every layout and on every run.
    validates: it raises on input outside the contract, such as a stray index, and writes nothing.
    default_stream: it is called on the null stream only, so launching there is no fault.
    flushes_subnormals: it takes them for 0, as fast math does, and so gets no cases of wide values.
    rounds_once: it stores no intermediate value in a half type, and is held to that.
    finite_inputs: it is never given a mask of -infinity.
    propagates_nan: where a NaN input makes the reference NaN, so must its result be.
    sees_updates: it may be called again on the same tensors after they were changed in place.
    consumes_gradient: its backward pass may overwrite the upstream gradients.
    current_device_only: its tensors are always on the current device, so it needs no guard.
    capturable: a graph may capture its call, and replay it on other values and lengths.
    """
    if rounds_once and rounds_each_step:
        raise UsageError("a function cannot declare both rounds_once and rounds_each_step")
    if dtypes is not None and (isinstance(dtypes, str) or not isinstance(dtypes, Iterable)):
        dtypes = [dtypes]
    by_tensor = layouts if isinstance(layouts, Mapping) else {"*": layouts}
    support = Support(
        op=op,
        dtypes=None if dtypes is None else [dtype_name(dtype) for dtype in dtypes],
        layouts={
            name: [demands] if isinstance(demands, str) else list(demands)
            for name, demands in by_tensor.items()
        },
        forms=dict(forms or {}),
        rounds_each_step=rounds_each_step,
        bit_exact=bit_exact,
        validates=validates,
        default_stream=default_stream,
        flushes_subnormals=flushes_subnormals,
        rounds_once=rounds_once,
        finite_inputs=finite_inputs,
        propagates_nan=propagates_nan,
        sees_updates=sees_updates,
        consumes_gradient=consumes_gradient,
        current_device_only=current_device_only,
        capturable=capturable,
    )

    def declare(function: Function) -> Function:
        declared: Function = marked(function, _ATTRIBUTE, support)
        return declared

    return declare


def support_of(function: object) -> Support | None:
    support = getattr(function, _ATTRIBUTE, None)
    return support if isinstance(support, Support) else None
