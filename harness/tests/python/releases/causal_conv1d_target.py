"""The forward kernels of causal-conv1d, through its own binding and with its ROCm flags."""

import torch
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
CALLS = {"forward_only": True, "batch": wavecheck.Dim(least=1)}


def convolved(x, weight, bias, silu):
    y = torch.empty_like(x)
    bias = bias if bias is None else bias.clone(memory_format=torch.contiguous_format)
    native.causal_conv1d_fwd(x, weight, bias, None, None, y, None, silu)
    return y


@wavecheck.contract("causal_conv1d", **CALLS)
@wavecheck.supports(layouts={"x": "contiguous"}, flushes_subnormals=True)
def channels_first(x, weight, bias, silu):
    return convolved(x.clone(memory_format=torch.contiguous_format), weight, bias, silu)


@wavecheck.contract("causal_conv1d", channels=range(8, 2**31, 8), **CALLS)
@wavecheck.supports(flushes_subnormals=True)
def channels_last(x, weight, bias, silu):
    return convolved(x.mT.clone(memory_format=torch.contiguous_format).mT, weight, bias, silu)
