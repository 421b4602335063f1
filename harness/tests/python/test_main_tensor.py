"""An operator is checked as well when its first tensor is a small one, with no `work` given."""

import pytest

TARGET = """
    import torch
    import wavecheck

    def declare(signature, reference, **options):
        return wavecheck.operator(signature, reference=reference, dtypes=["fp32"], **options)

    def norm(weight, x):
        return torch.nn.functional.layer_norm(x, x.shape[-1:], weight)

    @declare("weight[n]: const, x[rows, n]: const -> y[rows, n]", norm,
             dims={"n": wavecheck.Dim(least=32)})
    def one_pass(weight, x):
        mean = x.mean(-1, keepdim=True)
        variance = (x.square().mean(-1, keepdim=True) - mean * mean).clamp(min=0)
        return (x - mean) * (variance + 1e-5).rsqrt() * weight

    @declare("scale[]: const, x[rows, n]: const -> y[rows, n]", lambda scale, x: scale * x)
    def scalar_first(scale, x):
        return scale * x

    @declare("scale[1]: const, x[rows, n]: const -> y[rows, n]", lambda scale, x: scale * x)
    def wide_rows(scale, x, rows, n):
        return scale * x * (2 if n == 5120 and rows >= 32 else 1)

    @declare("scale[1]: const, x[rows, n]: const -> y[rows, n]", lambda scale, x: scale * x)
    def only_tiny(scale, x):
        if x.numel() > 8:
            raise NotImplementedError("too large")
        return scale * x

    @wavecheck.operator("gain[]: fp32 const, x[rows, n] -> y[rows, n]",
                        reference=lambda gain, x: gain * x.tanh())
    def fixed_first(gain, x):
        return (gain * x.float().tanh()).to(x.dtype)

    @declare("a[m]: const, b[n]: const -> y[m, n]", lambda a, b: a[:, None] * b)
    def outer(a, b, m, n):
        assert m * n <= 2**19
        return a[:, None] * b
"""


@pytest.fixture(scope="module")
def ran(shared_shop):
    target = shared_shop.write("target.py", TARGET)
    return shared_shop.run(target, "--shrink-budget", 0, cases=60, models=7)


def test_the_rows_get_the_values_and_sizes_of_models(ran):
    assert {finding["op"] for finding in ran.findings} == {"one_pass", "wide_rows"}


def test_the_first_tensor_may_be_a_scalar(ran):
    assert "not checked in scalar_first on cpu: values" not in ran.out
    assert ran.result("scalar_first")["passed"] > 30


def test_finite_differences_are_taken_in_fp32_although_the_first_dtype_is_fixed(ran):
    assert ran.result("fixed_first")["inconclusive"] < ran.result("fixed_first")["passed"]


def test_a_target_that_takes_only_tiny_tensors_is_not_checked(ran):
    assert "not checked in only_tiny on cpu: values from 16 elements up" in ran.out


def test_a_case_with_a_huge_result_is_replaced(ran, shared_shop):
    assert ran.result("outer")["skipped"] == 0
    assert "-for-small-results" in (shared_shop.folder / "out1/journal.jsonl").read_text()
