"""Puts what the device tells down to the Python call that caused it.

A case is an outermost call that launches a kernel. The calls that it makes are part of it.
"""

import ctypes
import threading
import unittest
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NoReturn

import torch

from wavecheck.emulated.triton.choices import choices
from wavecheck.suite import arguments, whereabouts
from wavecheck.suite.settings import settings, tell

_ALWAYS_ALLOCATED_BYTES = 256 << 20
"""A test may call with a small view of a large tensor."""
_LEAST_ADDRESS = 1 << 40


class Skipped(unittest.SkipTest):
    """Test runners take it for a skip."""


@dataclass(frozen=True)
class Callee:
    op: str
    function: Callable[..., Any]
    kind: Literal["native", "triton", "forward", "backward"]
    """An extension's function or a custom operator, a Triton kernel, or an autograd.Function's."""
    names: Sequence[str] = ()
    refusal: str = ""
    """Why it cannot be given the device's memory."""


@dataclass
class News:
    """Of one call."""

    has_launched: bool = False
    faults: dict[tuple[str, str], str] = field(default_factory=dict)
    """Each one's message, by its kind and site."""
    warnings: dict[tuple[str, str], str] = field(default_factory=dict)
    stop: str = ""
    """The fault that ended a launch."""
    gap: tuple[str, str] | None = None
    """Why it could not be made: the kind that a waiver names, and the reason."""
    caller: str = ""


Afterwards = Callable[[], None]
Repeater = Callable[[Callee, tuple[Any, ...], dict[str, Any]], Afterwards | None]
"""It sees a call's arguments first. What it returns runs if the call launches and succeeds."""


class _Thread(threading.local):
    news: News | None = None
    """Of the call that it is in."""


_thread = _Thread()
_runtime: list[ctypes.CDLL] = []
_repeaters: list[Repeater] = []
gaps_of_test: list[list[str]] = []
"""While pytest runs a test, it holds the list of that test's gaps."""


def notes(found: dict[tuple[str, str], str]) -> list[dict[str, str]]:
    return [{"kind": kind, "site": site, "message": text} for (kind, site), text in found.items()]


@cache
def tell_device() -> None:
    found = torch.cuda.get_device_properties(torch.cuda.current_device())
    tell(
        device={
            "product": found.name + (" (emulated)" if settings().is_emulated else ""),
            "runtime": f"HIP {torch.version.hip}"
            if torch.version.hip
            else f"CUDA {torch.version.cuda}",
            "wave_size": getattr(found, "warp_size", 32),
        }
    )


def _record(op: str, given: dict[str, Any], news: News) -> None:
    if settings().replayed:  # What the command does on its way to the saved call is not judged.
        return
    tell_device()
    call: dict[str, Any] = {"op": op, "property": "launch"}
    if news.faults or news.warnings or news.gap:
        call |= {
            "test": whereabouts.test(),
            "caller": news.caller or whereabouts.caller(),
            "subject": arguments.case(op, given, {}),
            "faults": notes(news.faults),
            "warnings": notes(news.warnings),
        }
    if news.gap:
        kind, reason = news.gap
        call |= {"outcome": "skipped", "gap": kind, "reason": reason}
        call["may_fail_command"] = not gaps_of_test
        for gaps in gaps_of_test:
            gaps.append(reason)
    tell(call=call)


def record_skip(op: str, reason: str) -> None:
    _record(op, {}, News(gap=("unchecked", reason)))


@ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 4)  # type: ignore[untyped-decorator]
def _hear(*texts: bytes) -> None:
    """The listener of harness/emulator/watch.hpp."""
    what, kind, site, message = (text.decode(errors="replace") for text in texts)
    news = _thread.news or News()
    if what == "launch":
        news.has_launched = True
    elif what == "limit":
        news.gap = news.gap or ("unsupported-instruction", message)
    else:
        for kernel, note in choices.notes().items():
            message += f"; {note}" if f" in {kernel} at " in message else ""
        (news.warnings if what == "warning" else news.faults).setdefault((kind, site), message)
        news.caller = news.caller or whereabouts.caller()
        if what == "stop":
            news.stop = news.stop or f"{kind}: {message}"
    if _thread.news is None:
        _record("(other work)" if what != "launch" else "(other launches)", {}, news)


