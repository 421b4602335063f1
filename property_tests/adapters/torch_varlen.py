"""torch.nn.attention.varlen, on FlashAttention, or AOTriton on ROCm."""

from functools import partial

from wavecheck.adapters._torch_flash import varlen

functions = partial(varlen, ck=False)
