"""A run passes only if it compared something, and says what it did not."""

import json
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM

import wavecheck
from wavecheck import targets
from wavecheck.errors import UsageError

EMULATED = "emu:gfx942"
needs_emulator = pytest.mark.skipif(
    not (Path(PROGRAM).resolve().parents[1] / "modules/emu").is_dir(),
    reason="this build has no emulator",
)
QUICK = ("--property", "launch", "--property", "reference", "--property", "gradient")

EVASIVE = """
    import torch
    import wavecheck

    def doubles(name, signature="x[rows, n] -> y[rows, n]", **fields):
        return wavecheck.operator(signature, reference=lambda x: 2 * x, name=name, **fields)

    def declining(name, declines, **fields):
        def function(x):
            if declines(x):
                raise NotImplementedError("todo")
            return 2 * x
        return doubles(name, **fields)(function)

    only_empty = declining("only_empty", lambda x: x.numel() > 0)
    only_tiny = declining("only_tiny", lambda x: x.numel() > 8)
    no_bf16 = declining("no_bf16", lambda x: x.dtype == torch.bfloat16)
    no_odd_rows = declining("no_odd_rows", lambda x: x.shape[1] % 2 == 1)
    scalars = declining("scalars", lambda x: False, signature="x[] -> y[]")
    narrowed = wavecheck.supports(dtypes=["fp32"])(
        declining("narrowed", lambda x: x.dtype != torch.float32)
    )
    detached = doubles("detached")(lambda x: (2 * x).detach())
    constant = doubles("constant", "x[n]: const -> y[n]")(lambda x: (2 * x).detach())

    @doubles("waived")
    def waived(x):
        import fused_ext

    @wavecheck.operator("index[n]: int64, x[n] -> y[n]", reference=lambda x: 2 * x)
    def index_first(x):
        if x.dtype == torch.float16:
            raise NotImplementedError("todo")
        return 2 * x

    @wavecheck.supports(dtypes=[torch.float32, torch.bfloat16])
    def roll(x, shifts, dims):
        torch.linalg.cholesky(torch.eye(1, dtype=x.dtype))  # It is not implemented for bf16.
        return torch.roll(x, shifts, dims).detach()
"""
WAIVER = '[[waiver]]\nop = "{}"\nkind = {}\nreason = "known"\n'


def required(ran, op):
    return [gap["what"] for gap in ran.result(op)["unchecked"] if gap["required"]]


@pytest.fixture(scope="module")
def evasive(shared_shop):
    waivers = shared_shop.write("w.toml", WAIVER.format("waived", '"exception"'))
    target = shared_shop.write("evasive.py", EVASIVE)
    ran = shared_shop.run(target, *QUICK, "--waivers", waivers, cases=60)
    assert (ran.status, ran.findings) == (3, []), ran.out + ran.err
    return ran


@pytest.mark.parametrize(
    ("op", "gaps"),
    [
        ("only_empty", ["values"]),
        ("only_tiny", ["values from 16 elements up"]),
        ("no_bf16", ["bf16 values"]),
        ("index_first", ["fp16 values"]),
        ("roll", ["bf16 values"]),
        ("detached", ["gradients"]),
        ("waived", ["values"]),
        ("no_odd_rows", []),
        ("scalars", []),
        ("narrowed", []),
        ("constant", []),
    ],
)
def test_what_was_evaded_is_required(evasive, op, gaps):
    assert required(evasive, op) == gaps


def test_the_last_lines_say_what_was_not_checked(evasive):
    last = evasive.out.partition("\nnot checked")[2]
    assert "in no_bf16 on cpu: bf16 values (todo)\n" in last
    assert "in roll on cpu: gradients (the result has no gradient)\n" in last
    assert "sampled cases (" in last
    assert "\nINCOMPLETE  not checked in " in last


def test_a_waiver_may_say_that_nothing_is_checked(shop):
    text = WAIVER.format("waived", '["exception", "unchecked"]')
    text += WAIVER.format("only_tiny", '"unchecked"') + 'when = "x.numel > 8"\n'
    words = ["--op", "waived", "--op", "only_tiny", "--waivers", shop.write("w.toml", text)]
    ran = shop.run(shop.write("evasive.py", EVASIVE), *QUICK, *words, cases=30)
    assert ran.status == 0, ran.out
    assert [waiver["state"] for waiver in ran.report["waivers"]] == ["used", "used"]
    assert "; not checked: values" in ran.out


