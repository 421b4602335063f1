import json
import os
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PROGRAM = os.environ.get("WAVECHECK_PROGRAM", str(ROOT / "build/current/bin/wavecheck"))
# They would shard every run, were the tests themselves started in a job array.
for _name in (
    "SLURM_ARRAY_TASK_ID",
    "JOB_COMPLETION_INDEX",
    "GTEST_SHARD_INDEX",
    "GTEST_TOTAL_SHARDS",
):
    os.environ.pop(_name, None)
# A worker's time passes only as its target says: see harness/runner/clock.hpp.
_clock = tempfile.TemporaryDirectory()
os.environ["WAVECHECK_TEST_CLOCK"] = _clock.name
CLOCK = """
    import os, pathlib, time

    def spend(seconds, _sleep=time.sleep):
        "Returns once the supervisor has seen them go by."
        file = pathlib.Path(os.environ["WAVECHECK_TEST_CLOCK"], str(os.getpid()))
        file.with_suffix(".new").write_text(str(seconds))
        file.with_suffix(".new").rename(file)
        while file.exists():
            _sleep(0.01)
"""


@dataclass
class Ran:
    status: int
    out: str
    err: str
    report: dict | None

    @property
    def findings(self):
        return self.report["findings"]

    def result(self, op):
        return next(result for result in self.report["results"] if result["op"] == op)

    def findings_of(self, op):
        return [finding for finding in self.findings if finding["op"] == op]


class Workshop:
    """A folder to write targets in, and to run the program from."""

    def __init__(self, folder):
        self.folder = folder
        self.runs = 0

    def write(self, name, text):
        if "from clock import" in text:
            self.write("clock.py", CLOCK)
        path = self.folder / name
        path.write_text(textwrap.dedent(text))
        return str(path)

    def __call__(self, *words):
        done = subprocess.run(
            [PROGRAM, *map(str, words)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=900,
        )
        return Ran(done.returncode, done.stdout, done.stderr, None)

    def run(self, target, *words, device="cpu", cases=20, models=0):
        """One job, a fixed seed and no saved cases. With `models=None`, the tier's model cases."""
        self.runs += 1
        out = self.folder / f"out{self.runs}"
        fixed = ["--seed", 1, "--jobs", 1, "--no-fixtures", "--out", out]
        fixed += [] if models is None else ["--model-cases", models]
        ran = self("run", "--target", target, "--device", device, "--cases", cases, *fixed, *words)
        if (out / "report.json").exists():
            ran.report = json.loads((out / "report.json").read_text())
        return ran


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(scope="module")
def shared_shop(tmp_path_factory):
    """For one run that several tests read: starting Python takes seconds."""
    return Workshop(tmp_path_factory.mktemp("shop"))
