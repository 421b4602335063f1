"""examples/scale_rows, built once against the installed CMake package."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT

BUILD = Path(PROGRAM).resolve().parents[1]
DEVICE = "emu:gfx942"
# A kernel module beside the example: a roll that moves nothing.
MODULE = """
    #include "harness/targets/module.hpp"

    int forward(wavecheck::module::Call& call) {
      const auto x = call.input("x");
      call.output(RESULT, x.dtype, x.rank, x.sizes.data(), nullptr);
      return 0;
    }
    const wavecheck::module::Registration kIdle({"roll", forward});
"""
SUPPORT = """
const wavecheck::library::Registration kRollSupport(wavecheck::library::Support{
    .op = "roll", .dtypes = {{"fp32", "fp16"}}, .layouts = {{"x", {"contiguous"}}}});

using Tensors = std::vector<at::Tensor>;
using Maybe = const std::optional<at::Tensor>&;
const auto kShifted = +[](Tensors xs, Maybe bias) {
  for (at::Tensor& x : xs) x = bias ? x.mul(2).add(*bias) : x.mul(2);
  return xs;
};
const wavecheck::library::Registration kShift(
    {.name = "shift", .signature = "xs[each(n)], bias[]: optional -> ys[each(n)]",
     .dtypes = {"fp32"}},
    kShifted, kShifted, +[](Tensors grads, const Tensors& /*xs*/, Maybe bias) {
      at::Tensor sum = bias ? bias->new_zeros({}) : at::Tensor();
      for (at::Tensor& grad : grads) {
        if (bias) sum = sum.add(grad.sum());
        grad = grad.mul(2);
      }
      return std::tuple(grads, sum);
    });
const wavecheck::library::Registration kLeast(
    {.name = "least", .signature = "x[n]: const -> at[]: int64 any", .dims = {{"n", 1}}}, nullptr,
    +[](const at::Tensor& x) { return x.argmax(); }, nullptr,
    +[](const at::Tensor& x, const at::Tensor& at) {
      return std::string(x.take(at).equal(x.min()) ? "" : "it is not the least");
    });
