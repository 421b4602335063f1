"""torch.nn.attention.varlen, on CK."""

from collections.abc import Mapping

from wavecheck.adapters._torch_flash import varlen
from wavecheck.operators import Operator
from wavecheck.targets import Functions


def functions(_operators: Mapping[str, Operator]) -> Functions:
    return varlen(ck=True)
