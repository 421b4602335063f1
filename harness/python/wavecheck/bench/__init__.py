"""`wavecheck bench`: each figure is a ratio to a peer, from one run. See docs/speed.md."""
