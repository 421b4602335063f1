"""Checks HIP kernels on generated shapes, layouts and oversized grids.

A target file uses the names here to declare what it supports, to add operators of its own, and to
build extension source. docs/reference/python.md describes them.
"""

from pathlib import Path

# The tables of operators, and their adapters, lie with the other declarations. A wheel has the
# sources in a folder of the package.
_here = Path(__file__).parent
_sources = _here / "source" if (_here / "source").is_dir() else _here.parents[2]
__path__.append(str(_sources / "property_tests"))

from wavecheck.contracts import contract
from wavecheck.device import Device, current_device
from wavecheck.extension import load
from wavecheck.operators import operator
from wavecheck.signature import Attribute, Dim
from wavecheck.support import supports

__all__ = [
    "Attribute",
    "Device",
    "Dim",
    "contract",
    "current_device",
    "load",
    "operator",
    "supports",
]
