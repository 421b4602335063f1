"""A kernel module declares what a Python function does."""

from pathlib import Path

import pytest
from conftest import PROGRAM

LIBRARIES = Path(PROGRAM).resolve().parents[1] / "lib"


@pytest.fixture
def check(shop, monkeypatch):
    def run(*words, device="cpu", **variables):
        with monkeypatch.context() as patch:
            for name, text in variables.items():
                patch.setenv(name, text)
            small = "--max-rank", 1, "--max-extent", 200, "--shrink-budget", 0
            module = LIBRARIES / "libdeclaring_module.so"
            return shop.run(module, *small, *words, device=device, cases=150)

    return run


@pytest.mark.parametrize(
    ("weakness", "declaration"),
    [
        ("strides", {"LAYOUTS": "contiguous"}),
        ("strides", {"LAYOUTS": "aligned, x=unit-last-stride"}),
        ("subnormals", {"DECLARES": "flushes_subnormals"}),
    ],
)
def test_a_declared_weakness_is_not_a_finding(check, weakness, declaration):
    assert check(WEAKNESS=weakness).status == 1
    declared = check(WEAKNESS=weakness, **declaration)
    assert declared.status == 0, declared.out + declared.err


def test_a_replay_says_which_layouts_the_target_changed(check, shop, monkeypatch):
    token = check(WEAKNESS="strides").findings[0]["token"]
    monkeypatch.setenv("LAYOUTS", "contiguous")
    again = "replay", token, "--target", LIBRARIES / "libdeclaring_module.so"
    assert "x has another layout, as this target demands" in shop(*again).out
    monkeypatch.delenv("LAYOUTS")
    assert "another layout" not in shop(*again).out


def test_a_module_with_no_backward_function_is_told_so(check):
    assert "gradients (no case had a backward pass)" in check().out


def test_a_module_that_is_promised_the_null_stream_gets_it(check):
    if not (LIBRARIES.parent / "modules/emu").is_dir():
        pytest.skip("this build has no emulator")
    launch = "--property", "launch"
    assert check(*launch, device="emu:gfx942", WEAKNESS="stream").status == 1
    declared = check(*launch, device="emu:gfx942", WEAKNESS="stream", DECLARES="default_stream")
    assert declared.findings == []


def test_a_stale_cache_is_found_where_updates_are_to_be_seen(check):
    assert check(WEAKNESS="cache").status == 0
    assert check(DECLARES="sees_updates").status == 0
    assert check(WEAKNESS="cache", DECLARES="sees_updates").findings[0]["kind"] == "mismatch"


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ({"LAYOUTS": "contigous"}, "did you mean 'contiguous'"),
        ({"LAYOUTS": "grda=contiguous"}, "did you mean 'grad'"),
        ({"DECLARES": "propagates_nan"}, "roll has its own"),
    ],
)
def test_a_wrong_declaration_is_refused(check, declaration, cause):
    ran = check(**declaration)
    assert (ran.status, cause in ran.err) == (2, True), ran.err


def test_a_module_that_the_first_release_built_still_loads(shop):
    ran = shop.run(LIBRARIES / "libfirst_module.so", "--shrink-budget", 0, cases=10)
    assert [result["op"] for result in ran.report["results"]] == ["roll", "rope"]
    assert {finding["kind"] for finding in ran.findings} == {"launch-error"}
