"""A tree of PyTorch's source, which is only ever read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wavecheck.errors import UsageError

_OPERATORS = "ATen/native/native_functions.yaml"
_GPU_FOLDERS = ("ATen/cuda", "ATen/native/cuda")
_SUFFIXES = (".cu", ".cpp", ".cuh", ".h")
# The headers here declare what the GPU files share with the installed libraries.
_SHARED_FOLDERS = ("c10/core", "c10/util", "ATen", "ATen/core", "ATen/detail", "ATen/native")


def _release(version: str) -> list[str]:
    """A patch release may leave version.txt as it was."""
    return re.findall(r"\d+", version)[:2]


@dataclass(frozen=True)
class Tree:
    folder: Path

    @property
    def aten(self) -> Path:
        return self.folder / "aten/src"

    @property
    def operators(self) -> Path:
        return self.aten / _OPERATORS

    @property
    def version_file(self) -> Path:
        return self.folder / "version.txt"

    @property
    def version(self) -> str:
        return self.version_file.read_text(errors="replace").strip()

    @property
    def standard(self) -> str:
        """Of C++, as in 17."""
        file = self.folder / "CMakeLists.txt"
        text = file.read_text(errors="replace") if file.exists() else ""
        found = re.search(r"set\(CMAKE_CXX_STANDARD\s+(\d+)", text)
        return found[1] if found else "17"

    @cached_property
    def gpu_files(self) -> dict[str, Path]:
        """Sources and headers, by their path in the tree."""
        found = (file for folder in _GPU_FOLDERS for file in (self.aten / folder).rglob("*"))
        files = sorted(file for file in found if file.suffix in _SUFFIXES and file.is_file())
        return {str(file.relative_to(self.folder)): file for file in files}

    def require_match(self, version: str, headers: Path, packaged: Path) -> None:
        """With the installed PyTorch: its version, its headers and what its torchgen ships."""
        for part in (self.version_file, self.operators, *(self.aten / f for f in _GPU_FOLDERS)):
            if not part.exists():
                raise UsageError(
                    f"{self.folder} is not PyTorch's source: "
                    f"it has no {part.relative_to(self.folder)}"
                )
        if _release(self.version) != _release(version):
            cause = f"its version.txt says {self.version}"
        elif changed := [str(file) for file in self._changed(headers, packaged)]:
            more = f" and {len(changed) - 1} more differ" if changed[1:] else " differs"
            cause = f"{changed[0]}{more} from what is installed"
        else:
            return
        raise UsageError(
            f"{self.folder} is not the source of the installed PyTorch {version}: {cause}; "
            "set WAVECHECK_PYTHON to a Python whose PyTorch was built from it"
        )

    def _changed(self, headers: Path, packaged: Path) -> Iterator[Path]:
        pairs = [(self.operators, packaged / _OPERATORS)]
        for folder in _SHARED_FOLDERS:
            own = (self.aten if folder.startswith("ATen") else self.folder) / folder
            pairs += [(file, headers / folder / file.name) for file in sorted(own.glob("*.h"))]
        for file, installed in pairs:
            # Later wheels wrap each header in a condition.
            if installed.exists() and file.read_bytes() not in installed.read_bytes():
                yield file.relative_to(self.folder)
