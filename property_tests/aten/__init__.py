"""PyTorch's own operators, as tables: a file a family, each with a list `OPERATORS`."""

import importlib
import pkgutil

from wavecheck.operators import Operator


def operators() -> list[Operator]:
    modules = (
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    )
    return [operator for module in modules for operator in getattr(module, "OPERATORS", ())]
