"""The planted faults in Triton kernels, which are patches to one Python file."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

from wavecheck.errors import Unavailable
from wavecheck.extension import cache
from wavecheck.extension.rocm import SOURCES

_FOLDER = SOURCES / "fixtures/faults"
_PINNED = "3.6.0"


def _run(purpose: str, *command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Unavailable(f"cannot {purpose}: {(done.stderr or done.stdout).strip()[-400:]}")
    return done.stdout


def installed(requirement: str) -> Path:
    """A folder for the search path, with that release of a package and nothing that it needs."""
    folder = SOURCES / ".deps" / f"{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"
    if folder.is_dir():
        return folder
    with cache.locked(SOURCES / ".deps/pip-lock"):
        if not folder.is_dir():
            draft = folder.with_name(f"{folder.name}.draft")
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--upgrade"]
            _run(f"install {requirement}", *pip, "--target", draft, requirement)
            draft.rename(folder)
    return folder


def provide_triton() -> None:
    """This Python's own, if it has one."""
    if importlib.util.find_spec("triton") is None:
        sys.path.append(str(installed(f"triton=={_PINNED}")))


def is_fault(target: str) -> bool:
    return re.fullmatch(r"fault:triton-[\w-]+", target) is not None


def planted(target: str, build: Path) -> Path:
    name = target.removeprefix("fault:")
    files = (_FOLDER / "triton_kernels.py", _FOLDER / f"{name}.patch")
    copy = build / "faults" / name / files[0].name
    cache.write(copy, _run(f"plant {name}", "patch", "--quiet", "--force", "-r-", "-o-", *files))
    return copy
