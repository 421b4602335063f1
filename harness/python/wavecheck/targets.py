"""Finds a target's functions: in a Python file, an adapter, a library or PyTorch itself."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from wavecheck import libraries, torch_source, triton_faults
from wavecheck.device import current_device
from wavecheck.errors import Unavailable, UsageError, describe
from wavecheck.misspellings import check_strays
from wavecheck.operators import Operator, check_none_is_lost, operator_of
from wavecheck.passes import Call
from wavecheck.spellings import SPELLINGS, Spelled
from wavecheck.support import Support, support_of

Functions = Iterable[tuple[str, Callable[..., Any]]]

_FP4 = getattr(torch, "float4_e2m1fn_x2", None)  # PyTorch has it from 2.8.


@dataclass(frozen=True)
class Implementation:
    op: str
    function: Callable[..., Any]
    call: Call
    support: Support
    options: list[str]
    is_own: bool = False
    """The target declared the operator too."""

    @property
    def owes_gradient(self) -> bool:
        """A function for one of our operators may be forward-only."""
        return self.is_own and not hasattr(self.function, "forward_only")

    def declaration(self) -> dict[str, Any]:
        own = {"options": self.options, "is_own": self.is_own, "owes_gradient": self.owes_gradient}
        return vars(self.support) | own


@dataclass(frozen=True)
class Target:
    name: str
    implementations: dict[str, Implementation]
    declared: list[Operator]
    """The operators that it brings."""

    @property
    def is_pytorch(self) -> bool:
        return self.name == "torch" or torch_source.tree_of(self.name) is not None


def _import_file(path: Path) -> Functions:
    # Under a name of ours, since a file called apex.py would hide the package that it wraps.
    spec = importlib.util.spec_from_file_location("wavecheck_target", path)
    if spec is None or spec.loader is None:
        raise UsageError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Its siblings come first, as for `python file.py`, unless it is named like what it imports.
    hides = (
        path.stem.isidentifier()
        and path.stem not in sys.modules
        and importlib.util.find_spec(path.stem)
    )
    sys.path.insert(len(sys.path) if hides else 0, str(path.parent))
    spec.loader.exec_module(module)
    check_none_is_lost(vars(module))
    return list(vars(module).items())


def _functions(target: str, operators: Mapping[str, Operator]) -> Functions:
    if tree := torch_source.tree_of(target):
        torch_source.start(tree)
        target = "torch"
    if triton_faults.is_fault(target) and (device := current_device()):
        return _import_file(triton_faults.planted(target, device.build))
    path = Path(target).absolute()
    if path.suffix == ".py":
        return _import_file(path)
    if "/" in target or "." in target:
        return libraries.functions(path)
    module = importlib.import_module("wavecheck.adapters." + target.replace("-", "_"))
    if not hasattr(module, "functions"):
        return list(vars(module).items())
    # Only PyTorch implements the operators that the package declares.
    found: Functions = module.functions(operators) if target == "torch" else module.functions()
    return found


def _seeded(call: Call) -> Call:
    def seeded(values: Mapping[str, Any]) -> Any:
        torch.manual_seed(values["seed"])
        return call(values)

    return seeded


def _for_members(support: Support, operator: Operator) -> Support:
    """A demand on a list is one on each of its tensors."""
    names = {name: [member.name for member in each] for name, each in operator.members.items()}
    names |= {f"grad_{name}": [f"grad_{n}" for n in each] for name, each in names.items()}
    layouts = support.layouts.items()
    return replace(support, layouts={n: d for name, d in layouts for n in names.get(name, [name])})


def load(target: str, operators: Mapping[str, Operator]) -> Target:
    """`operators` are those that the package has declared."""
    try:
        functions = list(_functions(target, operators))
    except (UsageError, Unavailable) as error:
        raise type(error)(f"cannot load the target {target}: {error}") from None
    except BaseException as error:  # Even a call of sys.exit.
        raise UsageError(f"cannot load the target {target}: {describe(error)}") from None

    loaded = Target(target, {}, [])
    strays = []
    for name, function in functions:
        if not callable(function) or inspect.isclass(function):
            continue
        declared, support = operator_of(function), support_of(function)
        op = declared.name if declared else (support and support.op) or name
        if op in loaded.implementations:
            if loaded.implementations[op].function is function:
                continue
            raise UsageError(f"{target} has two functions for {op}")
        if declared is not None:
            if op in operators or op in SPELLINGS:
                raise UsageError(f"{target} declares {op}, which is an operator already")
            loaded.declared.append(declared)
        call: Call
        if operator := declared or operators.get(op):
            operator.check_parameters(function)
            call, options = partial(operator.call, function), []
            call = _seeded(call) if operator.random else call
            support = support and _for_members(support, operator)
            if not operator.takes_masks:
                support = replace(support or Support(), finite_inputs=True)
        elif op in SPELLINGS:
            call = Spelled(op, function)
            options = call.attributes
        elif support is not None and not name.startswith("_"):
            raise UsageError(f"{target} declares support for '{op}', which is no operator")
        else:
            strays.append((name, function))
            continue
        loaded.implementations[op] = Implementation(
            op, function, call, support or Support(), options, declared is not None
        )
    check_strays(strays, loaded.implementations, [function for _, function in functions])
    if not loaded.implementations:
        raise UsageError(
            f"{target} has no operator: it needs one of {', '.join(SPELLINGS)}, "
            "or a function with @wavecheck.operator (see docs/reference/python.md)"
        )
    return loaded


def handed_over(results: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Results as plain memory, which is all that the harness reads."""
    plain = {}
    for name, result in results.items():
        if result.layout != torch.strided:
            result = result.to_dense()
        if result.dtype is _FP4:
            result = result.view(torch.uint8)
        if result.is_conj() or result.is_neg() or result._is_zerotensor():
            result = result.detach().clone()
        is_bare = type(result) is torch.Tensor and not result.requires_grad
        plain[name] = result if is_bare else result.detach()
    return plain
