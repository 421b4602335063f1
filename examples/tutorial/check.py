from pathlib import Path

import torch

import wavecheck

source = Path(__file__).with_name("swiglu.cu")
wavecheck.load("tutorial", sources=[source], is_python_module=False)


@wavecheck.contract("silu_and_mul", dtypes=[torch.float32], forward_only=True)
def swiglu(x: torch.Tensor) -> torch.Tensor:
    return torch.ops.tutorial.swiglu(x)
