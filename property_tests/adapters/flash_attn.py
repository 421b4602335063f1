"""flash-attn's packed attention, on its compiled kernels: CUDA, or CK on ROCm."""

from functools import partial

from wavecheck.adapters._flash import flash_attn

functions = partial(flash_attn, triton=False)
