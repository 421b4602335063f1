"""Wrong kernels that a loose check passes, and right ones that a strict check fails."""

import re

import pytest

HEAD = """
    import torch
    import torch.nn.functional as F
    import wavecheck
    from wavecheck import Dim

    ROWS = {"dims": {"n": Dim(least=1)}, "batch": "rows"}
    SAME = "x[rows, n]: const -> y[rows, n]"

    def declare(name, signature, reference, kernel, support={}, **fields):
        kernel = wavecheck.operator(signature, reference=reference, name=name, **fields)(kernel)
        globals()[name] = wavecheck.supports(**support)(kernel)

    def rms(x):
        return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt()

    def llama(name, support={}):
        declare(name, "x[rows, n], weight[n] -> y[rows, n]", lambda x, weight: rms(x) * weight,
                lambda x, weight: weight * rms(x.float()).to(x.dtype), support, **ROWS)

    def quantise(x, to_code=torch.round):
        scale = x.abs().amax(-1, keepdim=True).clamp_min(1e-10) / 127
        return (to_code(x / scale) + 128).to(torch.uint8), scale[:, 0]

    def quantiser(name, to_code):
        declare(name, "x[rows, n]: const -> q[rows, n]: uint8, scale[rows]: fp32", quantise,
                lambda x: quantise(x.float(), to_code), **ROWS)

    def gate(logits, k):
        weights, experts = logits.softmax(-1).topk(k, -1)
        return weights / weights.sum(-1, keepdim=True), experts

    def gating(name, choose):
        def kernel(logits, k):
            values, experts = choose(logits.float(), k)
            return values.softmax(-1), experts
        declare(name, "logits[rows, e] -> w[rows, k]: fp32, ids[rows, k]: int64", gate, kernel,
                attributes={"k": [1, 2]}, dims={"e": Dim(least=3, most=256)}, batch="rows")

    def online_softmax(name, skips_masked_chunks, support={}):
        def kernel(x):
            top, total = x.new_full((len(x), 1), -torch.inf), x.new_zeros((len(x), 1))
            for chunk in x.split(1024, -1):
                peak = chunk.amax(-1, keepdim=True)
                higher = top.maximum(peak)
                added = (chunk - peak).exp().sum(-1, keepdim=True) * (peak - higher).exp()
                merged = total * (top - higher).exp() + added
                total = total.where((peak == -torch.inf) & skips_masked_chunks, merged)
                top = higher
            return (x - top).exp() / total
        declare(name, SAME, lambda x: x.softmax(-1), kernel, support, dtypes=["fp32"], **ROWS)

    def fmax(name, support={}):
        declare(name, "x[rows, n]: const -> y[rows]", lambda x: x.amax(-1),
                lambda x: x.where(~x.isnan(), -torch.inf).amax(-1), support, **ROWS)
"""

