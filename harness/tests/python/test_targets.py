"""Python files as targets: the spellings, declarations, and what a misbehaving one costs."""

import json
import subprocess
import sys

import pytest

RIGHT = """
    import math
    import torch
    import wavecheck

    def roll(x, shifts, dims):
        return torch.roll(x, shifts, dims)

    def rope_cached(t, cos, sin):
        x, r = t.float(), cos.shape[-1]
        turned = torch.cat((-x[..., r // 2 : r], x[..., : r // 2]), -1)
        head = x[..., :r] * cos[: len(t)].float() + turned * sin[: len(t)].float()
        return torch.cat((head, x[..., r:]), -1).to(t.dtype)

    def curope(tokens, positions, base, f0):
        if tokens.dtype != torch.float32:
            raise NotImplementedError("only fp32")
        quarter = tokens.shape[-1] // 4
        rates = f0 * base ** (-torch.arange(quarter, dtype=torch.float64) / max(quarter, 1))
        angle = positions[:, :, None, :, None] * rates
        u, v = tokens.double().unflatten(-1, (2, 2, quarter)).unbind(-2)
        cos, sin = angle.cos(), angle.sin()
        turned = torch.stack((u * cos - v * sin, v * cos + u * sin), -2)
        return tokens.copy_(turned.flatten(-3))

    def index_put_accumulate(dst, indices, values):
        return torch.ops.aten.index_put(dst.double(), indices, values.double(), True).to(dst.dtype)

    @torch.no_grad()
    def varlen_attention(q, k, v, cu_q, cu_k, max_q, max_k, *, scale):
        out, group = torch.zeros_like(q), q.shape[1] // k.shape[1]
        for i in range(len(cu_q) - 1):
            rows, keys = slice(cu_q[i], cu_q[i + 1]), slice(cu_k[i], cu_k[i + 1])
            ks, vs = (x[keys].double().repeat_interleave(group, 1) for x in (k, v))
            weights = (torch.einsum("qhd,khd->hqk", q[rows].double(), ks) * scale).softmax(-1)
            out[rows] = torch.einsum("hqk,khd->qhd", weights, vs)
        return out
"""

WRONG = """
    import torch
    import wavecheck

    def roll(x, shifts, dims):
        return torch.roll(x, shifts, dims) if x.is_contiguous() else x.clone()

    def same(x):
        return x * 2

    class Flat(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, g: g * 2 if g.is_contiguous() else g.clone())

    SOME = {"n": wavecheck.Dim(least=2)}
    declare = lambda name: wavecheck.operator("x[m, n] -> y[m, n]", reference=same, name=name)

    @declare("dense_gradient")
    def dense_gradient(x):
        return Flat.apply(x)

    @declare("unwritten")
    def unwritten(x):
        y = torch.empty(x.shape, dtype=x.dtype)
        y[:, :16] = x[:, :16] * 2
        return y

    @declare("overrun")
    def overrun(x):
        import ctypes
        y = (x * 2).contiguous()
        if y.numel():
            ctypes.memset(y.data_ptr() + y.nbytes, 0, 1)
        return y

    @declare("scribbles")
    def scribbles(x):
        return (x.detach().mul_(2) if x.is_contiguous() else x * 2).clone()

    @declare("raises")
    def raises(x):
        raise ValueError("<b>no</b> \\x1b[31m")

    buffers, tables = {}, {}

    @declare("reuses")
    @torch.no_grad()
    def reuses(x):
        return buffers.setdefault((x.shape, x.dtype), x.new_empty(x.shape)).copy_(x * 2)

    @declare("stale")
    @torch.no_grad()
    def stale(x):
        return tables.setdefault((x.shape, x.dtype), x * 2).clone()

    @wavecheck.operator("x[m, n] -> y[m, 1]", reference=lambda x: x.amax(1, True), dims=SOME)
    def flat_maximum(x):
        return x.detach().amax(1, True) + 0 * x[:, :1].nan_to_num()

    @wavecheck.operator("x[m, n] -> y[m, n]", reference=lambda x: x * 3 + 0.5)
    def narrow_steps(x):
        return x * 3 + 0.5

    def flushing(x):
        return torch.where(x.float().abs() < 2**-126, x - x.detach(), x) * 2

    flushes = declare("flushes")(wavecheck.supports(flushes_subnormals=True)(flushing))

    @declare("dense_only")
    @wavecheck.supports(layouts={"x": "contiguous"}, dtypes=[torch.float32])
    def dense_only(x):
        assert x.is_contiguous() and x.dtype == torch.float32
        return x * 2
"""


