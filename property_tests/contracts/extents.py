"""The dimensions that several contracts have, with the extents that they take in models."""

from wavecheck.signature import Dim

TOKENS = Dim(typical=(32, 16384))
HIDDEN = Dim(least=1, typical=(1024, 16384))
HEADS = Dim(least=1, typical=(1, 64))
HEAD_SIZE = Dim(least=1, most=256, grows=False, typical=(64, 128))
ROWS = {"rows": TOKENS, "n": HIDDEN}
