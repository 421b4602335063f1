"""Keeps NVIDIA's headers, and those of any other ROCm, from a compiler."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wavecheck.extension import cache
from wavecheck.extension.rocm import Rocm

_SIGNS = ("cuda_runtime.h", "cub/cub.cuh", "thrust/version.h", "hip/hip_version.h")
_NVIDIAS_FOLDERS = {"cccl", "cooperative_groups", "crt", "cub", "cuda", "nv", "nvtx3", "thrust"}


def _is_nvidias(entry: Path) -> bool:
    if not entry.is_file():
        return entry.name in _NVIDIAS_FOLDERS
    with entry.open("rb") as file:
        return b"NVIDIA" in file.read(2048)


def cleaned(folder: str, rocm: Rocm) -> str:
    """The folder, or one with links to the rest of what it holds."""
    real = Path(folder).absolute()
    if real == rocm.include or not any((real / sign).exists() for sign in _SIGNS):
        return folder
    # It keeps the real path's ending, by which the emulator knows a system header.
    top = rocm.folder / "views" / cache.digest(real, cache.stamp(real), rocm.real())
    view = top / real.relative_to("/")
    if not view.exists():
        view.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=view.parent))
        for entry in real.iterdir():
            if not (rocm.include / entry.name).is_symlink() and not _is_nvidias(entry):
                (draft / entry.name).symlink_to(entry)
        try:
            draft.rename(view)
        except OSError:  # Another compiler was first.
            shutil.rmtree(draft)
    return str(view)


def system_flags(compiler: Sequence[str], rocm: Rocm) -> list[str]:
    """The compiler's own search path, cleaned. `compiler` names a language."""
    program = shutil.which(compiler[0]) or compiler[0]
    variables = [os.environ.get(name) for name in cache.SEARCH_VARIABLES]
    identity = cache.digest(compiler, cache.stamp(program), variables)
    known = rocm.folder / "views" / f"{identity}.json"
    if not known.exists():
        said = subprocess.run(
            [*compiler, "-E", "-v", "-o", os.devnull, os.devnull],
            capture_output=True,
            text=True,
            env=os.environ | {"LC_ALL": "C"},
            check=False,
        ).stderr
        listed = re.split(r"#include <\.\.\.> search starts here:|End of search list", said)[1]
        cache.write(
            known,
            json.dumps([os.path.normpath(line.strip()) for line in listed.strip().splitlines()]),
        )
    folders = dict.fromkeys(json.loads(known.read_text()))
    return ["-nostdinc", *(f"-isystem{cleaned(folder, rocm)}" for folder in folders)]
