"""Acts when a module is imported. A process that never imports it pays nothing.

Under `exec` every interpreter runs this file as it starts, so it imports next to nothing.
"""

from __future__ import annotations

import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    Load = Callable[[ModuleType, Callable[[], None]], None]


class _Finder:
    def __init__(self) -> None:
        self.awaited: dict[str, Load] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if (load := self.awaited.get(name)) is None:
            return None
        later = (
            f for f in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(f, "find_spec")
        )
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in later)), None)
        # A folder that merely has the name is a namespace, with no code to run.
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return spec

        def execute(module: ModuleType) -> None:
            del spec.loader.exec_module
            load(module, lambda: spec.loader.exec_module(module))
            self.awaited.pop(name, None)

        spec.loader.exec_module = execute  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def around_import(name: str, load: Load) -> None:
    """`load` gets the module, and the function that runs its code."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.awaited[name] = load


def after_import(name: str, change: Callable[[Any], None]) -> None:
    """`change` gets the module, at once if it has been imported."""

    def load(module: ModuleType, run: Callable[[], None]) -> None:
        run()
        change(module)

    if name in sys.modules:
        change(sys.modules[name])
    else:
        around_import(name, load)
