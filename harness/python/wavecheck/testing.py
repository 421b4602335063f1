"""Turns a target into pytest tests, one for each operator and device. See docs/reference/pytest.md.

import wavecheck.testing

test_kernels = wavecheck.testing.tests_for("my_kernels.py", cases=50)
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

from wavecheck import launcher

_INCOMPLETE = 3
# That status also means a failed build or a missing package, which must not skip.
_ABSENT_DEVICE = re.compile(
    r"^wavecheck: ((?:emu|cuda|amd):\w+ is not available: .*|PyTorch \S+ is built for .*)",
    re.MULTILINE,
)
_SLOW_START = re.compile(r"wavecheck: (installing|configuring|building)|\d+ s: waiting for")
# Each test is a whole run, even in a job array that splits the tests among its tasks.
_SHARD_VARIABLES = (
    "SLURM_ARRAY_TASK_ID",
    "JOB_COMPLETION_INDEX",
    "GTEST_SHARD_INDEX",
    "GTEST_TOTAL_SHARDS",
    "GTEST_SHARD_STATUS_FILE",
)


def _show(line: str) -> None:
    """pytest captures both streams while it collects, so this goes to the terminal, if any."""
    with contextlib.suppress(OSError), open("/dev/tty", "w") as terminal:
        terminal.write(line)


def _run(words: Sequence[str], folder: Path) -> tuple[subprocess.CompletedProcess[str], Any]:
    """The process and its report, which is empty if it wrote none."""
    program, environment = launcher.built_or_script()
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as out,
        subprocess.Popen(
            [program, "run", *words, "--out", folder],
            env={name: text for name, text in environment.items() if name not in _SHARD_VARIABLES},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        errors = ""
        try:
            for line in process.stderr or ():
                errors += line
                if _SLOW_START.match(line):
                    _show(line)
            status = process.wait()
        finally:
            process.kill()  # If a time limit of pytest's has ended the test.
        out.seek(0)
        done = subprocess.CompletedProcess(process.args, status, out.read(), errors)
    file = folder / "report.json"
    return done, json.loads(file.read_bytes()) if file.exists() else {}


def _listed(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _located(target: str | os.PathLike[str], beside: Path) -> str:
    if isinstance(target, str) and not re.search(r"[/.]", target):
        return target
    near = beside / target
    return str((Path(target) if Path(target).exists() and not near.exists() else near).absolute())


def _parameters(words: Sequence[str], devices: Sequence[str]) -> list[Any]:
    """Asks a run of no cases for its operators, on each device or on the default ones."""
    present: list[tuple[str, str]] = []
    absent: dict[str, str] = {}
    for device in devices or [""]:
        named = ["--device", device] if device else []
        with tempfile.TemporaryDirectory() as folder:
            ran, report = _run([*words, *named, "--cases", "0", "--no-fixtures"], Path(folder))
        if report.get("results"):
            present += [(result["op"], result["device"]) for result in report["results"]]
        elif ran.returncode == _INCOMPLETE and (reason := _ABSENT_DEVICE.search(ran.stderr)):
            absent[device or "default"] = reason[1]
        else:
            pytest.fail(
                ran.stderr.strip() or f"wavecheck ended with {ran.returncode}", pytrace=False
            )
    ops = dict.fromkeys(op for op, _ in present) or ["all"]
    return [pytest.param(op, on, id=f"{op}-{on}") for op, on in dict.fromkeys(present)] + [
        pytest.param(op, on, id=f"{op}-{on}", marks=pytest.mark.skip(reason=reason))
        for op in ops
        for on, reason in absent.items()
    ]


def tests_for(
    target: str | os.PathLike[str],
    *,
    ops: str | Sequence[str] = (),
    devices: str | Sequence[str] = (),
    cases: int | None = None,
    seed: int | None = 0,
    options: Sequence[str] = (),
) -> Callable[..., None]:
    """A parametrised test function. Assign it to a name that starts with `test`.

    target: as for --target. A relative path starts at the calling file's folder, or else here.
    ops: globs. The default is every operator that the target has.
    devices: the default is those of `wavecheck run`.
    cases: generated cases for each test. The default is the tier's.
    seed: None draws a fresh one for each test.
    options: more words for `wavecheck run`, as in ["--property", "layout"].
    """
    caller = Path(sys._getframe(1).f_globals.get("__file__", ""))
    words = ["--target", _located(target, caller.parent), *map(str, _listed(options))]
    words += [] if seed is None else ["--seed", str(seed)]
    globs = [word for glob in _listed(ops) for word in ("--op", glob)]
    count = [] if cases is None else ["--cases", str(cases)]

    def test(op: str, device: str, tmp_path: Path) -> None:
        ran, report = _run([*words, *count, "--op", op, "--device", device], tmp_path)
        # A run that checked next to nothing has a status of its own.
        if ran.returncode != 0:
            found = report.get("findings")
            pytest.fail((ran.stdout if found else ran.stdout + ran.stderr).strip(), pytrace=False)

    parameters = _parameters([*words, *globs], _listed(devices))
    tests: Callable[..., None] = pytest.mark.parametrize(("op", "device"), parameters)(test)
    return tests


# Its name would make it a test in any module that imports it.
tests_for.__test__ = False  # type: ignore[attr-defined]