"""
REGRESSIONS = """
find_package(GTest REQUIRED)
add_executable(regressions regressions.cpp)
target_compile_options(regressions PRIVATE -Wall -Wextra -Werror)
target_link_libraries(regressions PRIVATE wavecheck::headers GTest::gtest_main)
"""
STRIDED = """{"format": 1, "op": "roll", "dims": {"n": [4]},
  "attributes": {"dims": [0], "shifts": [1]}, "tensors": {"x": {"axes": [{"step": 2}]}}}"""

pytestmark = pytest.mark.skipif(
    not (BUILD / "modules/emu").is_dir(), reason="this build has no emulator"
)


def cmake(*words):
    done = subprocess.run(["cmake", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def project(shared_shop):
    prefix, project = shared_shop.folder / "my prefix", shared_shop.folder / "my project"
    cmake("--install", BUILD, "--prefix", prefix)
    shutil.copytree(ROOT / "examples/scale_rows", project, ignore=shutil.ignore_patterns("build"))
    shared_shop.write("my project/idle.cpp", MODULE)
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(
            f'wavecheck_add_target(idle DEVICE {DEVICE} SOURCES idle.cpp DEFINITIONS RESULT="y")\n'
        )
    with (project / "operators.cpp").open("a") as file:
        file.write(SUPPORT)
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DWAVECHECK_AMD=OFF", "-DWAVECHECK_CUDA=OFF"]
    cmake("-S", project, "-B", project / "build", "-G", "Ninja", *settings)
    cmake("--build", project / "build", "--parallel", os.getenv("CMAKE_BUILD_PARALLEL_LEVEL", "2"))
    shutil.copy(project / "build/scale_rows.so", project / "sound.so")
    return project


@pytest.fixture(scope="module")
def sound(shared_shop, project):
    ops = "--op", "scale_rows", "--op", "roll"
    return shared_shop.run(project / "sound.so", *ops, device=DEVICE, cases=30)


def test_lists_optional_tensors_and_choices_are_declared_in_cpp_too(shared_shop, project):
    words = "--op", "shift", "--op", "least", "--shrink-budget", 0, "--max-extent", 9
    ran = shared_shop.run(project / "sound.so", *words, device=DEVICE, cases=10)
    assert ran.result("shift")["properties"]["gradient"]["passed"] >= 5
    assert {(f["op"], f["kind"]) for f in ran.findings} == {("least", "invalid")}
    assert "it is not the least" in ran.findings[0]["message"]


def test_declared_operator_passes_every_property(sound):
    assert sound.status == 0, sound.out + sound.err
    properties = sound.result("scale_rows")["properties"]
    for name in ("reference", "layout", "gradient", "batch", "laws", "launch"):
        assert properties[name]["passed"] > 0, name


def test_plain_library_operator_is_checked_and_its_missing_gradient_is_skipped(sound):
    properties = sound.result("roll")["properties"]
    assert properties["reference"]["passed"] > 0
    assert properties["gradient"]["skipped"] == properties["gradient"]["cases"] > 0


def test_plain_library_operator_is_held_to_what_it_declares(sound):
    coverage = sound.result("roll")["coverage"]
    assert set(coverage["dtype"]) == {"fp32", "fp16"}
    assert not any("does not support" in reason for reason in sound.result("roll")["skip_reasons"])


def test_slip_in_the_kernel_is_caught(shared_shop, project):
    source = project / "kernels.hip"
    source.write_text(source.read_text().replace("column * x.column_stride", "column"))
    cmake("--build", project / "build")
    library = project / "build/scale_rows.so"
    ran = shared_shop.run(library, "--op", "scale_rows", "--shrink-budget", 0, device=DEVICE)
    assert ran.status == 1, ran.out + ran.err
    assert {finding["kind"] for finding in ran.findings} & {"mismatch", "out-of-bounds"}


def test_oversized_grids_are_checked_along_the_batch(shared_shop, project, sound):
    assert sound.result("scale_rows")["strengths"]["sampled"] > 0
    source = (ROOT / "examples/scale_rows/kernels.hip").read_text()
    (project / "kernels.hip").write_text(source.replace("= 1 << 20", "= 1 << 30"))
    cmake("--build", project / "build")
    library = project / "build/scale_rows.so"
    ran = shared_shop.run(library, "--op", "scale_rows", "--shrink-budget", 0, device=DEVICE)
    assert [(f["kind"], f["case"]["strength"]) for f in ran.findings] == [
        ("launch-error", "sampled")
    ]


def test_library_for_another_device_is_refused(shared_shop, project):
    ran = shared_shop.run(project / "sound.so", device="cpu")
    assert ran.status == 2
    assert f"built for --device {DEVICE}, not for cpu" in ran.err


def test_kernel_module_builds_without_libtorch(shared_shop, project):
    module = project / "build/idle.so"
    assert b"libtorch" not in module.read_bytes()
    ran = shared_shop.run(module, "--shrink-budget", 0, device=DEVICE, cases=5)
    assert "unwritten" in {finding["kind"] for finding in ran.findings}


def test_emitted_regression_test_fails_until_the_fault_is_mended(shared_shop, project, monkeypatch):
    # This name, and the message that the module throws, try to end their literal and their comment.
    target = project / 'it\'s ")case" ??\\\n#error $(touch pwned) é.so'
    shutil.copy(BUILD / "lib/libmisbehaving_module.so", target)
    monkeypatch.setenv("MISBEHAVE", "throw")
    monkeypatch.delenv("WAVECHECK_PROGRAM", raising=False)
    found = shared_shop.run(target, "--op", "roll", "--property", "launch", device=DEVICE)
    relative = target.relative_to(shared_shop.folder)
    fault = shared_shop(
        "replay", found.findings[0]["token"], "--target", relative, "--emit", "gtest"
    )
    assert fault.status == 1, fault.err
    assert '"op": "roll"' in fault.out
    # The module declines every case of curope.
    seed = "curope/" + found.findings[0]["seed"].partition("/")[2]
    declined = shared_shop(
        "replay", seed, "--target", target, "--device", DEVICE, "--emit", "gtest"
    )
    assert "cannot run here" in declined.err

    (project / "regressions.cpp").write_text(fault.out + declined.out)
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(REGRESSIONS)
    cmake("--build", project / "build")

    def outcome(suite):
        words = [project / "build/regressions", f"--gtest_filter={suite}.*"]
        done = subprocess.run(words, cwd=project, capture_output=True, errors="replace")
        assert "1 test from 1 test suite ran" in done.stdout
        return done.returncode, done.stdout

    status, text = outcome("RegressionRoll")
    assert (status, "reproduced" in text) == (1, True), text
    monkeypatch.setenv("MISBEHAVE", "no")
    status, text = outcome("RegressionRoll")
    assert status == 0, text
    status, text = outcome("RegressionCurope")
    assert (status, "cannot run here" in text) == (1, True), text
    assert not (project / "pwned").exists()


def test_exact_replay_does_not_pass_a_case_that_the_target_changes(shared_shop):
    target = shared_shop.write(
        "dense.py",
        """
        import torch, wavecheck

        @wavecheck.supports(layouts={"x": "contiguous"})
        def roll(x, shifts, dims):
            return torch.roll(x, shifts, dims)
        """,
    )
    case = shared_shop.write("strided.json", STRIDED)
    ran = shared_shop("replay", case, "--target", target, "--device", "cpu", "--exact")
    assert (ran.status, "does not take the case" in ran.out) == (3, True), ran.out + ran.err
