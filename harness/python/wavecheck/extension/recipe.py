"""What an extension is built from."""

from __future__ import annotations

import json
import shlex
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wavecheck.errors import UsageError
from wavecheck.extension import flags

if TYPE_CHECKING:
    from typing import Self


def has_kernels(source: Path) -> bool:
    return source.suffix in (".cu", ".cuh", ".hip")


@dataclass(frozen=True)
class Recipe:
    name: str
    sources: tuple[Path, ...]
    cflags: tuple[str, ...]
    """As in the next two, each is a piece of a shell command."""
    cuda_cflags: tuple[str, ...]
    ldflags: tuple[str, ...]
    include_paths: tuple[Path, ...]
    with_cuda: bool | None
    is_python_module: bool

    @property
    def uses_gpu(self) -> bool:
        return any(map(has_kernels, self.sources)) if self.with_cuda is None else self.with_cuda

    def with_flags_of(self, database: Path) -> Self:
        """Puts the flags that a compile_commands.json has for the sources before its own."""
        if database.is_dir():
            database /= "compile_commands.json"
        try:
            entries = json.loads(database.read_text(encoding="utf-8-sig"))
            found = {source: _flags_in(entries, source) for source in self.sources}
        except OSError as error:
            raise UsageError(f"cannot read {database}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{database} is no list of compile commands: {error!r}") from None
        if not any(found.values()):
            raise UsageError(f"{database} has no command for a source of {self.name}")
        everyones = [word for words in found.values() for word in words]

        def of(kernels: bool) -> tuple[str, ...]:
            own = [w for s, words in found.items() if has_kernels(s) == kernels for w in words]
            # A binding that the project does not have still needs its headers and macros.
            borrowed = [word for word in everyones if word.startswith(("-D", *flags.FOLDER_FLAGS))]
            return tuple(dict.fromkeys(map(shlex.quote, own or borrowed)))

        return replace(
            self, cflags=of(False) + self.cflags, cuda_cflags=of(True) + self.cuda_cflags
        )


def _flags_in(entries: list[dict[str, Any]], source: Path) -> list[str]:
    """A ROCm build compiles a ported copy, with another suffix and often in another folder."""

    def likeness(entry: dict[str, Any]) -> int:
        file = Path(entry["directory"], entry["file"])
        if (file.stem, has_kernels(file)) != (source.stem, has_kernels(source)):
            return 0
        folders = zip(reversed(file.parent.parts), reversed(source.parent.parts), strict=False)
        return 1 + len(list(takewhile(lambda pair: pair[0] == pair[1], folders)))

    entry = max(entries, key=likeness, default=None)
    if entry is None or likeness(entry) == 0:
        return []
    words = flags.for_clang((entry.get("arguments") or shlex.split(entry["command"]))[1:])
    # A forced header that is not in the folder is one for the search path to find.
    words = flags.with_paths(
        words,
        lambda path: str(whole) if (whole := Path(entry["directory"], path)).exists() else path,
        (*flags.FOLDER_FLAGS, "-include"),
    )
    return [word for word in words if not _belongs_to_the_build(word)]


def _belongs_to_the_build(word: str) -> bool:
    """PyTorch's loader names the module, and gives the headers of its own PyTorch and Python."""
    folder = Path(word[word.find("/") :]) if word.startswith(flags.FOLDER_FLAGS) else None
    signs = ("ATen/ATen.h", "torch/all.h", "Python.h")
    is_theirs = folder is not None and any((folder / sign).exists() for sign in signs)
    return is_theirs or word.startswith("-DTORCH_EXTENSION_NAME")
