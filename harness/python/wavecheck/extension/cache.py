"""Runs the commands of a build, except those whose output is still good."""

import fcntl
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wavecheck.errors import UsageError

# One slip in a template can fill many screens, and the first lines name it.
_MOST_MESSAGE_LINES = 40
_LEADS_IN = re.compile(r"^(In file included| +) from |: In |: +required from ")
SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
"""A step's command names its whole search path, so it must not see them."""


def home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "wavecheck"


def default_root() -> Path:
    if chosen := os.environ.get("TORCH_EXTENSIONS_DIR"):
        return Path(chosen).absolute() / "wavecheck"
    return home() / "extensions"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stamp(file: str | Path) -> list[int] | None:
    """It changes with the file, even if a tool then restores the file's date."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other processes out of it. A process that dies lets go."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "in-use").open("w")
    except OSError as error:
        raise UsageError(f"cannot build in {folder}: {error.strerror}") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write(file: Path, text: str, mode: int = 0o644) -> None:
    """All at once, and only if it changes the file."""
    if file.exists() and file.read_bytes() == text.encode():
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    draft.write_bytes(text.encode())
    draft.chmod(mode)
    draft.replace(file)


def _record_of(output: str | Path) -> Path:
    return Path(f"{output}.json")


def is_current(output: Path) -> bool:
    """Whether nothing has changed that its step read, or that the steps before that one read."""
    stamps: dict[str, list[int] | None] = {}
    waiting = [str(output)]
    while waiting:
        try:
            files = json.loads(_record_of(waiting.pop()).read_text())["files"]
        except (OSError, ValueError):
            return False
        for file in files.keys() - stamps.keys():
            stamps[file] = stamp(file)
            if file.endswith((".o", ".bc", ".so")) and _record_of(file).exists():
                waiting.append(file)
        if any(stamps[file] != known for file, known in files.items()):
            return False
    return True


@dataclass(frozen=True)
class Step:
    """One command. It is given the output's name last."""

    output: Path
    command: Sequence[str]
    reads: Sequence[str | Path]
    """Files besides its own program. A compiler adds the headers that it finds."""
    compiles: bool = False

    @property
    def _record(self) -> Path:
        return _record_of(self.output)

    def is_done(self) -> bool:
        try:
            record = json.loads(self._record.read_text())
        except (OSError, ValueError):
            return False
        return record["command"] == list(self.command) and all(
            stamp(file) == known for file, known in record["files"].items()
        )

    def update(self) -> None:
        if not self.is_done():
            self.run()

    def write_rule(self, rule: Path, target: Path) -> None:
        """Tells make or ninja what it read."""
        names = [str(target), *json.loads(self._record.read_text())["files"]]
        first, *rest = (re.sub(r"[ #]", r"\\\g<0>", name).replace("$", "$$") for name in names)
        rule.write_text(f"{first}: {' '.join(rest)}\n")

    def run(self) -> None:
        # The compiler of a worker that was killed may still be writing its own draft.
        draft = self.output.with_name(f"{self.output.name}.{os.getpid()}")
        headers = draft.with_name(draft.name + ".d")
        command = [*self.command, str(draft), *(["-MD", f"-MF{headers}"] if self.compiles else [])]
        files = {str(file): stamp(file) for file in (self.command[0], *self.reads)}
        environment = {k: v for k, v in os.environ.items() if k not in SEARCH_VARIABLES}
        try:
            done = subprocess.run(
                command,
                capture_output=True,
                text=True,
                env=environment,
                errors="replace",
                check=False,
            )
            if done.returncode != 0:
                raise UsageError(self._failure(done))
            print(done.stderr, end="", file=sys.stderr)
            if self.compiles:
                files |= {f: stamp(f) for f in _listed(headers)}
            draft.replace(self.output)
        finally:
            draft.unlink(missing_ok=True)
            headers.unlink(missing_ok=True)
        files[str(self.output)] = stamp(self.output)
        self._record.write_text(json.dumps({"command": list(self.command), "files": files}))

    def _failure(self, done: subprocess.CompletedProcess[str]) -> str:
        log = self.output.with_name(self.output.name + ".log")
        log.write_text(f"{shlex.join(done.args)}\n{done.stderr}")
        lines = _from_first_error(done.stderr.splitlines())[:_MOST_MESSAGE_LINES]
        program = Path(self.command[0]).name
        return "\n".join([f"{program} failed (all of it is in {log}):", *lines])


def _from_first_error(lines: list[str]) -> list[str]:
    """With the lines that lead to it. Warnings before it could fill the whole message."""
    start = next((at for at, line in enumerate(lines) if re.search(r": (fatal )?error: ", line)), 0)
    while start > 0 and _LEADS_IN.search(lines[start - 1]):
        start -= 1
    return lines[start:]


def _listed(rule: Path) -> list[str]:
    """What a rule in the syntax of make depends on."""
    text = rule.read_text(errors="surrogateescape").replace("\\\n", " ").partition(": ")[2]
    words = re.findall(r"(?:\\.|\S)+", text)
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