RIGHT = """
    llama("llama_norm")
    quantiser("rounding", torch.round)
    gating("last_of_equals",
           lambda z, k: [t.flip(-1)[:, :k] for t in z.sort(stable=True)])
    online_softmax("minds_masks", True)
    online_softmax("never_masked", False, {"finite_inputs": True})
    fmax("may_drop_nan")
    declare("keeps_nan", "x[rows, n]: const -> y[rows]", lambda x: x.amax(-1),
            lambda x: x.float().max(-1).values.to(x.dtype), {"propagates_nan": True}, **ROWS)
    declare("no_cache", "x[rows, n]: const, w[n]: const -> y[rows, n]", lambda x, w: x * w,
            lambda x, w: x * w, {"sees_updates": True, "rounds_once": True})

    def picked_loss(logits, target):
        z = logits.float()
        loss = z.logsumexp(-1) - z.gather(1, target.clamp_min(0)[:, None])[:, 0]
        return loss.masked_fill(target == -100, 0)

    declare("cross_entropy", "logits[rows, n], target[rows]: int64 -> loss[rows]: fp32",
            lambda logits, target: F.cross_entropy(logits, target, reduction="none"), picked_loss,
            prepare=lambda target, n: {"target": (target % n).where(target % 5 > 0, -100)}, **ROWS)

    FP8 = torch.float8_e4m3fnuz

    def fp8_reference(x):
        scale = x.abs().amax(-1, keepdim=True) / 240
        return (x / scale.where(scale > 0, 1)).to(FP8).to(x.dtype), scale[:, 0]

    def fp8_kernel(x):
        scale = x.float().abs().amax(-1, keepdim=True) / 240
        return (x * (1 / scale.clamp_min(1e-12))).clamp(-240, 240).to(FP8).float(), scale[:, 0]

    declare("fp8_codes", "x[rows, n]: const -> q[rows, n]: fp32, scale[rows]: fp32", fp8_reference,
            fp8_kernel, dtypes=["fp16", "bf16"], attributes={"n": [64, 128]}, batch="rows")

    def future(x):
        return torch.ones(len(x), len(x), dtype=torch.bool).triu(1)

    declare("added_mask", "q[s, d], k[s, d] -> p[s, s]",
            lambda q, k: (q @ k.T).masked_fill(future(q), -torch.inf).softmax(-1),
            lambda q, k: ((q[:, None] * k).sum(-1) + (~future(q)).log()).softmax(-1),
            {"finite_inputs": True}, dtypes=["fp32"], dims={"s": Dim(most=40), "d": Dim(most=4)})

    def one_by_one(x):
        return torch.from_numpy(x.contiguous().numpy().cumsum(-1)[:, -1].copy())

    declare("plain_loop", "x[rows, n]: const -> y[rows]", lambda x: x.sum(-1), one_by_one,
            dtypes=["fp32"], dims={"n": Dim(least=30000, most=60000), "rows": Dim(least=1, most=3)})
"""

WRONG = """
    WIDE = {"n": Dim(least=4096, most=8192), "rows": Dim(least=1, most=2)}
    for name, factor in ("zeros", 0), ("tenth_more", 1.1):
        declare(name, SAME, rms, lambda x, factor=factor: (rms(x.float()) * factor).to(x.dtype),
                {"rounds_each_step": True}, dtypes=["bf16"], dims=WIDE)
    declare("short_vocabulary", "x[rows, n]: const -> y[rows]", lambda x: x.logsumexp(-1),
            lambda x: x[:, :127000].logsumexp(-1), dtypes=["fp32"],
            dims={"n": Dim(least=128256, most=128256), "rows": Dim(least=1, most=2)})
    llama("twice_rounded", {"rounds_once": True})
    quantiser("truncating", torch.trunc)
    gating("second_best", lambda z, k: (z.topk(k).values, z.topk(k + 1).indices[:, 1:]))
    gating("one_expert_twice", lambda z, k: (z.topk(k).values, z.topk(1).indices.repeat(1, k)))
    declare("last_maximum", "x[rows, n]: const -> y[rows]: int64", lambda x: x.argmax(-1),
            lambda x: x.shape[1] - 1 - x.flip(-1).argmax(-1), **ROWS)
    online_softmax("masked_chunk", False)
    fmax("drops_nan", {"propagates_nan": True})

    def sum_in_halves(x):
        total = torch.zeros(len(x), 8, dtype=x.dtype)
        for part in F.pad(x * x, (0, -x.shape[1] % 8)).split(8, -1):
            total = total + part
        return total.sum(-1)

    declare("half_accumulator", "x[rows, n]: const -> y[rows]", lambda x: x.square().sum(-1),
            sum_in_halves, **ROWS)

    def one_pass(x):
        mean = x.mean(-1, keepdim=True)
        return (x - mean) * ((x * x).mean(-1, keepdim=True) - mean * mean + 1e-5).rsqrt()

    declare("one_pass_variance", SAME, lambda x: F.layer_norm(x, x.shape[-1:]), one_pass,
            dtypes=["fp32"], dims={"n": Dim(least=64)})
    declare("no_peak", SAME, lambda x: x.softmax(-1),
            lambda x: x.exp() / x.exp().sum(-1, keepdim=True), dtypes=["fp32"], **ROWS)
    declare("no_epsilon", SAME, lambda x: F.normalize(x, dim=-1),
            lambda x: x / x.norm(dim=-1, keepdim=True), dtypes=["fp32"], dims={"n": Dim(least=16)})

    declare("whole_blocks_only", "x[rows, n]: const -> y[rows]: int64", lambda x: x.argmax(-1),
            lambda x: x[:, : x.shape[1] // 4096 * 4096 if x.shape[1] > 5120 else None].argmax(-1),
            **ROWS)

    cache = {}

    def cached(x, w):
        if cache.get("w") is not w:
            cache.update(w=w, wide=w.float().clone())
        return (x * cache["wide"]).to(x.dtype)

    declare("stale", "x[rows, n]: const, w[n]: const -> y[rows, n]", lambda x, w: x * w, cached,
            {"sees_updates": True})
    declare("small_only", SAME, lambda x: x.clone(),
            lambda x: x * (len(x) < 64 or x.shape[1] < 4096), moves_data=True,
            dims={"n": Dim(typical=(4096, 8192)), "rows": Dim(typical=(64, 8192))})
"""


