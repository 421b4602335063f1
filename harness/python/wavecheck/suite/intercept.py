"""Sends the calls that may launch kernels through calls.py."""

import contextlib
import ctypes
import functools
import inspect
import os
import sys
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction, Function

from wavecheck.emulated.imports import after_import
from wavecheck.suite import calls, real_builds
from wavecheck.suite.calls import Callee
from wavecheck.suite.settings import settings

_PYTORCHS_OPERATORS = ("aten::", "prim::", "prims::", "profiler::", "wavecheck_device::")
_OF_LIBC10 = "_ZN3c1015GetCPUAllocatorEv"


class _ExtensionFunction:
    """Like the function that it stands for, it does not become a method in a class."""

    def __init__(self, op: str, function: BuiltinFunctionType, refusal: str) -> None:
        functools.update_wrapper(self, function)
        self._callee = Callee(op, function, "native", refusal=refusal)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return calls.make(self._callee, args, kwargs)

    def __reduce__(self) -> str:
        return self._callee.op.rpartition(".")[2]


def _wrap_functions(module: ModuleType, refusal: str) -> None:
    for name, value in list(vars(module).items()):
        if isinstance(value, BuiltinFunctionType):
            setattr(module, name, _ExtensionFunction(f"{module.__name__}.{name}", value, refusal))
        elif isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}":
            _wrap_functions(value, refusal)


def _wrap_if_pytorchs_extension(module: ModuleType, file: str) -> None:
    if module.__name__.partition(".")[0] in ("torch", "functorch"):
        return
    refusal = real_builds.refusal(file) if settings().is_emulated else ""
    with contextlib.suppress(OSError):
        if refusal or hasattr(ctypes.CDLL(file, os.RTLD_NOLOAD), _OF_LIBC10):
            _wrap_functions(module, refusal)


def _intercept_extensions() -> None:
    original = ExtensionFileLoader.exec_module

    def exec_module(self: ExtensionFileLoader, module: ModuleType) -> None:
        original(self, module)
        _wrap_if_pytorchs_extension(module, self.path)

    ExtensionFileLoader.exec_module = exec_module  # type: ignore[method-assign]


def _intercept_real_builds() -> None:
    create, load = ExtensionFileLoader.create_module, torch._ops._Ops.load_library

    def create_module(self: ExtensionFileLoader, spec: Any) -> ModuleType:
        with real_builds.loading(spec.name, self.path, ImportError):
            return create(self, spec)

    @functools.wraps(load)
    def load_library(self: Any, path: Any) -> None:
        with real_builds.loading(os.path.basename(path), os.fspath(path), OSError):
            load(self, path)

    ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign]
    torch._ops._Ops.load_library = load_library  # type: ignore[method-assign]


def _intercept_operators(kind: Any, schema_of: Callable[[Any], Any], name_of: Any) -> None:
    original = kind.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if (name := name_of(self)).startswith(_PYTORCHS_OPERATORS):
            return original(self, *args, **kwargs)
        schema = schema_of(self)
        names = [argument.name for argument in schema.arguments] if schema else []
        op, refusal = name.replace("::", "."), real_builds.refusal_of_operator.get(name, "")
        callee = Callee(op, MethodType(original, self), "native", names, refusal)
        return calls.make(callee, args, kwargs)

    kind.__call__ = call


def _only_schema(packet: Any) -> Any:
    return packet.default._schema if packet.overloads() == ["default"] else None


@functools.lru_cache(maxsize=1024)
def _parameters(function: Callable[..., Any], skipped: int) -> list[str]:
    try:
        given = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in given if p.kind <= p.POSITIONAL_OR_KEYWORD][skipped:]


def _is_pytorchs(function: Any) -> bool:
    """Such a one, as for checkpoints or a compiled graph, stands for many calls."""
    return bool(function.__module__.partition(".")[0] == "torch")


def _intercept_autograd() -> None:
    forward, backward = vars(Function)["apply"], BackwardCFunction.apply

    def apply(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        original = forward.__get__(None, cls)
        if _is_pytorchs(cls):
            return original(*args, **kwargs)
        has_context = cls.setup_context is Function.setup_context
        names = _parameters(cls.forward, int(has_context))
        return calls.make(Callee(cls.__name__, original, "forward", names), args, kwargs)

    def apply_backward(self: Any, /, *args: Any) -> Any:
        __tracebackhide__ = True
        cls = self._forward_cls
        if _is_pytorchs(cls) and not cls.__name__.startswith("GeneratedBackwardFor"):
            return backward(self, *args)
        op = f"{cls.__name__.removeprefix('GeneratedBackwardFor_')}.backward"
        callee = Callee(op, MethodType(backward, self), "backward", _parameters(cls.backward, 1))
        return calls.make(callee, args, {})

    Function.apply = classmethod(apply)  # type: ignore[assignment, method-assign]
    BackwardCFunction.apply = apply_backward  # type: ignore[method-assign]


def _intercept_triton(jit: Any) -> None:
    original = jit.JITFunction.run

    @functools.wraps(original)
    def run(self: Any, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        launch = functools.partial(original, self, grid=grid, warmup=warmup)
        if warmup:
            return launch(*args, **kwargs)
        return calls.make(Callee(self.fn.__name__, launch, "triton", self.arg_names), args, kwargs)

    jit.JITFunction.run = run


def _hide_from_dynamo(trace_rules: Any) -> None:
    trace_rules.add("wavecheck")


def install() -> None:
    _intercept_extensions()
    if settings().is_emulated:
        _intercept_real_builds()
    for module in list(sys.modules.values()):
        if isinstance(loader := vars(module).get("__loader__"), ExtensionFileLoader):
            _wrap_if_pytorchs_extension(module, loader.path)
    _intercept_operators(torch._ops.OpOverload, lambda op: op._schema, lambda op: op._schema.name)
    _intercept_operators(
        torch._ops.OpOverloadPacket, _only_schema, lambda packet: packet._qualified_op_name
    )
    _intercept_autograd()
    after_import("triton.runtime.jit", _intercept_triton)
    after_import("torch._dynamo.trace_rules", _hide_from_dynamo)