@pytest.fixture(scope="module")
def right(shared_shop):
    return shared_shop.run(shared_shop.write("right.py", RIGHT), cases=24)


@pytest.fixture(scope="module")
def wrong(shared_shop):
    return shared_shop.run(shared_shop.write("wrong.py", WRONG), "--shrink-budget", 80)


def test_right_functions_pass(right):
    assert right.status == 0, right.out + right.err
    assert len(right.report["results"]) == 5
    for op in ("roll", "rope_cached", "curope"):
        properties = right.result(op)["properties"]
        for name in ("memory", "reference", "layout", "gradient", "finite-difference"):
            assert properties[name]["passed"] > 0, (op, name)


def test_not_implemented_is_a_skip_with_its_reason(right):
    assert right.result("curope")["skip_reasons"]["only fp32"] > 0


def test_a_result_without_a_gradient_skips_only_the_gradient_properties(right):
    result = right.result("varlen_attention")
    assert result["skipped"] == 0
    assert result["properties"]["reference"]["skipped"] == 0
    reference = result["properties"]["reference"]
    assert (reference["passed"], reference["inconclusive"]) == (21, 3)
    assert result["properties"]["gradient"]["passed"] == 0
    assert result["properties"]["gradient"]["skipped"] > 0
    assert "skipped gradient: the result has no gradient" in right.out


@pytest.mark.parametrize(
    ("op", "found"),
    [
        ("dense_gradient", ("gradient", "mismatch")),
        ("unwritten", ("memory", "unwritten")),
        ("overrun", ("memory", "stray-write")),
        ("scribbles", ("memory", "input-modified")),
        ("raises", ("launch", "exception")),
        ("roll", ("reference", "mismatch")),
        ("reuses", ("repeat", "aliasing")),
        ("stale", ("repeat", "mismatch")),
        ("flat_maximum", ("gradient", "mismatch")),
    ],
)
def test_a_slip_is_found(wrong, op, found):
    assert found in [(f["property"], f["kind"]) for f in wrong.findings_of(op)]


def test_an_operator_of_ones_own_may_store_its_steps(wrong):
    assert wrong.findings_of("narrow_steps") == []


@pytest.mark.parametrize(("factor", "is_hinted"), [(1, True), (1.004, False)])
def test_a_declaration_is_suggested_only_if_it_is_the_cure(shop, factor, is_hinted):
    target = shop.write(
        "eager.py",
        f"""
        import torch

        def rope_cached(t, cos, sin):
            r, cos, sin = cos.shape[-1], cos[: len(t)].to(t.dtype), sin[: len(t)].to(t.dtype)
            turned = torch.cat((-t[..., r // 2 : r], t[..., : r // 2]), -1)
            return torch.cat(((t[..., :r] * cos + turned * sin) * {factor}, t[..., r:]), -1)
        """,
    )
    ran = shop.run(target, "--property", "reference", "--shrink-budget", 0, cases=12)
    assert ran.status == 1
    assert (
        "declared rounds_each_step" in (shop.folder / "out1/journal.jsonl").read_text()
    ) is is_hinted


