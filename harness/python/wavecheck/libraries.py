"""A shared library that registers TORCH_LIBRARY operators or declares its own, as a target."""

import ctypes
import mmap
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from wavecheck import cpp_operators, gpu
from wavecheck.device import current_device
from wavecheck.errors import UsageError
from wavecheck.misspellings import check_strays
from wavecheck.spellings import SPELLINGS
from wavecheck.support import Support, support_of, supports

_LABEL = re.compile(rb"wavecheck: built for ([\w:]+) and PyTorch ([!-~]+)\0")
"""From cmake/package/AddTarget.cmake."""
_GRADIENT_KEYS = ("Autograd", "AutogradCPU", "AutogradCUDA", "CompositeImplicitAutograd")


def _callable(op: Any) -> Callable[..., Any]:
    """The operator, with a gradient only if it has a formula for one."""
    # PyTorch gives the result of any other operator a gradient that is missing, and only warns.
    has_gradient = any(
        torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key) for key in _GRADIENT_KEYS
    )

    def call(*positional: Any, **options: Any) -> Any:
        with torch.set_grad_enabled(has_gradient and torch.is_grad_enabled()):
            return op(*positional, **options)

    call.__wrapped__ = op  # type: ignore[attr-defined]
    return call


def _on_current_device(function: Callable[..., Any]) -> Callable[..., Any]:
    """Whoever hands a library its stream also makes the stream's device current."""
    declared = replace(support_of(function) or Support(), current_device_only=True)
    return supports(**asdict(declared))(function)


def _registered() -> set[str]:
    return set(torch._C._dispatch_get_all_op_names())


def _check_label(path: Path) -> None:
    """Another device's kernels, or another libtorch's ABI, would only crash."""
    if path.stat().st_size == 0:
        raise UsageError("the file is empty")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        label = _LABEL.search(contents)
        if label is None:
            return
        built_for, version = (part.decode() for part in label.groups())
    if version != torch.__version__:
        raise UsageError(f"it was built for PyTorch {version}, not for {torch.__version__}")
    device = current_device()
    if device is not None and built_for != "cpu":
        running = f"{device.backend}:{device.architecture}".rstrip(":")
        if running != built_for:
            raise UsageError(f"it was built for --device {built_for}, not for {running}")


def _open(path: Path) -> ctypes.CDLL:
    _check_label(path)
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise UsageError(str(error).removeprefix(f"{path}: ")) from None
    torch.ops.load_library(str(path))  # It imports the Python halves that the operators name.
    if hasattr(library, "wavecheck_current_stream"):  # include/wavecheck/stream.hpp
        slot = ctypes.c_void_p.in_dll(library, "wavecheck_current_stream")
        slot.value = ctypes.addressof(gpu.current_stream)
    return library


def functions(path: Path) -> list[tuple[str, Callable[..., Any]]]:
    """The operators that it declares, and those that are named like ours, in any namespace."""
    before = _registered()
    library = _open(path)
    added = sorted(_registered() - before)
    found, strays = [], []
    for qualified in added:
        namespace, _, name = qualified.partition("::")
        if "." in name:  # An overload.
            continue
        op = getattr(getattr(torch.ops, namespace), name).default
        if name in SPELLINGS:
            found.append((name, _callable(op)))
        else:
            strays.append((name, op))
    check_strays(strays, [name for name, _ in found])
    if declare := getattr(library, "wavecheck_declarations_v1", None):
        declare.restype = ctypes.c_char_p
        found = cpp_operators.functions(declare(), found)
    if not found:
        raise UsageError(
            f"it is not a kernel module, declares no operator, and registers "
            f"{', '.join(added) or 'none'}; it needs one of {', '.join(SPELLINGS)} "
            "(see docs/reference/extending.md)"
        )
    if hasattr(library, "wavecheck_current_stream"):
        return [(name, _on_current_device(function)) for name, function in found]
    return found
