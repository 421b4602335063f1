"""apex's four fused RoPE functions, on its own kernels."""

from functools import partial

from wavecheck.adapters._apex import rope_functions

functions = partial(rope_functions, aiter=False)
