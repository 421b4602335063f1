"""Copies an extension's own files into its build folder, since hipify writes beside what it reads.

A copy differs from its original only in a first line, which makes the compiler, and so every
finding, name the original's path and lines.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from wavecheck.extension import cache, flags
from wavecheck.extension.recipe import Recipe

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.MULTILINE)
_LISTING = "copied.txt"
# A folder with one of these holds a library's headers, and none of the extension's.
_LIBRARIES = ("ATen/ATen.h", "cuda_runtime.h", "hip/hip_version.h", "Python.h")


def _read_all(files: Iterable[Path], folders: Sequence[Path]) -> dict[Path, str]:
    """The files, and all that they may include from beside themselves or from `folders`."""
    texts: dict[Path, str] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        if file in texts:
            continue
        # hipify takes nothing but UTF-8.
        texts[file] = file.read_text(encoding="utf-8-sig", errors="replace")
        for quote, name in _INCLUDE.findall(texts[file]):
            searched = [file.parent, *folders] if quote == '"' else folders
            found = [Path(os.path.normpath(folder / name)) for folder in searched]
            waiting += filter(os.path.isfile, found if not os.path.isabs(name) else [])
    return texts


def _write(copies: dict[Path, str], folder: Path) -> None:
    """An unchanged copy keeps its date. What hipify made of a file that is gone must go too."""
    names = "\n".join(sorted(map(str, copies)))
    listing = folder / _LISTING
    if not listing.exists() or listing.read_text() != names:
        shutil.rmtree(folder, ignore_errors=True)
    for copy, text in copies.items():
        cache.write(copy, text)
    cache.write(listing, names)


def copies_in(folder: Path) -> list[Path]:
    return list(map(Path, (folder / _LISTING).read_text().splitlines()))


def mirrored(recipe: Recipe, folder: Path) -> Recipe:
    """The same recipe, over copies in `folder`."""
    folders = list(recipe.include_paths)

    def absolute(words: Iterable[str]) -> list[str]:
        """Takes the extension's own folders out of its flags, for hipify to know of them."""
        kept = []
        for word in flags.with_paths(words, os.path.abspath):
            path = Path(word[word.find("/") :])
            if word.startswith(flags.FOLDER_FLAGS):
                folders.append(path)
            else:
                kept.append(word)
        return flags.with_paths(
            kept, lambda path: os.path.abspath(path) if os.path.exists(path) else path, ["-include"]
        )

    cflags = absolute(shlex.split(" ".join(recipe.cflags)))
    cuda_cflags = absolute(flags.for_clang(shlex.split(" ".join(recipe.cuda_cflags))))
    folders = [path for path in dict.fromkeys(folders) if path.is_dir()]
    own = [path for path in folders if not any((path / sign).exists() for sign in _LIBRARIES)]
    texts = _read_all(recipe.sources, own)
    top = Path(os.path.commonpath([*own, *(file.parent for file in texts)]))

    def place(path: Path) -> Path:
        return folder / path.relative_to(top)

    _write(
        {
            place(file): f"#line 1 {json.dumps(str(file), ensure_ascii=False)}\n{text}"
            for file, text in texts.items()
        },
        folder,
    )
    # A header that is named by a macro is found where it is, and is not ported.
    last = [f"-idirafter{path}" for path in dict.fromkeys([*(f.parent for f in texts), *own])]
    last += [f"-isystem{path}" for path in folders if path not in own]
    shortened = f"-ffile-prefix-map={os.path.commonpath([s.parent for s in recipe.sources])}/="
    return replace(
        recipe,
        sources=tuple(map(place, recipe.sources)),
        cflags=tuple(map(shlex.quote, [*cflags, *last])),
        cuda_cflags=tuple(map(shlex.quote, [*cuda_cflags, *last, shortened])),
        include_paths=tuple(map(place, own)),
    )
