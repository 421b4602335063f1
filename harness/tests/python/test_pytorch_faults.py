"""The saved faults of PyTorch's that show on the CPU, all in one run."""

import json
import os
from pathlib import Path

import pytest
from conftest import ROOT

FOLDER = ROOT / "fixtures/pytorch"
PIN = (ROOT / ".ci/pytorch-version.txt").read_text().strip()
CASES = {path.name: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
ON_CPU = {name: case for name, case in CASES.items() if "cpu" in case.get("devices", ["cpu"])}
# Other outcomes, in code that only some processors run. See docs/reference/pytorch-faults.md.
BY_PROCESSOR = {"sdpa-flash-far-rows.json": ("passed", "crash")}
if "avx512f" in Path("/proc/cpuinfo").read_text():
    BY_PROCESSOR["mm-int64-offsets.json"] = ("passed",)


@pytest.fixture(scope="module")
def ran(shared_shop):
    ops = sorted({f"--op={case['op']}" for case in ON_CPU.values()})
    ran = shared_shop.run("torch", "--saved", FOLDER, "--shrink-budget", 0, *ops, cases=0)
    assert ran.status in (0, 1), ran.out + ran.err
    return ran


def test_every_saved_fault_is_listed():
    page = (ROOT / "docs/reference/pytorch-faults.md").read_text()
    assert ON_CPU
    for name, case in CASES.items():
        assert case["note"], name
        assert name in page


def test_every_saved_fault_can_be_checked(ran):
    ops = [case["op"] for case in ON_CPU.values()]
    for op in ops:
        assert ran.result(op)["cases"] == ops.count(op)


def test_every_saved_fault_reproduces_under_the_pin(shared_shop, ran):
    version = ran.report["libtorch"].partition("+")[0]
    if version != PIN and "WAVECHECK_REQUIRE_PIN" not in os.environ:
        pytest.skip(f"they are faults of PyTorch {PIN}, and this is {version}")
    assert version == PIN

    journal = (shared_shop.folder / "out1/journal.jsonl").read_text()
    first, *lines = map(json.loads, journal.splitlines())
    outcomes = {}
    for _, _, index, _, letters, _, _, *rest in (line for line in lines if isinstance(line, list)):
        name = Path(first["plan"]["saved"][index]["file"]).name
        if letters[0] == "f":
            outcomes[name] = (rest[0]["property"], rest[0]["kind"])
        else:
            outcomes[name] = ("", "passed" if letters[0] == "p" else "unchecked")
    recorded = {name: (c["found"]["property"], c["found"]["kind"]) for name, c in ON_CPU.items()}
    for name, others in BY_PROCESSOR.items():
        if outcomes[name][1] in others:
            recorded[name] = outcomes[name]
    assert outcomes == recorded
