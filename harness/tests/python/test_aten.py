"""The tables of the arithmetic families. Nothing here depends on which faults PyTorch has."""

import importlib

import pytest

FAMILIES = ["softmax", "activations", "reductions", "scans", "norms", "attention"]
OPERATORS = [
    operator
    for family in FAMILIES
    for operator in importlib.import_module(f"wavecheck.aten.{family}").OPERATORS
]
VALUES = ["--property", "reference", "--property", "gradient", "--shrink-budget", 0]

# Every operator as its own reference, rounded once. The bounds' formulas are checked on the way.
ROUNDED_ONCE = """
    import torch
    from wavecheck import aten, rounded, supports
    from wavecheck.dtypes import TORCH_NAMES

    def checked(formula, reference, evaluate=rounded.evaluate, **options):
        results = evaluate(formula, reference, **options)
        for name, result in results.items():
            value = reference.values[name]
            # Some of PyTorch's fp64 kernels have fp32 constants.
            off = (result.value - value).abs() > result.error + 1e-5 * value.abs()
            assert not off.any(), f"the formula of {name} is not the operator's"
        return results

    rounded.evaluate = checked

    def dense(tensor):
        return tensor.clone(memory_format=torch.contiguous_format)

    def widened(value):
        if not torch.is_tensor(value):
            return value
        dtype = torch.float64 if value.is_floating_point() else value.dtype
        return value.to(dtype, memory_format=torch.contiguous_format, copy=True)

    def implement(operator):
        def place(result, value, given):
            if value.requires_grad:
                value.register_hook(dense)
            if result.shape is not None:
                name = TORCH_NAMES.get(result.type)
                like = next((t for t in operator.tensors if t.type == result.type), None)
                return value.to(getattr(torch, name) if name else given[like.name].dtype)
            if 0 in given[result.name].stride():
                raise NotImplementedError("it may overlap")
            return given[result.name].copy_(value)

        @supports(op=operator.name)
        def function(**given):
            values = operator.reference(**{name: widened(v) for name, v in given.items()})
            values = values if isinstance(values, tuple) else (values,)
            return tuple(place(r, v, given) for r, v in zip(operator.results, values))

        return function

    globals().update({f"f{i}": implement(op) for i, op in enumerate(aten.operators())})
"""

# One operator of each family in fp32, from other operators. With SLIP, each has a small fault.
WRITTEN_OUT = """
    import math
    import torch
    from wavecheck import supports

    SLIP = {slip}

    def of(name):
        return supports(op="aten." + name, dtypes=["fp32", "fp16", "bf16"])

    def dense(t):
        return t.float().contiguous()

    @of("softmax.rows")
    def softmax(x):
        weights = (dense(x) - dense(x).amax(1, keepdim=True).detach()).exp()
        return (weights / (weights.sum(1, keepdim=True) + 1e-4 * SLIP)).to(x.dtype)

    @of("gelu")
    def gelu(x, approximate):
        t = dense(x)
        if approximate == "tanh" or SLIP:
            gate = (math.sqrt(2 / math.pi) * (t + 0.044715 * t * t * t)).tanh()
        else:
            gate = (t * math.sqrt(0.5)).erf()
        return (t * 0.5 * (1 + gate)).to(x.dtype)

    def variance(t, dim, slip, correction=0):
        mean = t.mean(dim, keepdim=True)
        squares = t * t - mean * mean if slip else (t - mean).square()
        count = math.prod(t.shape[d] for d in dim)
        return squares.sum(dim, keepdim=True) / max(count - correction, 0)

    @of("var")
    def var(x, dim, correction):
        return variance(dense(x), dim, SLIP, correction).to(x.dtype)

    @of("cumsum")
    def cumsum(x, dim):
        y = dense(x).cumsum(dim)
        # The slip carries a stored sum into the next step.
        return ((y - dense(x)).to(x.dtype) + x if SLIP else y).to(x.dtype)

    @of("layer_norm")
    def layer_norm(x, w, b, s, eps, affine):
        t, dim = dense(x), list(range(-len(s), 0))
        var = variance(t, dim, False)
        y = (t - t.mean(dim, keepdim=True)) / (var.sqrt() + eps if SLIP else (var + eps).sqrt())
        y = y * dense(w) if "w" in affine else y
        return (y + dense(b) if "b" in affine else y).to(x.dtype)

    @of("sdpa.flash")
    def attention(q, k, v, group, causal, scale):
        keys, values = (dense(t).repeat_interleave(group, 1) for t in (k, v))
        z = dense(q) @ keys.mT
        z = (z.bfloat16().float() if SLIP else z) * (scale or q.shape[-1] ** -0.5)
        if causal:
            z = z.masked_fill(torch.ones(z.shape[2:], dtype=torch.bool).triu(1), -math.inf)
        weights = (z - z.amax(3, keepdim=True).detach()).exp()
        return (weights @ values / weights.sum(3, keepdim=True)).to(q.dtype)
"""
PLANTED = ["softmax.rows", "gelu", "var", "cumsum", "layer_norm", "sdpa.flash"]

