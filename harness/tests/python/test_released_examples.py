"""The programs that a release's manual shows, or that it printed, do what the manual said."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT
from released import RELEASED, unpack

BUILD = Path(PROGRAM).resolve().parents[1]
DEVICE = "emu:gfx942"

needs_emulator = pytest.mark.skipif(
    not (BUILD / "modules/emu").is_dir(), reason="this build has no emulator"
)


@pytest.fixture(scope="module")
def shop(shared_shop):
    return unpack(shared_shop)


def start(*words, cwd=None):
    paths = os.pathsep.join([str(ROOT / "harness/python"), *sys.path])
    environment = os.environ | {"WAVECHECK_PROGRAM": PROGRAM, "PYTHONPATH": paths}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def succeed(*words):
    status, text = start(*words)
    assert status == 0, text


def assert_passes(ran, op, *properties):
    assert ran.status == 0, ran.out + ran.err
    for name in properties:
        assert ran.result(op)["properties"][name]["passed"] > 0, name


def test_operator_in_python(shop):
    ran = shop.run("examples/python/rms_norm.py", cases=40)
    assert_passes(ran, "rms_norm", "reference", "gradient", "layout", "batch")


@needs_emulator
def test_function_for_a_built_in_operator_under_pytest(shop):
    folder = shop.folder / "examples/python"
    words = ["-m", "pytest", "test_kernels.py", "-k", "rope and not gfx1100"]
    status, text = start(sys.executable, *words, cwd=folder)
    assert (status, "1 passed" in text) == (0, True), text


def test_emitted_script_shows_its_fault(shop):
    status, text = start(sys.executable, "repeat.py", cwd=shop.folder / "targets")
    assert (status, "AssertionError" in text) == (1, True), text


@needs_emulator
def test_extension_source(shop, monkeypatch):
    if "TORCH_EXTENSIONS_DIR" not in os.environ:
        monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shop.folder / "extensions"))
    monkeypatch.setattr(shop, "folder", shop.folder / "examples/python")
    ran = shop.run("my_roll.py", device=DEVICE, cases=30)
    # The stand-in for the manual's source has no device guard, which the release could not see.
    assert {(each["property"], each["kind"]) for each in ran.findings} == {
        ("devices", "wrong-device")
    }
    assert "add a device guard" in ran.findings[0]["message"]
    for name in ("reference", "launch"):
        assert ran.result("roll")["properties"][name]["passed"] > 0


def build(project):
    prefix = project / "prefix"
    succeed("cmake", "--install", BUILD, "--prefix", prefix)
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DWAVECHECK_AMD=OFF", "-DWAVECHECK_CUDA=OFF"]
    succeed("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *settings)
    jobs = os.getenv("CMAKE_BUILD_PARALLEL_LEVEL", "2")
    succeed("cmake", "--build", project / "build", "--parallel", jobs)
    return project / "build"


@pytest.fixture(scope="module")
def built(shop):
    return build(shop.folder / "examples/cpp")


@needs_emulator
def test_kernel_module(shop, built):
    ran = shop.run(built / "module.so", device=DEVICE, cases=30)
    assert_passes(ran, "roll", "reference", "launch")


@needs_emulator
def test_operator_in_cpp_with_no_backward_function(shop, built):
    ran = shop.run(built / "mine.so", device=DEVICE, cases=30)
    assert_passes(ran, "scale_rows", "reference", "launch", "batch")


@needs_emulator
def test_emitted_regression_tests_fail_where_the_fault_is(built):
    status, text = start(built / "regressions", "--gtest_filter=RegressionRope.*")
    assert (status, "reproduced" in text) == (1, True), text
    status, text = start(built / "regressions", "--gtest_filter=RegressionRoll.*")
    assert (status, "PASSED  ] 1 test" in text) == (0, True), text


@needs_emulator
def test_example_project(shop):
    """test_cpp_operators.py builds and runs today's, which does for both while they are alike."""
    released = list((RELEASED / "examples/scale_rows").iterdir())
    today = [ROOT / "examples/scale_rows" / file.name for file in released]
    pairs = zip(released, today, strict=True)
    if all(new.exists() and new.read_bytes() == old.read_bytes() for old, new in pairs):
        pytest.skip("it is the same as examples/scale_rows")
    library = build(shop.folder / "examples/scale_rows") / "scale_rows.so"
    ran = shop.run(library, device=DEVICE, cases=30)
    assert_passes(ran, "scale_rows", "reference", "gradient", "laws")
    assert_passes(ran, "roll", "reference")
