"""The tests of `.ci/run triton`: Liger, the planted faults, Inductor and the newest Triton."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from wavecheck.triton_faults import installed

HERE = Path(__file__).parent
NEWEST = "triton==3.9.0"
QUICKLY = ("--shrink-budget", 0, "--searches", 0, "--oversized-cases", 0)


@pytest.mark.parametrize("device", ["emu:gfx942", "emu:gfx1100"])
def test_liger_has_its_known_fault_and_no_other(shop, device):
    """Strided logits get a wrong gradient: see docs/reference/third-party-faults.md."""
    ran = shop.run(HERE / "liger_target.py", *QUICKLY, device=device, cases=10)
    found = {(finding["op"], finding["property"]) for finding in ran.findings}
    assert found == {("liger_cross_entropy_strided", "gradient")}
    for op in ("rms_norm", "cross_entropy", "rope"):
        assert ran.result(f"liger_{op}")["passed"] >= 5


def test_every_planted_fault_is_caught_and_every_control_is_clean(shop):
    ran = shop("faults", "--fault", "triton-*", "--seed", 1, "--shrink-budget", 0, "--out", "out")
    assert ran.status == 0, ran.out + ran.err
    assert json.loads((shop.folder / "out/faults.json").read_text())["summary"]["caught"] >= 10


def test_a_compiled_function_is_held_to_its_eager_self(shop):
    target = HERE.parent / "triton_targets/compiled.py"
    ran = shop.run(target, *QUICKLY, device="emu:gfx942", cases=4)
    found = {(finding["op"], finding["kind"]) for finding in ran.findings}
    assert found == {("differs_when_compiled", "mismatch")}
    for op in ("gated_softmax", "asks_for_graphs", "right_only_when_compiled"):
        assert ran.result(op)["passed"] >= 2


def test_the_newest_triton_passes_the_default_tests():
    paths = os.pathsep.join([str(installed(NEWEST)), os.environ["PYTHONPATH"]])
    command = ["-m", "pytest", "-q", "-p", "no:cacheprovider", HERE.parent / "test_triton.py"]
    done = subprocess.run(
        [sys.executable, *command],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
