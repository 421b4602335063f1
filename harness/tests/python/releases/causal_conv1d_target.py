"""The forward kernels of causal-conv1d, through its own binding and with its ROCm flags."""

import torch
import torch.nn.functional as F
from archives import kernels_of

import wavecheck

CSRC = kernels_of("causal-conv1d")
native = wavecheck.load(
    "causal_conv1d_cuda",
    [CSRC / "causal_conv1d_fwd.cu", CSRC / "causal_conv1d.cpp"],
    extra_cuda_cflags=[
        "-U__CUDA_NO_HALF_OPERATORS__",
        "-U__CUDA_NO_HALF_CONVERSIONS__",
        "-fgpu-flush-denormals-to-zero",
        "-DBUILD_PYTHON_PACKAGE",
    ],
)


def reference(x, weight, bias, silu):
    padded = F.pad(x, (weight.shape[1] - 1, 0))
    y = (padded.unfold(2, weight.shape[1], 1) * weight[:, None]).sum(-1) + bias[:, None]
    return F.silu(y) if silu else y


def convolved(x, weight, bias, silu):
    y = torch.empty_like(x)
    native.causal_conv1d_fwd(
        x, weight, bias.clone(memory_format=torch.contiguous_format), None, None, y, None, silu
    )
    return y


def convolution(channels):
    return wavecheck.operator(
        f"x[b, {channels}, n]: const, weight[{channels}, w]: const, bias[{channels}]: const"
        f" -> y[b, {channels}, n]",
        reference=reference,
        attributes={"silu": [False, True]},
        dims={"w": wavecheck.Dim(least=2, most=4)} | dict.fromkeys("bcn", wavecheck.Dim(least=1)),
        batch="b",
    )


@convolution("c")
@wavecheck.supports(layouts={"x": "contiguous"}, flushes_subnormals=True)
def channels_first(x, weight, bias, silu):
    return convolved(x.clone(memory_format=torch.contiguous_format), weight, bias, silu)


@convolution("8 * c")
@wavecheck.supports(flushes_subnormals=True)
def channels_last(x, weight, bias, silu):
    return convolved(x.mT.clone(memory_format=torch.contiguous_format).mT, weight, bias, silu)
