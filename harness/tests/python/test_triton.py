"""Triton kernels on an emulated device. `releases/triton_on_request.py` has the slower tests."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from wavecheck.emulated.triton import ir_text

CHECKERS = Path(__file__).parent / "triton_targets/checkers.py"
ONLY_GENERATED = ("--searches", 0, "--oversized-cases", 0)


@pytest.fixture(scope="module")
def checked(shared_shop):
    folders = {
        name: str(shared_shop.folder / name) for name in ("TRITON_CACHE_DIR", "XDG_CACHE_HOME")
    }
    with mock.patch.dict(os.environ, folders):
        options = ("--shrink-budget", 0, "--coverage", *ONLY_GENERATED)
        return shared_shop.run(CHECKERS, *options, device="emu:gfx950", cases=4)


def line_of(mark):
    lines = CHECKERS.read_text().splitlines()
    (number,) = [at for at, line in enumerate(lines, 1) if line.endswith(f"# line: {mark}")]
    return f"{CHECKERS}:{number}"


@pytest.mark.parametrize(
    "op",
    [
        *("in_place", "table", "nans", "lanes", "merged", "ping_pong"),
        *("products", "int8_16", "int8_32", "fp8_16", "fp8_32", "library"),
    ],
)
def test_right_kernels_pass(checked, op):
    assert checked.findings_of(f"right_{op}") == []
    assert checked.result(f"right_{op}")["passed"] >= 2
    assert checked.report["warnings"] == []


@pytest.mark.parametrize(
    "op", ["scalar", "waves", "lanes", "table_unwritten", "table_early", "numbers", "merged"]
)
def test_their_neighbours_race(checked, op):
    assert {finding["kind"] for finding in checked.findings_of(f"race_{op}")} == {"race"}


@pytest.mark.parametrize(
    ("op", "kind", "mark", "words"),
    [
        ("race_scalar", "race", "scalar", "this read of 4 bytes"),
        ("race_merged", "race", "merged", "wave 1"),
        ("before", "out-of-bounds", "before", "offset -4"),
        ("asserts_", "trap", "assert", 'assert(a "place" is past 199) failed'),
    ],
)
def test_a_finding_names_the_python_line(checked, op, kind, mark, words):
    (finding,) = checked.findings_of(op)
    assert finding["kind"] == kind
    assert line_of(mark) in finding["message"]
    assert words in finding["message"]


def test_unreadable_ir_is_neither_a_finding_nor_a_pass(checked):
    assert checked.findings_of("unreadable") == []
    assert checked.result("unreadable")["passed"] == 0
    assert "its LLVM cannot read" in checked.out


def test_the_users_cache_is_left_alone(checked, shared_shop):
    assert not (shared_shop.folder / "TRITON_CACHE_DIR").exists()
    assert list(shared_shop.folder.glob("XDG_CACHE_HOME/wavecheck/triton/*/in_place.hsaco"))


def test_coverage_has_the_users_file_alone(checked, shared_shop):
    (tracefile,) = shared_shop.folder.glob("out1/*.info")
    files = [line for line in tracefile.read_text().splitlines() if line.startswith("SF:")]
    assert files == [f"SF:{CHECKERS}"]


def test_a_fault_of_one_config_is_found_and_its_token_keeps_that_config(shop):
    options = ("--device", "emu:gfx1100", "--seed", 1, "--jobs", 1, "--shrink-budget", 40)
    ran = shop("faults", "--fault", "triton-one-config", *options, "--out", "out")
    assert ran.status == 0, ran.out + ran.err
    (fault,) = json.loads((shop.folder / "out/faults.json").read_text())["faults"]
    assert "the config of matmul_kernel is TILE=32, DEPTH=32" in fault["message"]
    token = next(word for word in fault["replay"].split() if word.startswith("wc1."))
    again = shop("replay", token).out
    assert all(line in again for line in fault["message"].splitlines())


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("fmul float %1, 1.000000e-01", "fmul float %1, 0x3FB99999A0000000"),
        ("fmul double %1, 1.000000e-01", "fmul double %1, 0x3FB999999999999A"),
        ("fmul float %1, f0x3E9A0000", "fmul float %1, 0x3FD3400000000000"),
        (
            "<2 x half> <half f0x3C00, half -inf>",
            "<2 x half> <half 0xH3C00, half 0xFFF0000000000000>",
        ),
        ("fadd bfloat %1, 3.007810e-01", "fadd bfloat %1, 0xR3E9A"),
        ("select i1 %1, float +qnan, float %2", "select i1 %1, float 0x7FF8000000000000, float %2"),
        ('c"float 0.1 samesign"', 'c"float 0.1 samesign"'),
    ],
)
def test_numbers_keep_their_values_in_the_older_syntax(new, old):
    assert ir_text.for_emulator(new, "gfx942").splitlines()[0] == old


def test_a_release_that_is_too_old_may_be_imported_and_makes_no_finding(shop):
    shop.write("triton.py", "__version__ = '3.2.0'\nclass KernelInterface: ...")
    target = """
        import triton, wavecheck

        @wavecheck.operator("x[n]: const -> y[n]", reference=lambda x: x * 2)
        def launches(x):
            triton.KernelInterface()[(1,)](x)
    """
    ran = shop.run(shop.write("old.py", target), device="emu:gfx942", cases=2)
    assert (ran.status, ran.findings) == (3, [])
    assert "cannot run Triton 3.2.0: it needs 3.6 or later" in ran.out


def test_a_suite_under_exec_meets_more_than_the_first_config(shop):
    suite = """
        from wavecheck.triton_faults import provide_triton

        provide_triton()
        import pytest, torch, triton, triton.language as tl

        @triton.autotune([triton.Config({"EXTRA": 0}), triton.Config({"EXTRA": 1})], key=["n"])
        @triton.jit(do_not_specialize=["n"])
        def fill(y, n, EXTRA: tl.constexpr):
            at = tl.arange(0, 16)
            tl.store(y + at, 1.0, mask=at < n + EXTRA)

        @pytest.mark.parametrize("n", range(2, 10))
        def test_fill(n):
            fill[(1,)](torch.empty(n, device="cuda"), n)
    """
    command = sys.executable, "-m", "pytest", "-p", "no:cacheprovider", shop.write("s.py", suite)
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(shop.folder)):
        ran = shop("exec", "--out", shop.folder / "out", "--", *command)
    assert "6 failed, 2 passed" in ran.out, ran.out + ran.err
    assert "; the config of fill is EXTRA=1" in ran.out
    assert "\nthe config of fill is EXTRA=1" in ran.out
