"""apex's layer norm, RMS norm, masked softmax, cross entropy and Adam."""

from typing import Any

import torch
from torch import Tensor

from wavecheck.adapters._packages import require
from wavecheck.contracts import contract
from wavecheck.support import supports
from wavecheck.targets import Functions


def _part(module: str) -> Any:
    """Each is an extension that a build may leave out, so only a call of it asks for it."""
    return require("a part of apex", module)


@contract("layer_norm", bias=True)
def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Any:
    norms = _part("apex.normalization.fused_layer_norm")
    return norms.fused_layer_norm_affine(x, weight, bias, weight.shape, eps)


@contract("rms_norm")
def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Any:
    norms = _part("apex.normalization.fused_layer_norm")
    return norms.fused_rms_norm_affine(x, weight, weight.shape, eps)


# These are the extents for which FusedScaleMaskSoftmax chooses the kernel, on any wave size.
@contract(
    "masked_softmax",
    dtypes=[torch.float16, torch.bfloat16],
    heads=range(4, 2**20, 4),
    queries=range(8, 2**20, 8),
    keys=range(20, 16385, 4),
)
@supports(layouts=["contiguous", "aligned"], consumes_gradient=True)
def masked_softmax(x: Tensor, mask: Tensor, scale: float) -> Any:
    return _part("apex.transformer.functional.fused_softmax").scaled_masked_softmax(x, mask, scale)


@contract("cross_entropy", ignore_index=0)
@supports(layouts={"labels": "contiguous"}, consumes_gradient=True)
def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float, ignore_index: int) -> Any:
    loss = _part("apex.contrib.xentropy").SoftmaxCrossEntropyLoss
    return loss.apply(logits, labels, smoothing, ignore_index, logits.dtype != torch.float32)


@contract("adam_step")
@supports(layouts="contiguous")
def adam_step(grads: list[Tensor], decoupled: bool, **given: Any) -> None:
    _part("apex.multi_tensor_apply").multi_tensor_applier(
        _part("amp_C").multi_tensor_adam,
        grads[0].new_zeros(1, dtype=torch.int32),
        [grads, given["params"], given["exp_avgs"], given["exp_avg_sqs"]],
        *(given[name] for name in ("lr", "beta1", "beta2", "eps", "step")),
        int(decoupled),
        1,  # It corrects the bias.
        given["weight_decay"],
    )


def functions() -> Functions:
    require("apex", "apex")
    offered = layer_norm, rms_norm, masked_softmax, cross_entropy, adam_step
    return [(function.__name__, function) for function in offered]
