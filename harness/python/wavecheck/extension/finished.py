"""Loads an emulated build that is still good. Through hipify and ninja, that takes seconds."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavecheck.extension import cache
from wavecheck.extension.recipe import Recipe
from wavecheck.extension.rocm import Rocm

# What this process got from each library, and the library's stamp then.
_loaded: dict[Path, tuple[Any, list[int] | None]] = {}


def circumstances(recipe: Recipe, copies: list[Path], rocm: Rocm) -> str:
    """A digest of all that decides a build's commands, and what hipify makes of the copies."""
    variables = ("WAVECHECK_HOST_CXX", "PATH", "LIBRARY_PATH", *cache.SEARCH_VARIABLES)
    files = [*copies, *Path(__file__).parent.glob("*.py"), rocm.include / "made-from"]
    return cache.digest(
        recipe,
        rocm,
        rocm.settings,
        [os.environ.get(name) for name in variables],
        [cache.stamp(file) for file in sorted(files)],
    )


@dataclass(frozen=True)
class Finished:
    library: Path
    circumstances: str

    @property
    def _mark(self) -> Path:
        return self.library.with_suffix(".finished")

    @property
    def _state(self) -> str:
        return cache.digest(self.circumstances, cache.stamp(self.library))

    def is_good(self) -> bool:
        if self.library in _loaded and _loaded[self.library][1] != cache.stamp(self.library):
            return False  # The system would hand back the one that it has loaded from this path.
        is_marked = self._mark.exists() and self._mark.read_text() == self._state
        return is_marked and cache.is_current(self.library)

    def note(self, loaded: Any) -> None:
        cache.write(self._mark, self._state)
        _loaded[self.library] = loaded, cache.stamp(self.library)

    def load(self, recipe: Recipe) -> Any:
        if self.library not in _loaded:
            self.note(self._module(recipe.name) if recipe.is_python_module else self._operators())
        return _loaded[self.library][0]

    def _module(self, name: str) -> Any:
        spec = importlib.util.spec_from_file_location(name, self.library)
        assert spec is not None and spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _operators(self) -> str:
        import torch

        torch.ops.load_library(str(self.library))  # type: ignore[no-untyped-call]
        return str(self.library)
