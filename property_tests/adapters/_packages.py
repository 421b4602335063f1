"""What adapters share: finding a package, and making sure of its back end."""

import importlib
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

from wavecheck.errors import UsageError, describe
from wavecheck.support import Function


def require(package: str, *modules: str) -> ModuleType:
    """The first of the modules that is installed."""
    for module in modules:
        try:
            return importlib.import_module(module)
        except ImportError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise UsageError(
                    f"{package} is installed, but fails with {describe(error)}"
                ) from None
    raise UsageError(
        f"{package} is not installed: there is no module {' or '.join(modules)}. "
        "Install it in the Python that WAVECHECK_PYTHON names, or add it to PYTHONPATH"
    )


def fell_back(wanted: str, found: str) -> UsageError:
    return UsageError(f"this target is for the back end {wanted}, but {found}")


class Watched:
    """Stands in for a back end's module in its caller, and counts the functions taken from it."""

    def __init__(self, name: str, module: ModuleType) -> None:
        self._name = name
        self._module = module
        self._uses = 0

    def __getattr__(self, name: str) -> Any:
        self._uses += 1
        return getattr(self._module, name)

    def must_serve(self, function: Function) -> Callable[..., Any]:
        """`function`, with an error if it computes something without this back end."""

        @wraps(function)
        def served(first: Any, *others: Any, **options: Any) -> Any:
            before = self._uses
            result = function(first, *others, **options)
            if self._uses == before and first.numel() > 0:
                raise fell_back(self._name, f"{function.__name__} ran without it")
            return result

        return served
