"""CroCo's curope, through its autograd function."""

from collections.abc import Mapping

from wavecheck.adapters._curope import function
from wavecheck.operators import Operator
from wavecheck.targets import Functions


def functions(_operators: Mapping[str, Operator]) -> Functions:
    return function()
