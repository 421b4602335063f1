"""The harness itself: cases a second, jobs, and a replay. Each is timed as a whole command."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from wavecheck.bench import declared
from wavecheck.bench.row import Row, WrongResult

_MOST_JOBS = 16
# By the number of jobs.
_SCALING_AIMS = {2: 1.8, 16: 10}
# What the peer draws.
_LIKE_SIZES = ("--max-rank", 4, "--max-extent", 9)
_SMALL_CASE = """{"format": 1, "op": "roll", "dims": {"n": [3, 5]},
  "attributes": {"dims": [1], "shifts": [2]}}"""


@dataclass(frozen=True)
class Harness:
    program: Path
    device: str
    cases: int

    def _seconds(self, *words: object) -> float:
        start = time.perf_counter()
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            last = (done.stderr + done.stdout).strip().splitlines()[-2:]
            raise WrongResult(f"wavecheck {words[0]} did not pass: {' '.join(last)}")
        return time.perf_counter() - start

    def _rate(self, device: str, jobs: int, *more: object) -> float:
        """Cases a second, start-up included. Each job gets `cases`."""
        what = ["--target", "torch", "--op", "roll", "--property", "reference", "--no-fixtures"]
        how = ["--device", device, "--jobs", jobs, "--cases", self.cases * jobs, "--shard", "1/1"]
        how += ["--model-cases", 0, "--searches", 0]  # The peers have none.
        with TemporaryDirectory() as out:
            return self.cases * jobs / self._seconds("run", *what, *how, *more, "--out", out)

    @cached_property
    def _cpu_rate(self) -> float:
        return self._rate("cpu", 1)

    def _declared_row(self) -> Row:
        """Always the same cases, with every property, since their costs differ a hundredfold."""
        what = ["--target", declared.__file__, "--device", "cpu", "--seed", 1, "--no-fixtures"]
        how = ["--jobs", 1, "--cases", 60, "--model-cases", 6, "--shard", "1/1"]
        with TemporaryDirectory() as out:
            seconds = self._seconds("run", *what, *how, "--out", out)
            ours = json.loads(Path(out, "report.json").read_text())["summary"]["cases"] / seconds
        bare = declared.bare_calls_a_second()
        name = "cases a second of declared operators on cpu, and the bare calls that one costs"
        return Row(name, f"{ours:.1f}", f"bare calls {bare:.0f}", bare / ours)

    def case_rows(self) -> Iterator[Row | str]:
        yield self._declared_row()
        if find_spec("hypothesis") is None:
            yield "cases a second need their peer: install hypothesis for this Python"
            return
        from wavecheck.bench.hypothesis_peer import cases_a_second

        for device in dict.fromkeys(("cpu", self.device)):
            ours = self._cpu_rate if device == "cpu" else self._rate(device, 1)
            theirs = cases_a_second(device.replace("amd", "cuda"), self.cases)
            what, peer = f"cases a second on {device}, one worker", f"Hypothesis {theirs:.0f}"
            yield Row(what, f"{ours:.0f}", peer, ours / theirs, least=10)
            ours = self._rate(device, 1, *_LIKE_SIZES)
            yield Row(f"{what}, like sizes", f"{ours:.0f}", peer, ours / theirs, least=20)

    def job_rows(self) -> Iterator[Row]:
        jobs = min(len(os.sched_getaffinity(0)), _MOST_JOBS)
        one, all_jobs = self._cpu_rate, self._rate("cpu", jobs)
        what, aim = f"cases a second on cpu, {jobs} jobs", _SCALING_AIMS.get(jobs)
        yield Row(what, f"{all_jobs:.0f}", f"one job {one:.0f}", all_jobs / one, least=aim)

    def replay_rows(self) -> Iterator[Row]:
        with TemporaryDirectory() as folder:
            case = Path(folder) / "case.json"
            case.write_text(_SMALL_CASE)
            # A finding's replay ends with the property that fails, and one that passes tries all.
            for what in ("hip", "torch", "torch --property gradient"):
                words = ("replay", case, "--target", *what.split())
                self._seconds(*words)
                taken = self._seconds(*words)
                yield Row(
                    f"seconds for a warm replay of {what}", f"{taken:.2f} s", "", taken, most=2
                )
