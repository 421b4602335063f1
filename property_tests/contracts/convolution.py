"""The causal depthwise convolution of state-space models."""

import torch.nn.functional as F
from torch import Tensor

from wavecheck.operators import Operator
from wavecheck.signature import Dim


def _convolved(x: Tensor, weight: Tensor, bias: Tensor | None, silu: bool) -> Tensor:
    width = weight.shape[1]
    y = (F.pad(x, (width - 1, 0)).unfold(2, width, 1) * weight[:, None]).sum(-1)
    y = y if bias is None else y + bias[:, None]
    return F.silu(y) if silu else y


def causal_conv1d() -> Operator:
    return Operator(
        "causal_conv1d",
        "x[batch, channels, length], weight[channels, width], bias[channels]: optional"
        " -> y[batch, channels, length]",
        _convolved,
        dims={
            "batch": Dim(typical=(1, 8)),
            "channels": Dim(least=1, typical=(256, 8192)),
            "length": Dim(least=1, typical=(128, 8192)),
            "width": Dim(least=2, most=4, grows=False, typical=(4, 4)),
        },
        attributes={"silu": [False, True]},
        batch="batch",
        takes_masks=False,
    )


CONTRACTS = (causal_conv1d,)
