from pathlib import Path

import torch

import wavecheck

here = Path(__file__).parent
wavecheck.load("tutorial", [here / "swiglu.cu", here / "binding.cc"], is_python_module=False)


@wavecheck.contract("silu_and_mul", dtypes=[torch.float32], forward_only=True)
def swiglu(x: torch.Tensor) -> torch.Tensor:
    return torch.ops.tutorial.swiglu(x)
