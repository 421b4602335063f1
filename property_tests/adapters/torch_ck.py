"""PyTorch's flash attention entry points, on CK."""

from functools import partial

from wavecheck.adapters._torch_flash import entry_points

functions = partial(entry_points, ck=True)
