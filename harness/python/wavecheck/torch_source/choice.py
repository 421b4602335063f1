"""Which of the ATen operators in a call run their own kernel, and which only help.

A helper stays on the CPU, which spares building it. The choice depends on nothing that ran before,
so a case replays alone as it ran among others.
"""

from functools import cache
from typing import Any

import torch

# They manage memory or read a value back, as the emulated device does itself.
_THE_DEVICES = frozenset(
    {"empty", "empty_strided", "resize", "set", "is_set_to", "record_stream", "_local_scalar_dense"}
)
_FILLS = frozenset({"fill", "zero"})


def overload(name: str) -> Any:
    """`name` is as in native_functions.yaml."""
    packet, _, form = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), form or "default")


def can_be_built(name: str, root: str) -> bool:
    return root not in _THE_DEVICES and not overload(name).is_view


def _is_elementwise(name: str) -> bool:
    """In any of its overloads, since not all of them have the tag."""
    packet = getattr(torch.ops.aten, name, None)
    forms = [getattr(packet, form) for form in packet.overloads()] if packet else []
    return any(torch.Tag.pointwise in form.tags for form in forms)


def _is_factory(root: str) -> bool:
    packet = getattr(torch.ops.aten, root)
    schemas = (getattr(packet, form)._schema for form in packet.overloads())
    return any(argument.name == "pin_memory" for schema in schemas for argument in schema.arguments)


@cache
def runs_own_kernel(subject: str, name: str, root: str, is_nested: bool) -> bool:
    """`subject` is the operator being checked. A nested call comes from a kernel's host code."""
    checked = subject.split(".")[1 if "." in subject else 0].removesuffix("_")
    if root == checked or root.startswith(f"{checked}_backward"):
        return True
    if not torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "CPU"):
        return True
    if root in _FILLS or _is_factory(root):
        return False
    # One elementwise operator is often another in disguise, as relu is clamp_min.
    return _is_elementwise(checked) if _is_elementwise(root) else not is_nested