def test_waived_crashes_are_no_evidence(shop):
    target = shop.write(
        "k.py", "import os\ndef roll(x, shifts, dims):\n    x.numel() and os._exit(1)\n    return x"
    )
    waivers = shop.write("w.toml", WAIVER.format("roll", '"crash"'))
    ran = shop.run(target, *QUICK, "--max-extent", 4, "--waivers", waivers, cases=2)
    assert ran.status == 3
    assert required(ran, "roll") == ["values"]


def test_a_saved_case_of_this_target_must_still_run(shop):
    target = shop.write(
        "k.py",
        """
        import torch
        def roll(x, shifts, dims):
            if x.dtype == torch.bfloat16:
                raise NotImplementedError("bf16")
            return torch.roll(x, shifts, dims)
        """,
    )
    (shop.folder / "kept").mkdir()
    for name, found_in, dtype in ("a", "k.py", "bf16"), ("b", "hip", "bf16"), ("c", "k.py", "fp32"):
        case = {"format": 1, "op": "roll", "dims": {"n": [2]}, "types": {"T": dtype}}
        case["attributes"] = {"dims": [0], "shifts": [1]}
        case["found"] = {"target": found_in, "property": "reference", "kind": "mismatch"}
        shop.write(f"kept/{name}.json", json.dumps(case))
    ran = shop.run(target, *QUICK, "--keep", "kept", cases=3)
    assert ran.status == 3
    assert required(ran, "roll") == ["the saved case kept/a.json"]


def test_a_reference_that_lacks_a_result_is_a_wrong_call(shop):
    target = shop.write(
        "two.py",
        """
        import wavecheck
        @wavecheck.operator("x[rows, n] -> y[rows, n], s[rows]", reference=lambda x: x * 2)
        def two(x):
            return x * 2, x.sum(-1)
        """,
    )
    ran = shop.run(target, cases=2)
    assert ran.status == 2
    assert "the reference returned 1 value, for y, s" in ran.err


@pytest.mark.parametrize(
    ("reference", "status", "text"),
    [("x.sum(-1)", 2, "the reference of rows gives y the shape"), ("x * 2", 1, "y has shape")],
)
def test_a_result_of_another_shape_is_blamed_on_the_target_only_if_the_reference_fits(
    shop, reference, status, text
):
    target = shop.write(
        "rows.py",
        f"""
        import wavecheck
        @wavecheck.operator("x[m, n] -> y[m, n]", reference=lambda x: {reference})
        def rows(x):
            return x.sum(-1)
        """,
    )
    ran = shop.run(target, "--shrink-budget", 0, cases=2)
    assert ran.status == status
    assert text in ran.out + ran.err


KERNELS = """
    #include <hip/hip_runtime.h>

    __global__ void double_each(const float* x, float* y, long n, bool exotic) {
      if (exotic) asm volatile("s_branch 0");
      for (long i = blockIdx.x * 256L + threadIdx.x; i < n; i += gridDim.x * 256L) y[i] = 2 * x[i];
    }
    extern "C" __attribute__((visibility("default"))) void twice(float* x, float* y, long n,
                                                                 bool exotic) {
      const long blocks = n < 1L << 30 ? (n + 255) / 256 : 1 << 22;
      if (n > 0) double_each<<<blocks, 256>>>(x, y, n, exotic);
    }
"""
ON_THE_EMULATOR = """
    import ctypes
    import torch
    import wavecheck

    library = ctypes.CDLL(wavecheck.load("twice", "twice.hip", is_python_module=False))
    library.twice.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_bool]

    def launch(x, exotic=False):
        y = torch.empty_like(x)
        library.twice(x.data_ptr(), y.data_ptr(), x.numel(), exotic)
        return y

    def doubles(name, function, least=0):
        declare = wavecheck.operator(
            "x[rows, n]: const -> y[rows, n]", reference=lambda x: 2 * x, name=name, batch="rows",
            dtypes=["fp32"], dims={"n": wavecheck.Dim(least=least)},
        )
        terms = {"default_stream": True, "current_device_only": True}
        return wavecheck.supports(layouts="contiguous", **terms)(declare(function))

    on_host = doubles("on_host", lambda x: 2 * x)
    exotic = doubles("exotic", lambda x: launch(x.clone(), exotic=x.numel() > 100))
    long_rows = doubles("long_rows", lambda x: launch(x * 1), least=4200)
"""


