"""CroCo's curope, through its module, on a view as B,H,N,D."""

from collections.abc import Mapping

from wavecheck.adapters._curope import module
from wavecheck.operators import Operator
from wavecheck.targets import Functions


def functions(_operators: Mapping[str, Operator]) -> Functions:
    return module()
