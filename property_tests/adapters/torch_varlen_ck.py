"""torch.nn.attention.varlen, on CK."""

from functools import partial

from wavecheck.adapters._torch_flash import varlen

functions = partial(varlen, ck=True)
