"""flash-attn's packed attention, on its Triton kernels for ROCm."""

from collections.abc import Mapping

from wavecheck.adapters._flash import flash_attn
from wavecheck.operators import Operator
from wavecheck.targets import Functions


def functions(_operators: Mapping[str, Operator]) -> Functions:
    return flash_attn(triton=True)
