"""The fp16 forward scan of mamba-ssm, through its own binding and with its ROCm flags."""

import torch
import torch.nn.functional as F
from archives import kernels_of

import wavecheck

CSRC = kernels_of("mamba-ssm") / "selective_scan"
native = wavecheck.load(
    "selective_scan_cuda",
    [CSRC / "selective_scan_fwd_fp16.cu", CSRC / "selective_scan.cpp"],
    extra_cuda_cflags=[
        "-U__CUDA_NO_HALF_OPERATORS__",
        "-U__CUDA_NO_HALF_CONVERSIONS__",
        "-fgpu-flush-denormals-to-zero",
        "-DBUILD_PYTHON_PACKAGE",
    ],
)


def reference(u, delta, a, into, out_of, skip):
    step = F.softplus(delta)[:, :, None]
    kept, added = (step * a[:, :, None]).exp(), step * u[:, :, None] * into[:, None]
    states = [torch.zeros_like(added[..., 0])]
    for t in range(u.shape[-1]):
        states.append(states[-1] * kept[..., t] + added[..., t])
    return (torch.stack(states[1:], -1) * out_of[:, None]).sum(2) + skip[:, None] * u


@wavecheck.operator(
    "u[b, d, n]: const, delta[b, d, n]: const, a[d, s]: fp32 const, into[b, s, n]: const,"
    " out_of[b, s, n]: const, skip[d]: fp32 const -> y[b, d, n]",
    reference=reference,
    dtypes=[torch.float16],
    dims=dict.fromkeys("bd", wavecheck.Dim(least=1))
    | {"s": wavecheck.Dim(least=1, most=16), "n": wavecheck.Dim(least=1, most=300)},
    prepare=lambda a: {"a": -a.abs()},
    batch="b",
)
@wavecheck.supports(layouts=["unit-last-stride"], flushes_subnormals=True, finite_inputs=True)
def selective_scan(u, delta, a, into, out_of, skip):
    return native.fwd(u, delta, a, into[:, None], out_of[:, None], skip, None, None, True)[0]
