"""What `wavecheck exec` puts into each Python process of a command. See docs/internals/exec.md."""
