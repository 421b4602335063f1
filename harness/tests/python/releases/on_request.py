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
def test_causal_conv1d_has_its_known_faults_and_no_other(shop, device):
    """It cuts strides to 32 bits, and gives each item of a batch a block."""
    ran = run(shop, HERE / "causal_conv1d_target.py", device)
    assert min(result["passed"] for result in ran.report["results"]) >= 5
    others = [found for found in ran.findings if "over the limit of" not in found["message"]]
    assert others
    for found in others:
        axes = found["case"]["tensors"]["weight"].get("axes", [])
        assert any(axis.get("far_stride", 0) >= 2**32 for axis in axes), found["message"]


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


def test_source_takes_its_path_for_rocm_7(shop, monkeypatch):
    """As aiter's does, which has an integer for bf16 before clang 20."""
    shop.write(
        "twice.hip",
        """
        #include <hip/hip_runtime.h>
        #if __clang_major__ >= 20
        using Bf16 = __bf16;
        __host__ __device__ __fp16 same(__fp16 x) { return x; }
        #else
        using Bf16 = unsigned short;
        #endif
        __global__ void k(Bf16* y, const Bf16* x) { y[threadIdx.x] = 2 * float(x[threadIdx.x]); }
        extern "C" void twice(Bf16* y, const Bf16* x, hipStream_t s) { k<<<1, 8, 0, s>>>(y, x); }
        """,
    )
    target = shop.write(
        "twice.py",
        """
        import ctypes, torch, wavecheck

        library = ctypes.CDLL(wavecheck.load("twice", "twice.hip", is_python_module=False))

        @wavecheck.operator("x[8]: const -> y[8]", reference=lambda x: 2 * x, dtypes=["bf16"])
        @wavecheck.supports(layouts="contiguous", current_device_only=True)
        def twice(x):
            y, stream = torch.empty_like(x), torch.cuda.current_stream().cuda_stream
            library.twice(*map(ctypes.c_void_p, (y.data_ptr(), x.data_ptr(), stream)))
            return y
        """,
    )
    monkeypatch.setenv("WAVECHECK_ROCM", "7")
    assert_passes(run(shop, target, "emu:gfx942"))


# These are in docs/reference/third-party-faults.md.
ALWAYS_FOUND = {"fused_add_rms_norm_strided": "race", "silu_and_mul_strided": "out-of-bounds"}
# A kind, and a part of its message.
KNOWN = {
    ("launch-error", "over the limit of"),
    ("launch-error", "extent of 0"),
    ("index-overflow", "topk_softmax_kernels.cu:433"),
    ("inactive-lane", "attention_kernels.cuh:909"),
    ("uninitialised", "of shared s, read at csrc/rocm/skinny_gemms.cuh"),
}


@on_both_wave_sizes
def test_vllm_has_its_known_faults_and_no_other(shop, device):
    ran = run(shop, HERE / "vllm_target.py", device)
    for op, kind in ALWAYS_FOUND.items():
        assert kind in {finding["kind"] for finding in ran.findings_of(op)}
    for op in {result["op"] for result in ran.report["results"]} - ALWAYS_FOUND.keys():
        assert ran.result(op)["passed"] >= 5, op
        for found in ran.findings_of(op):
            assert any(found["kind"] == k and part in found["message"] for k, part in KNOWN), found
