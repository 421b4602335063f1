"""Runs the whole suite of ordinary operators, and exits 1 on a false alarm or a miss.

    sweep.py right [--cases N] [--seed N] [--device D] [--op GLOB]
    sweep.py spoilt [--seeds N] [--device D] [--op GLOB]

A spoilt operator is first given only a part of the default run, since a finding there is one of the
whole run too. Only those that pass get more.
"""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from target import RIGHT, SPOILT

HERE = Path(__file__).parent
PROGRAM = os.environ.get("WAVECHECK_PROGRAM", str(HERE.parents[3] / "build/current/bin/wavecheck"))
STAGES = (
    ("--property", "reference", "--cases", 8, "--model-cases", 0),
    ("--property", "reference", "--cases", 0, "--model-cases", 6),
    ("--property", "reference", "--cases", 40, "--model-cases", 20),
    ("--cases", 200, "--model-cases", 25),
)


def run(ops, device, seed, *words):
    with tempfile.TemporaryDirectory() as out:
        command = [PROGRAM, "run", "--target", HERE / "target.py", "--device", device, "--out", out]
        command += [
            "--seed",
            seed,
            "--no-fixtures",
            *words,
            *(w for op in ops for w in ("--op", op)),
        ]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if not Path(out, "report.json").exists():
            sys.exit(done.stdout + done.stderr)
        return done, json.loads(Path(out, "report.json").read_text())


def right(ops, options):
    words = "--cases", options.cases, "--model-cases", 25, "--shrink-budget", options.shrink_budget
    done, _ = run(ops, options.device, options.seed, *words)
    print(done.stdout)
    return done.returncode == 0


def spoilt(ops, options):
    missed = []
    for seed in range(1, options.seeds + 1):
        left = ops
        for stage in STAGES:
            if left:
                _, report = run(left, options.device, seed, "--shrink-budget", 0, *stage)
                left = sorted({*left} - {finding["op"] for finding in report["findings"]})
        print(f"seed {seed}: {len(ops) - len(left)} of {len(ops)} found", *left, flush=True)
        missed += left
    return not missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("versions", choices=["right", "spoilt"])
    parser.add_argument("--op", default="*")
    parser.add_argument("--device", default="cpu")
    for option, default in {"cases": 2000, "seed": 1, "seeds": 5, "shrink-budget": 100}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options = parser.parse_args()
    check, ops = (right, RIGHT) if options.versions == "right" else (spoilt, SPOILT)
    sys.exit(0 if check(fnmatch.filter(ops, options.op), options) else 1)
