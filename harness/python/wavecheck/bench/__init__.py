"""`wavecheck bench`: ratios to peers, each from one run. See docs/internals/speed.md."""
