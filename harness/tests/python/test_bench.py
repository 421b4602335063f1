from dataclasses import replace
from pathlib import Path

import pytest
import torch
from conftest import PROGRAM

from wavecheck.bench.emulator import workloads
from wavecheck.bench.emulator.device import Device
from wavecheck.bench.module import Module
from wavecheck.bench.row import Row, WrongResult
from wavecheck.bench.timing import check, unwritten

BUILD = Path(PROGRAM).resolve().parents[1]


def test_what_cannot_be_timed_is_named_and_never_passes(shop):
    ran = shop("bench", "--device", "cpu", "--only", "roll")
    assert ran.status == 3, ran.err
    assert "not run: the kernels need a GPU" in ran.out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--only", "rol"], "did you mean 'roll'"),
        (["--device", "emu:gfx942"], "a device that PyTorch runs on"),
        (["--target", "torch"], "takes a kernel module"),
    ],
)
def test_a_wrong_call_names_its_cause(shop, words, cause):
    ran = shop("bench", *words)
    assert (ran.status, cause in ran.err) == (2, True), ran.err


def test_a_missed_aim_is_marked():
    assert Row("", "", "", 1.2, most=1.15).cells()[-1] == "MISSED at most 1.15"
    assert Row("", "", "", 0.6, least=0.7).cells()[-1] == "MISSED at least 0.7"
    assert Row("", "", "", 0.7, least=0.7).cells()[-1] == "at least 0.7"


def test_a_wrong_or_unwritten_element_stops_the_timing():
    expected = torch.linspace(1, 2, 1000).bfloat16()
    check("y", expected.clone(), expected)
    for wrong in (-expected[0], unwritten(expected)[0]):
        actual = expected.clone()
        actual[0] = wrong
        with pytest.raises(WrongResult, match="y is wrong"):
            check("y", actual, expected)


def test_a_module_gets_its_tensors_and_its_refusal_comes_back(monkeypatch):
    monkeypatch.setenv("MISBEHAVE", "throw")
    library = BUILD / "lib/libmisbehaving_module.so"
    module = Module(BUILD / "modules/bench.so", library, torch.device("cpu"))
    small, long = torch.zeros(2, 4), torch.zeros(2, 5)
    module.bind("roll", x=small, y=small)()
    for given, cause in (
        ({"x": long, "y": long}, "<b>bad"),
        ({"x": small}, "the argument y"),
        ({"x": small, "y": small.half()}, "another kind of tensor for y"),
    ):
        with pytest.raises(WrongResult, match=cause):
            module.bind("roll", **given)()
    with pytest.raises(WrongResult, match="no such operator and pass"):
        module.bind("roll", True, x=small)()


def test_the_emulators_workloads_are_right_and_a_wrong_result_stops_them():
    device = Device(BUILD / "modules/bench_emulator.so")
    for work in workloads.in_hip(device) + workloads.extremes(device):
        device.run(work, threads=2)
    with pytest.raises(WrongResult, match="padded product is wrong"):
        device.run(replace(work, results=[-work.results[0]]))
