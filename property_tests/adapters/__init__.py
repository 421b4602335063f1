"""Targets that go by a name. The first line of each file is what `wavecheck list targets` shows."""