def test_right_kernels_pass(shop):
    ran = shop.run(shop.write("right.py", HEAD + RIGHT), cases=30, models=19)
    assert (ran.status, ran.findings) == (0, []), ran.out + ran.err


def test_a_computed_zero_may_have_either_sign_in_fp64_too(shop):
    text = """
    kernels = {"same": lambda x: -x, "from_zero": lambda x: 0 - x, "off": lambda x: 1e-300 - x}
    for name, kernel in kernels.items():
        declare(name, SAME, lambda x: -x, kernel, dtypes=["fp64"])
    """
    words = "--property", "reference", "--shrink-budget", 0
    ran = shop.run(shop.write("zeros.py", HEAD + text), *words, cases=30)
    assert {finding["op"] for finding in ran.findings} == {"off"}, ran.out + ran.err
    assert ran.result("same")["compared"] > 0


@pytest.fixture(scope="module")
def wrong(shared_shop):
    target = shared_shop.write("wrong.py", HEAD + WRONG)
    words = "--property", "reference", "--shrink-budget", 0
    return shared_shop.run(target, *words, cases=30, models=14)


@pytest.mark.parametrize(
    "op",
    [
        *("zeros", "short_vocabulary", "twice_rounded", "half_accumulator"),
        *("truncating", "second_best", "one_expert_twice", "last_maximum"),
        "whole_blocks_only",
        *("drops_nan", "stale", "one_pass_variance", "no_peak", "no_epsilon", "small_only"),
    ],
)
def test_a_wrong_kernel_is_a_mismatch(wrong, op):
    assert "mismatch" in [finding["kind"] for finding in wrong.findings_of(op)], wrong.out


def test_a_tenth_too_much_is_no_pass_under_the_loosest_declaration(wrong):
    gaps = wrong.result("tenth_more")["unchecked"]
    assert [gap["what"] for gap in gaps if gap["required"]] == ["values"]


def test_a_failure_under_a_mask_has_its_own_kind_and_shows_the_mask(wrong):
    (finding,) = wrong.findings_of("masked_chunk")
    assert finding["kind"] == "masked"
    assert re.search(r"finite_inputs\)\nx\[\d+,\d+:\d+\] is .*-inf", finding["message"])


def test_no_hint_recommends_a_looser_bound_for_a_wrong_kernel(wrong):
    assert "rounds_each_step" not in wrong.out


