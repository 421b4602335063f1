"""What harness/cli/bench_command.cpp starts, once it has checked the names and built the parts."""

import signal
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import torch

from wavecheck.bench import attention, emulator, indexing, roll, rope
from wavecheck.bench.harness import Harness
from wavecheck.bench.module import Module
from wavecheck.bench.row import HEADING, Row, WrongResult

Group = Callable[[], Iterable[Row | str]]
"""A string says why a row is missing."""

_WRONG, _NOTHING_RAN = 1, 3


def _print_cells(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _print_table(groups: list[Group]) -> int:
    _print_cells(HEADING)
    _print_cells(["---"] * len(HEADING))
    notes, wrong, timed = [], [], 0
    for group in groups:
        try:
            for row in group():
                if isinstance(row, str):
                    notes.append(f"not run: {row}")
                    continue
                _print_cells(row.cells())
                timed += 1
        except WrongResult as failure:
            wrong.append(f"FAIL {failure}")
    for line in dict.fromkeys(notes + wrong):
        print(f"\n{line}")
    return _WRONG if wrong else 0 if timed else _NOTHING_RAN


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    program, caller, library, device, cases, *wanted = sys.argv[1:]
    gpu = torch.device(device.replace("amd", "cuda"))
    has_gpu = gpu.type == "cuda" and torch.cuda.is_available()
    if has_gpu:
        torch.cuda.set_device(gpu)
    module = cache(lambda: Module(Path(caller), Path(library), gpu))

    def on_gpu(rows: Callable[[Module], Iterable[Row | str]]) -> Group:
        return lambda: (
            rows(module()) if has_gpu else ["the kernels need a GPU that PyTorch can use"]
        )

    harness = Harness(Path(program), device if has_gpu else "cpu", int(cases))
    groups: dict[str, Group] = {
        "cases": harness.case_rows,
        "jobs": harness.job_rows,
        "replay": harness.replay_rows,
        "emulator": lambda: emulator.measure(Path(caller).with_name("bench_emulator.so")),
        "roll": on_gpu(roll.rows),
        "rope": on_gpu(rope.rows),
        "indexing": on_gpu(indexing.rows),
        "attention": on_gpu(attention.rows),
    }
    product = torch.cuda.get_device_name() if has_gpu else "the host's processor"
    print(f"{device}: {product}; PyTorch {torch.__version__}\n")
    sys.exit(_print_table([groups[name] for name in wanted or groups]))
