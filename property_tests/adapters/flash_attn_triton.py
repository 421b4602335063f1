"""flash-attn's packed attention, on its Triton kernels for ROCm."""

from functools import partial

from wavecheck.adapters._flash import flash_attn

functions = partial(flash_attn, triton=True)
