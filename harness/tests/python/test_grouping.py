"""Each fault gives a finding, and only one."""

import json

import pytest

TARGET = """
    import torch
    import wavecheck

    def declare(results="y[rows, n]", const=": const", reference=lambda x: 2 * x):
        dims = {"rows": wavecheck.Dim(least=1, most=4), "n": wavecheck.Dim(least=1, most=100)}
        signature = f"x[rows, n]{const} -> {results}"
        return wavecheck.operator(signature, reference=reference, dims=dims)

    def right(x):
        return 2 * x

    # Two faults each.

    @declare()
    def two_dtypes(x):
        if x.dtype == torch.float16:
            raise RuntimeError("no kernel")
        return right(x) + (x.dtype == torch.bfloat16)

    @declare("y[rows, n], z[rows, n]", reference=lambda x: (2 * x, 2 * x))
    def two_results(x):
        return right(x) + (x.dtype == torch.float16), right(x) + (x.dtype == torch.bfloat16)

    @declare()
    def two_layouts(x):
        if x.data_ptr() % 16:
            raise RuntimeError("x must be aligned")
        return right(x) + (not x.is_contiguous())

    @declare()
    def one_on_the_way_to_the_other(x):
        return right(x) + (x.shape[1] == 1 or x.stride(1) != 1)

    @declare()
    def one_like_the_other(x):
        return right(x) + (x.shape[1] > 2 or x.dtype == torch.bfloat16)

    class Halved(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: right(x) + (x.shape[1] > 8))
        backward = staticmethod(lambda ctx, grad: grad.clone())

    @declare(const="")
    def one_in_each_pass(x):
        return Halved.apply(x)

    # One fault each.

    def softmax_and_sum(x, scale=1.0):
        return (scale * x).softmax(1), (scale * x).logsumexp(1)

    @declare("y[rows, n], lse[rows]", const="", reference=softmax_and_sum)
    def ignores_strides(x):
        room = x.untyped_storage().nbytes() // x.element_size() - x.storage_offset()
        flat = x.as_strided((min(room, x.numel()),), (1,))
        dense = torch.nn.functional.pad(flat, (0, x.numel() - len(flat))).view(x.shape)
        return tuple(y.to(x.dtype) for y in softmax_and_sum(dense.float()))

    @declare(const="", reference=lambda x: x * x)
    def scaled(x):
        return (x.float() * x.float() * 1.004).to(x.dtype)

    @declare(const="", reference=lambda x: x * x)
    def wrong_power(x):
        return (x.float().abs() ** 3).to(x.dtype)

    @declare()
    def lacks_half_types(x):
        if x.dtype != torch.float32:
            raise RuntimeError(f"not implemented for {x.dtype}")
        return right(x)

    @declare()
    def drops_the_tail(x):
        y, width = right(x), 16 // x.element_size()
        y[:, x.shape[1] // width * width :] = 7
        return y
"""
CASES = 60


@pytest.fixture(scope="module")
def ran(shared_shop):
    ran = shared_shop.run(shared_shop.write("k.py", TARGET), "--max-extent=100", cases=CASES)
    assert ran.status == 1, ran.err
    return ran


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("two_dtypes", [("exception", ["x is fp32"]), ("mismatch", ["x is fp32"])]),
        ("two_results", [("mismatch", ["x is fp32"]), ("mismatch", ["x is fp32"])]),
        ("two_layouts", [("exception", ["x is dense"]), ("mismatch", ["x is dense"])]),
        ("one_on_the_way_to_the_other", [("mismatch", []), ("mismatch", ["x is dense"])]),
        ("one_like_the_other", [("mismatch", []), ("mismatch", ["x is fp32"])]),
        ("one_in_each_pass", [("mismatch", []), ("mismatch", [])]),
    ],
)
def test_two_faults_are_two_findings(ran, op, expected):
    assert sorted((f["kind"], f["passes_when"]) for f in ran.findings_of(op)) == expected


@pytest.mark.parametrize(
    "op", ["ignores_strides", "scaled", "wrong_power", "lacks_half_types", "drops_the_tail"]
)
def test_one_fault_is_one_finding(ran, op):
    assert [finding["cases"] for finding in ran.findings_of(op)] == [ran.result(op)["failed"]]


def test_each_way_in_which_it_shows_replays(shared_shop, ran):
    (finding,) = ran.findings_of("scaled")
    assert finding["property"] == "reference"
    variant = finding["variants"][0]
    assert variant["replay"] in ran.out
    replayed = shared_shop(*variant["replay"].split()[1:])
    assert replayed.status == 1
    assert f"FAIL scaled  {variant['property']}" in replayed.out


def test_shards_come_to_the_same_findings(shared_shop, ran):
    target, folders = shared_shop.folder / "k.py", []
    ops = ["ignores_strides", "one_like_the_other", "scaled"]
    for shard in ("1/2", "2/2"):
        words = ["--max-extent=100", "--shard", shard, *(f"--op={op}" for op in ops)]
        shared_shop.run(target, *words, cases=CASES)
        folders.append(f"out{shared_shop.runs}")
    assert shared_shop("merge", *folders, "--out", "merged").status == 1
    merged = json.loads((shared_shop.folder / "merged/report.json").read_text())["findings"]
    # A file of tensors is named for its case's place among those of all operators.
    whole = [finding | {"evidence": None} for finding in ran.findings if finding["op"] in ops]
    assert [finding | {"evidence": None} for finding in merged] == whole


KERNELS = r"""
    #include <hip/hip_runtime.h>

    __global__ void copy(const float* x, float* y, long count, long step) {
      const long i = threadIdx.x;
      if (i >= count) return;
      if (count == 1) asm volatile("v_no_such_instruction");
      if (step == 1 && count >= 4 && i == 0) {
        *reinterpret_cast<float4*>(y) = *reinterpret_cast<const float4*>(x);
      } else if (step != 1 || count < 4 || i >= 4) {
        y[i] = x[i * step];
      }
    }

    extern "C" __attribute__((visibility("default")))
    void launch(const float* x, float* y, long count, long step) {
      copy<<<1, step > 1 ? 2048 : 64>>>(x, y, count, step);
    }
"""
CALLER = """
    import ctypes
    import torch
    import wavecheck

    library = ctypes.CDLL(wavecheck.load("copy", "copy.hip", is_python_module=False))
    library.launch.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_long]

    @wavecheck.supports(default_stream=True, current_device_only=True)
    @wavecheck.operator(
        "x[n]: const -> y[n]",
        reference=lambda x: x.clone(),
        dtypes=["fp32"],
        dims={"n": wavecheck.Dim(least=1, most=64)},
    )
    def copy(x):
        y = torch.empty(len(x), device=x.device)
        library.launch(x.data_ptr(), y.data_ptr(), len(x), x.stride(0))
        return y
"""


def test_faults_show_beside_an_instruction_that_the_emulator_lacks(shop, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shop.folder))
    shop.write("copy.hip", KERNELS)
    target = shop.write("k.py", CALLER)
    ran = shop.run(target, "--max-extent=64", "--fail-on-warnings", device="emu:gfx942", cases=100)
    assert ran.status == 1, ran.err
    assert sorted(finding["kind"] for finding in ran.findings) == ["launch-error", "misaligned"]
    assert "v_no_such_instruction" in ran.out
