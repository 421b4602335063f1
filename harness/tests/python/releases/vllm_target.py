"""Kernel files of vLLM under its adapter, with its own registrations and its ROCm flags."""

import shutil
import subprocess
import sys

import torch
from archives import kernels_of

import wavecheck
from wavecheck import Dim
from wavecheck.adapters import _vllm
from wavecheck.extension.cache import locked

CSRC = kernels_of("vllm")
GENERATED = CSRC.parent / "generated"
MAJOR, MINOR = map(int, torch.version.hip.split(".")[:2])
FLAGS = [
    "-std=c++20",
    "-DTORCH_TARGET_VERSION=0x020B000000000000ULL",
    f"-DTORCH_HIP_VERSION={100 * MAJOR + MINOR}",  # From PyTorch's CMake package.
]
GPU_FLAGS = ["-DENABLE_FP8", "-U__HIP_NO_HALF_CONVERSIONS__", "-U__HIP_NO_HALF_OPERATORS__"]
LIBRARIES = {
    "vllm_main": [
        "layernorm_kernels.cu",
        "activation_kernels.cu",
        "cache_kernels.cu",
        "quantization/w8a8/fp8/common.cu",
        "quantization/w8a8/int8/scaled_quant.cu",
        "torch_bindings.cpp",
    ],
    "vllm_moe": [
        "moe/topk_softmax_kernels.cu",
        "moe/moe_align_sum_kernels.cu",
        "moe/torch_bindings.cpp",
    ],
    "vllm_rocm": [
        "rocm/attention_dispatch.cu",
        GENERATED / "attention_paged_attn_h128_f16_auto_bs16.cu",
        "rocm/skinny_gemms_wvsplitkq.cu",
        "rocm/torch_bindings_stable.cpp",
    ],
}
with locked(GENERATED):
    if not (GENERATED / ".paged_attn_generated").exists():  # The script writes beside itself.
        script = shutil.copy(CSRC / "rocm/generate_paged_attn.py", GENERATED)
        subprocess.run([sys.executable, script], check=True)
for name, files in LIBRARIES.items():
    wavecheck.load(
        name,
        [CSRC / file for file in files],
        extra_cflags=FLAGS,
        extra_cuda_cflags=FLAGS + GPU_FLAGS,
        extra_include_paths=[CSRC, CSRC / "rocm", GENERATED],
        is_python_module=False,
    )

globals().update({name: call for name, call in vars(_vllm).items() if not name.startswith("_")})
# Only this one of the attention's many units is built.
ONE_UNIT = {"dtypes": [torch.float16], "head_size": 128, "block_size": 16}
wavecheck.contract("paged_decode_attention", **ONE_UNIT)(_vllm.paged_decode_attention)


@wavecheck.contract("fused_add_rms_norm", forward_only=True, in_place=True)
@wavecheck.supports(layouts={"residual": "contiguous", "weight": "contiguous"})
def fused_add_rms_norm_strided(x, residual, weight, eps):
    _vllm.fused_add_rms_norm(x, residual, weight, eps)


@wavecheck.contract("silu_and_mul", forward_only=True)
@wavecheck.supports(layouts="aligned")
def silu_and_mul_strided(x, n):
    return _vllm.silu_and_mul(x, n)


@wavecheck.operator(
    "x[rows, k, n]: const -> y[rows, n]",
    reference=lambda x: x.sum(1),
    dims={"rows": Dim(least=1), "k": Dim(least=1, most=8), "n": Dim(least=1)},
    batch="rows",
)
@wavecheck.supports(layouts=["contiguous", "aligned"])
def moe_sum(x, rows, n):
    y = x.new_empty(rows, n)
    torch.ops._moe_C.moe_sum(x, y)
    return y
