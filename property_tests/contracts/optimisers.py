"""One step of Adam or AdamW, over a list of tensors."""

import torch
from torch import Tensor

from wavecheck.operators import Operator
from wavecheck.signature import Dim


def _stepped(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
    decoupled: bool,
) -> tuple[tuple[Tensor, ...], ...]:
    sizes = [len(param) for param in params]
    p, g, m, v = map(torch.cat, (params, grads, exp_avgs, exp_avg_sqs))
    # A kernel may round a beta and its power to fp32, and 1 - beta magnifies that. The tolerance
    # allows for it only if they are the results of steps.
    b1, b2 = (beta * torch.ones((), dtype=m.dtype) for beta in (beta1, beta2))
    if weight_decay and not decoupled:
        g = g + weight_decay * p
    m, v = b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g * g
    update = m / (1 - b1**step) / ((v / (1 - b2**step)).sqrt() + eps)
    if weight_decay and decoupled:
        update = update + weight_decay * p
    return tuple(whole.split(sizes) for whole in (p - lr * update, m, v))


def adam_step() -> Operator:
    return Operator(
        "adam_step",
        "params[each(sizes)]: const, grads[each(sizes)]: const, exp_avgs[each(sizes)]: fp32 const, "
        "exp_avg_sqs[each(sizes)]: fp32 nonnegative const -> params, exp_avgs, exp_avg_sqs",
        _stepped,
        dims={"sizes": Dim(typical=(4096, 2**24))},
        attributes={
            "lr": [0.5, 1e-3],
            # These are near the usual ones, and fp32 holds them.
            "beta1": [1 - 2**-3],
            "beta2": [1 - 2**-4, 1 - 2**-10],
            "eps": [1e-8, 0.1],
            "weight_decay": [0.0, 0.1],
            "step": [1, 2, 10, 1000],
            "decoupled": [True, False],
        },
        takes_masks=False,
    )


CONTRACTS = (adam_step,)
