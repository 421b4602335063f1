"""A script whose dense calls are all right. test_exec.py runs it under --vary."""

import torch

# isort: split
import tiny


def twice(x):
    tiny.twice(x, y := torch.empty(x.shape, device=x.device))
    return y


class Careful(torch.autograd.Function):
    """It draws random numbers, and how its sum rounds depends on the layout."""

    @staticmethod
    def forward(ctx, x):
        return twice(x.contiguous()) + torch.rand(1, device=x.device), x.sum()

    @staticmethod
    def backward(ctx, grad, grad_sum):
        return twice(grad.contiguous()) + grad_sum


class TrustsGradient(Careful):
    @staticmethod
    def backward(ctx, grad, grad_sum):
        return twice(grad if 0 in grad.stride() else grad.contiguous()) + grad_sum


class Refuses(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        if not x.is_contiguous():
            raise ValueError("x must be contiguous")
        return twice(x)


class InPlaceIfItCan(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        tiny.twice(*[columns := x.t().contiguous()] * 2)
        return columns.t()


class Counts(torch.autograd.Function):
    calls = 0

    @staticmethod
    def forward(ctx, x):
        Counts.calls += 1
        return twice(x.contiguous()) + Counts.calls


library = torch.library.Library("mine", "DEF")
library.define("twice(Tensor given) -> Tensor")
library.impl("twice", twice, "CUDA")

torch.manual_seed(0)
x = torch.randn(12, 50, device="cuda", requires_grad=True)
state = torch.cuda.get_rng_state()
for _ in range(2):
    assert torch.equal(torch.ops.mine.twice(x.detach()), 2 * x)
Refuses.apply(x.detach())
Counts.apply(x.detach())
InPlaceIfItCan.apply(x.detach())
for function in (Careful, TrustsGradient):
    torch.cuda.set_rng_state(state)
    y, _ = function.apply(x)
    drawn = torch.cuda.get_rng_state()
    torch.cuda.set_rng_state(state)
    assert torch.equal(y, 2 * x + torch.rand(1, device="cuda"))
    assert torch.equal(torch.cuda.get_rng_state(), drawn)
    assert x.grad is None
    assert torch.equal(torch.autograd.grad(y, x, torch.ones_like(y))[0], torch.full_like(x, 2))