def test_a_bound_that_sees_nothing_is_no_pass(shop):
    text = """
    declare("blind", SAME, rms, lambda x: x * 0,
            bound=lambda case: {"y": wavecheck.bounds.Error(case.values["y"].abs(), 1, 100.0)})
    """
    target = shop.write("blind.py", HEAD + "    import wavecheck.bounds" + text)
    ran = shop.run(target, "--property", "reference", cases=30)
    assert (ran.status, ran.findings) == (3, []), ran.out + ran.err
    assert "values (inconclusive" in ran.out
    case = '{"format": 1, "op": "blind", "dims": {"rows": 4, "n": 64}}'
    replayed = shop("replay", shop.write("case.json", case), "--target", target, "--device", "cpu")
    assert (replayed.status, "\ninconclusive: " in replayed.out) == (3, True), replayed.out


def test_a_weights_gradient_is_checked_over_thousands_of_rows(shop):
    text = """
    class Scaled(torch.autograd.Function):
        @staticmethod
        def forward(context, x, w):
            context.save_for_backward(x, w)
            return x * w

        @staticmethod
        def backward(context, grad):
            x, w = context.saved_tensors
            terms = (grad.float() * x).sum(1)
            parts = terms.to(x.dtype) if len(x) > 2048 else [terms.sum(0)]
            return grad * w, sum(parts, torch.zeros_like(w)).to(w.dtype)

    declare("scaled", "x[b, s, n], w[n] -> y[b, s, n]", lambda x, w: x * w,
            lambda x, w: Scaled.apply(x, w), batch="b")
    """
    words = "--property", "gradient", "--shrink-budget", 0
    ran = shop.run(shop.write("tall.py", HEAD + text), *words, cases=1, models=20)
    assert "-tall" in ran.findings[0]["seed"]
    assert ran.findings[0]["message"].startswith("dw[")


def test_a_case_with_a_dear_reference_is_checked_in_part(shop):
    text = """
    def nearest(x, w):
        return (x @ w.T).logsumexp(-1)

    for name, last in ("right", 1), ("wrong", 0):
        def kernel(x, w, last=last):
            return nearest(x, w) * torch.ones(len(x)).index_fill(0, torch.tensor(len(x) - 1), last)
        declare(name, "x[m, 2]: const, w[n, 2]: const -> y[m]", nearest, kernel, dtypes=["fp32"],
                dims=dict.fromkeys("mn", Dim(least=3000, most=3100)), batch="m")
    """
    words = "--property", "reference", "--property", "layout", "--shrink-budget", 0
    ran = shop.run(shop.write("dear.py", HEAD + text), *words, cases=3)
    assert [finding["op"] for finding in ran.findings] == ["wrong"], ran.out + ran.err
    assert ran.result("right")["compared"] > 0


def test_a_slow_reference_is_no_hang(shop):
    text = """
    from clock import spend
    delays = [3]

    def slow(x):
        if delays:
            spend(delays.pop())
        return x.clone()

    declare("copy", SAME, slow, lambda x: x.clone(), moves_data=True)
    """
    ran = shop.run(shop.write("slow.py", HEAD + text), "--timeout", 2, "--max-extent", 4, cases=2)
    assert ran.status == 0, ran.out + ran.err


def test_a_timed_case_checks_values(shop):
    target = shop.write("wrong.py", HEAD + WRONG)
    words = "--op", "small_only", "--tier", "nightly", "--shrink-budget", 0
    (finding,) = shop.run(target, *words, cases=3).findings
    assert (finding["kind"], finding["case"]["strength"]) == ("mismatch", "timed")


def test_a_long_tier_has_long_sequences(shop):
    target = shop.write(
        "short.py",
        """
        import torch
        def varlen_attention(q, k, v, cu_q, cu_k, max_q, max_k):
            if max_k < 8000:
                raise NotImplementedError("short")
            return torch.zeros_like(q)
        """,
    )
    words = "--tier", "nightly", "--property", "reference", "--shrink-budget", 0
    ran = shop.run(target, *words, cases=1, models=None)
    assert [finding["kind"] for finding in ran.findings] == ["mismatch"], ran.out + ran.err
