"""PyTorch's flash attention entry points, on CK."""

from collections.abc import Mapping

from wavecheck.adapters._torch_flash import entry_points
from wavecheck.operators import Operator
from wavecheck.targets import Functions


def functions(_operators: Mapping[str, Operator]) -> Functions:
    return entry_points(ck=True)
