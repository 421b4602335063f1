"""The tests of `.ci/run releases`. Those of vLLM need PyTorch 2.11 or later."""

import shutil
from pathlib import Path

import pytest
from archives import kernels_of

HERE = Path(__file__).parent
on_both_wave_sizes = pytest.mark.parametrize("device", ["emu:gfx942", "emu:gfx1100"])


def run(shop, target, device, *words):
    options = ["--warm-timeout", 800, "--shrink-budget", 0]
    ran = shop.run(target, *options, *words, device=device, cases=10)
    assert ran.report, ran.err
    return ran


def over_copy(shop, target, csrc):
    """The same target, over a changed copy of its release."""
    shop.write("archives.py", f"import pathlib\nkernels_of = lambda _: pathlib.Path('{csrc}')")
    return shutil.copy(target, shop.folder)


def assert_passes(ran):
    assert ran.findings == []
    assert min(result["passed"] for result in ran.report["results"]) >= 5


@on_both_wave_sizes
def test_causal_conv1d_passes(shop, device):
    assert_passes(run(shop, HERE / "causal_conv1d_target.py", device))


def test_mamba_passes_where_a_block_is_one_wave(shop):
    assert_passes(run(shop, HERE / "mamba_ssm_target.py", "emu:gfx942"))


def test_mamba_has_its_known_race_and_no_other_fault_in_two_waves(shop):
    """It reuses a scan's storage with no barrier: see docs/reference/third-party-faults.md."""
    target = HERE / "mamba_ssm_target.py"
    (finding,) = run(shop, target, "emu:gfx1100").findings
    assert finding["kind"] == "race"
    assert finding["message"].count("called from selective_scan_fwd_kernel.cuh:251") == 2
    copy = shutil.copytree(kernels_of("mamba-ssm"), shop.folder / "csrc")
    source = copy / "selective_scan/selective_scan_fwd_kernel.cuh"
    barrier = "{ __syncthreads(); }  // Scan"
    source.write_text(source.read_text().replace(f"if (r > 0) {barrier}", barrier))
    assert_passes(run(shop, over_copy(shop, target, copy), "emu:gfx1100"))


def test_a_barrier_taken_from_a_copy_is_missed(shop):
    copy = shutil.copytree(kernels_of("causal-conv1d"), shop.folder / "csrc")
    source = copy / "causal_conv1d_fwd.cu"
    lines = source.read_text().splitlines(keepends=True)
    read = next(at for at, line in enumerate(lines) if "= smem_exchange[tidx > 0" in line)
    assert "__syncthreads" in lines.pop(read - 1)
    source.write_text("".join(lines))
    target = over_copy(shop, HERE / "causal_conv1d_target.py", copy)
    ran = run(shop, target, "emu:gfx942", "--op", "channels_first")
    assert "race" in {finding["kind"] for finding in ran.findings}


# Each reads or writes a view as if it were dense: see docs/reference/third-party-faults.md.
VLLM_FAULTS = {"fused_add_rms_norm_strided": "race", "silu_and_mul_strided": "out-of-bounds"}


@on_both_wave_sizes
def test_vllm_has_its_known_faults_and_no_other(shop, device):
    ran = run(shop, HERE / "vllm_target.py", device)
    for op, kind in VLLM_FAULTS.items():
        assert kind in {finding["kind"] for finding in ran.findings_of(op)}
    for op in {result["op"] for result in ran.report["results"]} - VLLM_FAULTS.keys():
        assert ran.result(op)["passed"] >= 5
        # A block for each token is more than a grid holds in an oversized case.
        for finding in ran.findings_of(op):
            assert finding["kind"] == "launch-error"
            assert "over the limit of" in finding["message"] or "extent of 0" in finding["message"]
