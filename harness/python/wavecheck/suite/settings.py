"""What harness/runner/exec.cpp asks of this process, and the way to answer it."""

import contextlib
import json
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

_INCOMPLETE = 3


@dataclass(frozen=True)
class Settings:
    backend: str
    chip: str
    wave_size: int
    build: str
    torch: str
    """The folder of the PyTorch that the emulated device was built for."""
    mailbox: str
    runtime: str
    racy_kernels: list[str]
    fails_on_warnings: bool
    varies: bool
    replayed: str
    max_elements: int | None

    @property
    def is_emulated(self) -> bool:
        return self.backend == "emu"


@cache
def settings() -> Settings:
    return Settings(**json.loads(os.environ["WAVECHECK_EXEC"]))


def tell(**line: Any) -> None:
    """A `SuiteLine` of harness/results/suite/suite_ledger.hpp. One write keeps it whole."""
    text = json.dumps(line, ensure_ascii=False).encode(errors="replace")
    # A process may outlive the command.
    with contextlib.suppress(FileNotFoundError):
        lines = os.open(Path(settings().mailbox, "lines"), os.O_WRONLY | os.O_APPEND)
        os.write(lines, text + b"\n")
        os.close(lines)


def leave(status: int) -> NoReturn:
    """No test runner can catch this."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def give_up(reason: str) -> NoReturn:
    """Going on without the device would skip every test that needs one."""
    tell(trouble=reason)
    leave(_INCOMPLETE)