BOTH_MASKS = """
    import torch.nn.functional as F
    from wavecheck import supports

    @supports(op="aten.sdpa.boolean_and_causal")
    def drops_the_mask(q, k, v, scale):
        q, k, v = (t.contiguous() for t in (q, k, v))
        return F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=scale, enable_gqa=True)

    @supports(op="aten.sdpa.additive_and_causal")
    def refuses(q):
        raise NotImplementedError("not both")
"""


def test_every_declaration_runs_and_its_formulas_are_the_operator(shop):
    names = [word for operator in OPERATORS for word in ("--op", operator.name)]
    ran = shop.run(shop.write("once.py", ROUNDED_ONCE), *names, *VALUES, cases=3)
    # Three cases are too few for each operator to meet the floor.
    assert ran.findings == [], ran.out + ran.err
    assert len(ran.report["results"]) == len(OPERATORS)
    assert all(result["cases"] == 3 for result in ran.report["results"])
    compared = [result["properties"]["reference"]["passed"] for result in ran.report["results"]]
    assert sum(compared) > 2.5 * len(OPERATORS)


def test_right_kernels_pass_and_use_a_fair_share_of_their_bounds(shop):
    ran = shop.run(shop.write("right.py", WRITTEN_OUT.format(slip=False)), *VALUES, cases=30)
    assert ran.status == 0, ran.out + ran.err
    for name in PLANTED:
        assert min(ran.result(f"aten.{name}")["bound_used"].values()) > 0.01


@pytest.fixture(scope="module")
def slips(shared_shop):
    target = shared_shop.write("slips.py", WRITTEN_OUT.format(slip=True))
    return shared_shop.run(target, *VALUES, cases=30)


@pytest.mark.parametrize("name", PLANTED)
def test_a_small_slip_breaks_the_bound(slips, name):
    assert {finding["kind"] for finding in slips.findings_of(f"aten.{name}")} == {"mismatch"}


REFUSES_BACKWARD = """
    import torch
    from wavecheck import supports

    def refuse(_grad):
        raise RuntimeError("it is past the limit")

    @supports(op="aten.relu")
    def relu(x):
        y = x.relu()
        if y.requires_grad:
            y.register_hook(refuse)
        return y

    relu.refusals = {words}
"""


@pytest.mark.parametrize(("words", "status"), [(["past the limit"], 0), (["another"], 1)])
def test_only_a_stated_refusal_skips_the_backward_pass(shop, words, status):
    target = shop.write("refuses.py", REFUSES_BACKWARD.format(words=words))
    ran = shop.run(target, *VALUES, cases=2)
    assert ran.status == status, ran.out + ran.err
    assert "past the limit" in ran.out


def test_the_sign_of_a_computed_zero_is_open(shop):
    source = """
        from wavecheck import supports

        @supports(op="aten.relu", dtypes=["fp64"])
        def relu(x):
            return x.relu().where(x > 0, -0.0)
    """
    ran = shop.run(shop.write("zeros.py", source), "--property", "reference", cases=4)
    assert ran.status == 0, ran.out + ran.err


def test_a_mask_with_is_causal_is_refused_or_honoured(shop):
    ran = shop.run(shop.write("masks.py", BOTH_MASKS), *VALUES, cases=5)
    assert {finding["op"] for finding in ran.findings} == {"aten.sdpa.boolean_and_causal"}
    assert ran.result("aten.sdpa.additive_and_causal")["skipped"] == 5
