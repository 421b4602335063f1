#!/usr/bin/env python3
"""Kills the workers and the supervisor of its own runs at random moments, and fills their disk.

Nothing that finished may be lost, no process may be left, and the resumed run must equal an
undisturbed one. The default suite makes 6 kills. For the whole measure:

    harness/tests/scripts/kill_test.py 50 --tmpfs
"""

import argparse
import collections
import contextlib
import ctypes
import json
import os
import random
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = os.environ.get("WAVECHECK_PROGRAM", ROOT / "wavecheck")
CASES = 40
RUN = (
    "run --target fault:rope-expanded-grad --op rope_cached --device emu:gfx942 --no-fixtures "
    f"--seed 1 --cases {CASES} --model-cases 0 --jobs 2 --shard 1/1"
).split()
INCOMPLETE = 3
PATIENCE_SECONDS = 300
CLONE_NEWNS = 0x20000

# Two rounds in turn make every kind of kill. Resuming needs a supervisor's death before it.
ROUNDS = [
    "start-up:supervisor cases:worker cases:supervisor resuming:worker "
    "shrinking:worker shrinking:supervisor",
    "start-up:worker cases:supervisor resuming:supervisor cases:worker "
    "shrinking:supervisor resuming:supervisor",
]


def await_that(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.002)


def outcome(report):
    return {key: report[key] for key in ("complete", "summary", "results", "findings")}


class Run:
    """One folder, and the supervisor that works on it now."""

    def __init__(self, folder, log):
        self.folder = folder
        self.log = log
        self.process = None
        self.seen = []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure and self.process:
            self.process.kill()
            print(self.log.read_text()[-3000:])

    def start(self, **options):
        """As a requeued job does. Its session tells its processes from anybody else's."""
        words = [PROGRAM, *RUN, "--out", self.folder, "--resume"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                words, stdout=log, stderr=log, start_new_session=True, **options
            )

    def processes(self):
        """The names of the living ones, by number."""
        found = {}
        for file in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                name, _, rest = file.read_text().partition("(")[2].rpartition(")")
                fields = rest.split()
                if fields and int(fields[3]) == self.process.pid and fields[0] != "Z":
                    found[int(file.parent.name)] = name
        return found

    def workers(self):
        return [pid for pid, name in self.processes().items() if name.startswith("wavecheck-work")]

    def has_ended(self):
        return self.process.poll() is not None

    def lines(self):
        """The journal's whole lines, among which must be all that were there before."""
        journal = self.folder / "journal.jsonl"
        lines = journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []
        assert lines[: len(self.seen)] == self.seen, "the journal has lost or changed a line"
        self.seen = lines
        return lines

    def cases(self):
        return sum(line.startswith(b"[") for line in self.lines())

    def await_cases(self, count):
        await_that(lambda: self.cases() >= count or self.has_ended(), f"{count} cases are done")

    def report(self):
        return json.loads((self.folder / "report.json").read_bytes())

    def end(self):
        status = self.process.wait(PATIENCE_SECONDS)
        await_that(lambda: not self.processes(), "no process is left")
        places = [json.loads(line)[0] for line in self.lines() if line.startswith(b"[")]
        assert len(places) == len(set(places)), "a finished case was run again"
        return status

    def check_stopped(self, expected):
        if not self.cases():
            return  # It may not have got as far as its first report.
        # A kill can come after the last report is in place.
        assert not self.report()["complete"] or outcome(self.report()) == expected

    def check_readable(self):
        subprocess.run([PROGRAM, "report", self.folder], capture_output=True)
        assert self.report()["summary"]["cases"] == self.cases(), "a finished case is not reported"

    def finish(self, expected):
        if self.process.returncode not in (None, 1):
            self.start()
        assert self.end() == 1, f"the run ended with {self.process.returncode}"
        assert self.cases() == CASES
        assert outcome(self.report()) == expected, f"{outcome(self.report())}\nis not\n{expected}"


