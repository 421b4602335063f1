import pytest
import torch

from wavecheck import fake
from wavecheck.errors import Failure
from wavecheck.passes import Pass

TARGET = """
    import torch
    import wavecheck
    from torch import Tensor

    @torch.library.custom_op("demo::attention", mutates_args=())
    def attention(q: Tensor, sequences: int, max_q: int) -> tuple[Tensor, Tensor]:
        return q.new_zeros(q.shape), q.new_zeros(sequences, q.shape[1], max_q, dtype=torch.float32)

    @attention.register_fake
    def _(q, sequences, max_q):
        return q.new_empty(q.shape), q.new_empty(q.shape[1], q.shape[0], dtype=torch.float32)

    @wavecheck.supports(forms={"lse": "batched"})
    def varlen_attention(q, k, v, cu_q, cu_k, max_q, max_k):
        return attention(q, len(cu_q) - 1, max_q)

    def doubling(name, fake, backward_fake=None, scribbles=False):
        def kernel(x: Tensor) -> Tensor:
            y = (x * 2).contiguous()
            if scribbles and x.is_contiguous():
                x.zero_()
            return y

        ahead = torch.library.custom_op(f"demo::{name}", kernel, mutates_args=())
        back = torch.library.custom_op(f"demo::{name}_back", kernel, mutates_args=())
        ahead.register_fake(fake)
        back.register_fake(backward_fake or fake)
        ahead.register_autograd(lambda ctx, g: back(g))
        declare = wavecheck.operator("x[m, n] -> y[m, n]", reference=lambda x: x * 2, name=name)
        return declare(lambda x: ahead(x))

    def dense(x):
        return x.new_empty(x.shape)

    right = doubling("right", dense)
    strides = doubling("strides", torch.empty_like)
    backward = doubling("backward", dense, lambda g: g.new_empty(g.shape, dtype=torch.float64))
    scribbles = doubling("scribbles", dense, scribbles=True)

    @torch.library.custom_op("demo::bare", mutates_args=())
    def bare(x: Tensor) -> Tensor:
        return (x * 2).contiguous()

    bare.register_fake(dense)

    class Wrapped(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: bare(x))
        backward = staticmethod(lambda ctx, g: bare(g))

    @wavecheck.operator("x[m, n] -> y[m, n]", reference=lambda x: x * 2)
    def wrapped(x):
        return Wrapped.apply(x)
"""


@pytest.fixture(scope="module")
def ran(shared_shop):
    target = shared_shop.write("registered.py", TARGET)
    return shared_shop.run(target, "--property", "fake", "--shrink-budget", 0, cases=16)


def test_a_fake_that_says_packed_where_the_kernel_is_batched(ran):
    finding = ran.findings_of("varlen_attention")[0]
    assert (finding["property"], finding["kind"]) == ("fake", "fake-shape")
    assert "result 1 of demo::attention has shape" in finding["message"]


@pytest.mark.parametrize(
    ("op", "kind", "said"),
    [
        ("strides", "fake-strides", "demo::strides"),
        ("backward", "fake-dtype", "demo::backward_back"),
        ("scribbles", "opcheck", "test_schema"),
    ],
)
def test_each_way_to_be_wrong_is_named(ran, op, kind, said):
    assert any(f["kind"] == kind and said in f["message"] for f in ran.findings_of(op)), ran.out


def test_a_right_fake_passes(ran):
    assert ran.findings_of("right") == []
    assert ran.result("right")["properties"]["fake"]["passed"] > 10


def test_an_operator_in_an_autograd_function_needs_no_formula(ran):
    assert ran.findings_of("wrapped") == []
    assert ran.result("wrapped")["properties"]["fake"]["passed"] > 10


@torch.library.custom_op("demo::untraceable", mutates_args=())
def untraceable(x: torch.Tensor) -> torch.Tensor:
    return x * 2


untraceable.register_fake(torch.empty_like)
untraceable.register_autograd(lambda _, g: torch.from_numpy(g.numpy() * 2))


class Wrapped(torch.autograd.Function):
    forward = staticmethod(lambda _, x: untraceable(x))
    backward = staticmethod(lambda _, g: untraceable(g))


def trace_backward(function):
    """A seed of 0 gets opcheck's tracing."""
    backward = Pass("double", "", 0, {}, {"y": ""}, {"dx": "x"}, {"y": "grad"})
    tensors = {"x": torch.ones(3), "grad": torch.ones(3)}
    return fake.compare(backward, lambda values: function(values["x"]), tensors, with_aten=False)


@pytest.mark.parametrize("call", [untraceable, torch.ops.demo.untraceable])
def test_a_formula_is_traced_where_the_caller_has_gradients_on(call):
    with pytest.raises(Failure, match="test_aot_dispatch_dynamic fails for demo::untraceable"):
        trace_backward(call)


def test_a_formula_is_not_traced_where_the_caller_has_them_off():
    assert trace_backward(Wrapped.apply)
