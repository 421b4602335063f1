"""An emulated device is PyTorch's `cuda`. It changes a process for good, so it gets its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT

HERE = Path(__file__).parent
BUILD = Path(PROGRAM).resolve().parents[1]


def python(*words):
    paths = os.pathsep.join([str(ROOT / "harness/python"), os.environ.get("PYTHONPATH", "")])
    return subprocess.run(
        [sys.executable, *map(str, words)],
        env=os.environ | {"PYTHONPATH": paths, "WAVECHECK_PROGRAM": PROGRAM},
        capture_output=True,
        text=True,
    )


def test_torch_takes_it_for_a_rocm_gpu():
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "on_emulated_device.py")
    assert done.returncode == 0, done.stdout + done.stderr


def test_opinfo_gives_the_cpus_results():
    done = python(HERE / "opinfo_on_emulator.py", BUILD)
    assert done.returncode == 0, done.stderr
    *misses, total = done.stdout.splitlines()
    assert [line for line in misses if line.startswith("differs")] == []
    assert len(misses) <= 0.02 * int(total.split()[0]), misses


TARGET = """
    import torch, wavecheck

    def doubles(function):
        declare = wavecheck.operator("x[n]: const -> y[n]", reference=lambda x: 2 * x,
                                     dims={"n": wavecheck.Dim(least=2)})
        return declare(function)

    SIDE = torch.cuda.Stream()
    SIDES = [SIDE, torch.cuda.Stream(1)]

    @doubles
    def joined(x):
        own, side = torch.cuda.current_stream(x.device), SIDES[x.device.index]
        side.wait_stream(own)
        with torch.cuda.stream(side):
            y = x + x
        own.wait_stream(side)
        return y

    @doubles
    def early(x):
        with torch.cuda.stream(SIDE):
            y = x + x
        torch.cuda.current_stream().wait_stream(SIDE)
        return y

    @doubles
    def unjoined(x):
        SIDE.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(SIDE):
            y = x + x
        return y + 0

    @doubles
    def left_on_the_cpu(x):
        return x.cpu() * 2

    @doubles
    def mixed(x):
        return x * torch.full(x.shape, 2, dtype=x.dtype)

    @doubles
    def sparse(x):
        return (2 * x).to_sparse()
"""


@pytest.fixture(scope="module")
def ran(shared_shop):
    target = shared_shop.write("t.py", TARGET)
    return shared_shop.run(target, "--shrink-budget", 0, device="emu:gfx942", cases=6)


@pytest.mark.parametrize(
    ("op", "kinds"),
    [
        ("joined", set()),
        ("early", {"wrong-stream"}),
        ("unjoined", {"wrong-stream"}),
        ("left_on_the_cpu", {"device"}),
        ("mixed", {"exception"}),
    ],
)
def test_aten_calls_are_held_to_devices_and_streams(ran, op, kinds):
    assert {finding["kind"] for finding in ran.findings_of(op)} == kinds
    assert kinds or ran.result(op)["passed"] > 0


def test_what_the_device_lacks_is_no_finding(ran):
    assert ran.findings_of("sparse") == []
    assert ran.result("sparse")["skipped"] == 6
