"""The arithmetic of `Rounded`, and the default bound, without the harness around them."""

import math

import pytest
import torch

from wavecheck.bounds import Reference, Terms, measured
from wavecheck.bounds.noise import Noise
from wavecheck.operators import Operator
from wavecheck.passes import Pass
from wavecheck.rounded import Rounded


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def exact(tensor):
    return Rounded(tensor.double(), tensor.double() * 0, torch.float32, tensor.dtype)


def share(computed, rounded):
    return ((computed.double() - rounded.value).abs() / rounded.error).max().item()


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a + b,
        lambda a, b: (a + b) - a,
        lambda a, b: a * b * 0.1,
        lambda a, b: a / (b * b + 1),
        lambda a, b: (a * 20).exp(),
        lambda a, b: abs(a * b).sqrt(),
        lambda a, b: a @ b,
    ],
)
def test_a_formula_bounds_its_own_fp32_run_closely(formula):
    a, b = normal(24, 24), normal(24, 24, seed=1)
    assert 0.02 < share(formula(a, b), formula(exact(a), exact(b))) <= 1


def test_a_sum_holds_in_any_order_but_not_in_bf16():
    x = normal(64, 40)
    bound = exact(x).sum(1)
    for terms in (x, x.flip(1), x.sort(1).values):
        assert share(sum(terms.split(1, 1)), bound) <= 1
    assert share(sum(x.bfloat16().split(1, 1)), exact(x.bfloat16()).sum(1).stored()) > 10


def test_only_stepwise_formulas_may_store_each_step():
    x = normal(1000).bfloat16()
    computed = x * x - x
    assert share(computed, exact(x).stepwise() * exact(x) - exact(x)) <= 1
    assert share(computed, (exact(x) * exact(x) - exact(x)).stored()) > 10


def test_a_nan_or_an_overflow_frees_its_own_row_alone():
    x = torch.tensor([[1, 2], [math.nan, 2], [3e38, -3e38], [3, 4]])
    assert exact(x).sum(1).error.isfinite().flatten().tolist() == [True, False, False, True]


def measure(reference, x, arithmetic=torch.float32, terms=None):
    """The exact value and the tolerance, as harness/check/expected.cpp makes it."""
    operator = Operator("op", "x[m, n] -> y[m, n]", reference)
    case = Reference(
        operator, Pass("op", "", 0, {}, {"y": ""}), {"x": x}, arithmetic, terms or Terms()
    )
    error = measured(case)["y"]
    value = case.values["y"] + error.shift
    roundoff = torch.finfo(arithmetic).eps / 2
    return value, error.steps * roundoff * error.magnitude + error.slack


def rms_norm(x, eps=1e-5):
    return x * (x.square().mean(1, keepdim=True) + eps).rsqrt()


def centred(x):
    return x - x.mean(1, keepdim=True)


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        (rms_norm, rms_norm, lambda x: rms_norm(x, 1e-3)),
        (centred, lambda x: centred(x.flip(1)).flip(1), lambda x: centred(x.half()).float()),
        (
            lambda x: x.softmax(1),
            lambda x: x.exp() / x.exp().sum(1, keepdim=True),
            lambda x: x.exp() / x[:, 1:].exp().sum(1, keepdim=True),
        ),
        (lambda x: centred(x.float()), lambda x: centred(x.double()), lambda x: x),
        (lambda x: x @ torch.eye(32, dtype=torch.float64), lambda x: x, lambda x: x * 1.001),
    ],
)
def test_the_measured_bound_passes_a_right_kernel_and_fails_a_slip(reference, right, wrong):
    x = normal(200, 32)
    value, tolerance = measure(reference, x)
    assert ((right(x) - value).abs() <= tolerance).all()
    assert ((wrong(x) - value).abs() > tolerance).float().mean() > 0.5


def test_the_measured_bound_allows_for_a_reference_that_casts_to_fp32():
    x = normal(200, 32).double() / 3
    value, tolerance = measure(lambda x: centred(x.float()), x, torch.float64)
    assert ((centred(x) - value).abs() <= tolerance).all()


def test_the_measured_bound_allows_for_a_norm_that_saturates():
    def reference(x):
        return 100 + rms_norm(centred(x))

    x = (normal(200, 1) * 2**24).expand(200, 18).clone()
    value, tolerance = measure(reference, x, terms=Terms(has_wide_values=True))
    assert (reference(x) != value).any()
    assert ((reference(x) - value).abs() <= tolerance).all()
    assert tolerance.median() > 2


def test_the_measured_bound_takes_a_widened_value_with_no_floating_input():
    codes = torch.arange(1, 9).view(2, 4)
    value, tolerance = measure(lambda x: x.float().double() / 3, codes)
    assert ((codes / 3 - value).abs() <= tolerance).all()
    assert (((codes / 3).half() - value).abs() > tolerance).any()


def test_the_measured_bound_lets_a_near_tie_go_either_way():
    x = torch.tensor([[1, 1 + 2**-23], [1, 2]])
    _, tolerance = measure(lambda x: (x > x.mean(1, keepdim=True)) * x, x)
    assert (tolerance[0] >= 0.5).all()  # From the middle of 0 and 1.
    assert (tolerance[1] < 1e-4).all()


@pytest.mark.parametrize("extreme", [math.nan, math.inf, 1e30])
def test_the_measured_bound_frees_the_row_of_an_extreme_input_alone(extreme):
    x = normal(3, 8)
    x[1, 2] = extreme
    _, tolerance = measure(rms_norm, x)
    assert tolerance.isfinite().sum(1).tolist() == [8, 0, 8]


@pytest.mark.parametrize("shape", [(), (3, 5), (70, 300), (3, 50_000)])
def test_noise_is_the_same_whether_it_is_kept_pooled_or_made_anew(shape):
    like, size = torch.empty(shape), 1e-3 * (1 + len(shape))
    for trial in [*range(9), *range(9)]:
        expected = Noise(trial).deviates(like).mul(size).exp()
        torch.testing.assert_close(Noise(trial).factors(like, size), expected, rtol=1e-15, atol=0)
