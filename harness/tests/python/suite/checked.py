"""A user's tests, which know nothing of wavecheck. test_exec.py runs them."""

import pytest
import torch

# isort: split
import tiny


def pair(count):
    return torch.arange(float(count), device="cuda"), torch.zeros(count, device="cuda")


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        tiny.twice(x, y := torch.empty_like(x))
        return y


def test_clean():
    x, _ = pair(200)
    assert torch.equal(Twice.apply(x), 2 * x)


@pytest.mark.parametrize("count", [8, 100])
def test_race(count):
    x, y = pair(count)
    tiny.racy(x, y)
    assert torch.equal(y, 2 * x)


def test_overrun():
    tiny.overrun(*pair(8))


def test_unset():
    Twice.apply(torch.empty(8, device="cuda"))


def test_refused_launch():
    tiny.too_wide(*pair(8))


def test_unordered_streams():
    x, y = pair(8)
    tiny.twice(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        y.add_(1)


def test_clean_streams():
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        x, y = pair(8)
    torch.cuda.current_stream().wait_stream(side)
    tiny.twice(x, y)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        assert torch.equal(y, 2 * x)


def test_clean_garbage():
    """It is no result, so it may be unset."""

    class Padded(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.workspace = Twice.apply(x.new_empty(16))
            return Twice.apply(x)

    Padded.apply(pair(8)[0])


def test_beyond():
    tiny.beyond(*pair(8))
    pytest.fail("it went on with no result")


def test_large():
    tiny.twice(*pair(1001))
    pytest.fail("it went on with no result")


def test_huge():
    torch.empty(1 << 27, device="cuda")
    pytest.fail("it went on to fill it")


def test_clean_math():
    """It has the bits that a kernel's own cosf gives, and gradients and strides as usual."""
    x = torch.rand(64, 64, device="cuda", requires_grad=True)
    assert torch.equal(x.cos().cpu(), x.cpu().double().cos().float())
    assert torch.equal(torch.autograd.grad(x.sin().sum(), x)[0], x.cos())
    assert x.t().exp().stride() == (1, 64)
    assert torch.arange(2, device="cuda").exp2().tolist() == [1, 2]
