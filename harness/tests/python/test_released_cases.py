"""The findings of a release replay: from the token, from the case file and from the seed."""

import json
import shlex

import pytest
from released import RELEASED, lost, report_in, stored_report, unpack

RUNS = ["kernel-findings", "oversized", "cliff", "python-findings", "torch-findings"]


@pytest.fixture
def shop(shop):
    return unpack(shop)


def replay(shop, what, *options):
    ran = shop("replay", what, "--out", "replayed", *options)
    assert ran.status in (0, 1), ran.out + ran.err
    ran.report = report_in(shop.folder / "replayed")
    return ran


def tensors_in(path):
    """The header of a safetensors file, and the bytes of each input."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    for name, tensor in header.items():
        if name != "__metadata__":
            first, last = tensor.pop("data_offsets")
            tensor["bytes"] = data[start + first : start + last] if "input." in name else None
    metadata = header.pop("__metadata__")
    return header | {key: value for key, value in metadata.items() if key.startswith("strides.")}


@pytest.mark.parametrize("form", [".token", ".json"])
@pytest.mark.parametrize("run", RUNS)
def test_finding_reproduces_on_the_same_case_and_data(shop, run, form):
    stored, file = stored_report(run)["findings"][0], RELEASED / f"cases/{run}{form}"
    options = shlex.split(stored["replay"])[3:]
    ran = replay(shop, file.read_text() if form == ".token" else file, *options)
    is_same_pytorch = ran.report["libtorch"].startswith(stored_report(run)["libtorch"])
    if stored["target"] == "torch" and ran.status == 0 and not is_same_pytorch:
        pytest.skip("this PyTorch has mended the fault")
    assert "reproduced" in ran.out
    (now,) = ran.findings
    keys = ("op", "target", "device", "property", "kind", "case")
    assert lost({key: stored[key] for key in keys}, now) == []
    if name := stored["evidence"]["file"]:
        was = tensors_in(shop.folder / "runs" / run / name)
        assert lost(was, tensors_in(shop.folder / "replayed" / now["evidence"]["file"])) == []


@pytest.mark.parametrize("run", ["kernel-findings", "oversized", "capped"])
def test_seed_fails_in_the_same_way(shop, run):
    stored = stored_report(run)["findings"][0]
    options = [*shlex.split(stored["replay"])[3:], "--device", stored["device"]]
    if "--target" not in options:
        options += ["--target", stored["target"]]
    if run == "oversized":
        options += ["--runtime", "rocm7.1"]
    (now,) = replay(shop, stored["seed"], *options).findings
    assert lost({key: stored[key] for key in ("seed", "property", "kind")}, now) == []


def test_case_file_of_the_manual_passes(shop):
    assert replay(shop, "saved/manual.json", "--device", "emu:gfx942").status == 0
