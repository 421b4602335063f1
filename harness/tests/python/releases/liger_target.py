"""Liger's Triton kernels, as released."""

import sys

import torch

import wavecheck
from wavecheck.triton_faults import installed, provide_triton

provide_triton()
sys.path += [str(installed(release)) for release in ("liger-kernel==0.8.7", "packaging==26.4")]

from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction  # noqa: E402
from liger_kernel.ops.rms_norm import LigerRMSNormFunction  # noqa: E402
from liger_kernel.ops.rope import LigerRopeFunction  # noqa: E402

supports = wavecheck.supports(current_device_only=True, consumes_gradient=True)


# It refuses a longer row.
@wavecheck.contract("rms_norm", n=wavecheck.Dim(least=1, most=65536))
@supports
def liger_rms_norm(x, weight, eps):
    return LigerRMSNormFunction.apply(x, weight, eps)


def loss(logits, labels, smoothing, ignore_index):
    options = (None, ignore_index, 0.0, smoothing, "none", None, False, False, False, torch.float32)
    # It keeps the gradient in the place of the logits.
    return LigerCrossEntropyFunction.apply(logits.clone(), labels, *options)[0]


cross_entropy = wavecheck.contract("cross_entropy", rows=wavecheck.Dim(least=1))  # Or it raises.


@cross_entropy
@supports
def liger_cross_entropy(logits, labels, smoothing, ignore_index):
    return loss(logits.contiguous(), labels, smoothing, ignore_index)


@cross_entropy
@supports
def liger_cross_entropy_strided(logits, labels, smoothing, ignore_index):
    return loss(logits.T.contiguous().T, labels, smoothing, ignore_index)


def rotated(t, cos, sin):
    first, second = t.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


@wavecheck.operator(
    "q[b, heads, s, 2 * pairs], k[b, kv_heads, s, 2 * pairs], cos[s, pairs]: unit const,"
    " sin[s, pairs]: unit const -> rotated_q[b, heads, s, 2 * pairs],"
    " rotated_k[b, kv_heads, s, 2 * pairs]",
    reference=lambda q, k, cos, sin: (rotated(q, cos, sin), rotated(k, cos, sin)),
    dims={name: wavecheck.Dim(least=1, most=128) for name in ("heads", "kv_heads", "pairs")},
    batch="b",
)
@supports
def liger_rope(q, k, cos, sin):
    cos, sin = (table.repeat(1, 1, 2) for table in (cos, sin))
    return LigerRopeFunction.apply(q.clone(), k.clone(), cos, sin)  # It works in place.