def test_callables_of_every_kind_are_right_as_they_are_written(shop):
    target = shop.write(
        "styles.py",
        """
        from concurrent.futures import ThreadPoolExecutor
        import torch, wavecheck
        from torch import Tensor
        import networkx  # The sibling, and not the package that PyTorch brings.
        assert networkx.SIBLING

        @torch.library.custom_op("demo::rope_thd", mutates_args=())
        def rope_thd(t: Tensor, cu_seqlens: Tensor, freqs: Tensor) -> Tensor:
            where = torch.cat([torch.arange(int(n)) for n in cu_seqlens.diff()])
            angle, x, r = freqs[where, 0].double(), t.double(), freqs.shape[-1]
            turned = torch.cat((-x[..., r // 2 : r], x[..., : r // 2]), -1)
            head = x[..., :r] * angle.cos() + turned * angle.sin()
            return torch.cat((head, x[..., r:]), -1).to(t.dtype)

        def roll(x, shifts, dims):
            stream = torch.cuda.current_stream(x.device) if x.is_cuda else None

            def on_the_callers_stream():  # Each thread has its own current one.
                with torch.cuda.stream(stream):
                    return torch.roll(x, shifts, dims)

            return ThreadPoolExecutor().submit(on_the_callers_stream).result()

        def plain_softmax(x):
            weights = (x - x.amax(-1, True)).exp()
            return weights / weights.sum(-1, True)

        def declare(name, reference):
            some = {"n": wavecheck.Dim(least=1)}
            return wavecheck.operator("x[m,n] -> y[m,n]", reference=reference, name=name, dims=some)

        softmax = declare("softmax", plain_softmax)(torch.nn.Softmax(-1).__call__)
        kink = declare("kink", torch.relu)(lambda x: x.clamp(min=0))
        built_in = wavecheck.supports(dtypes="fp32")(declare("built_in", torch.neg)(torch.neg))
        """,
    )
    shop.write("networkx.py", "SIBLING = True")
    others = ("launch", "reference", "gradient")
    properties = [word for name in others for word in ("--property", name)]
    ran = shop.run(target, *properties, "--shrink-budget", 0, device="emu:gfx942", cases=14)
    assert ran.status == 0, ran.out + ran.err
    assert ran.result("rope_thd")["properties"]["gradient"]["skipped"] > 0
    assert "the target makes none" in ran.out


def test_an_exception_names_its_line_and_stays_text(wrong):
    (finding,) = wrong.findings_of("raises")
    assert "ValueError: <b>no</b>" in finding["message"]
    assert "(at wrong.py:" in finding["message"]
    assert "\x1b" not in wrong.out


def test_declared_layouts_and_dtypes_are_all_that_a_function_gets(wrong):
    result = wrong.result("dense_only")
    assert result["failed"] == 0
    assert result["passed"] > 0
    assert result["skip_reasons"] == {}
    assert list(result["coverage"]["dtype"]) == ["fp32"]


def test_a_target_that_flushes_is_spared_only_wide_values(wrong):
    result = wrong.result("flushes")
    assert (result["failed"], result["skip_reasons"]) == (0, {})
    assert set(result["coverage"]["values"]) == {"normal", "integers", "nonfinite"}


def test_a_token_replays_only_with_its_file_named(shared_shop, wrong):
    token = wrong.findings_of("dense_gradient")[0]["token"]
    unnamed = shared_shop("replay", token)
    assert unnamed.status == 2
    assert "--target" in unnamed.err
    assert "reproduced" in shared_shop("replay", token, "--target", "wrong.py").out


def run_script(shop, *words):
    emitted = shop("replay", *words, "--emit", "python")
    script = shop.write("script.py", emitted.out)
    return emitted, subprocess.run([sys.executable, script], capture_output=True, text=True)


def test_an_emitted_script_fails_as_the_case_does(shared_shop, wrong):
    token = wrong.findings_of("dense_gradient")[0]["token"]
    emitted, ran = run_script(shared_shop, token, "--target", "wrong.py")
    assert emitted.status == 1
    assert "AssertionError: dx is" in ran.stderr


def test_a_script_for_pytorch_is_plain_and_passes_where_the_case_does(shared_shop, wrong):
    token = next(f for f in wrong.findings_of("roll") if f["kind"] == "mismatch")["token"]
    emitted, ran = run_script(shared_shop, token, "--target", "torch")
    assert emitted.status == 0
    assert "wavecheck" not in emitted.out
    assert ran.stdout == "passes\n", ran.stderr


def test_a_crash_a_hang_and_a_flood_cost_one_finding_each(shop):
    target = shop.write(
        "rude.py",
        """
        import ctypes, sys, torch, wavecheck
        declare = wavecheck.operator("x[n] -> y[n]", reference=lambda x: x.clone())

        @declare
        def crashes(x):
            print("last words")
            ctypes.string_at(0)

        @declare
        def floods(x):
            from clock import spend
            while True:
                print(("x" * 10000 + "\\n") * 1000)
                spend(1)

        @declare
        def exits(x):
            sys.exit(0)

        def roll(x, shifts, dims):
            print("chatter\\n" * 10000)
            return torch.roll(x, shifts, dims)
        """,
    )
    limits = "--timeout", 3, "--warm-timeout", 3, "--shrink-budget", 0, "--property", "launch"
    ran = shop.run(target, *limits, cases=2)
    assert ran.status == 1, ran.err
    kinds = {finding["op"]: finding["kind"] for finding in ran.findings}
    assert kinds == {"crashes": "crash", "floods": "hang", "exits": "exception"}
    assert len(ran.findings) == 3
    assert "last words" in ran.findings_of("crashes")[0]["message"]
    assert ran.result("floods")["failed"] == 1
    assert ran.result("roll")["passed"] > 0
    assert len(ran.out + ran.err) < 10_000


