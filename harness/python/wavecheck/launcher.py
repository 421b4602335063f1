"""The installed `wavecheck` command. It hands over to the script that a checkout has at its root.

The script builds beside its sources, so it runs from a copy of them in the user's cache. The copy
follows contents and not dates: installers give files dates that would mislead the build tool.
"""

import contextlib
import fcntl
import hashlib
import importlib.util
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from wavecheck.errors import Unavailable

_PACKAGE = Path(__file__).resolve().parent
_SOURCE = _PACKAGE / "source"
"""Only a wheel has it: see scripts/wheel_hook.py."""
_PACKAGE_IN_CHECKOUT = "harness/python/wavecheck"
_SET_UP_FAILED = 3


def cache_folder() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (chosen if chosen.is_absolute() else Path.home() / ".cache") / "wavecheck"


def _files(folder: Path) -> Iterator[Path]:
    for parent, children, names in os.walk(folder):
        children[:] = [c for c in children if c != "__pycache__" and Path(parent, c) != _SOURCE]
        yield from (Path(parent, name) for name in names)


def _update(copy: Path, contents: bytes) -> None:
    if copy.is_file() and copy.read_bytes() == contents:
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Never in place: another wavecheck may be running it.
    draft = copy.with_name(f"{copy.name}.new")
    draft.write_bytes(contents)
    if contents.startswith(b"#!"):  # Not every installer keeps the bit.
        draft.chmod(0o755)
    draft.replace(copy)


def _mirror(root: Path) -> None:
    """Makes `root` a checkout of this installation, and touches only what differs."""
    places = ((_SOURCE, root), (_PACKAGE, root / _PACKAGE_IN_CHECKOUT))
    originals = {
        to / file.relative_to(folder): file for folder, to in places for file in _files(folder)
    }
    root.mkdir(parents=True, exist_ok=True)
    with open(root / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # The build picks up any file in some folders, so one that an upgrade dropped must go.
        for entry in _SOURCE.iterdir():
            for stale in set(_files(root / entry.name)) - originals.keys():
                stale.unlink()
        for copy, original in originals.items():
            _update(copy, original.read_bytes())


def _script() -> Path:
    if not _SOURCE.is_dir():
        return _PACKAGE.parents[2] / "wavecheck"
    root = cache_folder() / f"install-{hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:12]}"
    try:
        _mirror(root)
    except OSError as error:
        raise Unavailable(f"cannot write to {root}: {error.strerror}; set XDG_CACHE_HOME") from None
    return root / "wavecheck"


def _spelling(script: Path) -> str:
    """How a user starts this wavecheck, as shell text."""
    if not _SOURCE.is_dir():
        return shlex.quote(str(script))
    started = Path(sys.argv[0])
    own = started if started.name == "wavecheck" else Path(sys.executable).with_name("wavecheck")
    if not own.is_file():
        return shlex.join([sys.executable, "-m", "wavecheck"])
    on_path = shutil.which("wavecheck")
    return "wavecheck" if on_path and own.samefile(on_path) else shlex.quote(str(own.absolute()))


def command() -> tuple[Path, dict[str, str]]:
    """The script, ready to run, and its environment."""
    script = _script()
    environment = os.environ | {"WAVECHECK_COMMAND": _spelling(script)}
    if not environment.get("WAVECHECK_PYTHON") and importlib.util.find_spec("torch"):
        environment["WAVECHECK_PYTHON"] = sys.executable
    return script, environment


def built_or_script() -> tuple[Path, dict[str, str]]:
    """The same, unless WAVECHECK_PROGRAM names a built program."""
    built = os.environ.get("WAVECHECK_PROGRAM")
    return (Path(built), dict(os.environ)) if built else command()


def _clear_out_folder(words: list[str]) -> None:
    """Does for a script that cannot start what the script does first."""
    scripts = (_SOURCE if _SOURCE.is_dir() else _PACKAGE.parents[2]) / "scripts"
    with contextlib.suppress(OSError):
        subprocess.run(["bash", scripts / "clear-out-folder", *words], check=False)


def main() -> NoReturn:
    try:
        script, environment = command()
        # Python ignores these, and the script would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve(script, [str(script), *sys.argv[1:]], environment)
    except (Unavailable, OSError) as error:
        _clear_out_folder(sys.argv[1:])
        print(f"wavecheck: {error}", file=sys.stderr)
        sys.exit(_SET_UP_FAILED)