def watch(runtime: ctypes.CDLL) -> None:
    asked = settings()
    texts = asked.runtime, "\n".join(asked.racy_kernels), f"{asked.mailbox}/progress"
    runtime.wavecheck_watch_start(_hear, *(text.encode(errors="surrogateescape") for text in texts))
    runtime.wavecheck_watch_label.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
    runtime.wavecheck_watch_end_call.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    # A test may spend far more on making a huge tensor, and on its reference, than on its call.
    most = max(8 * (asked.max_elements or 2**60), _ALWAYS_ALLOCATED_BYTES)
    runtime.wavecheck_torch_limit_allocations(ctypes.c_size_t(min(most, 2**63)))
    _runtime.append(runtime)


def repeat_with(repeater: Repeater) -> None:
    _repeaters.append(repeater)


def start_afresh() -> None:
    """Between two tests."""
    choices.configs.clear()
    for runtime in _runtime:
        runtime.wavecheck_watch_start_afresh()


def _on_device(given: dict[str, Any]) -> dict[str, torch.Tensor]:
    return {name: t for name, t in given.items() if arguments.is_plain(t) and t.is_cuda}


def _largest(given: dict[str, Any]) -> int:
    return max((tensor.numel() for tensor in _on_device(given).values()), default=0)


def _has_device_memory(given: dict[str, Any]) -> bool:
    has_address = any(type(value) is int and value >= _LEAST_ADDRESS for value in given.values())
    return has_address or bool(_on_device(given))


def _introduce(op: str, given: dict[str, Any]) -> None:
    words = " of ".join(filter(None, [op, whereabouts.test()]))
    if (largest := _largest(given)) > 1:
        words += f", which --max-elements {largest - 1} or less would skip"
    for runtime in _runtime:
        runtime.wavecheck_watch_name_caller(f"it is in {words}".encode(errors="replace"))
        for name, tensor in _on_device(given).items():
            runtime.wavecheck_watch_label(tensor.untyped_storage().data_ptr(), name.encode())


@contextmanager
def hearing(op: str, given: dict[str, Any], results: list[Any]) -> Iterator[News]:
    """Gathers the news of what is done meanwhile, which adds what it returns to `results`."""
    news = _thread.news = News()
    _introduce(op, given)
    for runtime in _runtime:
        runtime.wavecheck_watch_begin_call()
    try:
        yield news
    finally:
        for runtime in _runtime:
            # A tensor that is a part of its memory may have garbage beside it.
            whole = [
                t.data_ptr()
                for t in _on_device(dict(arguments.flattened("", results))).values()
                if t.nbytes == t.untyped_storage().nbytes() and not news.stop
            ]
            runtime.wavecheck_watch_end_call((ctypes.c_void_p * len(whole))(*whole), len(whole))
            runtime.wavecheck_watch_name_caller(b"it is in no call that wavecheck knows")
        _thread.news = None


def _make(callee: Callee, args: tuple[Any, ...], kwargs: dict[str, Any], news: News) -> Any:
    def skip(reason: str) -> NoReturn:
        news.gap = "unchecked", reason
        raise Skipped(f"wavecheck: {reason}")

    asked = settings()
    if callee.refusal and _has_device_memory(arguments.named((), args, kwargs)):
        skip(callee.refusal)
    if callee.kind in ("native", "triton") and (asked.max_elements or not asked.is_emulated):
        largest = _largest(arguments.named((), args, kwargs))
        if asked.max_elements and largest > asked.max_elements:
            skip(f"a tensor has more than the {asked.max_elements} elements of --max-elements")
        # A real GPU does not tell of its launches.
        news.has_launched |= largest > 0 and not asked.is_emulated
    return callee.function(*args, **kwargs)


def make(callee: Callee, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    if _thread.news is not None:
        return _make(callee, args, kwargs, _thread.news)
    may_repeat = callee.kind in ("native", "forward")
    afterwards = _repeaters[0](callee, args, kwargs) if may_repeat and _repeaters else None
    given = arguments.named(callee.names, args, kwargs)
    results: list[Any] = []
    error = None
    try:
        with hearing(callee.op, given, results) as news:
            results.append(_make(callee, args, kwargs, news))
    except Exception as raised:
        if not (news.gap or news.stop):
            raise
        error = raised
    finally:
        if news.has_launched or news.faults or news.gap:
            _record(callee.op, given, news)
    # The results are not to be had, even if the function has not read the device's error.
    if news.gap:
        raise Skipped(f"wavecheck: {news.gap[1]}") from None
    if news.stop:
        raise RuntimeError(f"wavecheck: {news.stop}") from error
    if afterwards and news.has_launched:
        afterwards()
    return results.pop()