@pytest.fixture(scope="module")
def emulated(shared_shop):
    shared_shop.write("twice.hip", KERNELS)
    target = shared_shop.write("twice.py", ON_THE_EMULATOR)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
        ran = shared_shop.run(target, *QUICK, device=EMULATED, cases=10)
    assert (ran.status, ran.findings) == (3, []), ran.out + ran.err
    return ran


@needs_emulator
def test_gpu_source_must_launch_a_kernel(emulated, shared_shop, monkeypatch):
    assert "not checked in on_host on emu:gfx942: kernels" in emulated.out
    assert required(emulated, "on_host") == required(emulated, "long_rows") == []
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(shared_shop.folder))
    alone = shared_shop.run("twice.py", *QUICK, "--op", "on_host", device=EMULATED, cases=10)
    assert (alone.status, required(alone, "on_host")) == (3, ["kernels"])


@needs_emulator
def test_what_the_emulator_cannot_execute_is_no_finding(emulated):
    assert "code beyond the emulator" in required(emulated, "exotic")
    assert 'the inline assembly "s_branch 0", in double_each at twice.hip:5' in emulated.out


@needs_emulator
def test_an_operator_with_no_small_case_gets_sampled_ones(emulated):
    (gap,) = emulated.result("long_rows")["unchecked"]
    assert gap["what"] == "sampled cases"
    assert "passes a sampled tensor to aten::mul" in gap["why"]


ROLL = "def roll(x, shifts, dims): ...\n"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("def rope_cahced(t, cos, sin): ...", "rope_cached"),
        ("def rpoe(t, freqs, *, style): ...", "rope"),
        ("def RoPE2d(*arguments): ...", "rope_2d"),
        ("def index_put_acumulat(dst, indices, values): ...", "index_put_accumulate"),
    ],
)
def test_a_near_miss_of_an_operator_is_refused(shop, monkeypatch, text, meant):
    monkeypatch.setattr("sys.path", list(sys.path))
    with pytest.raises(UsageError, match=f"did you mean '{meant}'"):
        targets.load(shop.write("near.py", ROLL + text), {})


@pytest.mark.parametrize(
    "text",
    [
        "def roll2(x, shifts, dims): ...",
        "def _rope(t, freqs): ...",
        "def rope_cache(length): ...",
        "def rope_cached_ref(t, cos, sin): ...",
        "def ropes(t, freqs): ...\ndef caller(): return ropes(1, 2)",
    ],
)
def test_a_helper_is_no_near_miss(shop, monkeypatch, text):
    monkeypatch.setattr("sys.path", list(sys.path))
    assert list(targets.load(shop.write("helped.py", ROLL + text), {}).implementations) == ["roll"]


def declare(attribute, function):
    return wavecheck.operator(
        "x[n] -> y[n]", reference=lambda x, alpha=1.0: x * alpha, attributes={attribute: [1.0, 2.0]}
    )(function)


def test_an_attribute_that_sets_nothing_is_refused():
    def kernel(x, alpha=1.0, block=64): ...

    def misspelt(x, alpah=1.0, **others): ...

    with pytest.raises(UsageError, match=r"takes 'alpha', but kernel spells it 'alpah'"):
        declare("alpah", kernel)
    with pytest.raises(UsageError, match=r"takes 'alpah', but misspelt spells it 'alpha'"):
        declare("alpha", misspelt)
    with pytest.raises(UsageError, match="takes the attribute 'scale', and nothing sets 'alpha'"):
        declare("scale", kernel)
    assert declare("alpha", kernel) is kernel