def test_compiling_on_first_use_is_no_hang(shop):
    target = shop.write(
        "slow.py",
        """
        import functools, torch
        from clock import spend
        compile_once = functools.cache(lambda: spend(5))

        def roll(x, shifts, dims):
            compile_once()
            return torch.roll(x, shifts, dims)
        """,
    )
    assert shop.run(target, "--timeout", 3, "--property", "reference").status == 0


@pytest.mark.parametrize(
    ("source", "status", "said"),
    [
        ("import no_such_package", 2, "No module named 'no_such_package' (at broken.py:1)"),
        ("def roll(x): pass", 2, "does not fit roll(x, shifts, dims)"),
        ("def rope(t, freqs, *, nope_frist=0): pass", 2, "the option is spelt 'nope_first'"),
        ("def turn(x, shifts, dims): pass", 2, "has no operator"),
        (
            "import wavecheck\nfor name in 'ab':\n"
            "  f = wavecheck.operator('x[n] -> y[n]', reference=abs, name=name)(lambda x: x)",
            2,
            "it declares a, but gives the function no top-level name of its own",
        ),
        ("import os; os.abort()", 3, "while loading the target, the worker ended with SIGABRT"),
    ],
)
def test_a_target_that_cannot_be_loaded_is_one_clear_error(shop, source, status, said):
    ran = shop.run(shop.write("broken.py", source))
    assert ran.status == status
    assert said in ran.err
    assert ran.err.count("\n") == 1


def test_pytorchs_own_kernels_agree_with_our_references(shop):
    ran = shop.run(
        "torch", "--op", "roll", "--op", "index_put_accumulate", "--property", "reference"
    )
    assert ran.status == 0, ran.out
    assert all(result["passed"] > 10 for result in ran.report["results"])


def test_a_target_and_a_device_must_suit_each_other(shop):
    assert "add --torch-source DIR" in shop.run("torch", device="emu:gfx942").err
    assert "has HIP kernels" in shop.run("hip", device="cpu").err


def test_a_capped_run_prints_seeds_that_replay_its_small_cases(shop):
    target = shop.write(
        "small.py",
        """
        def roll(x, shifts, dims):
            raise ValueError("small" if x.dim() <= 2 and max(x.shape, default=0) <= 3 else "large")
        """,
    )
    ran = shop.run(target, "--max-rank", 2, "--max-extent", 3, "--shrink-budget", 0, cases=40)
    (finding,) = ran.findings
    assert "small" in finding["message"]
    assert ran.report["summary"]["failed"] == 40
    assert finding["seed"].endswith("-e3-r2")
    shop("replay", finding["seed"], "--target", target, "--device", "cpu", "--out", "again")
    (again,) = json.loads((shop.folder / "again/report.json").read_text())["findings"]
    assert (again["seed"], again["case"]) == (finding["seed"], finding["case"])


def test_the_release_list_takes_no_cap(shop):
    ran = shop("run", "--tier", "release", "--max-extent", 9)
    assert (ran.status, "takes no --max-extent" in ran.err) == (2, True), ran.err


def test_a_crash_is_put_down_to_the_property_that_was_under_way(shop):
    target = shop.write(
        "late.py",
        """
        import ctypes, wavecheck

        @wavecheck.operator("x[n] -> y[n]", reference=lambda x: x.clone())
        def crashes_backward(x):
            if x.requires_grad:
                ctypes.string_at(0)
            return x.clone()
        """,
    )
    checks = "--property", "reference", "--property", "gradient"
    (finding,) = shop.run(target, *checks, "--shrink-budget", 0, cases=1).findings
    assert (finding["property"], finding["kind"]) == ("gradient", "crash")
