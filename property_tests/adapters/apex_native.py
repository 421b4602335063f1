"""apex's four fused RoPE functions, on its own kernels."""

from collections.abc import Mapping

from wavecheck.adapters._apex import rope_functions
from wavecheck.operators import Operator
from wavecheck.targets import Functions


def functions(_operators: Mapping[str, Operator]) -> Functions:
    return rope_functions(aiter=False)
