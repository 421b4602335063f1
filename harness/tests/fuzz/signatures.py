"""Gives any text to the parser of signatures, under libFuzzer. It takes libFuzzer's options."""

import sys

import atheris

with atheris.instrument_imports():
    from wavecheck.errors import UsageError
    from wavecheck.signature import parse


def read(data):
    # Each half is the end of a tensor, so that mutations reach past the first check.
    left, _, right = data.decode(errors="replace").partition("|")
    try:
        tensors, results = parse(f"x[{left}] -> y[{right}]", {"T"})
    except UsageError:
        return
    for tensor in tensors + results:
        assert len(tensor.extents) == len(tensor.shape or ())
        assert all(name in str(tensor) for name in tensor.names())
        assert tensor.least_extents is None or tensor in results
    assert len({tensor.name for tensor in tensors}) == len(tensors)


atheris.Setup(sys.argv, read)
atheris.Fuzz()
