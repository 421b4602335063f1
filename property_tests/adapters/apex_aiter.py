"""apex's four fused RoPE functions, on aiter's kernels."""

from functools import partial

from wavecheck.adapters._apex import rope_functions

functions = partial(rope_functions, aiter=True)