def undisturbed(run):
    """Its outcome, and the seconds for which it started up and shrank."""
    run.start()
    await_that(lambda: run.workers() or run.has_ended(), "a worker starts")
    began = time.monotonic()
    run.await_cases(1)
    starting = time.monotonic() - began
    run.await_cases(CASES)
    began = time.monotonic()
    assert run.end() == 1, "the planted fault was not found"
    assert run.report()["complete"]
    return outcome(run.report()), starting, time.monotonic() - began


def kill(run, phase, victim, dice, starting, shrinking):
    """The phase in which the kill came, or None if it came too late."""
    before = run.cases()
    if phase == "cases":
        run.await_cases(before + dice.randint(1, CASES // 3))
        time.sleep(dice.uniform(0, 0.01))
    elif phase == "shrinking":
        run.await_cases(CASES)
        time.sleep(dice.uniform(0, shrinking / 2))
    else:
        # Squared, since the journal is read and written early on.
        time.sleep(starting * dice.random() ** 2)
    if victim == "worker":
        await_that(lambda: run.workers() or run.has_ended(), "a worker starts")
    pids = run.workers() if victim == "worker" else [run.process.pid]
    done = run.cases()
    if run.has_ended() or not pids:
        return None
    try:
        os.kill(dice.choice(pids), signal.SIGKILL)
    except ProcessLookupError:
        return None
    if victim == "supervisor" and run.end() != -signal.SIGKILL:
        return None
    if phase in ("start-up", "resuming") and done == before:
        return phase
    return "shrinking" if done == CASES else "cases"


def fill(file):
    with contextlib.suppress(OSError), file.open("wb", buffering=0) as stream:
        while True:
            stream.write(bytes(4096))


def check_full_disk(run, expected, make_room=None):
    assert run.end() in (INCOMPLETE, 1), f"the run ended with {run.process.returncode}"
    assert 0 < run.cases() < CASES, "the disk did not fill midway"
    run.check_stopped(expected)
    print(f"  stopped after {run.cases()} cases: {run.log.read_text().splitlines()[-1]}")
    if make_room:
        make_room()
    run.check_readable()
    run.start()
    run.finish(expected)


@contextlib.contextmanager
def small_disk(folder):
    """A tmpfs that only this process and its children see."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        raise SystemExit("--tmpfs needs the right to mount: run it as root, or under `unshare -r`")
    folder.mkdir()
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kills", type=int, nargs="?", default=6)
    parser.add_argument("--tmpfs", action="store_true", help="fill a real file system too")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    options = parser.parse_args()
    print(f"seed {options.seed}")
    dice = random.Random(options.seed)

    with Run(scratch / "whole", scratch / "whole.log") as whole:
        expected, *seconds = undisturbed(whole)

    kills = collections.Counter()
    rounds = 0
    while kills.total() < options.kills:
        assert rounds <= options.kills, "the runs end before they can be killed"
        with Run(scratch / f"run{rounds}", scratch / f"run{rounds}.log") as run:
            run.start()
            for step in ROUNDS[rounds % len(ROUNDS)].split():
                phase, victim = step.split(":")
                if kills.total() == options.kills or not (
                    met := kill(run, phase, victim, dice, *seconds)
                ):
                    break
                kills[victim, met] += 1
                if victim == "supervisor":
                    run.check_stopped(expected)
                    if run.cases() and dice.random() < 0.5:
                        run.check_readable()
                    run.start()
            run.finish(expected)
        rounds += 1
    print(f"{kills.total()} kills in {rounds} runs")
    for (victim, phase), count in sorted(kills.items()):
        print(f"  {victim}, {phase}: {count}")

    print("a limit on the size of files")
    limit = sum(len(line) + 1 for line in whole.seen[: len(whole.seen) // 2])
    with Run(scratch / "limited", scratch / "limited.log") as run:
        run.start()
        # Only now, and only on the supervisor: the limit is for the journal and the last reports.
        run.await_cases(1)
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
        check_full_disk(run, expected)

    if options.tmpfs:
        print("a full tmpfs")
        with small_disk(scratch / "disk") as disk, Run(disk / "out", scratch / "disk.log") as run:
            run.start()
            run.await_cases(1)
            fill(disk / "filler")
            check_full_disk(run, expected, (disk / "filler").unlink)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
