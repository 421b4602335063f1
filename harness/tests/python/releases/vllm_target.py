"""Six kernel files of vLLM, through its own registrations and with its ROCm flags."""

import torch
import torch.nn.functional as F
from archives import kernels_of

import wavecheck
from wavecheck import Dim

CSRC = kernels_of("vllm")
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
        "torch_bindings.cpp",
    ],
    "vllm_moe": [
        "moe/topk_softmax_kernels.cu",
        "moe/moe_align_sum_kernels.cu",
        "moe/torch_bindings.cpp",
    ],
}
for name, files in LIBRARIES.items():
    wavecheck.load(
        name,
        [CSRC / file for file in files],
        extra_cflags=FLAGS,
        extra_cuda_cflags=FLAGS + GPU_FLAGS,
        extra_include_paths=[CSRC],
        is_python_module=False,
    )

SOME = Dim(least=1)
ROWS = {"dims": {"rows": SOME, "n": SOME}, "batch": "rows"}
DENSE = ["contiguous", "aligned"]


def normalised(x, weight):
    return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt() * weight


@wavecheck.operator(
    "x[rows, n]: const, weight[n]: const -> y[rows, n]", reference=normalised, **ROWS
)
@wavecheck.supports(layouts=DENSE)
def rms_norm(x, weight):
    y = x.new_empty(x.shape)
    torch.ops._C.rms_norm(y, x.flatten().view(x.shape), weight, 1e-5)
    return y


def add_and_norm(name, layouts):
    @wavecheck.operator(
        "x[rows, n]: const, residual[rows, n]: const, weight[n]: const -> x, residual",
        name=name,
        reference=lambda x, residual, weight: (normalised(x + residual, weight), x + residual),
        **ROWS,
    )
    @wavecheck.supports(layouts={"residual": "contiguous", "weight": "contiguous"} | layouts)
    def call(x, residual, weight):
        torch.ops._C.fused_add_rms_norm(x, residual.flatten().view(x.shape), weight, 1e-5)

    return call


fused_add_rms_norm = add_and_norm("fused_add_rms_norm", {"x": "unit-last-stride"})
fused_add_rms_norm_strided = add_and_norm("fused_add_rms_norm_strided", {})


def gated(name, layouts):
    @wavecheck.operator(
        "x[rows, 2 * n]: const -> y[rows, n]",
        name=name,
        reference=lambda x, n: F.silu(x[:, :n]) * x[:, n:],
        **ROWS,
    )
    @wavecheck.supports(layouts=layouts)
    def call(x, rows, n):
        y = x.new_empty(rows, n)
        torch.ops._C.silu_and_mul(y, x)
        return y

    return call


silu_and_mul = gated("silu_and_mul", DENSE)
silu_and_mul_strided = gated("silu_and_mul_strided", ["aligned"])


@wavecheck.operator(
    "x[rows, k, n]: const -> y[rows, n]",
    reference=lambda x: x.sum(1),
    dims={"rows": SOME, "k": Dim(least=1, most=8), "n": SOME},
    batch="rows",
)
@wavecheck.supports(layouts=DENSE)
def moe_sum(x, rows, n):
    y = x.new_empty(rows, n)
    torch.ops._moe_C.moe_sum(x, y)
    return y


@wavecheck.operator(
    "x[rows, k + n]: const -> weights[rows, k]: fp32",
    reference=lambda x, k: x.softmax(1).topk(k).values,
    dims={"rows": SOME, "k": Dim(least=1, most=8), "n": Dim(most=256)},
    batch="rows",
)
@wavecheck.supports(layouts=DENSE, finite_inputs=True)
def topk_softmax(x, rows, k):
    weights = x.new_empty(rows, k, dtype=torch.float32)
    experts, sources = (torch.empty_like(weights, dtype=torch.int32) for _ in range(2))
    torch.ops._moe_C.topk_softmax(weights, experts, sources, x, False, None, None)
    return weights


@wavecheck.operator(
    "key[rows, h, n]: const, value[rows, h, n]: const -> keys[rows, h, n], values[rows, h, n]",
    reference=lambda key, value: (key.flip(0), value.flip(0)),
    dims=dict.fromkeys(["rows", "h", "n"], SOME),
    moves_data=True,
)
@wavecheck.supports(layouts=DENSE)
def reshape_and_cache_flash(key, value, rows, h, n):
    """The tokens fill pages of 16 in reverse order."""
    caches = [key.new_empty((rows + 15) // 16, 16, h, n) for _ in range(2)]
    slots = torch.arange(rows, device=key.device).flip(0)
    one = torch.ones(1, device=key.device)
    torch.ops._C_cache_ops.reshape_and_cache_flash(key, value, *caches, slots, "auto", one, one)
    return tuple(cache.flatten(0, 1)[:rows] for cache in caches)


def fp8_type():
    is_mi300 = torch.cuda.get_device_properties(0).gcnArchName.startswith("gfx94")
    return torch.float8_e4m3fnuz if is_mi300 else torch.float8_e4m3fn


@wavecheck.operator(
    "x[rows, n]: const -> y[rows, n]: fp32",
    reference=lambda x: (2 * x).clamp(-224, 224).to(fp8_type()).to(x.dtype),
    **ROWS,
)
@wavecheck.supports(layouts=DENSE, finite_inputs=True)
def static_scaled_fp8_quant(x):
    codes = x.new_empty(x.shape, dtype=fp8_type())
    scale = torch.full([1], 0.5, device=x.device)
    torch.ops._C.static_scaled_fp8_quant(codes, x.flatten().view(x.shape), scale)
    return codes.float().clamp(-224, 224)
