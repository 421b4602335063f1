"""Puts the sources into the wheel, as wavecheck/source. pyproject.toml names it as a build hook.

Whatever links libtorch must be built for the user's PyTorch, so the wheel holds nothing compiled.
The file COMMIT tells reports which commit the sources are from. An sdist hands it on to its wheel.
"""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_FILES = ("CMakeLists.txt", "wavecheck")
_FOLDERS = "cmake docs examples fixtures harness include kernels property_tests references scripts"
_PACKAGE = "harness/python/wavecheck"
_LEFT_OUT = {"tests", "suites", "released", "build", "wavecheck-out", "__pycache__"}


def _is_source(name: Path) -> bool:
    is_left_out = any(part in _LEFT_OUT or part.startswith(".") for part in name.parts)
    return not is_left_out and not name.is_relative_to(_PACKAGE)


class SourceHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # That package runs from the checkout.
            return
        root = Path(self.root)
        self._scratch = tempfile.TemporaryDirectory()
        commit = Path(self._scratch.name, "COMMIT")
        commit.write_text(runpy.run_path(str(root / _PACKAGE / "checkout.py"))["own_commit"]())
        if self.target_name == "sdist":
            build_data["force_include"][str(commit)] = "COMMIT"
            return
        build_data["force_include"][str(commit)] = "wavecheck/source/COMMIT"
        files = [root / name for name in _FILES]
        files += [file for folder in _FOLDERS.split() for file in (root / folder).rglob("*")]
        for file in sorted(files):
            name = file.relative_to(root)
            if file.is_file() and _is_source(name):
                build_data["force_include"][str(file)] = f"wavecheck/source/{name}"
