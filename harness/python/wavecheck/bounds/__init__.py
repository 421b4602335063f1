"""References in fp64, and the error that rounding may add. See docs/internals/bounds.md."""

from wavecheck.bounds.measure import measured
from wavecheck.bounds.reference import Bound, Error, Reference, Terms, is_tame

__all__ = ["Bound", "Error", "Reference", "Terms", "is_tame", "measured"]
