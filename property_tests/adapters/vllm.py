"""vLLM's norms, activations, quantisers, expert routing, paged attention and fp8 GEMM."""

from wavecheck.adapters._packages import require
from wavecheck.targets import Functions


def functions() -> Functions:
    require("vLLM", "vllm._custom_ops")  # It loads the libraries that register the kernels.
    from wavecheck.adapters import _vllm

    return list(vars(_vllm).items())
